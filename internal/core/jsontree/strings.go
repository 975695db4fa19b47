package jsontree

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Unquote decodes a valid JSON string literal. Unlike the usual decoders it keeps a lone surrogate.
func Unquote(literal []byte) string {
	body := literal[1 : len(literal)-1]
	if !utf8.Valid(body) {
		body = bytes.ToValidUTF8(body, []byte("\uFFFD"))
	}
	escape := bytes.IndexByte(body, '\\')
	if escape < 0 {
		return string(body)
	}
	text := make([]byte, 0, len(body))
	for ; escape >= 0; escape = bytes.IndexByte(body, '\\') {
		text = append(text, body[:escape]...)
		r, size := decodeEscape(body[escape:])
		text = appendRune(text, r)
		body = body[escape+size:]
	}
	return string(append(text, body...))
}

func decodeEscape(s []byte) (r rune, size int) {
	switch s[1] {
	case 'b':
		return '\b', 2
	case 'f':
		return '\f', 2
	case 'n':
		return '\n', 2
	case 'r':
		return '\r', 2
	case 't':
		return '\t', 2
	case 'u':
		r = hexUnit(s)
		if len(s) >= 12 && s[6] == '\\' && s[7] == 'u' {
			if pair := utf16.DecodeRune(r, hexUnit(s[6:])); pair != utf8.RuneError {
				return pair, 12
			}
		}
		return r, 6
	}
	return rune(s[1]), 2
}

func hexUnit(escape []byte) rune {
	unit, _ := strconv.ParseUint(string(escape[2:6]), 16, 16)
	return rune(unit)
}

func appendRune(text []byte, r rune) []byte {
	if utf16.IsSurrogate(r) {
		return append(text, 0xED, 0x80|byte(r>>6)&0x3F, 0x80|byte(r)&0x3F)
	}
	return utf8.AppendRune(text, r)
}

// DecodeRune is utf8.DecodeRuneInString for a Value's text: it also returns lone surrogates.
func DecodeRune(s string) (r rune, size int) {
	if len(s) >= 3 && s[0] == 0xED && s[1]&0xE0 == 0xA0 && s[2]&0xC0 == 0x80 {
		return 0xD000 | rune(s[1]&0x3F)<<6 | rune(s[2]&0x3F), 3
	}
	return utf8.DecodeRuneInString(s)
}

func codeUnits(s string) []uint16 {
	var units []uint16
	for len(s) > 0 {
		r, size := DecodeRune(s)
		if utf16.IsSurrogate(r) {
			units = append(units, uint16(r))
		} else {
			units = utf16.AppendRune(units, r)
		}
		s = s[size:]
	}
	return units
}

// Quote returns s as a canonical JSON string.
func Quote(s string) []byte { return AppendQuote(make([]byte, 0, len(s)+2), s) }

// isPlain marks the bytes that a string holds as they are: ASCII from the space up, but the quote and the backslash.
var isPlain = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// AppendQuote appends s as RFC 8785 section 3.2.2.2 writes it, and a lone surrogate as a \u escape.
func AppendQuote(out []byte, s string) []byte {
	out = append(out, '"')
	for len(s) > 0 {
		plain := 0
		for plain < len(s) && isPlain[s[plain]] {
			plain++
		}
		out = append(out, s[:plain]...)
		s = s[plain:]
		if len(s) > 0 {
			r, size := DecodeRune(s)
			out = appendEscaped(out, r)
			s = s[size:]
		}
	}
	return append(out, '"')
}

func appendEscaped(out []byte, r rune) []byte {
	switch r {
	case '"', '\\':
		return append(out, '\\', byte(r))
	case '\b':
		return append(out, `\b`...)
	case '\f':
		return append(out, `\f`...)
	case '\n':
		return append(out, `\n`...)
	case '\r':
		return append(out, `\r`...)
	case '\t':
		return append(out, `\t`...)
	}
	if r < ' ' || utf16.IsSurrogate(r) {
		return fmt.Appendf(out, `\u%04x`, r)
	}
	return utf8.AppendRune(out, r)
}
