package scan

import (
	"bytes"
	"cmp"
	"iter"
	"os"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/textfile"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A definitionIndex says where in a file each definition is. It serves only to give findings a line, so what cannot be
// read has none. No tree is built, which could take a hundred times the size of the file.
type definitionIndex map[definitionKey]excerpt

type definitionKey struct {
	server string // "" in a file that names none
	kind   catalog.Kind
	name   string
}

// An excerpt is a JSON value in a file. The zero excerpt is absent.
type excerpt struct {
	text []byte
	line int
}

// indexDefinitions finds the definitions in a saved catalog or a lock, in any of their forms.
func indexDefinitions(path string) definitionIndex {
	const largest = 32 << 20
	index := definitionIndex{}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return index
	}
	text, _ := textfile.Read(path)
	index.add(excerpt{text, 1}, definitionKey{kind: catalog.Tool}, 0)
	return index
}

func (index definitionIndex) find(server string, kind catalog.Kind, name string) excerpt {
	if found, ok := index[definitionKey{server, kind, name}]; ok {
		return found
	}
	return index[definitionKey{"", kind, name}]
}

func (index definitionIndex) add(parent excerpt, at definitionKey, depth int) {
	isList := jsontext.Value(parent.text).Kind() == '['
	for key, child := range parent.children() {
		if isList {
			at.name = report.Name(cmp.Or(child.get("name").str(), child.get("uriTemplate").str()))
			index[at] = child
			continue
		}
		inner := at
		i := slices.IndexFunc(catalog.Kinds, func(k catalog.Kind) bool { return k.Field() == key })
		switch pinned := child.get("definition"); { // as a lock holds it
		case pinned.text != nil && i < 0:
			index[definitionKey{at.server, at.kind, report.Name(key)}] = pinned
			continue
		case i >= 0 && catalog.Kinds[i].Single():
			index[definitionKey{at.server, catalog.Kinds[i], string(catalog.Kinds[i])}] = child
			continue
		case i >= 0:
			inner.kind = catalog.Kinds[i]
		case at.server != "" || depth > 3:
			continue
		case key != "servers" && key != "result":
			inner.server = key
		}
		index.add(child, inner, depth+1)
	}
}

// children yields the members of an object, or the items of an array under their indexes.
func (e excerpt) children() iter.Seq2[string, excerpt] {
	return func(yield func(string, excerpt) bool) {
		r := newLineReader(e)
		for step := range r.steps() {
			line := r.nextLine()
			value, err := r.ReadValue()
			if err != nil {
				return
			}
			end := int(r.InputOffset())
			if !yield(step, excerpt{e.text[end-len(value) : end], line}) {
				return
			}
		}
	}
}

// get returns an object's member.
func (e excerpt) get(key string) (member excerpt) {
	if jsontext.Value(e.text).Kind() != '{' {
		return excerpt{}
	}
	for step, child := range e.children() {
		if step == key {
			member = child
		}
	}
	return member
}

func (e excerpt) str() string {
	if jsontext.Value(e.text).Kind() != '"' {
		return ""
	}
	return jsontree.Unquote(e.text)
}

// lines reads a definition once, and returns the line for the pointer of each of the findings.
func (e excerpt) lines(findings []report.Finding) func(pointer string) int {
	wanted := map[string]int{} // the pointers, and all that lead to them
	for _, f := range findings {
		for end := range len(f.Pointer) + 1 {
			if end == len(f.Pointer) || f.Pointer[end] == '/' {
				wanted[f.Pointer[:end]] = 0
			}
		}
	}
	if len(wanted) > 1 {
		newLineReader(e).visit("", wanted)
	}
	return func(pointer string) int {
		if pointer == "" {
			return e.line
		}
		return cmp.Or(wanted[pointer], e.line)
	}
}

// A lineReader reads JSON and counts its lines.
type lineReader struct {
	*jsontext.Decoder
	text          []byte
	counted, line int // line is that of text[counted]
}

func newLineReader(e excerpt) *lineReader {
	lenient := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	return &lineReader{Decoder: jsontext.NewDecoder(bytes.NewBuffer(e.text), lenient...), text: e.text, line: e.line}
}

// nextLine returns the line on which the next value starts.
func (r *lineReader) nextLine() int {
	start := len(r.text) - len(bytes.TrimLeft(r.text[r.InputOffset():], " \t\r\n:,"))
	r.line += bytes.Count(r.text[r.counted:start], []byte("\n"))
	r.counted = start
	return r.line
}

// steps enters the next value, and yields each key or index in it. The caller reads the value that belongs to that.
func (r *lineReader) steps() iter.Seq[string] {
	return func(yield func(string) bool) {
		first, _ := r.ReadToken()
		opening := first.Kind()
		if opening != '{' && opening != '[' {
			return
		}
		for i := 0; !slices.Contains([]jsontext.Kind{'}', ']', 0}, r.PeekKind()); i++ {
			step := strconv.Itoa(i)
			if opening == '{' {
				key, err := r.ReadValue()
				if err != nil {
					return
				}
				step = jsontree.Unquote(key)
			}
			if !yield(step) {
				return
			}
		}
		_, _ = r.ReadToken() // the closing bracket
	}
}

// visit reads the next value, and sets the line of each pointer into it that is wanted.
func (r *lineReader) visit(pointer string, wanted map[string]int) bool {
	if _, isWanted := wanted[pointer]; !isWanted {
		return r.SkipValue() == nil
	}
	wanted[pointer] = r.nextLine()
	if kind := r.PeekKind(); kind != '{' && kind != '[' {
		return r.SkipValue() == nil
	}
	for step := range r.steps() {
		if !r.visit(jsontree.Child(pointer, step), wanted) {
			return false
		}
	}
	return true
}
