// Package textfile reads text files the way people, editors and Windows save them.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf16"
)

// MaxSize is the limit on a config, lock or saved catalog.
const MaxSize = 256 << 20

// ErrTooLarge is returned for input past MaxSize.
var ErrTooLarge = errors.New("larger than the limit of 256 MiB")

// Encoding is how a file's text was stored. The zero value is plain UTF-8.
type Encoding struct {
	BOM       bool
	UTF16     bool
	BigEndian bool
}

const utf8BOM = "\xEF\xBB\xBF"

// Read returns a file's text as UTF-8 with no byte order mark.
func Read(path string) ([]byte, error) {
	data, err := ReadBytes(path)
	if err != nil {
		return nil, err
	}
	text, _, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// ReadBytes returns a file's bytes as they are, up to MaxSize.
func ReadBytes(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder, not a file", path)
	case info.Size() > MaxSize:
		return nil, fmt.Errorf("%s: %w", path, ErrTooLarge)
	}
	data, err := readLimited(file, int(info.Size()))
	if errors.Is(err, ErrTooLarge) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return data, err
}

// ReadAll is Read for a stream such as standard input.
func ReadAll(r io.Reader) ([]byte, error) {
	data, err := readLimited(r, 0)
	if err != nil {
		return nil, err
	}
	text, _, err := Decode(data)
	return text, err
}

func readLimited(r io.Reader, expected int) ([]byte, error) {
	data := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(r, MaxSize+1)); err != nil {
		return nil, err
	}
	if data.Len() > MaxSize {
		return nil, ErrTooLarge
	}
	return data.Bytes(), nil
}

// Decode turns a file's bytes into UTF-8, and says how to turn them back. Line ends are kept.
func Decode(data []byte) ([]byte, Encoding, error) {
	var e Encoding
	switch {
	case bytes.HasPrefix(data, []byte(utf8BOM)):
		return data[len(utf8BOM):], Encoding{BOM: true}, nil
	case bytes.HasPrefix(data, []byte("\xFF\xFE\x00\x00")), bytes.HasPrefix(data, []byte("\x00\x00\xFE\xFF")):
		return nil, e, errors.New("saved as UTF-32: save it as UTF-8")
	case bytes.HasPrefix(data, []byte("\xFF\xFE")), bytes.HasPrefix(data, []byte("\xFE\xFF")):
		e, data = Encoding{BOM: true, UTF16: true, BigEndian: data[0] == 0xFE}, data[2:]
	case len(data) >= 2 && len(data)%2 == 0 && (data[0] == 0) != (data[1] == 0):
		// With no mark, an ASCII first character gives UTF-16 away.
		e = Encoding{UTF16: true, BigEndian: data[0] == 0}
	default:
		return data, e, nil
	}
	if len(data)%2 != 0 {
		return nil, e, errors.New("saved as UTF-16, but cut off in the middle of a character")
	}
	units := make([]uint16, len(data)/2)
	if _, err := binary.Decode(data, e.byteOrder(), units); err != nil {
		return nil, e, err
	}
	return []byte(string(utf16.Decode(units))), e, nil
}

// Encode undoes Decode.
func (e Encoding) Encode(text []byte) []byte {
	if e.BOM {
		text = append([]byte(utf8BOM), text...)
	}
	if !e.UTF16 {
		return text
	}
	data, _ := binary.Append(nil, e.byteOrder(), utf16.Encode(bytes.Runes(text)))
	return data
}

func (e Encoding) byteOrder() binary.ByteOrder {
	if e.BigEndian {
		return binary.BigEndian
	}
	return binary.LittleEndian
}
