// Package textfile reads text files the way people, editors and Windows save them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// MaxSize is the limit on a config, lock or saved catalog.
const MaxSize = 256 << 20

// ErrTooLarge is returned for input past MaxSize.
var ErrTooLarge = errors.New("larger than the limit of 256 MiB")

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
