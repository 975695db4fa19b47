package report

import (
	"io"
	"strconv"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// Style colours text for a terminal. The zero Style leaves it plain.
type Style struct{ Color bool }

func (s Style) Bold(text string) string   { return s.paint("1", text) }
func (s Style) Dim(text string) string    { return s.paint("2", text) }
func (s Style) Red(text string) string    { return s.paint("31", text) }
func (s Style) Green(text string) string  { return s.paint("32", text) }
func (s Style) Yellow(text string) string { return s.paint("33", text) }

func (s Style) paint(code, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Count returns "1 tool" or "1,200 tools".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Number writes n with thousands separators.
func Number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Signed is Number with a sign before a gain too.
func Signed(n int) string {
	if n > 0 {
		return "+" + Number(n)
	}
	return Number(n)
}

// JSON writes a result for programs. Invisible characters are escaped, since people print JSON too.
func JSON(w io.Writer, result any) error {
	data, err := jsontree.MarshalIndent(result)
	if err != nil {
		return err
	}
	_, err = w.Write(escape.JSON(data))
	return err
}

// JSONLine is JSON on one line, for a stream of results.
func JSONLine(w io.Writer, result any) error {
	data, err := jsontree.Marshal(result)
	if err == nil {
		_, err = w.Write(append(escape.JSON(data), '\n'))
	}
	return err
}
