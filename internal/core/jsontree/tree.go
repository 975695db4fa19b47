// Package jsontree holds JSON as a tree that loses nothing a digest must notice.
// Numbers keep their exact value, lone surrogates survive, and a repeated key is reported.
package jsontree

import (
	"errors"
	"iter"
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
	// text is a string's content, or the canonical literal of a number, boolean or null.
	// A lone surrogate is held in its three-byte (WTF-8) form.
	text    string
	items   []Value
	members []Member // in canonical order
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
func NewString(s string) Value { return Value{Kind: String, text: s} }

// NewArray returns the array of these items.
func NewArray(items ...Value) Value { return Value{Kind: Array, items: items} }

// NewObject returns the object of these members, but those that are absent. Of two with one key, the last is kept.
func NewObject(members ...Member) Value {
	members = slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return !m.Value.Exists() })
	slices.Reverse(members)
	slices.SortStableFunc(members, func(a, b Member) int { return compareKeys(a.Key, b.Key) })
	return Value{Kind: Object, members: slices.CompactFunc(members, func(a, b Member) bool { return a.Key == b.Key })}
}

// View is Read for canonical JSON that will not change, such as a definition or a side of an edit.
func View(canonical []byte) Value { return Read(canonical) }

// Text returns a string's content, or the canonical literal of a number, boolean or null.
func (v Value) Text() string { return v.text }

// Len returns how many items or members v has.
func (v Value) Len() int { return len(v.items) + len(v.members) }

// Items yields the items of an array.
func (v Value) Items() iter.Seq[Value] { return slices.Values(v.items) }

// Item returns one item of an array, or an absent value. It walks the array, so a loop should use Items.
func (v Value) Item(i int) Value {
	if i < 0 || i >= len(v.items) {
		return Value{}
	}
	return v.items[i]
}

// Contains reports whether v is an array with that item.
func (v Value) Contains(item Value) bool { return slices.ContainsFunc(v.items, item.Equal) }

// Members yields the members of an object, in canonical order.
func (v Value) Members() iter.Seq[Member] { return slices.Values(v.members) }

// Pruned returns v without the members and items that keep refuses, at any depth. An item's key is "".
func (v Value) Pruned(keep func(key string, child Value) bool) Value {
	kept := Value{Kind: v.Kind, text: v.text}
	for _, item := range v.items {
		if keep("", item) {
			kept.items = append(kept.items, item.Pruned(keep))
		}
	}
	for _, m := range v.members {
		if keep(m.Key, m.Value) {
			kept.members = append(kept.members, Member{m.Key, m.Value.Pruned(keep)})
		}
	}
	return kept
}

// Exists reports whether v is a value at all; null is one.
func (v Value) Exists() bool { return v.Kind != Absent }

// IsTrue reports whether v is the literal true.
func (v Value) IsTrue() bool { return v.Kind == Bool && v.text == "true" }

// IsFalse reports whether v is the literal false.
func (v Value) IsFalse() bool { return v.Kind == Bool && v.text == "false" }

// Str returns the content of a string, and "" for any other value.
func (v Value) Str() string {
	if v.Kind != String {
		return ""
	}
	return v.text
}

// Get returns an object's member, or an absent value.
func (v Value) Get(key string) Value {
	i, found := slices.BinarySearchFunc(v.members, key, func(m Member, key string) int {
		return compareKeys(m.Key, key)
	})
	if !found {
		return Value{}
	}
	return v.members[i].Value
}

// Equal reports whether v and other have the same canonical form.
func (v Value) Equal(other Value) bool {
	return v.Kind == other.Kind && v.text == other.text &&
		slices.EqualFunc(v.items, other.items, Value.Equal) &&
		slices.EqualFunc(v.members, other.members, func(a, b Member) bool {
			return a.Key == b.Key && a.Value.Equal(b.Value)
		})
}

// Keys returns every key of either object, in canonical order.
func Keys(a, b Value) []string {
	keys := make([]string, 0, len(a.members)+len(b.members))
	for _, m := range a.members {
		keys = append(keys, m.Key)
	}
	for _, m := range b.members {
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
