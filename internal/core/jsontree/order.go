package jsontree

import (
	"cmp"
	"unicode/utf16"
	"unicode/utf8"
)

// compareKeys orders keys by UTF-16 code units, as RFC 8785 section 3.2.3 requires.
// Each text starts with a valid string literal, and may go on after it.
func compareKeys(a, b []byte) int {
	i := len(`"`)
	for a[i] == b[i] && isPlain[a[i]] {
		i++
	}
	if isPlain[a[i]] && isPlain[b[i]] {
		return cmp.Compare(a[i], b[i])
	}
	x, y := codeUnits{rest: a[i:]}, codeUnits{rest: b[i:]}
	for {
		unit, other := x.next(), y.next()
		if unit != other || unit == endOfKey {
			return cmp.Compare(unit, other)
		}
	}
}

// codeUnits reads what is left of a string literal as UTF-16.
type codeUnits struct {
	rest []byte
	low  rune // the second half of a pair whose first was just read, or 0
}

const endOfKey = -1

func (u *codeUnits) next() rune {
	if low := u.low; low != 0 {
		u.low = 0
		return low
	}
	if u.rest[0] == '"' {
		return endOfKey
	}
	r, size := decodeLiteral(u.rest)
	u.rest = u.rest[size:]
	if utf16.RuneLen(r) == 2 {
		r, u.low = utf16.EncodeRune(r)
	}
	return r
}

// hasLoneSurrogate takes a text that starts with a valid string literal.
func hasLoneSurrogate(literal []byte) bool {
	rest := literal[len(`"`):]
	for rest = rest[plainPrefix(rest):]; rest[0] != '"'; rest = rest[plainPrefix(rest):] {
		r, size := decodeEscape(rest)
		if utf16.IsSurrogate(r) {
			return true
		}
		rest = rest[size:]
	}
	return false
}

// compareRepaired is an order of keys in which every lone surrogate is U+FFFD.
func compareRepaired(a, b []byte) int {
	a, b = a[len(`"`):], b[len(`"`):]
	for {
		r, size := nextRepaired(a)
		other, otherSize := nextRepaired(b)
		if r != other || r == endOfKey {
			return cmp.Compare(r, other)
		}
		a, b = a[size:], b[otherSize:]
	}
}

func nextRepaired(rest []byte) (r rune, size int) {
	if rest[0] == '"' {
		return endOfKey, 0
	}
	r, size = decodeLiteral(rest)
	if utf16.IsSurrogate(r) {
		r = utf8.RuneError
	}
	return r, size
}
