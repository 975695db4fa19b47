package textfile

import (
	"bytes"
	"errors"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Encoding is how a file's text was stored. The zero value is plain UTF-8.
type Encoding struct {
	BOM       bool // it starts with a byte order mark, as UTF-16 must for Decode to read it
	UTF16     bool
	BigEndian bool
}

const utf8BOM = "\xEF\xBB\xBF"

var (
	errUTF32    = errors.New("saved as UTF-32: save it as UTF-8")
	errCutOff   = errors.New("saved as UTF-16, but cut off in the middle of a character")
	errUnmarked = errors.New("looks like UTF-16 or UTF-32 without a byte order mark: save it as UTF-8")
)

// Decode turns a file's bytes into UTF-8, and says how to turn them back. Only a byte order mark decides the encoding.
// Line ends are kept, and so is invalid UTF-8.
func Decode(data []byte) ([]byte, Encoding, error) {
	e, err := encodingOf(data)
	switch {
	case err != nil:
		return nil, e, err
	case !e.BOM:
		return data, e, nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if e.UTF16 && bytes.HasSuffix(text, []byte("\uFFFD")) { // the decoder's stand-in for part of a character
		return nil, e, errCutOff
	}
	return text, e, err
}

func encodingOf(data []byte) (Encoding, error) {
	startsWith := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	switch {
	case startsWith(utf8BOM):
		return Encoding{BOM: true}, nil
	case startsWith("\xFF\xFE\x00\x00"), startsWith("\x00\x00\xFE\xFF"):
		return Encoding{}, errUTF32
	case startsWith("\xFF\xFE"):
		return Encoding{BOM: true, UTF16: true}, nil
	case startsWith("\xFE\xFF"):
		return Encoding{BOM: true, UTF16: true, BigEndian: true}, nil
	case bytes.IndexByte(data[:min(len(data), 2)], 0) >= 0:
		return Encoding{}, errUnmarked
	}
	return Encoding{}, nil
}

// Encode undoes Decode.
func (e Encoding) Encode(text []byte) []byte {
	if e.BOM {
		text = append([]byte(utf8BOM), text...)
	}
	if !e.UTF16 {
		return text
	}
	order := unicode.LittleEndian
	if e.BigEndian {
		order = unicode.BigEndian
	}
	data, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().Bytes(text) // UTF-16 can hold any character
	return data
}
