package configtree

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Value is what an edit writes: a string, bool or int, a []Value, Fields, or a
// *Node of a document in the same syntax, which keeps the way it was quoted.
type Value any

// Field is one member of an object to write.
type Field struct {
	Key   string
	Value Value
}

// Fields is an object to write, in order.
type Fields []Field

// With returns the fields and one more.
func (f Fields) With(key string, value Value) Fields {
	return append(slices.Clip(f), Field{key, value})
}

// Overlaid returns the fields with others laid over them. Objects that both have are joined in the same way.
func (f Fields) Overlaid(others Fields) Fields {
	joined := slices.Clone(f)
	for _, other := range others {
		i := slices.IndexFunc(joined, func(field Field) bool { return field.Key == other.Key })
		if i < 0 {
			joined = append(joined, other)
			continue
		}
		if above, isObject := other.Value.(Fields); isObject {
			below, _ := joined[i].Value.(Fields)
			other.Value = below.Overlaid(above)
		}
		joined[i] = other
	}
	return joined
}

// literal is a number, true or false.
type literal string

// Copy returns a value for a document of any syntax. It leaves out nulls, which TOML lacks.
func Copy(n *Node) Value {
	switch {
	case n.Absent():
		return nil
	case n.Kind == String:
		return n.Text
	case n.Kind == List:
		var items []Value
		for _, item := range n.Items {
			if !item.Absent() {
				items = append(items, Copy(item))
			}
		}
		return items
	case n.Kind == Object:
		var fields Fields
		for _, member := range n.Members {
			if !member.Value.Absent() {
				fields = fields.With(member.Key, Copy(member.Value))
			}
		}
		return fields
	}
	return literal(n.Text)
}

// Values turns strings into a list to write.
func Values(texts ...string) []Value {
	values := make([]Value, len(texts))
	for i, text := range texts {
		values[i] = text
	}
	return values
}

// layout is how a value is to be laid out where it goes.
type layout struct {
	multiline  bool
	indent     string
	inBrackets bool
}

func (d *Document) layoutAt(offset int, inBrackets bool) layout {
	return layout{multiline: d.startsLine(offset), indent: d.indentOf(offset), inBrackets: inBrackets}
}

func isScalar(value Value) bool {
	switch value := value.(type) {
	case Field, Fields, []Value:
		return false
	case *Node:
		return value.Kind < List
	}
	return true
}

func (d *Document) render(value Value, style layout) string {
	switch value := value.(type) {
	case string:
		if d.Syntax == YAML && isPlainYAML(value) {
			return value
		}
		return quote(value)
	case Field:
		separator := ": "
		if d.Syntax == TOML {
			separator = " = "
		}
		return d.renderKey(value.Key) + separator + d.render(value.Value, style)
	case Fields:
		members := make([]Value, len(value))
		for i, field := range value {
			members[i] = field
		}
		return d.renderBrackets("{", members, "}", style)
	case []Value:
		return d.renderBrackets("[", value, "]", style)
	case *Node:
		return d.renderNode(value, style)
	}
	return fmt.Sprint(value)
}

func (d *Document) renderEach(values []Value, style layout) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = d.render(value, style)
	}
	return texts
}

func (d *Document) renderBrackets(opening string, values []Value, closing string, style layout) string {
	if len(values) == 0 || isScalar(values[0]) || !style.multiline || d.Syntax != JSON {
		text := strings.Join(d.renderEach(values, layout{inBrackets: true}), ", ")
		if opening == "{" && text != "" {
			text = " " + text + " "
		}
		return opening + text + closing
	}
	outer := d.newline() + style.indent
	style.indent += d.indentUnit()
	gap := d.newline() + style.indent
	return opening + gap + strings.Join(d.renderEach(values, style), ","+gap) + outer + closing
}

func (d *Document) renderNode(n *Node, style layout) string {
	switch n.Kind {
	case Null:
		return "null"
	case List:
		var items []Value
		for _, item := range n.Items {
			items = append(items, item)
		}
		return d.render(items, style)
	case Object:
		var fields Fields
		for _, member := range n.Members {
			fields = fields.With(member.Key, member.Value)
		}
		return d.render(fields, style)
	case String:
		quoted := len(n.raw) > 0 && (n.raw[0] == '"' || n.raw[0] == '\'')
		// Brackets give a meaning to characters that plain YAML may otherwise hold.
		plain := len(n.raw) > 0 && (!style.inBrackets || !strings.ContainsAny(n.Text, ",[]{}"))
		if quoted || plain {
			return string(n.raw)
		}
		return d.render(n.Text, style)
	}
	return n.Text
}

func (d *Document) renderKey(key string) string {
	isWord := key != "" && strings.Trim(key, letters+"0123456789_-") == ""
	if isWord && (d.Syntax == TOML || d.Syntax == YAML && isPlainYAML(key)) {
		return key
	}
	return quote(key)
}

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// isPlainYAML reports whether every YAML reader takes this text, unquoted, as the same string.
func isPlainYAML(text string) bool {
	word := strings.TrimPrefix(text, "--")
	startsPlainly := word != "" && strings.Contains(letters+"/", word[:1])
	allPlain := strings.Trim(word, letters+"0123456789_-./") == ""
	keywords := []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
	return startsPlainly && allPlain && !slices.Contains(keywords, strings.ToLower(text))
}

// quote writes a string with the escapes that JSON, TOML and YAML share.
func quote(text string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ' || c == 0x7F:
			quoted = fmt.Appendf(quoted, `\u%04x`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}

// Indented writes a value as JSON, with each member and item on a line of its own.
func Indented(value Value) ([]byte, error) {
	text := jsontext.Value((&Document{Syntax: JSON}).render(value, layout{}))
	err := text.Indent(jsontext.WithIndent("  "))
	return text, err
}
