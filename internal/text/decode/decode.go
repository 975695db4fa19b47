// Package decode undoes the encodings in which text or a secret can be hidden: base64 and its like, lists of numbers,
// escapes and compression.
//
// The decoders are lenient, since their callers only guess at what they hold: a fault in the input loses the rest,
// not what came before. Time and memory are linear in the input, or for compressed data in a limit that the caller
// gives. What is worth trying, what counts as a result and how many layers to undo is up to the caller.
package decode

import (
	"bytes"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strconv"
)

// Base64 decodes either alphabet, ignoring padding and line breaks. It also reports whether all of text was valid.
func Base64(text []byte) (data []byte, valid bool) {
	standard := make([]byte, 0, len(text))
	for _, c := range text {
		switch c {
		case '-':
			standard = append(standard, '+')
		case '_':
			standard = append(standard, '/')
		case '=':
		default:
			standard = append(standard, c)
		}
	}
	data, err := base64.RawStdEncoding.AppendDecode(nil, standard)
	return data, err == nil
}

var unpaddedBase32 = base32.StdEncoding.WithPadding(base32.NoPadding)

// Base32 decodes text in either case, without padding.
func Base32(text []byte) []byte {
	data, _ := unpaddedBase32.AppendDecode(nil, bytes.ToUpper(text))
	return data
}

// Hex decodes pairs of hexadecimal digits.
func Hex(text []byte) []byte {
	data, _ := hex.AppendDecode(nil, text)
	return data
}

// Numbers is a way to write bytes as numbers with spaces, commas or colons between them.
type Numbers struct {
	Base  int
	Width int  // if not 0, a number with more or fewer digits is left out
	Clamp bool // a number above 255 gives 255, and is otherwise left out
}

// Decode returns a byte for each number in text.
func (n Numbers) Decode(text []byte) []byte {
	isSeparator := func(r rune) bool { return r == ' ' || r == ',' || r == ':' }
	var data []byte
	for field := range bytes.FieldsFuncSeq(text, isSeparator) {
		if n.Width != 0 && len(field) != n.Width {
			continue
		}
		value, err := strconv.ParseUint(string(field), n.Base, 8)
		if err == nil || n.Clamp && errors.Is(err, strconv.ErrRange) {
			data = append(data, byte(value))
		}
	}
	return data
}

// Morse decodes letters written in dots and dashes. A slash or three spaces end a word, and a code that is no letter
// gives a space.
func Morse(text []byte) []byte {
	var data []byte
	for code := range bytes.FieldsSeq(bytes.ReplaceAll(text, []byte("   "), []byte(" / "))) {
		data = append(data, morseLetter(code))
	}
	return data
}

func morseLetter(code []byte) byte {
	const tree = "  etianmsurwdkgohvf l pjbxcyzq" // from 1, a dot goes to 2i and a dash to 2i+1
	if string(code) == "/" {
		return ' '
	}
	i := 1
	for _, c := range code {
		i *= 2
		if c == '-' {
			i++
		}
		if i >= len(tree) {
			return ' '
		}
	}
	return tree[i]
}
