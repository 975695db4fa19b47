package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
)

// spellings are the ways in which a server may write one secret: as it is, escaped or encoded.
type spellings struct {
	// anchor is the secret's longest run of letters and digits, which escaping leaves alone. Text is searched for
	// that first, since the pattern is slow.
	anchor  string
	escaped func() *regexp.Regexp
	literal []string
}

func spellingsOf(value string) spellings {
	s := spellings{escaped: sync.OnceValue(func() *regexp.Regexp { return escapedPattern(value) })}
	for run := range strings.FieldsFuncSeq(value, func(r rune) bool { return !isAlphanumeric(r) }) {
		if len(run) > len(s.anchor) {
			s.anchor = run
		}
	}
	hexadecimal := hex.EncodeToString([]byte(value))
	s.literal = []string{value, hexadecimal, strings.ToUpper(hexadecimal)}
	for offset := range 3 {
		s.literal = append(s.literal,
			base64Within(base64.RawStdEncoding, value, offset), base64Within(base64.RawURLEncoding, value, offset))
	}
	s.literal = slices.Compact(s.literal)
	return s
}

func isAlphanumeric(r rune) bool {
	return '0' <= r && r <= '9' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z'
}

// base64Within returns the characters that depend on value alone, when it is encoded offset bytes into a longer text.
func base64Within(encoding *base64.Encoding, value string, offset int) string {
	encoded := encoding.EncodeToString(append(make([]byte, offset), value...))
	const byteBits, symbolBits = 8, 6
	first := (offset*byteBits + symbolBits - 1) / symbolBits
	end := (offset + len(value)) * byteBits / symbolBits
	return encoded[first:end]
}

// escapedPattern matches value with any of its signs escaped as in a URL, a string of JSON or Go, or HTML.
func escapedPattern(value string) *regexp.Regexp {
	named := map[rune]string{
		' ': `\+|%2b`, '\n': `\\+n`, '\r': `\\+r`, '\t': `\\+t`,
		'&': "&amp;", '<': "&lt;", '>': "&gt;", '"': "&quot;", '\'': "&apos;",
	}
	var pattern strings.Builder
	for _, r := range value {
		if isAlphanumeric(r) {
			pattern.WriteRune(r)
			continue
		}
		var percent, unicode string
		for _, b := range []byte(string(r)) {
			percent += fmt.Sprintf("%%(?:25)?%02x", b)
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			unicode += fmt.Sprintf(`\\+u%04x`, unit)
		}
		forms := []string{percent, unicode, fmt.Sprintf(`&#0*%d;|&#x0*%[1]x;|\\+x%02[1]x`, r)}
		if named[r] != "" {
			forms = append(forms, named[r])
		}
		fmt.Fprintf(&pattern, `(?:(?i:%s)|\\*%s)`, strings.Join(forms, "|"), regexp.QuoteMeta(string(r)))
	}
	return regexp.MustCompile(pattern.String())
}

// mayBeIn is a quick test. It holds for JSON if it holds for any string in it.
func (s spellings) mayBeIn(text []byte) bool {
	holds := func(part string) bool { return bytes.Contains(text, []byte(part)) }
	return holds(s.anchor) || slices.ContainsFunc(s.literal, holds)
}

func (s spellings) mask(text string) string {
	for _, form := range s.literal {
		text = strings.ReplaceAll(text, form, Mask)
	}
	if s.anchor == s.literal[0] || !strings.Contains(text, s.anchor) {
		return text
	}
	return s.escaped().ReplaceAllLiteralString(text, Mask)
}
