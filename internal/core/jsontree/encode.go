package jsontree

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// JSON returns v in canonical form, or nil if v is absent.
func (v Value) JSON() jsontext.Value { return v.Append(nil) }

// Append appends v in canonical form.
func (v Value) Append(out []byte) []byte {
	switch v.Kind {
	case String:
		return AppendQuote(out, v.text)
	case Array:
		out = append(out, '[')
		for i, item := range v.items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.Append(out)
		}
		return append(out, ']')
	case Object:
		out = append(out, '{')
		for i, m := range v.members {
			if i > 0 {
				out = append(out, ',')
			}
			out = AppendQuote(out, m.Key)
			out = append(out, ':')
			out = m.Value.Append(out)
		}
		return append(out, '}')
	}
	return append(out, v.text...)
}

// Marshal encodes v on one line, with map keys sorted and any raw JSON in it kept exactly.
func Marshal(v any, options ...json.Options) ([]byte, error) {
	exact := json.JoinOptions(
		json.Deterministic(true),
		jsontext.AllowInvalidUTF8(true),
		jsontext.PreserveRawStrings(true),
	)
	return json.Marshal(v, exact, json.JoinOptions(options...))
}

// MarshalIndent is Marshal for files and reports: indented by two spaces, with a final newline.
func MarshalIndent(v any) ([]byte, error) {
	data, err := Marshal(v, jsontext.WithIndent("  "))
	return append(data, '\n'), err
}

// Unmarshal decodes into a Go value, passing lone surrogates through to its raw fields.
func Unmarshal(data []byte, v any, options ...json.Options) error {
	return json.Unmarshal(data, v, jsontext.AllowInvalidUTF8(true), json.JoinOptions(options...))
}
