package escape

import (
	"bufio"
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON rewrites the characters of JSON text that a terminal or a CI runner would hide or obey as escapes.
func JSON(data []byte) []byte {
	var escaped bytes.Buffer
	out := bufio.NewWriter(&escaped)
	WriteJSON(out, data)
	_ = out.Flush() // a buffer takes it all
	return escaped.Bytes()
}

// WriteJSON is JSON for text of any size. It must not be given part of a string. Flushing out reports any error.
func WriteJSON(out *bufio.Writer, data []byte) {
	done := 0
	for i := 0; i < len(data); {
		r, size := utf8.DecodeRune(data[i:])
		startsCICommand := r == '[' &&
			(bytes.HasSuffix(data[:i], []byte("##")) || bytes.HasSuffix(data[:i], []byte("##vso")))
		switch {
		case r == utf8.RuneError:
			_, _ = out.Write(data[done:i])
			_, _ = out.WriteRune(r)
			done = i + size
		case startsCICommand || IsInvisible(r):
			_, _ = out.Write(data[done:i])
			var units [2]uint16
			for _, unit := range utf16.AppendRune(units[:0], r) {
				_, _ = out.WriteString(`\u`)
				writeHex(out, rune(unit), "0123456789abcdef")
			}
			done = i + size
		}
		i += size
	}
	_, _ = out.Write(data[done:])
}
