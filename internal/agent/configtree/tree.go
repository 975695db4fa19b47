// Package configtree reads JSON with comments, TOML and YAML into one kind of
// tree that knows where each value stands in the text, and edits the text
// through those positions. Whatever an edit does not name stays as it was
// written: comments, order, indentation and line ends.
//
// Errors give a line and never quote the text, which may hold a secret.
package configtree

import (
	"fmt"
	"path/filepath"
	"sort"
	"strconv"
	"strings"
)

// Syntax is the language of a configuration file.
type Syntax int

// The languages that agents keep their settings in.
const (
	JSON Syntax = iota // with comments and trailing commas
	TOML
	YAML
)

func (s Syntax) String() string { return [...]string{"JSON", "TOML", "YAML"}[s] }

// SyntaxOf tells the language from a file's extension. It reports false, and
// JSON, for an extension that names none.
func SyntaxOf(file string) (Syntax, bool) {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".toml":
		return TOML, true
	case ".yaml", ".yml":
		return YAML, true
	case ".json", ".jsonc":
		return JSON, true
	}
	return JSON, false
}

// maxDepth bounds nesting, so that a hostile file cannot exhaust the stack.
const maxDepth = 500

// Kind is the type of a value.
type Kind int

// The kinds of value. Dates count as strings.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "true or false", "a number", "a string", "a list", "an object"}[k]
}

// span is a range of bytes in the text. The zero span stands for a value with
// no text of its own to edit, such as a YAML alias.
type span struct{ start, end int }

func (s span) known() bool { return s.end > 0 }

// Node is one value. Its methods accept a nil Node, which is an absent value.
type Node struct {
	Kind    Kind
	Text    string    // of a scalar, unquoted
	Items   []*Node   // of a list
	Members []*Member // of an object, in written order, duplicates included
	Line    int

	at     span
	raw    []byte // a scalar as written
	flow   bool   // written between brackets
	table  bool   // a TOML table with a [header] of its own
	shared bool   // a YAML anchor, or part of one
}

// Member is one key of an object.
type Member struct {
	Key   string
	Value *Node
	Line  int

	at   span   // from the key, with its dotted prefix in TOML, to the end of the value
	keys []span // each spelling of the key: TOML repeats it in headers and dotted keys
}

// Member returns the member with this key. Of duplicates it returns the last,
// which is the one that agents obey.
func (n *Node) Member(key string) *Member {
	if n == nil {
		return nil
	}
	for i := len(n.Members) - 1; i >= 0; i-- {
		if n.Members[i].Key == key {
			return n.Members[i]
		}
	}
	return nil
}

// Get follows a path of keys, and of decimal indexes in lists.
func (n *Node) Get(path ...string) *Node {
	for _, step := range path {
		if n.Is(List) {
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(n.Items) {
				return nil
			}
			n = n.Items[i]
		} else if m := n.Member(step); m != nil {
			n = m.Value
		} else {
			return nil
		}
	}
	return n
}

// Is reports whether the value is present and of this kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Absent reports whether the value is missing or null.
func (n *Node) Absent() bool { return n == nil || n.Kind == Null }

// Str returns a scalar's text, and "" for anything else.
func (n *Node) Str() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// True reports whether the value is true, or the string "true".
func (n *Node) True() bool { return n != nil && strings.EqualFold(n.Text, "true") }

// False reports whether the value is false, or the string "false".
func (n *Node) False() bool { return n != nil && strings.EqualFold(n.Text, "false") }

// Elements returns a list's items, and nothing for any other value.
func (n *Node) Elements() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// Fields returns an object's members, and nothing for any other value.
func (n *Node) Fields() []*Member {
	if n == nil {
		return nil
	}
	return n.Members
}

// Strings returns the text of a list's items.
func (n *Node) Strings() []string {
	var texts []string
	for _, item := range n.Elements() {
		texts = append(texts, item.Text)
	}
	return texts
}

// ObjectOf returns an object that stands in no document.
func ObjectOf(members ...*Member) *Node { return &Node{Kind: Object, Members: members} }

// BoolOf returns true or false as a value that stands in no document.
func BoolOf(value bool) *Node { return &Node{Kind: Bool, Text: strconv.FormatBool(value)} }

// Overlaid returns n with another value laid over it. Two objects are merged key by key, at any depth, and any other
// value replaces n. The result has no place in a document, so it cannot be edited.
func (n *Node) Overlaid(upper *Node) *Node {
	if upper.Absent() && n != nil {
		return n
	}
	if !n.Is(Object) || !upper.Is(Object) {
		return upper
	}
	merged := &Node{Kind: Object, Line: upper.Line}
	for _, member := range n.Members {
		if upper.Member(member.Key) == nil {
			merged.Members = append(merged.Members, member)
		}
	}
	for _, member := range upper.Members {
		value := n.Get(member.Key).Overlaid(member.Value)
		merged.Members = append(merged.Members, &Member{Key: member.Key, Value: value, Line: member.Line})
	}
	return merged
}

// Document is a parsed text.
type Document struct {
	Syntax Syntax
	Text   []byte
	Root   *Node // an empty object if the text holds no value

	lineStarts []int
}

// SyntaxError says where a text stops making sense.
type SyntaxError struct {
	Syntax Syntax
	Line   int
	Reason string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("not valid %s: %s", e.Syntax, e.Reason) }

// Parse reads UTF-8 text. Its error is a *SyntaxError.
func Parse(text []byte, syntax Syntax) (*Document, error) {
	d := &Document{Syntax: syntax, Text: text, lineStarts: []int{0}}
	for i, c := range text {
		if c == '\n' || c == '\r' && (i+1 == len(text) || text[i+1] != '\n') {
			d.lineStarts = append(d.lineStarts, i+1)
		}
	}
	var failure *SyntaxError
	switch syntax {
	case TOML:
		d.Root, failure = d.parseTOML()
	case YAML:
		d.Root, failure = d.parseYAML()
	default:
		d.Root, failure = d.parseJSON()
	}
	if failure != nil {
		failure.Syntax = syntax
		return nil, failure
	}
	if d.Root == nil {
		d.Root = &Node{Kind: Object, Line: 1}
	}
	return d, nil
}

func (d *Document) lineAt(offset int) int {
	return sort.SearchInts(d.lineStarts, offset+1)
}

func (d *Document) lineStart(offset int) int { return d.lineStarts[d.lineAt(offset)-1] }

// lineEnd returns the offset of the line break that follows offset.
func (d *Document) lineEnd(offset int) int {
	for offset < len(d.Text) && d.Text[offset] != '\n' && d.Text[offset] != '\r' {
		offset++
	}
	return offset
}
