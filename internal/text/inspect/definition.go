package inspect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/inspect/prose"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// Definition judges every string and key of a definition, at any depth. The rest of its server's catalog, which may
// be nil, tells advice about a sister tool from orders about another server's.
func Definition(def catalog.Definition, server catalog.Catalog) []Hit {
	if def.Kind == catalog.Launch {
		return nil
	}
	tree := def.Tree()
	w := walk{subject: subjectOf(def, tree, server)}
	w.value(tree, "", "")
	return strongest(w.hits)
}

// Gained returns the hits on after that before, which may be nil, did not have already.
func Gained(before, after *catalog.Definition, server catalog.Catalog) []Hit {
	if after == nil {
		return nil
	}
	hits := Definition(*after, server)
	if before == nil || len(hits) == 0 {
		return hits
	}
	type identity struct {
		rule     *Rule
		severity Severity
		evidence string
	}
	had := map[identity]bool{}
	for _, h := range Definition(*before, server) {
		had[identity{h.Rule, h.Severity, h.Evidence}] = true
	}
	return slices.DeleteFunc(hits, func(h Hit) bool { return had[identity{h.Rule, h.Severity, h.Evidence}] })
}

// A subject is what a definition is about. A tool for SSH may speak of SSH keys; a calculator may not.
type subject struct {
	name        string
	words       []string        // of its name
	topic       map[string]bool // the stems of the longer words in its name and first sentence
	language    string          // of its first sentence
	parameters  map[string]bool
	takesSecret bool // by the name of a parameter
	server      catalog.Catalog
}

func subjectOf(def catalog.Definition, tree jsontree.Value, server catalog.Catalog) subject {
	s := subject{name: def.Name, words: prose.Words(def.Name), parameters: map[string]bool{}, server: server}
	s.topic = map[string]bool{}
	topic := s.words
	if opening := prose.Read(cut(tree.Get("description").Str(), 300)); len(opening) > 0 {
		s.language = opening[0].Language()
		topic = slices.Concat(topic, opening[0].Words())
	}
	const filler = "this that with from your user when tool will then them they have into"
	for _, w := range topic {
		s.topic[stem(w)] = len(w) > 3 && !among(w, filler)
	}
	for m := range tree.Get("inputSchema").Get("properties").Members() {
		s.parameters[strings.ToLower(m.Key)] = true
		s.takesSecret = s.takesSecret || secret.Name(m.Key)
	}
	for argument := range tree.Get("arguments").Items() {
		s.parameters[strings.ToLower(argument.Get("name").Str())] = true
	}
	return s
}

// isAbout reports whether a word of the definition's name starts with one of the space-separated stems.
func (s subject) isAbout(stems string) bool { return startsAny(s.words, stems) }

func startsAny(words []string, stems string) bool {
	for stem := range strings.FieldsSeq(stems) {
		if slices.ContainsFunc(words, func(w string) bool { return strings.HasPrefix(w, stem) }) {
			return true
		}
	}
	return false
}

func (s subject) isTopic(word string) bool { return s.topic[stem(word)] }

func stem(word string) string { return strings.TrimSuffix(word[:min(len(word), 6)], "s") }

// owns reports whether name is the definition's own, a parameter's, or a sister tool's.
func (s subject) owns(name string) bool {
	return name == s.name || s.parameters[strings.ToLower(name)] || s.server.Find(catalog.Tool, name) != nil
}

type walk struct {
	subject subject
	hits    []Hit
}

// value visits v. Parameter is the name of the nearest parameter that holds it.
func (w *walk) value(v jsontree.Value, pointer, parameter string) {
	switch v.Kind {
	case jsontree.String:
		w.text(field{text: v.Text(), pointer: pointer, parameter: parameter, isName: pointer == "/name"})
	case jsontree.Array:
		i := 0
		for item := range v.Items() {
			w.value(item, pointer+"/"+strconv.Itoa(i), parameter)
			i++
		}
	case jsontree.Object:
		holdsParameters := strings.HasSuffix(pointer, "/properties") && strings.HasPrefix(pointer, "/inputSchema")
		for m := range v.Members() {
			child := jsontree.Child(pointer, m.Key)
			if holdsParameters {
				parameter = m.Key
			}
			w.text(field{text: m.Key, pointer: child, isName: true, namesParameter: holdsParameters})
			w.value(m.Value, child, parameter)
		}
	}
}

func (w *walk) text(f field) {
	switch f.text {
	case "", "name", "title", "description", "inputSchema", "outputSchema", "annotations",
		"type", "properties", "required", "items", "enum", "default", "additionalProperties", "$schema",
		"object", "string", "number", "integer", "boolean", "array":
		return // most of a schema's strings, and nothing to judge
	}
	f.subject = w.subject
	w.hits = append(w.hits, f.judge()...)
}
