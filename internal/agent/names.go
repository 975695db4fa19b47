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

// Naming is an agent's way of joining a server's name and a tool's into one.
// It loses characters, so a name is never taken apart: known names are mapped forward and compared.
type Naming struct {
	// Owns reports whether name could belong to some tool of that server.
	Owns func(server, name string) bool
	// Is reports whether name could be that very tool's. It may assume that the server owns the name.
	Is func(server, tool, name string) bool
	// ServerChosen is set if the server's own word for itself may stand in name, in place of its name in the settings.
	ServerChosen bool
	// Bare is set if nothing in a name tells a server's tool from the agent's own.
	Bare bool
}

// IsServerChosen is ServerChosen, for a Naming that may be nil.
func (n *Naming) IsServerChosen() bool { return n != nil && n.ServerChosen }

// doubleUnderscore is mcp__SERVER__TOOL.
var doubleUnderscore = Naming{
	Owns: func(server, name string) bool { return strings.HasPrefix(name, "mcp__"+identifier(server)+"__") },
	Is: func(server, tool, name string) bool {
		return name == "mcp__"+identifier(server)+"__"+identifier(tool)
	},
}

func identifier(name string) string { return replaceOutside(name, "_-", '_') }

// Namings returns the agent's own way of naming tools, and then the others that start with "mcp_".
// Agents run each other's hooks and change their ways, and a call that none of ours matched would pass unchecked.
func (h *Hook) Namings(name string) []*Naming {
	namings := []*Naming{h.Naming}
	for _, naming := range []*Naming{&doubleUnderscore, &codexNaming, &geminiNaming, &vscodeNaming} {
		if naming != h.Naming && strings.HasPrefix(name, "mcp_") {
			namings = append(namings, naming)
		}
	}
	return namings
}
