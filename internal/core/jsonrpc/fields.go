package jsonrpc

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// Field is one member of a JSON object, with its value left raw.
type Field struct {
	Key   string
	Value jsontext.Value
}

// Fields is a JSON object in its own order, repeated keys included.
type Fields []Field

// ParseFields splits a JSON object. Any other value has no fields.
func ParseFields(object jsontext.Value) Fields {
	if object.Kind() != '{' {
		return nil
	}
	s := jsontree.Scan(object)
	fields, err := readFields(&s)
	if err != nil {
		return nil
	}
	return fields
}

func readFields(s *jsontree.Scanner) (Fields, error) {
	fields := make(Fields, 0, 3)
	err := s.Fields(func(key jsontext.Value) error {
		value, err := s.Raw()
		fields = append(fields, Field{jsontree.Unquote(key), value})
		return err
	})
	return fields, err
}

// Get returns the first value under key, or nil.
func (f Fields) Get(key string) jsontext.Value {
	for _, field := range f {
		if field.Key == key {
			return field.Value
		}
	}
	return nil
}

// String returns the string under key, or "" if there is none.
func (f Fields) String(key string) string {
	if value := f.Get(key); value.Kind() == '"' {
		return jsontree.Unquote(value)
	}
	return ""
}

// Object returns the fields of the object under key.
func (f Fields) Object(key string) Fields { return ParseFields(f.Get(key)) }

// IsTrue reports whether key holds the literal true.
func (f Fields) IsTrue(key string) bool { return f.Get(key).Kind() == 't' }

// Ambiguous reports whether key is repeated, or appears in another case.
func (f Fields) Ambiguous(key string) bool {
	seen := false
	for _, field := range f {
		if strings.EqualFold(field.Key, key) {
			if seen || field.Key != key {
				return true
			}
			seen = true
		}
	}
	return false
}

// Only returns the first value under each of keys.
func (f Fields) Only(keys ...string) Fields {
	var kept Fields
	for _, key := range keys {
		kept = kept.With(key, f.Get(key))
	}
	return kept
}

// With returns a copy in which key has that value. A nil value removes the key.
func (f Fields) With(key string, value jsontext.Value) Fields {
	changed := slices.DeleteFunc(slices.Clone(f), func(field Field) bool { return field.Key == key })
	if value == nil {
		return changed
	}
	return append(changed, Field{key, value})
}

// WithString is With for a string.
func (f Fields) WithString(key, value string) Fields { return f.With(key, jsontree.Quote(value)) }

// JSON returns the object.
func (f Fields) JSON() jsontext.Value { return f.appendTo(make([]byte, 0, f.size())) }

func (f Fields) size() int {
	size := len("{}")
	for _, field := range f {
		size += len(field.Key) + len(field.Value) + len(`"":,`)
	}
	return size
}

func (f Fields) appendTo(out []byte) []byte {
	out = append(out, '{')
	for i, field := range f {
		if i > 0 {
			out = append(out, ',')
		}
		out = jsontree.AppendQuote(out, field.Key)
		out = append(out, ':')
		out = append(out, field.Value...)
	}
	return append(out, '}')
}
