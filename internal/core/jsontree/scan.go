package jsontree

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// Scanner checks JSON's grammar in one pass, and hands out values that alias its input. It lets repeated keys and
// bad UTF-8 by, for its callers to judge.
//
// It accepts exactly what jsontext does with those two options, which a fuzz test holds. It exists because every
// message passes through it, and a jsontext.Decoder costs more for a small one than the rest of the guard.
type Scanner struct {
	data  []byte
	at    int // the offset of the next byte to read
	depth int // how many arrays and objects are open
}

// Scan starts reading data.
func Scan(data []byte) Scanner { return Scanner{data: data} }

// PeekKind returns the kind of the next value, as its first byte shows it.
func (s *Scanner) PeekKind() jsontext.Kind {
	c := s.peek()
	if c == '-' || isDigit(c) {
		return '0'
	}
	return jsontext.Kind(c)
}

// Offset returns how many bytes have been read.
func (s *Scanner) Offset() int { return s.at }

// Raw reads the next value whole.
func (s *Scanner) Raw() (jsontext.Value, error) {
	s.peek()
	start := s.at
	if !s.skipValue() {
		return nil, s.fault()
	}
	return s.data[start:s.at:s.at], nil
}

// Fields reads an object, calling visit with each key as it is written, quotes and all.
// Visit must read the key's value.
func (s *Scanner) Fields(visit func(key jsontext.Value) error) error {
	return s.container('{', '}', "an object", func() error {
		key, isKey := s.key()
		if !isKey || !s.take(':') {
			return s.fault()
		}
		return visit(key)
	})
}

func (s *Scanner) key() (key jsontext.Value, ok bool) {
	s.peek()
	start := s.at
	ok = s.skipString()
	return s.data[start:s.at:s.at], ok
}

// Elements reads an array, calling visit for each element. Visit must read it.
func (s *Scanner) Elements(visit func() error) error {
	return s.container('[', ']', "an array", visit)
}

func (s *Scanner) container(opening, closing byte, what string, next func() error) error {
	if !s.take(opening) {
		if _, err := s.Raw(); err != nil {
			return err
		}
		return errors.New("expected " + what)
	}
	s.depth++
	for more := s.peek() != closing; more; more = s.take(',') {
		if err := next(); err != nil {
			return err
		}
	}
	s.depth--
	if !s.take(closing) {
		return s.fault()
	}
	return nil
}

// End fails if anything but white space is left.
func (s *Scanner) End() error {
	s.peek()
	if s.at < len(s.data) {
		return errors.New("more text follows the JSON value")
	}
	return nil
}

var errGrammar = errors.New("not valid JSON")

// TooDeep reports, after an error, whether the scanner stopped at its limit on nesting.
func (s *Scanner) TooDeep() bool { return s.depth == maxNesting }

// fault is the error for the place where reading stopped.
func (s *Scanner) fault() error {
	if s.at >= len(s.data) {
		return io.ErrUnexpectedEOF
	}
	return &jsontext.SyntacticError{ByteOffset: int64(s.at), Err: errGrammar}
}

// MaxItems is the most that Split accepts, since an item can take twelve times as much in a list as in the text.
// It is more than a catalog may have definitions.
const MaxItems = 65_536

// ErrTooManyItems is returned for an array past MaxItems.
var ErrTooManyItems = errors.New("an array has more than 65,536 items")

// Split returns the elements of a JSON array, such as a batch or a page, aliasing it.
func Split(array []byte) ([]jsontext.Value, error) {
	s := Scan(array)
	var items []jsontext.Value
	err := s.Elements(func() error {
		if len(items) == MaxItems {
			return ErrTooManyItems
		}
		item, err := s.Raw()
		items = append(withRoom(items, 1), item)
		return err
	})
	if err != nil {
		return nil, err
	}
	return items, s.End()
}
