// Package jsontree holds JSON as a tree that loses nothing a digest must notice.
// Numbers keep their exact value, lone surrogates survive, and a repeated key is reported.
package jsontree

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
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

// Value is one node. The zero Value is absent, so lookups can be chained.
type Value struct {
	Kind Kind
	// Text is a string's content, or the canonical literal of a number, boolean or null.
	// A lone surrogate is held in its three-byte (WTF-8) form.
	Text    string
	Items   []Value
	Members []Member // in canonical order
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

// NewString returns the JSON string s.
func NewString(s string) Value { return Value{Kind: String, Text: s} }

// Exists reports whether v is a value at all; null is one.
func (v Value) Exists() bool { return v.Kind != Absent }

// IsTrue reports whether v is the literal true.
func (v Value) IsTrue() bool { return v.Kind == Bool && v.Text == "true" }

// IsFalse reports whether v is the literal false.
func (v Value) IsFalse() bool { return v.Kind == Bool && v.Text == "false" }

// Str returns the content of a string, and "" for any other value.
func (v Value) Str() string {
	if v.Kind != String {
		return ""
	}
	return v.Text
}

// Get returns an object's member, or an absent value.
func (v Value) Get(key string) Value {
	i, found := slices.BinarySearchFunc(v.Members, key, func(m Member, key string) int {
		return compareKeys(m.Key, key)
	})
	if !found {
		return Value{}
	}
	return v.Members[i].Value
}

// Equal reports whether v and other have the same canonical form.
func (v Value) Equal(other Value) bool {
	return v.Kind == other.Kind && v.Text == other.Text &&
		slices.EqualFunc(v.Items, other.Items, Value.Equal) &&
		slices.EqualFunc(v.Members, other.Members, func(a, b Member) bool {
			return a.Key == b.Key && a.Value.Equal(b.Value)
		})
}

// Keys returns every key of either object, in canonical order.
func Keys(a, b Value) []string {
	keys := make([]string, 0, len(a.Members)+len(b.Members))
	for _, m := range a.Members {
		keys = append(keys, m.Key)
	}
	for _, m := range b.Members {
		keys = append(keys, m.Key)
	}
	slices.SortFunc(keys, compareKeys)
	return slices.Compact(keys)
}

// compareKeys orders keys by UTF-16 code units, as RFC 8785 section 3.2.3 requires.
func compareKeys(a, b string) int {
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	if i == len(a) || i == len(b) || a[i] < utf8.RuneSelf || b[i] < utf8.RuneSelf {
		return strings.Compare(a[i:], b[i:])
	}
	return slices.Compare(codeUnits(a), codeUnits(b))
}

// Child extends a JSON Pointer (RFC 6901) by one key.
func Child(pointer, key string) string {
	if strings.ContainsAny(key, "~/") {
		key = strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
	}
	return pointer + "/" + key
}

// Steps splits a JSON Pointer into its keys.
func Steps(pointer string) []string {
	steps := strings.Split(pointer, "/")[1:]
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
	}
	return steps
}
