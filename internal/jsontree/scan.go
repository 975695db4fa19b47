package jsontree

import (
	"bytes"
	"errors"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Scanner is a lenient decoder over a byte slice. Values that it reads alias that slice.
type Scanner struct {
	jsontext.Decoder
	data   []byte
	source bytes.Buffer
}

var scanners = sync.Pool{New: func() any { return new(Scanner) }}

// Scan starts reading data. Call Release when done.
func Scan(data []byte) *Scanner {
	s := scanners.Get().(*Scanner)
	s.data, s.source = data, *bytes.NewBuffer(data)
	s.Reset(&s.source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return s
}

// Release lets the scanner be reused, and drops its hold on the data.
func (s *Scanner) Release() {
	s.data, s.source = nil, bytes.Buffer{}
	s.Reset(&s.source)
	scanners.Put(s)
}

// Raw reads the next value whole.
func (s *Scanner) Raw() (jsontext.Value, error) {
	raw, err := s.ReadValue()
	if err != nil {
		return nil, err
	}
	// The decoder promises its slice only until the next read, so slice our own data.
	end := int(s.InputOffset())
	return s.data[end-len(raw) : end : end], nil
}

// Fields reads an object, calling visit with each key. Visit must read the key's value.
func (s *Scanner) Fields(visit func(key string) error) error {
	return s.container('{', '}', "an object", func() error {
		key, err := s.Raw()
		if err != nil {
			return err
		}
		return visit(Unquote(key))
	})
}

// Elements reads an array, calling visit for each element. Visit must read it.
func (s *Scanner) Elements(visit func() error) error {
	return s.container('[', ']', "an array", visit)
}

func (s *Scanner) container(opening, closing jsontext.Kind, what string, next func() error) error {
	token, err := s.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != opening {
		return errors.New("expected " + what)
	}
	for s.PeekKind() != closing {
		if err := next(); err != nil {
			return err
		}
	}
	_, err = s.ReadToken()
	return err
}

// End fails if anything but white space is left.
func (s *Scanner) End() error {
	if len(bytes.TrimLeft(s.data[s.InputOffset():], " \t\r\n")) > 0 {
		return errors.New("more text follows the JSON value")
	}
	return nil
}

// Split returns the elements of a JSON array, aliasing it.
func Split(array []byte) ([]jsontext.Value, error) {
	s := Scan(array)
	defer s.Release()
	var items []jsontext.Value
	err := s.Elements(func() error {
		item, err := s.Raw()
		items = append(items, item)
		return err
	})
	if err != nil {
		return nil, err
	}
	return items, s.End()
}

