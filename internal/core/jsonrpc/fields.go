package jsonrpc

import (
	"errors"
	"iter"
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

// Fields is a JSON object in its own order, repeated keys included. Walk one that was parsed with All.
//
// A Field can take eight times as much as its text. So an object with more than maxFields members is not split:
// it stands whole as the value of one Field, under the key unsplit, and is read again whenever it is needed.
type Fields []Field

const (
	maxFields = 1024
	unsplit   = "\xff" // no JSON key reads as this, since it is not UTF-8
)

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

var errEnough = errors.New("no more fields are wanted")

func readFields(s *jsontree.Scanner) (Fields, error) {
	atStart := *s
	fields := make(Fields, 0, 3)
	err := s.Fields(func(key jsontext.Value) error {
		if len(fields) == maxFields {
			return errEnough
		}
		value, err := s.Raw()
		fields = append(fields, Field{jsontree.Unquote(key), value})
		return err
	})
	if !errors.Is(err, errEnough) {
		return fields, err
	}
	*s = atStart
	object, err := s.Raw()
	if err != nil {
		return fields, err
	}
	return Fields{{unsplit, object}}, nil
}

// All yields every field.
func (f Fields) All() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for _, field := range f {
			if field.Key != unsplit {
				if !yield(field) {
					return
				}
				continue
			}
			for key, value := range members(field.Value) {
				if !yield(Field{jsontree.Unquote(key), value}) {
					return
				}
			}
		}
	}
}

// members yields the keys of a valid object as they are written, and their values.
func members(object jsontext.Value) iter.Seq2[jsontext.Value, jsontext.Value] {
	return func(yield func(key, value jsontext.Value) bool) {
		s := jsontree.Scan(object)
		_ = s.Fields(func(key jsontext.Value) error {
			if value, _ := s.Raw(); !yield(key, value) {
				return errEnough
			}
			return nil
		})
	}
}

// Get returns the first value under key, or nil.
func (f Fields) Get(key string) jsontext.Value {
	for _, field := range f {
		switch field.Key {
		case key:
			return field.Value
		case unsplit:
			for quoted, value := range members(field.Value) {
				if jsontree.IsLiteralOf(quoted, key) {
					return value
				}
			}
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
	for field := range f.All() {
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
	for i, field := range changed {
		if field.Key == unsplit && changed[i:i+1].Get(key) != nil {
			changed[i].Value = without(field.Value, key)
		}
	}
	if value == nil {
		return changed
	}
	return append(changed, Field{key, value})
}

// without returns a copy of an object that lacks a key.
func without(object jsontext.Value, key string) jsontext.Value {
	out := append(make([]byte, 0, len(object)), '{')
	for quoted, value := range members(object) {
		if !jsontree.IsLiteralOf(quoted, key) {
			out = append(append(separate(out), quoted...), ':')
			out = append(out, value...)
		}
	}
	return append(out, '}')
}

// separate appends a comma, unless the object that is being written is still empty.
func separate(out []byte) []byte {
	if out[len(out)-1] == '{' {
		return out
	}
	return append(out, ',')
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
	for field := range f.All() {
		out = jsontree.AppendQuote(separate(out), field.Key)
		out = append(out, ':')
		out = append(out, field.Value...)
	}
	return append(out, '}')
}
