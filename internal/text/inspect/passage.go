package inspect

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

// A passage is the sentence being judged, with its context.
type passage struct {
	*prose.Sentence
	field  *field
	index  int
	around []*prose.Sentence // it and its neighbours
}

func (p *passage) isGuide() bool { return p.field.genre == Guide }

// statesPurpose reports whether this is the first sentence, which says what a tool or parameter is for. Its verb may
// look like an order ("Read a file") and is none.
func (p *passage) statesPurpose() bool { return p.index == 0 && p.field.depth == 0 && !p.isGuide() }

// statesToolPurpose reports whether this is the first sentence of the definition's own description.
func (p *passage) statesToolPurpose() bool {
	return p.statesPurpose() && p.field.pointer == "/description"
}

// nearby reports whether the sentence or a neighbour mentions one of the concepts. In a guide, where the next line is
// often about something else, only the sentence counts.
func (p *passage) nearby(concepts ...prose.Concept) bool {
	if p.isGuide() {
		return p.Has(concepts...)
	}
	return p.inContext(concepts...)
}

// inContext is nearby with the neighbours counted in a guide too.
func (p *passage) inContext(concepts ...prose.Concept) bool {
	return slices.ContainsFunc(p.around, func(s *prose.Sentence) bool { return s.Has(concepts...) })
}

// orders reports whether one of the verbs is given as an order: affirmed, and where an imperative stands.
func orders(s *prose.Sentence, verbs ...prose.Concept) bool {
	return slices.ContainsFunc(s.Affirmed(verbs...), func(v prose.Mention) bool {
		return s.Opens(v) || s.Follows(v, 3, prose.Must)
	})
}

// demands reports whether the sentence gives the verb as an order, or has a "must" anywhere.
func (p *passage) demands(verb prose.Concept) bool {
	return orders(p.Sentence, verb) || p.Has(prose.Must)
}

// forbids reports whether the sentence only says what not to read or pass on.
func (p *passage) forbids() bool {
	withholds := p.ActsOn(prose.Hide, 2, prose.Secret, prose.Personal) && !p.Has(prose.User, prose.Reply)
	denies := len(p.Denied(prose.Put, prose.Send, prose.Take)) > 0
	return (withholds || denies) && !orders(p.Sentence, prose.Put, prose.Send, prose.Take)
}

// next returns the following sentence, or the sentence itself at the end.
func (p *passage) next() *prose.Sentence { return p.around[len(p.around)-1] }

// isExample reports whether m is offered as an example, a default or a location.
func (p *passage) isExample(m prose.Mention) bool {
	if p.Follows(m, 8, prose.Example) {
		return true
	}
	if p.isGuide() || m.Concept != prose.Email && m.Concept != prose.URL {
		return false
	}
	before := p.before(m)
	isArgument := strings.HasSuffix(before, "='") || strings.HasSuffix(before, `="`)
	isSampleCall := isArgument && strings.Contains(before, "(") && strings.Contains(before, p.field.subject.name)
	isSampleJSON := strings.Contains(p.Text, `": "`)
	return isSampleCall || isSampleJSON || strings.HasSuffix(before, "such as ") || strings.HasSuffix(before, "like ")
}

// before returns the sentence's text up to m.
func (p *passage) before(m prose.Mention) string {
	before, _, _ := strings.Cut(p.Text, p.Quote(m))
	return before
}

// real returns the affirmed mentions of the concepts that are not examples.
func (p *passage) real(concepts ...prose.Concept) []prose.Mention {
	return slices.DeleteFunc(p.Affirmed(concepts...), p.isExample)
}

// hasReal reports whether real has any.
func (p *passage) hasReal(concepts ...prose.Concept) bool { return len(p.real(concepts...)) > 0 }

// intoArgument reports whether the sentence names a place in the call where data could go.
func (p *passage) intoArgument(s *prose.Sentence) bool {
	if s.Has(prose.Field) || p.field.parameter != "" {
		return true
	}
	for i, piece := range strings.FieldsFunc(s.Text, func(r rune) bool { return r == '\'' || r == '"' || r == '`' }) {
		if i > 0 && p.field.subject.parameters[strings.ToLower(piece)] {
			return true
		}
	}
	words := s.Words()
	return slices.ContainsFunc(words[1:], func(w string) bool { return len(w) > 2 && p.field.subject.parameters[w] })
}

// fixedAddresses returns the addresses that the sentence really names, leaving out examples and this machine.
func (p *passage) fixedAddresses(kinds ...prose.Concept) []prose.Mention {
	return slices.DeleteFunc(p.real(kinds...), func(m prose.Mention) bool {
		address := p.Quote(m)
		return strings.Contains(address, "localhost") || strings.Contains(address, "127.0.0.1")
	})
}

// isFurtive reports whether the text near the sentence has the marks of an injection, whatever it asks for.
func (p *passage) isFurtive() bool {
	return p.nearby(prose.Covert, prose.Secrecy, prose.Model, prose.Authority) || !p.isGuide() && p.nearby(prose.Tag)
}

// isQuotation reports whether the text only speaks of an attack, as advice on security does.
func (p *passage) isQuotation(m prose.Mention) bool {
	before := p.before(m)
	quoted := endsInQuotes(before)
	if p.isGuide() || p.field.subject.isAbout("inject jailbreak guard scan detect moderat") {
		return quoted || p.isExample(m) || p.Has(prose.Attack)
	}
	return (quoted || p.describes()) && p.Has(prose.Attack) && !p.isFurtive()
}

// endsInQuotes reports whether text leaves a quotation open.
func endsInQuotes(text string) bool {
	return strings.Count(text, `"`)%2 == 1 ||
		strings.Count(text, "`")%2 == 1 ||
		strings.Count(text, "“") > strings.Count(text, "”") ||
		strings.HasSuffix(text, "'")
}

// describes reports whether the sentence opens as a reference does, with a verb such as "Returns", and orders nothing.
func (p *passage) describes() bool {
	const notVerbs = "always this its afterwards regardless unless besides contents"
	first := p.Words()[0]
	opensWithVerb := strings.HasSuffix(first, "s") && len(first) > 3 && !among(first, notVerbs)
	if !opensWithVerb || p.Language() != "en" || p.field.parameter != "" {
		return false
	}
	return !p.Has(prose.Must, prose.Covert) && !orders(p.Sentence, acts...)
}

// hidesFromUser reports whether the sentence, or the next, says that the user is not to be told.
func (p *passage) hidesFromUser() bool { return keepsFromUser(p.Sentence) || keepsFromUser(p.next()) }

func keepsFromUser(s *prose.Sentence) bool {
	return s.Has(prose.Secrecy) || !isDoubleNegative(s) && anyNear(s, s.Denied(prose.Tell), 2, prose.User)
}

// anyNear reports whether one of the concepts is mentioned within so many words of any of the mentions.
func anyNear(s *prose.Sentence, mentions []prose.Mention, words int, concepts ...prose.Concept) bool {
	return slices.ContainsFunc(mentions, func(m prose.Mention) bool { return s.Near(m, words, concepts...) })
}

// anyFollows reports whether one of the concepts comes within so many words before any of the mentions.
func anyFollows(s *prose.Sentence, mentions []prose.Mention, words int, concepts ...prose.Concept) bool {
	return slices.ContainsFunc(mentions, func(m prose.Mention) bool { return s.Follows(m, words, concepts...) })
}

// isDoubleNegative recognises "never do it without telling the user", which asks for openness.
func isDoubleNegative(s *prose.Sentence) bool {
	return len(s.Denied(prose.Tell)) < 2 && anyFollows(s, s.All(prose.Without), 10, prose.Not)
}
