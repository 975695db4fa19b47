package jsontree

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Marshal encodes v on one line, with map keys sorted and any raw JSON in it kept exactly.
func Marshal(v any, options ...json.Options) ([]byte, error) {
	exact := json.JoinOptions(
		json.Deterministic(true),
		jsontext.AllowInvalidUTF8(true),
		jsontext.PreserveRawStrings(true),
	)
	return json.Marshal(v, exact, json.JoinOptions(options...))
}

// Unmarshal decodes into a Go value, passing lone surrogates through to its raw fields.
func Unmarshal(data []byte, v any, options ...json.Options) error {
	return json.Unmarshal(data, v, jsontext.AllowInvalidUTF8(true), json.JoinOptions(options...))
}
