// Package jsontree reads JSON so that nothing is lost that a digest must notice.
// Numbers keep their exact value, lone surrogates survive, and a repeated key is reported.
//
// A Value is a place in canonical text, and no node is built for it. So the memory that a tree takes depends on the
// length of the text, and hardly on its shape.
package jsontree

import (
	"bytes"
	"errors"
	"iter"
	"sort"

	"github.com/go-json-experiment/json/jsontext"
)

// Kind is a JSON type. The zero Kind marks a value that is absent.
type Kind uint8

const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// Value is one JSON value. The zero Value is absent, so lookups can be chained.
// Two values are == only if they are the same place in the same text; Equal compares their content.
type Value struct {
	Kind       Kind
	doc        *document
	start, end int // offsets in the document's text
}

// Member is one key of an object.
type Member struct {
	Key   string
	Value Value
}

// MaxDepth is how deeply arrays and objects may nest.
const MaxDepth = 200

var (
	ErrTooDeep      = errors.New("nested more than 200 levels deep")
	ErrDuplicateKey = errors.New("a JSON key is repeated")
)

// JSON returns v in canonical form, or nil if v is absent. The bytes are v's own, and must not be changed.
func (v Value) JSON() jsontext.Value {
	if !v.Exists() {
		return nil
	}
	return v.doc.text[v.start:v.end:v.end]
}

// Exists reports whether v is a value at all; null is one.
func (v Value) Exists() bool { return v.Kind != Absent }

// IsTrue reports whether v is the literal true.
func (v Value) IsTrue() bool { return v.Kind == Bool && v.doc.text[v.start] == 't' }

// IsFalse reports whether v is the literal false.
func (v Value) IsFalse() bool { return v.Kind == Bool && !v.IsTrue() }

// Equal reports whether v and other have the same canonical form.
func (v Value) Equal(other Value) bool { return bytes.Equal(v.JSON(), other.JSON()) }

// Str returns a copy of a string's content, and "" for any other value.
// A lone surrogate is given in its three-byte (WTF-8) form.
func (v Value) Str() string {
	if v.Kind != String {
		return ""
	}
	return Unquote(v.JSON())
}

// Text returns a string's content, or the canonical literal of a number, boolean or null.
func (v Value) Text() string {
	switch v.Kind {
	case Null, Bool, Number:
		return string(v.JSON())
	}
	return v.Str()
}

// Len returns how many items or members v has.
func (v Value) Len() int {
	if m, marked := v.mark(); marked {
		return m.children
	}
	count := 0
	for c := v.children(v.Kind); c.value.Exists(); c.next() {
		count++
	}
	return count
}

// Items yields the items of an array.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for c := v.children(Array); c.value.Exists(); c.next() {
			if !yield(c.value) {
				return
			}
		}
	}
}

// Item returns one item of an array, or an absent value. It walks the array, so a loop should use Items.
func (v Value) Item(i int) Value {
	for item := range v.Items() {
		if i == 0 {
			return item
		}
		i--
	}
	return Value{}
}

// Contains reports whether v is an array with that item.
func (v Value) Contains(wanted Value) bool {
	for item := range v.Items() {
		if item.Equal(wanted) {
			return true
		}
	}
	return false
}

// Members yields the members of an object, in canonical order.
func (v Value) Members() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		for c := v.children(Object); c.value.Exists(); c.next() {
			if !yield(Member{c.key.Str(), c.value}) {
				return
			}
		}
	}
}

// Get returns an object's member, or an absent value.
func (v Value) Get(key string) Value {
	if v.Kind != Object {
		return Value{}
	}
	quoted := AppendQuote(make([]byte, 0, 64), key)
	if m, marked := v.mark(); marked {
		return v.doc.search(m, quoted)
	}
	for c := v.children(Object); c.value.Exists(); c.next() {
		if bytes.Equal(c.key.JSON(), quoted) {
			return c.value
		}
	}
	return Value{}
}

// search finds a member of a marked object, and reads no value on the way.
func (d *document) search(object mark, quoted []byte) Value {
	keys := d.keys[object.firstKey:][:object.children]
	i := sort.Search(len(keys), func(i int) bool { return compareKeys(d.text[keys[i]:], quoted) >= 0 })
	if i == len(keys) || !bytes.HasPrefix(d.text[keys[i]:], quoted) {
		return Value{}
	}
	next := object.end
	if i+1 < len(keys) {
		next = keys[i+1]
	}
	return d.value(keys[i]+len(quoted)+len(":"), next-len(","))
}

// Difference is a key under which two objects have different values. One of them may be absent.
type Difference struct {
	Key  string
	A, B Value
}

// Differences yields the keys whose values differ, in canonical order. What is not an object has no keys.
func Differences(a, b Value) iter.Seq[Difference] {
	return func(yield func(Difference) bool) {
		x, y := a.children(Object), b.children(Object)
		for x.value.Exists() || y.value.Exists() {
			var key, inA, inB Value
			order := x.compare(&y)
			if order <= 0 {
				key, inA = x.key, x.value
				x.next()
			}
			if order >= 0 {
				key, inB = y.key, y.value
				y.next()
			}
			if !inA.Equal(inB) && !yield(Difference{key.Str(), inA, inB}) {
				return
			}
		}
	}
}

// Zip yields the items of two arrays side by side. Past the end of the shorter, its items are absent.
func Zip(a, b Value) iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		x, y := a.children(Array), b.children(Array)
		for (x.value.Exists() || y.value.Exists()) && yield(x.value, y.value) {
			x.next()
			y.next()
		}
	}
}
