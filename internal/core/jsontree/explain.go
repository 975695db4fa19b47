package jsontree

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Explain restates an error from decoding data by its line. It quotes nothing of the data,
// which may hold a secret or text that nobody approved.
func Explain(data []byte, err error) error {
	var syntax *jsontext.SyntacticError
	var semantic *json.SemanticError
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return errors.New("it is empty")
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errors.New("the JSON ends too early")
	case errors.As(err, &syntax) && errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("line %d: %w", lineAt(data, syntax.ByteOffset), ErrDuplicateKey)
	case errors.As(err, &syntax):
		at := syntax.ByteOffset
		return fmt.Errorf("line %d: not valid JSON%s", lineAt(data, at), commonMistake(data, at))
	case errors.As(err, &semantic) && errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("line %d: unknown field", lineAt(data, semantic.ByteOffset))
	case errors.As(err, &semantic):
		return fmt.Errorf("line %d: a value of the wrong type", lineAt(data, semantic.ByteOffset))
	}
	return err
}

func lineAt(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:min(int(offset), len(data))], []byte{'\n'})
}

// commonMistake names what people often leave in JSON, if that is what stands at the offset.
func commonMistake(data []byte, offset int64) string {
	at := min(int(offset), len(data))
	rest, comma := bytes.CutPrefix(data[at:], []byte{','})
	comma = comma || bytes.HasSuffix(bytes.TrimSpace(data[:at]), []byte{','})
	starts := func(text string) bool { return bytes.HasPrefix(bytes.TrimSpace(rest), []byte(text)) }
	switch {
	case starts("//"), starts("/*"), starts("#"):
		return " (it has a comment)"
	case starts("```"):
		return " (it has a Markdown fence)"
	case starts("'"), starts("“"):
		return " (it needs plain double quotes)"
	case comma && (starts("}") || starts("]")):
		return " (it has a comma before a closing bracket)"
	}
	return ""
}
