package servercode

import (
	"cmp"
	"slices"
	"strings"
)

// CompareVersions orders versions by their numbers, with a pre-release before
// its release. It takes any text, since folders of saved catalogs hold dates
// and two-part versions too.
func CompareVersions(a, b string) int {
	releaseA, preA := splitVersion(a)
	releaseB, preB := splitVersion(b)
	order := slices.CompareFunc(releaseA, releaseB, compareParts)
	if order == 0 && (preA == nil) != (preB == nil) {
		return cmp.Compare(len(preB), len(preA))
	}
	return cmp.Or(order, slices.CompareFunc(preA, preB, compareParts), strings.Compare(a, b))
}

// IsPrerelease reports whether version has a suffix such as "-beta.1".
func IsPrerelease(version string) bool {
	_, pre := splitVersion(version)
	return pre != nil
}

func splitVersion(version string) (release, pre []string) {
	version, _, _ = strings.Cut(strings.TrimLeft(version, "vV"), "+")
	before, after, isPre := strings.Cut(version, "-")
	if !isPre || !strings.Contains(before, ".") { // 2025-11-25 is a date
		return parts(version), nil
	}
	return parts(before), append([]string{""}, parts(after)...)
}

// parts splits at punctuation, and between letters and digits.
func parts(text string) []string {
	var out []string
	for _, field := range strings.FieldsFunc(text, func(r rune) bool { return r == '.' || r == '-' || r == '_' }) {
		start := 0
		for i := 1; i <= len(field); i++ {
			if i == len(field) || isNumber(field[i:]) != isNumber(field[start:]) {
				out = append(out, field[start:i])
				start = i
			}
		}
	}
	return out
}

func isNumber(part string) bool { return part != "" && part[0] >= '0' && part[0] <= '9' }

func compareParts(a, b string) int {
	if isNumber(a) && isNumber(b) {
		a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	}
	return strings.Compare(a, b)
}
