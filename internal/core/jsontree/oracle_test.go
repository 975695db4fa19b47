package jsontree_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// This file is the plain way to the canonical form, with a node for every value. It made the digests in released
// locks, so the package must agree with it on every input.

type node struct {
	kind    jsontree.Kind
	text    string
	items   []node
	members []member
}

type member struct {
	key   string
	value node
}

type oracle struct {
	jsontree.Scanner
	sawDuplicate bool
}

func parseNodes(data []byte) (node, error) {
	p := oracle{Scanner: jsontree.Scan(data)}
	n, err := p.value(0)
	if err == nil {
		err = p.End()
	}
	switch {
	case err != nil:
		return node{}, err
	case p.sawDuplicate:
		return n, jsontree.ErrDuplicateKey
	}
	return n, nil
}

func (p *oracle) value(depth int) (node, error) {
	kind := p.PeekKind()
	switch {
	case (kind == '{' || kind == '[') && depth == jsontree.MaxDepth:
		return node{}, jsontree.ErrTooDeep
	case kind == '{':
		return p.object(depth + 1)
	case kind == '[':
		return p.array(depth + 1)
	}
	raw, err := p.Raw()
	switch {
	case err != nil:
		return node{}, err
	case kind == '"':
		return node{kind: jsontree.String, text: unquote(raw)}, nil
	case kind == '0':
		return node{kind: jsontree.Number, text: canonicalNumber(string(raw))}, nil
	case kind == 'n':
		return node{kind: jsontree.Null, text: string(raw)}, nil
	}
	return node{kind: jsontree.Bool, text: string(raw)}, nil
}

func (p *oracle) array(depth int) (node, error) {
	var items []node
	err := p.Elements(func() error {
		item, err := p.value(depth)
		items = append(items, item)
		return err
	})
	return node{kind: jsontree.Array, items: items}, err
}

func (p *oracle) object(depth int) (node, error) {
	var members []member
	err := p.Fields(func(key jsontext.Value) error {
		value, err := p.value(depth)
		members = append(members, member{unquote(key), value})
		return err
	})
	last := map[string]member{}
	for _, m := range members {
		last[string(runes(m.key))] = m // the conversion makes each lone surrogate U+FFFD
	}
	unique := slices.Collect(maps.Values(last))
	slices.SortFunc(unique, func(a, b member) int { return slices.Compare(codeUnits(a.key), codeUnits(b.key)) })
	p.sawDuplicate = p.sawDuplicate || len(unique) < len(members)
	return node{kind: jsontree.Object, members: unique}, err
}

func (n node) json() string {
	var parts []string
	switch n.kind {
	case jsontree.String:
		return quote(n.text)
	case jsontree.Array:
		for _, item := range n.items {
			parts = append(parts, item.json())
		}
		return "[" + strings.Join(parts, ",") + "]"
	case jsontree.Object:
		for _, m := range n.members {
			parts = append(parts, quote(m.key)+":"+m.value.json())
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return n.text
}

const escapeLetters, escapedCharacters = `"\bfnrt`, "\"\\\b\f\n\r\t"

func unquote(literal []byte) string {
	body := bytes.ToValidUTF8(literal[1:len(literal)-1], []byte("\uFFFD"))
	unit := func(escape []byte) rune {
		value, _ := strconv.ParseUint(string(escape[2:6]), 16, 16)
		return rune(value)
	}
	var text []byte
	for len(body) > 0 {
		switch {
		case body[0] != '\\':
			text, body = append(text, body[0]), body[1:]
		case body[1] == '/':
			text, body = append(text, '/'), body[2:]
		case body[1] != 'u':
			text, body = append(text, escapedCharacters[strings.IndexByte(escapeLetters, body[1])]), body[2:]
		case bytes.HasPrefix(body[6:], []byte(`\u`)) && utf16.DecodeRune(unit(body), unit(body[6:])) != utf8.RuneError:
			text, body = utf8.AppendRune(text, utf16.DecodeRune(unit(body), unit(body[6:]))), body[12:]
		case utf16.IsSurrogate(unit(body)):
			text, body = append(text, 0xED, 0x80|byte(unit(body)>>6)&0x3F, 0x80|byte(unit(body))&0x3F), body[6:]
		default:
			text, body = utf8.AppendRune(text, unit(body)), body[6:]
		}
	}
	return string(text)
}

func runes(text string) (all []rune) {
	for text != "" {
		r, size := jsontree.DecodeRune(text)
		all, text = append(all, r), text[size:]
	}
	return all
}

func quote(text string) string {
	out := []byte{'"'}
	for _, r := range runes(text) {
		switch i := strings.IndexRune(escapedCharacters, r); {
		case i >= 0:
			out = append(out, '\\', escapeLetters[i])
		case r < ' ' || utf16.IsSurrogate(r):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out) + `"`
}

func codeUnits(text string) (units []uint16) {
	for _, r := range runes(text) {
		if utf16.IsSurrogate(r) {
			units = append(units, uint16(r))
		} else {
			units = utf16.AppendRune(units, r)
		}
	}
	return units
}

func canonicalNumber(literal string) string {
	f, err := strconv.ParseFloat(literal, 64)
	if err != nil {
		return literal
	}
	canonical := "0"
	if f != 0 {
		canonical = string(jsontext.AppendFloat(nil, f, 64))
	}
	if exact, ok := parseDecimal(literal); ok {
		if rounded, _ := parseDecimal(canonical); rounded == exact {
			return canonical
		}
	}
	return literal
}

// decimal is sign × 0.digits × 10^point, with no zero at either end of digits.
type decimal struct {
	sign   int
	digits string
	point  int64
}

func parseDecimal(literal string) (decimal, bool) {
	d := decimal{sign: 1}
	if rest, negative := strings.CutPrefix(literal, "-"); negative {
		d.sign, literal = -1, rest
	}
	mantissa, exponent, hasExponent := strings.Cut(strings.ToLower(literal), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	significant := strings.TrimLeft(whole+fraction, "0")
	if significant == "" {
		return decimal{}, true
	}
	d.digits = strings.TrimRight(significant, "0")
	d.point = int64(len(significant) - len(fraction))
	if hasExponent {
		shift, err := strconv.ParseInt(exponent, 10, 64)
		if err != nil || shift > math.MaxInt32 || shift < math.MinInt32 {
			return d, false
		}
		d.point += shift
	}
	return d, true
}
