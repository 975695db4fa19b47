package agent

import (
	"strings"
	"unicode/utf16"
)

// replaceOutside replaces each character that is neither an ASCII letter, a
// digit nor one of keep. Like JavaScript, it counts UTF-16 code units.
func replaceOutside(name, keep string, replacement byte) string {
	out := make([]byte, 0, len(name))
	for _, r := range name {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(keep, r) {
			out = append(out, byte(r))
			continue
		}
		for range max(utf16.RuneLen(r), 1) {
			out = append(out, replacement)
		}
	}
	return string(out)
}
