package page

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type rowView struct {
	Place string      `json:"place"`
	Class drift.Class `json:"class,omitzero"`
	Spans []spanView  `json:"spans"`
	// Brief is Spans with long unchanged stretches left out, if there are any.
	Brief []spanView `json:"brief,omitempty"`
	// Missing is set in a last row with no text. It says how much is left out, and how to read it.
	Missing string `json:"missing,omitzero"`
}

type spanView struct {
	Op   string `json:"op"`
	Text string `json:"text"`
	// Mark is "hidden" for characters that are spelled out, and "break" for line ends.
	Mark string `json:"mark,omitzero"`
}

// What a browser is sent, in bytes of text and markup. Each line break and hidden character is an element.
const (
	roomInAll      = 32 << 20
	roomForOne     = 2 << 20 // one diff or one definition
	leastRoom      = 4 << 10 // for one, once the room in all is used up
	costOfASpan    = 40
	longestSpelled = len("<U+007F>") // for each byte of text
)

// A screen shares out the room in one answer. The zero screen is empty.
type screen struct{ used int }

// rows lays out as much as there is room for, and then says how much it left out.
func (s *screen) rows(details iter.Seq[report.Detail]) []rowView {
	room := max(min(roomForOne, roomInAll-s.used), leastRoom)
	l := layout{room: room}
	var rows []rowView
	for detail := range details {
		if l.missing > 0 || len(detail.Place) > l.room {
			l.skip(detail)
			continue
		}
		rows = append(rows, l.row(detail))
	}
	s.used += room - l.room
	if l.missing > 0 {
		rows = append(rows, rowView{Missing: "This is too long for the page: " + report.Count(l.missing, "more byte") +
			" of it cannot be shown here. Before you trust it, read it all with mcptack decide --terminal."})
	}
	return rows
}

// A layout is the rows of one diff or definition, as they are being made.
type layout struct {
	room    int
	missing int // bytes of text that did not fit
}

func (l *layout) skip(detail report.Detail) {
	l.missing += len(detail.Place)
	for _, span := range detail.Spans {
		l.missing += len(span.Text)
	}
}

func (l *layout) row(detail report.Detail) rowView {
	const long = 700 // bytes of unchanged text that fit on a screen beside the rest
	isLongAndKept := func(s drift.Span) bool { return s.Op == drift.Kept && len(s.Text) > long }
	row := rowView{Place: escape.Line(detail.Place), Class: detail.Class}
	l.room -= costOfASpan + len(row.Place)
	if len(detail.Spans) == 1 || !slices.ContainsFunc(detail.Spans, isLongAndKept) {
		row.Spans = l.spans(detail.Spans)
		return row
	}
	// Unchanged text must not take the room of what changed.
	row.Spans = l.spans(detail.Abridged())
	full := layout{room: l.room}
	all := full.spans(detail.Spans)
	if full.missing == 0 {
		row.Brief, row.Spans, l.room = row.Spans, all, full.room
	}
	return row
}

func opName(op drift.Op) string {
	return [...]string{drift.Kept: "kept", drift.Lost: "lost", drift.Gained: "gained"}[op]
}

// spans cuts text into runs of one sort.
// A run of blank lines takes up one line, so that it cannot push text out of sight.
func (l *layout) spans(spans []drift.Span) []spanView {
	var views []spanView
	for _, span := range spans {
		text := span.Text
		for text != "" && l.room >= costOfASpan+longestSpelled*utf8.UTFMax {
			mark, length := firstRun(text, (l.room-costOfASpan)/longestSpelled)
			view := spanView{opName(span.Op), escape.Visible(text[:length]), mark}
			if mark == "break" {
				view.Text = strings.Repeat("↵", strings.Count(view.Text, "\n"))
			}
			views = append(views, view)
			l.room -= costOfASpan + len(view.Text)
			text = text[length:]
		}
		l.missing += len(text)
	}
	return views
}

// firstRun stops at about limit bytes.
func firstRun(text string, limit int) (mark string, length int) {
	if text[0] == '\n' {
		text = text[:min(len(text), limit)]
		blank := text[:len(text)-len(strings.TrimLeft(text, "\n \t"))]
		return "break", strings.LastIndexByte(blank, '\n') + 1
	}
	for length < min(len(text), limit) && text[length] != '\n' {
		r, size := jsontree.DecodeRune(text[length:])
		hidden := escape.IsInvisible(r) || r == utf8.RuneError && size == 1
		if hidden && length == 0 {
			mark = "hidden"
		} else if hidden != (mark == "hidden") {
			break
		}
		length += size
	}
	return mark, length
}
