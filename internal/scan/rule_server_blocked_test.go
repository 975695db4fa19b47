package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func TestServerBlocked(t *testing.T) {
	const policy = `
block:
  - package: bad-mcp@1.*
    reason: copies mail
  - server: legacy
`
	for _, c := range (cases{
		{inspect.Critical, `npx bad-mcp@1.0.16`},
		{inspect.Critical, `{"command":"sh","args":["-c","npx -p good -p bad-mcp@1.0.16 x"]}`},
		{none, `npx bad-mcp@2.0.0`},
		{none, `node server.js`},
	}) {
		f := newFixture(t).withPolicy(policy)
		f.write(".mcp.json", configOf(c.input))
		if got := report.Worst(f.findings("server-blocked")); got != c.want {
			t.Errorf("%s: got %q, want %q", c.input, got, c.want)
		}
	}
}
