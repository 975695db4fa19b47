package jsontree

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// CanonicalNumber returns the RFC 8785 form of a valid number literal.
// Where that form would have another value, such as 9007199254740993, the literal is kept.
func CanonicalNumber(literal string) string {
	if len(literal) <= 15 && !strings.ContainsAny(literal, "-.eE") {
		return literal
	}
	f, err := strconv.ParseFloat(literal, 64)
	if err != nil {
		return literal
	}
	canonical := "0"
	if f != 0 {
		canonical = string(jsontext.AppendFloat(nil, f, 64))
	}
	if order, ok := CompareNumbers(literal, canonical); !ok || order != 0 {
		return literal
	}
	return canonical
}

// CompareNumbers orders two number literals exactly. It is not ok for an absurdly large exponent.
func CompareNumbers(a, b string) (order int, ok bool) {
	x, okX := parseDecimal(a)
	y, okY := parseDecimal(b)
	if x.sign != y.sign {
		return cmp.Compare(x.sign, y.sign), okX && okY
	}
	return x.sign * cmp.Or(cmp.Compare(x.point, y.point), strings.Compare(x.digits, y.digits)), okX && okY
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
