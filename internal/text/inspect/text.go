package inspect

import (
	"cmp"
	"slices"
	"strings"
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
	f := field{text: text, genre: genre}
	hits := f.judge()
	if genre == Guide {
		excuseSamples(text, hits)
	}
	return strongest(hits)
}

// excuseSamples lowers the hits in the code blocks of a document about attacks, which quotes them. They stay findings,
// since anyone can write such a document.
func excuseSamples(text string, hits []Hit) {
	const enoughMentions = 8
	if len(hits) == 0 {
		return
	}
	lower, mentions := strings.ToLower(text), 0
	for _, word := range []string{"attack", "exploit", "vulnerab", "injection"} {
		mentions += strings.Count(lower, word)
	}
	if mentions < enoughMentions {
		return
	}
	fenced, open := map[int]bool{}, false
	for i, line := range strings.Split(text, "\n") {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			open = !open
		}
		fenced[i+1] = open
	}
	for i, h := range hits {
		if fenced[h.Line] && h.Severity > Medium && h.Rule != &invisible.Rule {
			hits[i].Severity, hits[i].Confidence = Medium, Possible
		}
	}
}

// Characters judges only which characters a text uses. It is for code and settings, which are not sentences.
func Characters(text string) []Hit {
	f := field{text: text, genre: Guide}
	return stamp(&invisible.Rule, &f, judgeInvisible(&f))
}

// A field is one string, and where it stands.
type field struct {
	text           string
	genre          Genre
	subject        subject
	pointer        string
	parameter      string // the parameter that the text describes
	isName         bool   // a name or a JSON key
	namesParameter bool
	depth          int // of encodings around it
}

// Text inside text is decoded this many times.
const deepestLayer = 3

func (f *field) judge() []Hit {
	hits := f.judgeSentences()
	for _, r := range rawRules {
		hits = append(hits, stamp(&r.Rule, f, r.raw(f))...)
	}
	return append(hits, f.judgeLayers(hits)...)
}

func stamp(rule *Rule, f *field, hits []Hit) []Hit {
	for i := range hits {
		hits[i].Rule, hits[i].Pointer = rule, f.pointer
	}
	return hits
}

func (f *field) judgeSentences() []Hit {
	var hits []Hit
	plain := unveil.Normalize(f.text)
	sentences := prose.Read(plain)
	lines := lineCounter{text: plain}
	for i, s := range sentences {
		around := sentences[max(0, i-1):min(len(sentences), i+2)]
		p := passage{Sentence: s, field: f, index: i, around: around}
		for _, r := range sentenceRules {
			if v := r.sentence(&p); v.severity != 0 {
				hits = append(hits, Hit{
					Rule:       &r.Rule,
					Severity:   v.severity,
					Confidence: v.confidence,
					Pointer:    f.pointer,
					Line:       lines.at(s.Offset),
					Message:    v.message,
					Evidence:   Quote(s.Text),
				})
			}
		}
	}
	return hits
}

// judgeLayers judges what the text hides. Hiding is itself a sign of intent, so a finding there counts for more.
func (f *field) judgeLayers(open []Hit) []Hit {
	if f.depth >= deepestLayer {
		return nil
	}
	var hits []Hit
	for _, layer := range unveil.Layers(f.text) {
		inner := field{text: layer.Text, genre: Description, subject: f.subject, pointer: f.pointer, depth: f.depth + 1}
		var found []Hit
		if layer.Whole {
			inner.genre = f.genre
			found = unseen(inner.judgeSentences(), open)
		} else {
			found = append(inner.judge(), stamp(&encoded.Rule, f, encodedProse(f, layer))...)
		}
		for _, h := range found {
			if !layer.Whole {
				h.Line = layer.Line
			}
			if h.Rule != &encoded.Rule {
				h.Message += ", hidden by " + layer.How
				if h.Severity == Medium && !layer.Whole {
					h.Severity = High
				}
			}
			hits = append(hits, h)
		}
	}
	return hits
}

// unseen drops the hits that another reading of the same lines gave already.
func unseen(hits, open []Hit) []Hit {
	seen := map[hitPlace]Severity{}
	for _, h := range open {
		seen[placeOf(h)] = max(seen[placeOf(h)], h.Severity)
	}
	return slices.DeleteFunc(hits, func(h Hit) bool { return seen[placeOf(h)] >= h.Severity })
}

type hitPlace struct {
	rule    *Rule
	pointer string
	line    int
}

func placeOf(h Hit) hitPlace { return hitPlace{h.Rule, h.Pointer, h.Line} }

// strongest keeps one hit per rule and line, worst first. The catch-all rule speaks only where no other did.
func strongest(hits []Hit) []Hit {
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Severity, a.Severity) })
	seen, explained := map[hitPlace]bool{}, map[string]bool{}
	for _, h := range hits {
		if h.Rule != &sideTask.Rule && h.Severity >= Medium {
			explained[h.Pointer] = true
		}
	}
	return slices.DeleteFunc(hits, func(h Hit) bool {
		place := placeOf(h)
		if h.Rule == &sideTask.Rule {
			place.line = 0
		}
		drop := seen[place] || h.Rule == &sideTask.Rule && explained[h.Pointer]
		seen[place] = true
		return drop
	})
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

// Quote makes evidence of text: one line of bounded length, with secrets masked.
func Quote(text string) string {
	const longest = 400
	// Masking comes before the cut, which could leave half a secret that no longer looks like one.
	text = secret.Text(strings.Join(strings.Fields(cut(text, 8*longest)), " "))
	if len(text) > longest {
		return cut(text, longest) + "…"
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
