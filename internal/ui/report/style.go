package report

import (
	"fmt"
	"io"
	"strconv"

	"github.com/mcptack/mcptack/internal/ui/escape"
)

// Style colours text for a terminal. The zero Style leaves it plain.
type Style struct {
	Color bool
	// Columns is a terminal's width, or 0 if lines may have any length.
	Columns int
}

// The codes of the styles.
const (
	bold   = "1"
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

func (s Style) Bold(text string) string   { return s.paint(bold, text) }
func (s Style) Dim(text string) string    { return s.paint(dim, text) }
func (s Style) Red(text string) string    { return s.paint(red, text) }
func (s Style) Green(text string) string  { return s.paint(green, text) }
func (s Style) Yellow(text string) string { return s.paint(yellow, text) }

func (s Style) paint(code, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// paintAround is paint for text that is too long to hold, which write prints.
func (s Style) paintAround(w io.Writer, code string, write func()) {
	if s.Color {
		fmt.Fprint(w, "\x1b[", code, "m")
		defer fmt.Fprint(w, "\x1b[0m")
	}
	write()
}

// writeWhole prints all of a text, of any length, through one of the functions of package escape.
func writeWhole(w io.Writer, escaped func(string) string, text string) {
	for piece := range escape.Pieces(text) {
		_, _ = io.WriteString(w, escaped(piece)) // as with fmt, whoever flushes w sees the error
	}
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

// CountAddons is Count for skills and plugins together.
func CountAddons(n int) string {
	if n == 1 {
		return "1 skill or plugin"
	}
	return Number(n) + " skills and plugins"
}
