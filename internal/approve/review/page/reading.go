package page

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/text/tokens"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A reading is what it takes a pass through all of a definition to know.
type reading struct {
	tokens int
	text   string // as the page shows it, in lower case
}

// readings spares each keystroke in a filter that pass. It holds only approved texts, so no server can make it grow.
type readings struct {
	known map[readingKey]reading
}

type readingKey struct {
	kind   catalog.Kind
	digest catalog.Digest
}

// of has the tokens of the variant that agents are shown, and the text of them all. The pin may be nil.
func (r *readings) of(pin *lock.Pin) (all reading) {
	for i, variant := range pin.Forms() {
		one := r.ofDefinition(&variant)
		all.text += one.text
		if i == 0 {
			all.tokens = one.tokens
		}
	}
	return all
}

func (r *readings) ofDefinition(def *catalog.Definition) reading {
	key := readingKey{def.Kind, def.Digest}
	if known, ok := r.known[key]; ok {
		return known
	}
	var text strings.Builder
	for detail := range report.Describe(def) {
		text.WriteString(searchedText(detail.Place) + "\n")
		text.WriteString(searchedText(detail.Spans[0].Text) + "\n")
	}
	if r.known == nil {
		r.known = map[readingKey]reading{}
	}
	r.known[key] = reading{tokens.Definition(def), text.String()}
	return r.known[key]
}

func searchedText(text string) string { return strings.ToLower(escape.Visible(text)) }

// startOf returns as much of a definition's description as a list has room for.
func startOf(def *catalog.Definition) string {
	const room = 320
	return excerpt(strings.TrimSpace(def.Description()), 0, room)
}

// foundBeyond returns the first place that has a word of the filter which the tool's names and start don't show.
func foundBeyond(tool listedTool, start string, f filter) *rowView {
	inSight := tool.searchable()
	inSight.text = searchedText(start)
	i := slices.IndexFunc(f, func(word string) bool { return !filter{word}.matches(inSight) })
	if i < 0 {
		return nil
	}
	const before, after = 80, 160
	for _, variant := range tool.pin.Variants {
		for detail := range report.Describe(&variant) {
			text := escape.Visible(detail.Spans[0].Text)
			at := indexOfWordInAnyCase(text, f[i])
			if at >= 0 || indexOfWord(searchedText(detail.Place), f[i]) >= 0 {
				around := excerpt(text, at-before, max(at, 0)+after)
				return &rowView{Place: escape.Line(report.Name(detail.Place)), Spans: plainSpans(around)}
			}
		}
	}
	return nil
}

// indexOfWordInAnyCase allows for letters that have another length in lower case.
func indexOfWordInAnyCase(text, word string) int {
	lower := strings.ToLower(text)
	at := indexOfWord(lower, word)
	if at < 0 {
		return -1
	}
	offset := 0
	for range utf8.RuneCountInString(lower[:at]) {
		_, size := utf8.DecodeRuneInString(text[offset:])
		offset += size
	}
	return offset
}

// excerpt cuts between characters, and marks each end that it cuts.
func excerpt(text string, from, to int) string {
	from, to = max(from, 0), min(to, len(text))
	for from > 0 && !utf8.RuneStart(text[from]) {
		from--
	}
	for to > from && to < len(text) && !utf8.RuneStart(text[to]) {
		to--
	}
	part := text[from:to]
	if from > 0 {
		part = "…" + part
	}
	if to < len(text) {
		part += "…"
	}
	return part
}

// plainSpans lays out a short text, which takes no room from anything else.
func plainSpans(text string) []spanView {
	l := layout{room: roomForOne}
	return l.spans([]drift.Span{{Text: text}})
}
