package llm

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// maxToolName is the lower of the two APIs' limits.
const maxToolName = 64

// ToolName returns a name that both APIs accept: up to 64 letters, digits, "_"
// and "-". A name that has to be altered gains a hash, so no two end up alike.
func ToolName(name string) string {
	plain := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	if plain == name && len(name) <= maxToolName {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return plain[:min(len(plain), maxToolName-len(suffix))] + suffix
}
