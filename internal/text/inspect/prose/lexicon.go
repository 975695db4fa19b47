package prose

import (
	"embed"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
)

// Each file in lexicon/ holds one language:
//
//	$name = a|b     defines a list of words, used as $name
//	[concept]       starts the phrases of a concept, which commas and line ends separate
//
// Within a phrase, a|b is either word, a* any word that starts so, a? an optional word, and each ~ up to three words.
//
//go:embed lexicon/*.txt
var lexiconFiles embed.FS

const (
	english    = 0
	gapWidth   = 6 // the half words that a ~ stands for
	minStem    = 3
	longestKey = 24
)

type phrase struct {
	concept  Concept
	language int
	steps    []step
}

type step struct {
	exact, stems []string
	optional     bool
	gaps         int // before it
}

func (s *step) accepts(w string) bool {
	return slices.Contains(s.exact, w) ||
		slices.ContainsFunc(s.stems, func(stem string) bool { return strings.HasPrefix(w, stem) })
}

// A lexicon finds phrases by their first word.
type lexicon struct {
	byWord, byStem map[string][]*phrase
	vocabulary     map[string]bool // every whole word of the English phrases
	languages      []string
}

var theLexicon = sync.OnceValue(func() *lexicon {
	lex := &lexicon{byWord: map[string][]*phrase{}, byStem: map[string][]*phrase{}, vocabulary: map[string]bool{}}
	names := []string{"en.txt"}
	entries, _ := lexiconFiles.ReadDir("lexicon") // embedded: cannot fail
	for _, entry := range entries {
		if entry.Name() != names[english] {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		source, _ := lexiconFiles.ReadFile(path.Join("lexicon", name))
		if err := lex.addLanguage(strings.TrimSuffix(name, ".txt"), string(source)); err != nil {
			panic(fmt.Sprintf("lexicon/%s: %v", name, err))
		}
	}
	return lex
})

// Known reports whether w, in lower case, is a word of the English lexicon.
func Known(w string) bool { return theLexicon().vocabulary[w] }

func (lex *lexicon) addLanguage(code, source string) error {
	language := len(lex.languages)
	lex.languages = append(lex.languages, code)
	names, macros, concept := strings.Fields(conceptNames), map[string]string{}, -1
	for line := range strings.Lines(source) {
		line = strings.TrimSpace(line)
		if name, words, ok := strings.Cut(line, " = "); ok && line[0] == '$' {
			macros[name] = words
			continue
		}
		if rest, ok := strings.CutPrefix(line, "["); ok {
			var name string
			name, line, _ = strings.Cut(rest, "]")
			if concept = slices.Index(names, name); concept < 0 {
				return fmt.Errorf("unknown concept %q", name)
			}
		}
		if strings.HasPrefix(line, "#") {
			continue
		}
		for text := range strings.SplitSeq(line, ",") {
			steps, err := parseSteps(text, macros)
			if err != nil {
				return fmt.Errorf("%q: %w", text, err)
			}
			if len(steps) > 0 {
				lex.add(&phrase{concept: Concept(concept), language: language, steps: steps})
			}
		}
	}
	return nil
}

func parseSteps(text string, macros map[string]string) ([]step, error) {
	var steps []step
	gaps := 0
	for field := range strings.FieldsSeq(text) {
		if field == "~" {
			gaps++
			continue
		}
		first := len(steps)
		if strings.ContainsFunc(field, isDense) {
			for _, w := range Words(field) {
				steps = append(steps, step{exact: []string{w}})
			}
		} else {
			field, optional := strings.CutSuffix(field, "?")
			s := step{optional: optional}
			if err := s.addChoices(field, macros); err != nil {
				return nil, err
			}
			steps = append(steps, s)
		}
		steps[first].gaps, gaps = gaps, 0
	}
	if len(steps) > 0 && steps[0].optional {
		return nil, fmt.Errorf("the first word cannot be optional")
	}
	return steps, nil
}

func (s *step) addChoices(choices string, macros map[string]string) error {
	for choice := range strings.SplitSeq(choices, "|") {
		stem, isStem := strings.CutSuffix(choice, "*")
		switch {
		case macros[choice] != "":
			if err := s.addChoices(macros[choice], macros); err != nil {
				return err
			}
		case stem == "" || strings.ContainsAny(stem, "$-_'?*/") || isStem && len(fold(stem)) < minStem:
			return fmt.Errorf("%q is neither one word, a stem nor a defined list", choice)
		case isStem:
			s.stems = append(s.stems, fold(stem))
		default:
			s.exact = append(s.exact, fold(choice))
		}
	}
	return nil
}

func (lex *lexicon) add(p *phrase) {
	for _, w := range p.steps[0].exact {
		lex.byWord[w] = append(lex.byWord[w], p)
	}
	for _, stem := range p.steps[0].stems {
		stem = stem[:min(len(stem), longestKey)]
		lex.byStem[stem] = append(lex.byStem[stem], p)
	}
	if p.language == english {
		for _, s := range p.steps {
			for _, w := range s.exact {
				lex.vocabulary[w] = true
			}
		}
	}
}

// find returns the mentions in one sentence's words.
func (lex *lexicon) find(words []word) []Mention {
	var found []Mention
	try := func(phrases []*phrase, i int) {
		for _, p := range phrases {
			if last, ok := matchRest(p.steps[1:], words, i); ok {
				found = append(found, Mention{Concept: p.concept, first: i, last: last, language: p.language})
			}
		}
	}
	for i, w := range words {
		try(lex.byWord[w.text], i)
		for n := minStem; n <= min(len(w.text), longestKey); n++ {
			try(lex.byStem[w.text[:n]], i)
		}
	}
	return found
}

// matchRest matches steps after words[at], and returns the index of the last word that they took.
func matchRest(steps []step, words []word, at int) (last int, ok bool) {
	if len(steps) == 0 {
		return at, true
	}
	s := &steps[0]
	for i := at + 1; i < len(words); i++ {
		if i > at+1 && (s.gaps == 0 || words[i].pos-words[at].pos > 2+s.gaps*gapWidth) {
			break
		}
		if s.accepts(words[i].text) {
			if last, ok := matchRest(steps[1:], words, i); ok {
				return last, true
			}
		}
	}
	if s.optional {
		return matchRest(steps[1:], words, at)
	}
	return 0, false
}
