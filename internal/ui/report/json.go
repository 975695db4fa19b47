package report

import (
	"bufio"
	"io"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/ui/escape"
)

// JSON writes a result for programs. Invisible characters are escaped, since people print JSON too.
func JSON(w io.Writer, result any) error { return writeJSON(w, result, true) }

// JSONLine is JSON on one line, for a stream of results.
func JSONLine(w io.Writer, result any) error { return writeJSON(w, result, false) }

// Lazy is a JSON array whose items are made as they are written.
type Lazy[T any] iter.Seq[T]

// MarshalJSONTo implements json.MarshalerTo.
func (items Lazy[T]) MarshalJSONTo(e *jsontext.Encoder) error {
	if err := e.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for item := range items {
		if err := json.MarshalEncode(e, item); err != nil {
			return err
		}
	}
	return e.WriteToken(jsontext.EndArray)
}

func writeJSON(w io.Writer, result any, indent bool) error {
	const freeSpace = 4 << 20
	p := jsonPrinter{out: bufio.NewWriter(w), indent: indent, space: freeSpace}
	// Looking for repeated keys takes ten times a wide object's size, and would refuse two that differ only in a lone
	// surrogate. No definition may keep a report from being written.
	err := json.MarshalWrite(&p, result, json.Deterministic(true),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		return err
	}
	_ = p.out.WriteByte('\n')
	return p.out.Flush()
}

// A jsonPrinter escapes and indents compact JSON as it passes. The encoder hands it whole tokens.
//
// The encoder's own indentation would be held in memory, and can be 200 times the size of a deeply nested value.
type jsonPrinter struct {
	out    *bufio.Writer
	indent bool
	depth  int
	opened bool // the last token was an opening bracket
	// space is how much more indentation may be written. Each token adds to it, by more than honest JSON needs.
	space int
}

func (p *jsonPrinter) Write(data []byte) (int, error) {
	const spacePerByte = 4
	for rest := data; len(rest) > 0; {
		token := rest[:tokenLength(rest)]
		rest = rest[len(token):]
		p.space += spacePerByte * len(token)
		p.print(token)
	}
	return len(data), nil
}

func (p *jsonPrinter) print(token []byte) {
	closes := token[0] == '}' || token[0] == ']'
	if closes {
		p.depth--
	}
	if closes != p.opened { // an empty object or array stays on its line
		p.breakLine()
	}
	escape.WriteJSON(p.out, token)
	p.opened = token[0] == '{' || token[0] == '['
	switch {
	case p.opened:
		p.depth++
	case token[0] == ',':
		p.breakLine()
	case token[0] == ':' && p.indent:
		_ = p.out.WriteByte(' ')
	}
}

func (p *jsonPrinter) breakLine() {
	if !p.indent || p.space < 2*p.depth {
		return
	}
	p.space -= 2 * p.depth
	_ = p.out.WriteByte('\n')
	for range p.depth {
		_, _ = p.out.WriteString("  ")
	}
}

// tokenLength measures the string at the start of data. Anything else is taken a byte at a time.
func tokenLength(data []byte) int {
	if data[0] != '"' {
		return 1
	}
	end := 1
	for end < len(data) && data[end] != '"' {
		if data[end] == '\\' {
			end++
		}
		end++
	}
	return min(end+1, len(data))
}
