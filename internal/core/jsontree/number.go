package jsontree

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// CanonicalNumber returns the RFC 8785 form of a valid number literal.
// Where that form would have another value, such as 9007199254740993, the literal is kept.
func CanonicalNumber(literal string) string {
	return string(appendNumber(make([]byte, 0, longestFloat), []byte(literal)))
}

// longestFloat is room for any float64 in canonical form.
const longestFloat = 32

func appendNumber(out, literal []byte) []byte {
	if isShortInteger(literal) {
		return append(out, literal...)
	}
	exact, ok := parseDecimal(literal)
	if ok && exact.sign == 0 {
		return append(out, '0')
	}
	// Past the largest float64, ParseFloat would allocate an error.
	const mostWholeDigits = 309
	if !ok || exact.point > mostWholeDigits {
		return append(out, literal...)
	}
	f, err := strconv.ParseFloat(string(literal), 64)
	if err != nil {
		return append(out, literal...)
	}
	canonical := jsontext.AppendFloat(make([]byte, 0, longestFloat), f, 64)
	if rounded, _ := parseDecimal(canonical); rounded.compare(exact) != 0 {
		return append(out, literal...)
	}
	return append(out, canonical...)
}

// isShortInteger reports whether a literal is a few digits and no more, and so canonical.
func isShortInteger(literal []byte) bool {
	return len(literal) <= 15 && !slices.ContainsFunc(literal, func(c byte) bool { return !isDigit(c) })
}

// numberGrowth returns how much longer a number is in canonical form. That takes an exponent, as in 1e20.
func numberGrowth(literal []byte) int {
	if !slices.ContainsFunc(literal, isExponentMark) {
		return 0
	}
	return max(0, len(appendNumber(make([]byte, 0, longestFloat), literal))-len(literal))
}

func isExponentMark(c byte) bool { return c == 'e' || c == 'E' }

// CompareNumbers orders two number literals exactly. It is not ok for an absurdly large exponent.
func CompareNumbers(a, b string) (order int, ok bool) {
	x, okX := parseDecimal([]byte(a))
	y, okY := parseDecimal([]byte(b))
	return x.compare(y), okX && okY
}

// decimal is sign × 0.digits × 10^point, with no zero at either end of digits.
type decimal struct {
	sign   int
	digits []byte // part of the literal, so a decimal point may stand among them, which counts for nothing
	point  int64
}

func (d decimal) compare(other decimal) int {
	if d.sign != other.sign {
		return cmp.Compare(d.sign, other.sign)
	}
	return d.sign * cmp.Or(cmp.Compare(d.point, other.point), compareDigits(d.digits, other.digits))
}

func compareDigits(a, b []byte) int {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] == '.':
			a = a[1:]
		case b[0] == '.':
			b = b[1:]
		case a[0] != b[0]:
			return cmp.Compare(a[0], b[0])
		default:
			a, b = a[1:], b[1:]
		}
	}
	return cmp.Compare(len(a), len(b))
}

func parseDecimal(literal []byte) (decimal, bool) {
	d := decimal{sign: 1}
	if rest, negative := bytes.CutPrefix(literal, []byte("-")); negative {
		d.sign, literal = -1, rest
	}
	mantissa, exponent := literal, []byte("0")
	if i := slices.IndexFunc(literal, isExponentMark); i >= 0 {
		mantissa, exponent = literal[:i], literal[i+1:]
	}
	significant := bytes.TrimLeft(mantissa, "0.")
	if len(significant) == 0 {
		return decimal{}, true
	}
	_, fraction, _ := bytes.Cut(mantissa, []byte("."))
	d.digits = bytes.TrimRight(significant, "0.")
	d.point = int64(len(significant) - bytes.Count(significant, []byte(".")) - len(fraction))
	shift, err := strconv.ParseInt(string(exponent), 10, 32)
	if err != nil {
		return d, false
	}
	d.point += shift
	return d, true
}
