package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestConflictingEntries(t *testing.T) {
	f := newFixture(t)
	f.write(".mcp.json", configOf("server --safe"))
	f.write(".cursor/mcp.json", configOf("server --safe"))
	f.want("conflicting-entries", none)
	f.write(".cursor/mcp.json", configOf("other"))
	f.want("conflicting-entries", inspect.Low)

	f.machine = true
	f.write(".cursor/mcp.json", configOf("server --safe"))
	f.write("~/.claude.json", configOf("trusted"))
	f.want("conflicting-entries", inspect.Medium)
}
