package jsontree

import (
	"bufio"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Marshal encodes v on one line, with map keys sorted and any raw JSON in it kept exactly.
func Marshal(v any, options ...json.Options) ([]byte, error) {
	return json.Marshal(v, exact(), json.JoinOptions(options...))
}

// MarshalWrite is Marshal for a value that is too large to be held as text too.
func MarshalWrite(out io.Writer, v any) error { return json.MarshalWrite(out, v, exact()) }

func exact() json.Options {
	return json.JoinOptions(
		json.Deterministic(true),
		jsontext.AllowInvalidUTF8(true),
		jsontext.PreserveRawStrings(true),
	)
}

// Unmarshal decodes into a Go value, passing lone surrogates through to its raw fields.
func Unmarshal(data []byte, v any, options ...json.Options) error {
	return json.Unmarshal(data, v, jsontext.AllowInvalidUTF8(true), json.JoinOptions(options...))
}

// UnmarshalFirst is Unmarshal for the value at the start of a stream, and returns the offset at which that ends.
// It holds little of the text at a time.
func UnmarshalFirst(in io.Reader, v any) (end int64, err error) {
	decoder := jsontext.NewDecoder(bufio.NewReaderSize(in, 16<<10), jsontext.AllowInvalidUTF8(true))
	err = json.UnmarshalDecode(decoder, v)
	return decoder.InputOffset(), err
}
