package jsontree

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Unquote decodes a valid JSON string literal. Unlike the usual decoders it keeps a lone surrogate.
func Unquote(literal []byte) string {
	body := literal[1 : len(literal)-1]
	if bytes.IndexByte(body, '\\') < 0 && utf8.Valid(body) {
		return string(body)
	}
	var text strings.Builder
	text.Grow(len(body) + repairGrowth(body))
	var encoded [utf8.UTFMax]byte
	for {
		verbatim := verbatimPrefix(body)
		text.Write(body[:verbatim])
		if verbatim == len(body) {
			return text.String()
		}
		r, size := decodeLiteral(body[verbatim:])
		text.Write(appendRune(encoded[:0], r))
		body = body[verbatim+size:]
	}
}

// IsLiteralOf reports whether Unquote would give that text, and makes no copy.
func IsLiteralOf(literal []byte, text string) bool {
	var encoded [utf8.UTFMax]byte
	for body := literal[1 : len(literal)-1]; len(body) > 0; {
		r, size := decodeLiteral(body)
		next := appendRune(encoded[:0], r)
		if len(text) < len(next) || text[:len(next)] != string(next) {
			return false
		}
		body, text = body[size:], text[len(next):]
	}
	return text == ""
}

// appendString appends a valid string literal in canonical form.
func appendString(out, literal []byte) []byte {
	for {
		verbatim := verbatimPrefix(literal)
		out = append(out, literal[:verbatim]...)
		if verbatim == len(literal) {
			return out
		}
		r, size := decodeLiteral(literal[verbatim:])
		out = appendEscaped(out, r)
		literal = literal[verbatim+size:]
	}
}

// verbatimPrefix counts the bytes before the first escape, or the first that is not UTF-8.
func verbatimPrefix(text []byte) int {
	at := 0
	for at < len(text) && text[at] != '\\' {
		if text[at] < utf8.RuneSelf {
			at++
			continue
		}
		_, size := utf8.DecodeRune(text[at:])
		if size == 1 {
			break
		}
		at += size
	}
	return at
}

// decodeLiteral reads one character inside a valid string literal. A run of bytes that are not UTF-8 is one U+FFFD.
func decodeLiteral(text []byte) (r rune, size int) {
	if text[0] == '\\' {
		return decodeEscape(text)
	}
	if invalid := invalidPrefix(text); invalid > 0 {
		return utf8.RuneError, invalid
	}
	return utf8.DecodeRune(text)
}

func invalidPrefix(text []byte) int {
	for at := range text {
		if r, size := utf8.DecodeRune(text[at:]); r != utf8.RuneError || size > 1 {
			return at
		}
	}
	return len(text)
}

// repairGrowth is the most that a text can grow by when its bytes that are not UTF-8 are replaced.
func repairGrowth(text []byte) (growth int) {
	if utf8.Valid(text) {
		return 0
	}
	for len(text) > 0 {
		size := invalidPrefix(text)
		if size > 0 {
			growth += max(0, len("\uFFFD")-size)
		} else {
			_, size = utf8.DecodeRune(text)
		}
		text = text[size:]
	}
	return growth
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

// Quote returns s as a canonical JSON string.
func Quote(s string) []byte {
	length := len(s) + len(`""`)
	for i := range len(s) {
		if !isPlain[s[i]] && s[i] < utf8.RuneSelf {
			length++ // most escapes take two bytes
		}
	}
	return AppendQuote(make([]byte, 0, length), s)
}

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
		return hex.AppendEncode(append(out, `\u`...), []byte{byte(r >> 8), byte(r)})
	}
	return utf8.AppendRune(out, r)
}
