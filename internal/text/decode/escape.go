package decode

import (
	"bytes"
	"html"
	"strconv"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// An Escape is one way to write a character as several.
type Escape struct {
	prefix string
	// read is given what follows the prefix. It returns what the escape stands for, and how many more bytes it takes.
	read func(rest []byte) (value string, size int, ok bool)
}

// The escapes that Unescape knows.
var (
	Percent         = Escape{"%", readHexByte}    // %41
	QuotedPrintable = Escape{"=", readHexByte}    // =41
	HexByte         = Escape{`\x`, readHexByte}   // \x41
	UnicodeByte     = Escape{`\u00`, readHexByte} // \u00e9 as one byte, which is how JSON carries binary data
	Unicode         = Escape{`\u`, readCodePoint} // \u00e9 as a character, in UTF-8
	Octal           = Escape{`\`, readOctalASCII} // \101
	Entity          = Escape{"&", readEntity}     // &amp; and &#65;
)

// Literal returns an escape in which a fixed text, which must not be empty, stands for value.
func Literal(text, value string) Escape {
	return Escape{text, func([]byte) (string, int, bool) { return value, 0, true }}
}

// Unescape resolves the escapes in text, in one pass. Where several fit, the first counts. All else is kept.
func Unescape(text []byte, escapes []Escape) []byte {
	var starts Alphabet
	for _, e := range escapes {
		starts[e.prefix[0]] = true
	}
	out := make([]byte, 0, len(text))
	for len(text) > 0 {
		if starts[text[0]] {
			if value, size := readEscape(text, escapes); size > 0 {
				out = append(out, value...)
				text = text[size:]
				continue
			}
		}
		out = append(out, text[0])
		text = text[1:]
	}
	return out
}

// readEscape returns the value and length of the escape at the start of text. The length is 0 if there is none.
func readEscape(text []byte, escapes []Escape) (string, int) {
	for _, e := range escapes {
		if rest, found := bytes.CutPrefix(text, []byte(e.prefix)); found {
			if value, size, ok := e.read(rest); ok {
				return value, len(e.prefix) + size
			}
		}
	}
	return "", 0
}

// leadingNumber reads a number of exactly so many digits.
func leadingNumber(text []byte, digits, base int) (uint64, bool) {
	if len(text) < digits {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text[:digits]), base, 32)
	return n, err == nil
}

func readHexByte(rest []byte) (string, int, bool) {
	n, ok := leadingNumber(rest, 2, 16)
	return string([]byte{byte(n)}), 2, ok
}

func readCodePoint(rest []byte) (string, int, bool) {
	n, ok := leadingNumber(rest, 4, 16)
	return string(rune(n)), 4, ok && utf8.ValidRune(rune(n))
}

func readOctalASCII(rest []byte) (string, int, bool) {
	n, ok := leadingNumber(rest, 3, 8)
	return string(rune(n)), 3, ok && n < utf8.RuneSelf
}

var entityName = lazy.Regexp(`^#?\w{2,8};`)

func readEntity(rest []byte) (string, int, bool) {
	const longest = len("#12345678;")
	name := entityName().Find(rest[:min(len(rest), longest)])
	return html.UnescapeString("&" + string(name)), len(name), name != nil
}
