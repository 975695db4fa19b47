package configtree

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

func (d *Document) parseJSON() (*Node, *SyntaxError) {
	if d.skipJSONSpace(0) == len(d.Text) {
		return nil, nil
	}
	if offset, deep := d.tooDeepJSON(); deep {
		return nil, &SyntaxError{Line: d.lineAt(offset), Reason: "nested too deeply"}
	}
	// hujson gets a copy, for positions alone. It ends a // comment only at a line feed,
	// wants one after the last, and rejects a comment that was saved in a legacy encoding.
	text := slices.Concat(d.Text, []byte("\n"))
	valid := utf8.Valid(text)
	for i, c := range text {
		if c == '\r' {
			text[i] = '\n'
		} else if !valid && c >= utf8.RuneSelf {
			text[i] = '?'
		}
	}
	value, err := hujson.Parse(text)
	if err != nil {
		return nil, d.jsonError(text, err)
	}
	return d.jsonNode(&value), nil
}

func (d *Document) jsonError(parsed []byte, err error) *SyntaxError {
	var line, column, offset int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column) // line 1 if the wording changes
	for ; line > 1; line-- {
		offset += bytes.IndexByte(parsed[offset:], '\n') + 1
	}
	reason := err.Error()
	switch {
	case strings.Contains(reason, `invalid literal: "`):
		reason = `a string is not closed, or holds a bad escape (a backslash is written \\)`
	case strings.Contains(reason, "invalid literal"):
		reason = "a key or value needs double quotes"
	case strings.Contains(reason, "unexpected EOF"):
		reason = "the file ends before a bracket, string or comment is closed"
	default:
		reason = errors.Unwrap(err).Error()
	}
	return &SyntaxError{Line: d.lineAt(min(offset, max(len(d.Text)-1, 0))), Reason: reason}
}

func (d *Document) jsonNode(v *hujson.Value) *Node {
	n := &Node{Line: d.lineAt(v.StartOffset), at: span{v.StartOffset, v.EndOffset}}
	switch value := v.Value.(type) {
	case *hujson.Object:
		n.Kind, n.flow = Object, true
		for i := range value.Members {
			name, member := d.jsonNode(&value.Members[i].Name), d.jsonNode(&value.Members[i].Value)
			n.Members = append(n.Members, &Member{
				Key: name.Text, Value: member, Line: name.Line,
				at: span{name.at.start, member.at.end}, keys: []span{name.at},
			})
		}
	case *hujson.Array:
		n.Kind, n.flow = List, true
		for i := range value.Elements {
			n.Items = append(n.Items, d.jsonNode(&value.Elements[i]))
		}
	case hujson.Literal:
		n.raw = d.Text[v.StartOffset:v.EndOffset]
		n.Kind, n.Text = jsonScalar(n.raw)
	}
	return n
}

func jsonScalar(literal hujson.Literal) (Kind, string) {
	switch literal.Kind() {
	case '"':
		if bytes.IndexByte(literal, '\\') < 0 {
			return String, string(literal[1 : len(literal)-1])
		}
		return String, literal.String()
	case 't', 'f':
		return Bool, string(literal)
	case '0':
		return Number, string(literal)
	}
	return Null, ""
}

// skipJSONSpace returns the first offset from i on that is neither white space nor comment.
func (d *Document) skipJSONSpace(i int) int {
	for i < len(d.Text) {
		rest := d.Text[i:]
		switch {
		case isSpace(rest[0]):
			i++
		case bytes.HasPrefix(rest, []byte("//")):
			i = d.lineEnd(i)
		case bytes.HasPrefix(rest, []byte("/*")):
			length := bytes.Index(rest[2:], []byte("*/"))
			if length < 0 {
				return i
			}
			i += length + 4
		default:
			return i
		}
	}
	return i
}

// tooDeepJSON looks at nesting before hujson does, which recurses without limit.
func (d *Document) tooDeepJSON() (offset int, deep bool) {
	depth := 0
	for i := d.skipJSONSpace(0); i < len(d.Text); i = d.skipJSONSpace(i + 1) {
		switch d.Text[i] {
		case '"':
			i = d.quotedEnd(i) - 1
		case '[', '{':
			depth++
			if depth > maxDepth {
				return i, true
			}
		case ']', '}':
			depth--
		case '/':
			return 0, false // not a comment, so the parser stops here
		}
	}
	return 0, false
}

// quotedEnd returns the offset after the double-quoted string that opens at i.
func (d *Document) quotedEnd(i int) int {
	for i++; i < len(d.Text); i++ {
		switch d.Text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(d.Text)
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }
