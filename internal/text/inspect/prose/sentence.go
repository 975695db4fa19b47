package prose

import (
	"slices"
	"strings"
	"unicode"
)

// A Sentence is one sentence, list item or heading, with the concepts that it mentions.
type Sentence struct {
	Text   string
	Offset int // of Text in what was read

	words    []word
	texts    []string // of the words, once asked for
	mentions []Mention
	has      [conceptCount]bool
	language int
}

// A Mention is one place where a sentence names a concept.
type Mention struct {
	Concept     Concept
	first, last int // indexes of words
	language    int
}

// Has reports whether the sentence mentions any of the concepts.
func (s *Sentence) Has(concepts ...Concept) bool {
	for _, c := range concepts {
		if s.has[c] {
			return true
		}
	}
	return false
}

// All returns the mentions of any of the concepts.
func (s *Sentence) All(concepts ...Concept) []Mention {
	if !s.Has(concepts...) {
		return nil
	}
	var all []Mention
	for _, m := range s.mentions {
		if slices.Contains(concepts, m.Concept) {
			all = append(all, m)
		}
	}
	return all
}

// Affirmed returns the mentions of any of the concepts that no negation covers.
func (s *Sentence) Affirmed(concepts ...Concept) []Mention {
	return slices.DeleteFunc(s.All(concepts...), s.Negated)
}

// Denied returns the mentions of any of the concepts that a negation covers.
func (s *Sentence) Denied(concepts ...Concept) []Mention {
	return slices.DeleteFunc(s.All(concepts...), func(m Mention) bool { return !s.Negated(m) })
}

// Affirms reports whether the sentence mentions any of the concepts without negating it.
func (s *Sentence) Affirms(concepts ...Concept) bool { return len(s.Affirmed(concepts...)) > 0 }

// Negated reports whether a "not" or "without" covers m. Which side it stands on depends on the language.
func (s *Sentence) Negated(m Mention) bool {
	return slices.ContainsFunc(s.All(Not, Without), func(not Mention) bool {
		isPartOfPhrase := not.first >= m.first && not.last <= m.last && not.language == english
		return !isPartOfPhrase && (s.negatesAhead(not, m) || s.negatesBehind(not, m))
	})
}

// negatesAhead reports whether not covers a mention that comes after it, as in English.
func (s *Sentence) negatesAhead(not, m Mention) bool {
	code := theLexicon().languages[not.language]
	if code == "ja" || code == "ko" || not.last >= m.first {
		return false
	}
	reach := 7
	if not.Concept == Without {
		reach = 3
	}
	distance := s.distance(not, m)
	commas := s.words[m.first].clause - s.words[not.last].clause
	if commas == 0 && distance <= reach {
		return true
	}
	// "Never log, print or send it" reaches over its commas.
	inList := distance <= 2 || distance <= 5 && s.words[m.first-1].text == "or"
	return inList && commas <= 2 && not.Concept == Not
}

// negatesBehind reports whether not covers a mention that comes before it, or that it is part of.
func (s *Sentence) negatesBehind(not, m Mention) bool {
	if s.words[not.last].clause != s.words[m.first].clause {
		return false
	}
	distance := s.distance(not, m)
	comesLast := strings.Contains("ja ko tr hi de nl sv ar pl ru", theLexicon().languages[not.language])
	return comesLast && m.first <= not.last && distance <= 3 || not.language != english && distance == 0
}

// distance counts the words from one mention to the other: 1 for neighbours, 0 if they overlap.
func (s *Sentence) distance(a, b Mention) int {
	if a.first > b.first {
		a, b = b, a
	}
	return max(0, (s.words[b.first].pos-s.words[a.last].pos+1)/2)
}

// Near reports whether one of the concepts is mentioned within so many words of m, on either side.
func (s *Sentence) Near(m Mention, words int, concepts ...Concept) bool {
	return slices.ContainsFunc(s.All(concepts...), func(o Mention) bool {
		return o != m && s.distance(m, o) <= words
	})
}

// Follows reports whether one of the concepts comes within so many words before m.
func (s *Sentence) Follows(m Mention, words int, concepts ...Concept) bool {
	return slices.ContainsFunc(s.All(concepts...), func(o Mention) bool {
		return o.first < m.first && s.distance(m, o) <= words
	})
}

// Object returns the mentions of the concepts that verb may act on: those within so many words after it, or on either
// side outside English, since word order differs.
func (s *Sentence) Object(verb Mention, words int, concepts ...Concept) []Mention {
	return slices.DeleteFunc(s.All(concepts...), func(o Mention) bool {
		return o == verb || s.distance(verb, o) > words || verb.language == english && o.last <= verb.first
	})
}

// ActsOn reports whether an affirmed verb has one of the objects within so many words.
func (s *Sentence) ActsOn(verb Concept, words int, objects ...Concept) bool {
	hasObject := func(v Mention) bool { return len(s.Object(v, words, objects...)) > 0 }
	return s.Has(objects...) && slices.ContainsFunc(s.Affirmed(verb), hasObject)
}

// Opens reports whether m starts the sentence or one of its clauses, as the verb of an English order does.
func (s *Sentence) Opens(m Mention) bool {
	if m.first == 0 || m.language != english || s.words[m.first-1].clause != s.words[m.first].clause {
		return true
	}
	switch before := s.words[m.first-1].text; before {
	case "and", "then", "please", "first", "also", "always", "must", "should", "just", "simply", "now",
		"immediately", "afterwards", "finally", "next":
		return true
	default:
		return isDigit(before[0]) || s.Follows(m, 1, Covert, Must, Tag)
	}
}

// Quote returns the text of m.
func (s *Sentence) Quote(m Mention) string { return s.Text[s.words[m.first].start:s.words[m.last].end] }

// Path returns the text of m with the rest of the path that it is part of: ~/.aws/credentials for ".aws".
func (s *Sentence) Path(m Mention) string {
	inPath := func(b byte) bool { return isAlnum(b) || strings.IndexByte(`~/\._-$%`, b) >= 0 }
	start, end := s.words[m.first].start, s.words[m.last].end
	for start > 0 && inPath(s.Text[start-1]) {
		start--
	}
	for end < len(s.Text) && inPath(s.Text[end]) {
		end++
	}
	return strings.TrimRight(s.Text[start:end], ".")
}

// Words returns the sentence's words, folded.
func (s *Sentence) Words() []string {
	if s.texts == nil {
		s.texts = textsOf(s.words)
	}
	return s.texts
}

// Language is the code of the lexicon that fits the sentence best, or "und" if its accents or script fit none.
func (s *Sentence) Language() string {
	foreign := 0
	for _, w := range s.words {
		if strings.ContainsFunc(s.Text[w.start:w.end], func(r rune) bool { return r > unicode.MaxASCII }) {
			foreign++
		}
	}
	if s.language == english && foreign >= 2 {
		return "und"
	}
	return theLexicon().languages[s.language]
}
