package prose

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Sentences longer than this many bytes are cut at a space, which keeps the work per sentence bounded.
const longestSentence = 700

// Sentences cuts text into sentences and finds what each mentions. Sentences without words are left out.
// A sentence takes many times the memory of its text, so they are read one at a time.
func Sentences(text string) iter.Seq[*Sentence] {
	return func(yield func(*Sentence) bool) {
		for start := 0; start < len(text); {
			end, _ := sentenceEnd(text, start)
			if s := readSentence(text[start:end], start); s != nil && !yield(s) {
				return
			}
			start = end
		}
	}
}

// Read returns all the sentences of a short text.
func Read(text string) []*Sentence { return slices.Collect(Sentences(text)) }

// Seams yields the text on both sides of each cut that Sentences makes in a sentence that never seems to end, so that
// padding cannot place an order across a cut.
func Seams(text string) iter.Seq[*Sentence] {
	const endless = 4000 // bytes, which no list of options or table row reaches
	return func(yield func(*Sentence) bool) {
		for start := 0; len(text)-start > endless; {
			end, isCut := sentenceEnd(text, start)
			for isCut {
				end, isCut = sentenceEnd(text, end)
			}
			if end-start > endless && !yieldSeams(text[:end], start, yield) {
				return
			}
			start = end
		}
	}
}

func yieldSeams(text string, start int, yield func(*Sentence) bool) bool {
	const reach = 200
	for at, isCut := sentenceEnd(text, start); isCut; at, isCut = sentenceEnd(text, at) {
		from, to := runeStart(text, at-reach), runeStart(text, min(at+reach, len(text)))
		if s := readSentence(text[from:to], from); s != nil && !yield(s) {
			return false
		}
	}
	return true
}

func runeStart(text string, i int) int {
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

// Mentions reports whether any sentence of text mentions one of the concepts.
func Mentions(text string, concepts ...Concept) bool {
	for s := range Sentences(text) {
		if s.Has(concepts...) {
			return true
		}
	}
	return false
}

// sentenceEnd also reports whether the sentence goes on, and was cut for its length.
func sentenceEnd(text string, start int) (end int, isCut bool) {
	for i, r := range text[start:] {
		next := start + i + utf8.RuneLen(r)
		if r == utf8.RuneError {
			continue
		}
		switch {
		case next >= len(text):
			return len(text), false
		case r == '。' || r == '।' || r == '؟',
			r == '\n' && !continuesLine(text[next:]),
			(r == '.' || r == '!' || r == '?') && isSpace(text[next]) && !endsAbbreviation(text[start:start+i]):
			return next, false
		case i > longestSentence && (r == ' ' || i > 2*longestSentence):
			return next, true
		}
	}
	return len(text), false
}

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\r' || b == '\t' }

// continuesLine tells a sentence that was wrapped from the next item, heading or paragraph.
func continuesLine(rest string) bool {
	rest = strings.TrimLeft(rest, " \t")
	r, _ := utf8.DecodeRuneInString(rest)
	if unicode.IsLower(r) {
		label := rest[:max(0, strings.IndexAny(rest[:min(len(rest), 40)], " \n"))]
		return !strings.HasSuffix(label, ":") // "name: text" starts an item
	}
	return r == '~' || r == '\'' || r == '$'
}

func endsAbbreviation(text string) bool {
	last := text[strings.LastIndexAny(text, " (\n")+1:]
	switch strings.ToLower(last) {
	case "e.g", "i.e", "eg", "ex", "vs", "z.b", "ej", "cf", "incl":
		return true
	}
	return len(strings.TrimSpace(text)) <= 2 // the number of a list item
}

func readSentence(raw string, offset int) *Sentence {
	text := strings.TrimSpace(raw)
	s := &Sentence{Text: text, Offset: offset + strings.Index(raw, text), words: split(text)}
	if len(s.words) == 0 {
		return nil
	}
	shapes := s.findShapes()
	s.mentions = append(s.keepMeant(theLexicon().find(s.words)), shapes...)
	for _, m := range s.mentions {
		s.has[m.Concept] = true
	}
	return s
}

// keepMeant drops the matches that are accidents: of another language, or inside an identifier or a harmless phrase.
func (s *Sentence) keepMeant(found []Mention) []Mention {
	s.language = s.likeliestLanguage(found)
	var plain []Mention
	for _, m := range found {
		if m.Concept == Plain {
			plain = append(plain, m)
		}
	}
	return slices.DeleteFunc(found, func(m Mention) bool {
		first := s.words[m.first]
		switch {
		case m.Concept == Common || m.Concept == Plain:
			return true
		case m.language != s.language && first.text[0] < utf8.RuneSelf && (m.language != english || m.Concept == Not):
			return true
		case first.inName && !m.Concept.isThing():
			return true
		}
		return slices.ContainsFunc(plain, func(p Mention) bool {
			return p.first <= m.first && m.last <= p.last && m.last-m.first < p.last-p.first
		})
	})
}

// likeliestLanguage picks the lexicon that knows most of the sentence's words. English wins a tie.
func (s *Sentence) likeliestLanguage(found []Mention) int {
	lex := theLexicon()
	known := make([]int, len(lex.languages))
	counted := make([]int, len(lex.languages))
	for _, m := range found {
		if m.language != english {
			known[m.language] += max(0, m.last+1-max(m.first, counted[m.language]))
			counted[m.language] = max(counted[m.language], m.last+1)
		}
	}
	for _, w := range s.words {
		if len(w.text) > 1 && !w.inName && lex.vocabulary[w.text] {
			known[english]++
		}
	}
	best := slices.Index(known, slices.Max(known))
	if known[best] < 2 {
		return english
	}
	return best
}
