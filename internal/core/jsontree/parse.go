package jsontree

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Parse reads one JSON value. Bytes that are not UTF-8 become U+FFFD, as they do in clients.
// With ErrDuplicateKey the value is returned too, holding the last of the repeated keys.
func Parse(data []byte) (Value, error) {
	p := parser{Scanner: Scan(data), text: string(data), validUTF8: utf8.Valid(data)}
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

// Read is Parse for JSON that was already checked, or whose faults don't matter: bad input is absent.
func Read(data []byte) Value {
	v, _ := Parse(data)
	return v
}

type parser struct {
	Scanner
	text         string // a copy of the input; the tree's strings are slices of it, unless they have escapes
	validUTF8    bool
	sawDuplicate bool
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
		return Value{Kind: Number, text: CanonicalNumber(text)}, err
	case 'n':
		return Value{Kind: Null, text: text}, err
	}
	return Value{Kind: Bool, text: text}, err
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
	literal := p.text[p.at-len(raw) : p.at]
	switch {
	case raw[0] != '"':
		return literal
	case p.validUTF8 && bytes.IndexByte(raw, '\\') < 0:
		return literal[1 : len(literal)-1]
	}
	return Unquote(raw)
}

func (p *parser) array(depth int) (Value, error) {
	var items []Value
	err := p.Elements(func() error {
		item, err := p.value(depth)
		items = append(items, item)
		return err
	})
	return Value{Kind: Array, items: slices.Clip(items)}, err
}

func (p *parser) object(depth int) (Value, error) {
	members := make([]Member, 0, 8) // most objects are small; the tree gets a copy of the right size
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
		members = append(members, Member{key, v})
		return err
	})
	// Reversed first, so that the stable sort and Compact keep the last of equal keys.
	slices.Reverse(members)
	slices.SortStableFunc(members, func(a, b Member) int { return compareKeys(a.Key, b.Key) })
	unique := slices.CompactFunc(members, func(a, b Member) bool { return a.Key == b.Key })
	if len(unique) < len(members) {
		p.sawDuplicate = true
	}
	return Value{Kind: Object, members: slices.Clip(append([]Member(nil), unique...))}, err
}
