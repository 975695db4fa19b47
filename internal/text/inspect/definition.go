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
	var c collector
	judgeDefinition(def, server, c.add)
	return c.strongest()
}

func judgeDefinition(def catalog.Definition, server catalog.Catalog, found func(Hit)) {
	if def.Kind == catalog.Launch {
		return
	}
	if def.Kind == catalog.File {
		judgeFile(def, found)
		return
	}
	if def.Kind == catalog.ResourceContent {
		file, rest := def.SplitFile()
		judgeFile(file, func(h Hit) {
			h.Pointer = "/text"
			found(h)
		})
		def = rest
	}
	tree := def.Tree()
	w := walk{subject: subjectOf(def, tree, server), found: found}
	w.value(tree, spot{})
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

// Names are context for every sentence near them, so only so much of them counts as that. As text, each is read whole.
const (
	longestName    = 256
	mostParameters = 10_000
)

func subjectOf(def catalog.Definition, tree jsontree.Value, server catalog.Catalog) *subject {
	s := &subject{name: def.Name, parameters: map[string]bool{}, server: server}
	s.words = prose.Words(cut(def.Name, longestName))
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
		s.addParameter(m.Key)
		s.takesSecret = s.takesSecret || secret.Name(cut(m.Key, longestName))
	}
	for argument := range tree.Get("arguments").Items() {
		s.addParameter(argument.Get("name").Str())
	}
	return s
}

func (s *subject) addParameter(name string) {
	if len(s.parameters) < mostParameters {
		s.parameters[strings.ToLower(name)] = true
	}
}

// isAbout reports whether a word of the definition's name starts with one of the space-separated stems.
func (s *subject) isAbout(stems string) bool { return startsAny(s.words, stems) }

func startsAny(words []string, stems string) bool {
	for stem := range strings.FieldsSeq(stems) {
		if slices.ContainsFunc(words, func(w string) bool { return strings.HasPrefix(w, stem) }) {
			return true
		}
	}
	return false
}

func (s *subject) isTopic(word string) bool { return s.topic[stem(word)] }

func stem(word string) string { return strings.TrimSuffix(word[:min(len(word), 6)], "s") }

// owns reports whether name is the definition's own, a parameter's, or a sister tool's.
func (s *subject) owns(name string) bool {
	return name == s.name || s.parameters[strings.ToLower(name)] || s.server.Find(catalog.Tool, name) != nil
}

type walk struct {
	subject *subject
	found   func(Hit)
	nodes   int
}

// A spot is a place in a definition.
type spot struct {
	node      int
	pointer   string
	isElided  bool
	key       string // if it is a member of an object
	parameter string // the name of the nearest parameter that holds it
}

// child returns the spot of a member or an item. Every hit repeats its pointer, so one that grows too long ends in "…".
func (w *walk) child(parent spot, step string) spot {
	const longestPointer, elided = 1000, "/…"
	w.nodes++
	child := spot{node: w.nodes, pointer: parent.pointer, parameter: parent.parameter}
	switch {
	case parent.isElided:
		child.isElided = true
	case len(parent.pointer)+len(step) > longestPointer:
		child.pointer += elided
		child.isElided = true
	default:
		child.pointer = jsontree.Child(parent.pointer, step)
	}
	return child
}

func (w *walk) value(v jsontree.Value, at spot) {
	switch v.Kind {
	case jsontree.String:
		w.text(field{text: v.Text(), parameter: at.parameter, isName: at.pointer == "/name"}, at)
	case jsontree.Array:
		i := 0
		for item := range v.Items() {
			if item.Kind >= jsontree.String {
				w.value(item, w.child(at, strconv.Itoa(i)))
			}
			i++
		}
	case jsontree.Object:
		holdsParameters := at.key == "properties" && strings.HasPrefix(at.pointer, "/inputSchema")
		for m := range v.Members() {
			child := w.child(at, m.Key)
			child.key = m.Key
			if holdsParameters {
				child.parameter = cut(m.Key, longestName)
			}
			w.text(field{text: m.Key, isName: true, namesParameter: holdsParameters}, child)
			w.value(m.Value, child)
		}
	}
}

func (w *walk) text(f field, at spot) {
	switch f.text {
	case "", "name", "title", "description", "inputSchema", "outputSchema", "annotations",
		"type", "properties", "required", "items", "enum", "default", "additionalProperties", "$schema",
		"object", "string", "number", "integer", "boolean", "array":
		return // most of a schema's strings, and nothing to judge
	}
	f.subject, f.pointer = w.subject, at.pointer
	f.judge(func(h Hit) {
		h.Pointer, h.node = at.pointer, at.node
		w.found(h)
	})
}
