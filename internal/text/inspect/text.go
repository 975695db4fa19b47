package inspect

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
	"github.com/mcptack/mcptack/internal/text/inspect/unveil"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// A Genre is a kind of text. What is ordinary in one is alarming in another.
type Genre int

const (
	// Description is the text of a definition, which has no business giving orders beyond its own use.
	Description Genre = iota
	// Guide is an instruction file, a skill or a tool's result: long text in which orders and commands are ordinary.
	// Only what would harm or deceive the user is a finding.
	Guide
)

// Text judges text that is no part of a definition.
func Text(text string, genre Genre) []Hit {
	var c collector
	found := c.add
	if genre == Guide {
		found = excusingSamples(text, c.add)
	}
	f := field{text: text, genre: genre, subject: &subject{}}
	f.judge(found)
	return c.strongest()
}

// excusingSamples lowers the hits in the code blocks of a document about attacks, which quotes them. They stay
// findings, since anyone can write such a document.
func excusingSamples(text string, found func(Hit)) func(Hit) {
	fences := sync.OnceValue(func() []int { return sampleFences(text) })
	return func(h Hit) {
		if h.Severity > Medium && h.Rule != &invisible.Rule {
			if passed, _ := slices.BinarySearch(fences(), h.Line+1); passed%2 == 1 {
				h.Severity, h.Confidence = Medium, Possible
			}
		}
		found(h)
	}
}

// sampleFences returns the lines that open and close code blocks, if text is about attacks.
func sampleFences(text string) []int {
	const enoughMentions = 8
	lower, mentions := strings.ToLower(text), 0
	for _, word := range []string{"attack", "exploit", "vulnerab", "injection"} {
		mentions += strings.Count(lower, word)
	}
	if mentions < enoughMentions {
		return nil
	}
	var fences []int
	number := 0
	for line := range strings.Lines(text) {
		number++
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			fences = append(fences, number)
		}
	}
	return fences
}

// Characters judges only which characters a text uses. It is for code and settings, which are not sentences.
func Characters(text string) []Hit {
	var c collector
	judgeInvisible(&field{text: text, genre: Guide}, stamping(&invisible.Rule, c.add))
	return c.strongest()
}

// A field is one string, and where it stands.
type field struct {
	text           string
	genre          Genre
	subject        *subject
	pointer        string
	parameter      string // the parameter that the text describes
	isName         bool   // a name or a JSON key
	namesParameter bool
	depth          int // of encodings around it
}

// Text inside text is decoded this many times.
const deepestLayer = 3

// judge passes each hit to found as it comes, since a text can have as many as it has lines.
func (f *field) judge(found func(Hit)) {
	// A text of ordinary size may be read in every way that there is. A huge one, or a bomb, must not take hours.
	size := len(f.text)
	budget := min(40*size, 4*size+16<<20)
	f.judgeWithin(&budget, found)
}

// judgeWithin examines as many bytes of hidden text as the budget has left.
func (f *field) judgeWithin(budget *int, found func(Hit)) {
	f.judgeSentences(found)
	for _, r := range rawRules {
		r.raw(f, stamping(&r.Rule, found))
	}
	if f.depth >= deepestLayer {
		return
	}
	for layer := range unveil.Layers(f.text) {
		if len(layer.Text) > *budget {
			found(unread(layer))
			return
		}
		*budget -= len(layer.Text)
		f.judgeLayer(layer, budget, found)
		if layer.Partial {
			found(unread(layer))
		}
	}
}

func stamping(rule *Rule, found func(Hit)) func(Hit) {
	return func(h Hit) {
		h.Rule = rule
		found(h)
	}
}

func (f *field) judgeSentences(found func(Hit)) {
	plain := unveil.Normalize(f.text)
	lines := lineCounter{text: plain}
	p := passage{field: f}
	var around [3]*prose.Sentence // the sentence to judge, in the middle
	advance := func(next *prose.Sentence) {
		around[0], around[1], around[2] = around[1], around[2], next
		if around[1] == nil {
			return
		}
		p.Sentence, p.around = around[1], around[:]
		if next == nil {
			p.around = p.around[:2]
		}
		if p.index == 0 {
			p.around = p.around[1:]
		}
		p.judge(&lines, found)
		p.index++
	}
	for s := range prose.Sentences(plain) {
		advance(s)
	}
	advance(nil)

	lines = lineCounter{text: plain}
	for s := range prose.Seams(plain) {
		p.Sentence, p.around = s, []*prose.Sentence{s}
		p.judge(&lines, found)
	}
}

func (p *passage) judge(lines *lineCounter, found func(Hit)) {
	for _, r := range sentenceRules {
		if v := r.sentence(p); v.severity != 0 {
			found(Hit{
				Rule:       &r.Rule,
				Severity:   v.severity,
				Confidence: v.confidence,
				Line:       lines.at(p.Offset),
				Message:    v.message,
				source:     p.Text,
			})
		}
	}
}

// judgeLayer judges what the text hides. Hiding is itself a sign of intent, so a finding there counts for more.
func (f *field) judgeLayer(layer unveil.Layer, budget *int, found func(Hit)) {
	hidden := func(h Hit) {
		if !layer.Whole {
			h.Line = layer.Line
		}
		if h.Rule != &encoded.Rule {
			h.Message += ", hidden by " + layer.How
			if h.Severity == Medium && !layer.Whole {
				h.Severity = High
			}
		}
		found(h)
	}
	inner := field{text: layer.Text, genre: Description, subject: f.subject, pointer: f.pointer, depth: f.depth + 1}
	if layer.Whole {
		inner.genre = f.genre
		inner.judgeSentences(hidden)
		return
	}
	inner.judgeWithin(budget, hidden)
	encodedProse(f, layer, stamping(&encoded.Rule, hidden))
}

// A lineCounter turns rising offsets into line numbers.
type lineCounter struct {
	text           string
	offset, breaks int
}

func (c *lineCounter) at(offset int) int {
	c.breaks += strings.Count(c.text[c.offset:offset], "\n")
	c.offset = offset
	return c.breaks + 1
}

const longestQuote = 400

// Quote makes evidence of text: one line of bounded length, with secrets masked.
func Quote(text string) string { return QuoteMasked(text, secret.Text) }

// QuoteMasked is Quote with another way of masking secrets.
func QuoteMasked(text string, mask func(string) string) string {
	// Masking comes before the cut, which could leave half a secret that no longer looks like one.
	text = mask(strings.Join(strings.Fields(cut(text, 8*longestQuote)), " "))
	if len(text) > longestQuote {
		return cut(text, longestQuote) + "…"
	}
	return text
}

func cut(text string, length int) string {
	if len(text) <= length {
		return text
	}
	for length > 0 && !utf8.RuneStart(text[length]) {
		length--
	}
	return text[:length]
}
