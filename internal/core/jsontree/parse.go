package jsontree

import (
	"bytes"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Parse reads one JSON value. Bytes that are not UTF-8 become U+FFFD, as they do in clients.
// With ErrDuplicateKey the value is returned too, holding the last of the repeated keys.
func Parse(data []byte) (Value, error) { return new(parser).parse(data) }

// Read is Parse for JSON that was already checked, or whose faults don't matter: bad input is absent.
func Read(data []byte) Value {
	v, _ := Parse(data)
	return v
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

// Borrow is Parse for a tree that is needed only while use runs, and whose nodes are then reused. Its strings stay valid.
func Borrow(data []byte, use func(Value)) error {
	p := parsers.Get().(*parser)
	defer parsers.Put(p)
	v, err := p.parse(data)
	use(v)
	p.Scanner = Scanner{}
	p.members.reset()
	p.items.reset()
	return err
}

type parser struct {
	Scanner
	text         string // the input, which strings without escapes are slices of
	validUTF8    bool
	sawDuplicate bool
	members      arena[Member]
	items        arena[Value]
}

// arena gathers the children of the open containers, and stores those of closed ones side by side.
type arena[T any] struct{ open, closed []T }

// close moves the children gathered since start into place.
func (a *arena[T]) close(start int) []T {
	children := a.open[start:]
	if len(a.closed)+len(children) > cap(a.closed) {
		a.closed = make([]T, 0, max(2*cap(a.closed), len(children)))
	}
	first := len(a.closed)
	a.closed, a.open = append(a.closed, children...), a.open[:start]
	return a.closed[first:len(a.closed):len(a.closed)]
}

func (a *arena[T]) reset() { a.open, a.closed = a.open[:0], a.closed[:0] }

func (p *parser) parse(data []byte) (Value, error) {
	p.Scanner, p.text, p.validUTF8, p.sawDuplicate = Scan(data), string(data), utf8.Valid(data), false
	v, err := p.value(0)
	if err == nil {
		err = p.End()
	}
	if err != nil {
		return Value{}, err
	}
	if p.sawDuplicate {
		return v, ErrDuplicateKey
	}
	return v, nil
}

func (p *parser) value(depth int) (Value, error) {
	kind := p.PeekKind()
	if (kind == '{' || kind == '[') && depth == MaxDepth {
		return Value{}, ErrTooDeep
	}
	switch kind {
	case '{':
		return p.object(depth + 1)
	case '[':
		return p.array(depth + 1)
	}
	text, err := p.scalar()
	switch kind {
	case '"':
		return NewString(text), err
	case '0':
		return Value{Kind: Number, Text: CanonicalNumber(text)}, err
	case 'n':
		return Value{Kind: Null, Text: text}, err
	}
	return Value{Kind: Bool, Text: text}, err
}

// scalar reads a string's content, or any other literal as it stands.
func (p *parser) scalar() (string, error) {
	raw, err := p.Raw()
	if err != nil {
		return "", err
	}
	return p.content(raw), nil
}

// content returns the text of the literal that was just read, without copying it where it can.
func (p *parser) content(raw jsontext.Value) string {
	switch literal := p.text[p.at-len(raw) : p.at]; {
	case raw[0] != '"':
		return literal
	case p.validUTF8 && bytes.IndexByte(raw, '\\') < 0:
		return literal[1 : len(literal)-1]
	}
	return Unquote(raw)
}

func (p *parser) array(depth int) (Value, error) {
	start := len(p.items.open)
	err := p.Elements(func() error {
		item, err := p.value(depth)
		p.items.open = append(p.items.open, item)
		return err
	})
	return Value{Kind: Array, Items: p.items.close(start)}, err
}

func (p *parser) object(depth int) (Value, error) {
	start := len(p.members.open)
	err := p.container('{', '}', "an object", func() error {
		raw, isKey := p.key()
		if !isKey {
			return p.fault()
		}
		key := p.content(raw)
		if !p.take(':') {
			return p.fault()
		}
		v, err := p.value(depth)
		p.members.open = append(p.members.open, Member{key, v})
		return err
	})
	members := p.members.close(start)
	// Reversed first, so that the stable sort and Compact keep the last of equal keys.
	slices.Reverse(members)
	slices.SortStableFunc(members, func(a, b Member) int { return compareKeys(a.Key, b.Key) })
	unique := slices.CompactFunc(members, func(a, b Member) bool { return a.Key == b.Key })
	p.sawDuplicate = p.sawDuplicate || len(unique) < len(members)
	return Value{Kind: Object, Members: unique}, err
}
