package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestUnpinnedPackage(t *testing.T) {
	checkEntries(t, "unpinned-package", cases{
		{inspect.Medium, `npx -y some-server`},
		{inspect.Medium, `npx -y @org/server@latest --port 1`},
		{inspect.Medium, `npx server@^1.2.3`},
		{inspect.Medium, `npx server@1.2`},
		{inspect.Medium, `npx server@1.2.x`},
		{inspect.Medium, `cmd /c npx -y server`},
		{inspect.Medium, `pnpm dlx server`},
		{inspect.Medium, `npx --registry https://r.example -p server bin`},
		{inspect.Medium, `uvx --python 3.12 server`},
		{inspect.Medium, `uvx --with extra server==1.0`},
		{inspect.Medium, `go run example.com/server@latest`},
		{inspect.Medium, `{"command":"sh","args":["-c","cd app && npx server"]}`},
		{inspect.Medium, `npx server --no`},
		{inspect.Medium, `npx server@1.2.3.4`},
		{inspect.Medium, `deno run npm:@org/server/main.js`},
		{none, `npx --no-install server`},
		{none, `uvx server.whl`},
		{none, `npx -y @org/server@1.2.3-beta.1 other`},
		{none, `npx --package=server@1.2.3 bin`},
		{none, `uvx --from server[cli]==2025.1.14 bin`},
		{none, `uvx server@0.6.2`},
		{none, `npx tsx src/server.ts`},
		{none, `npx ./local`},
		{none, `node server.js`},
	})
}

func TestAFrozenPackageFloatsOnlyWithoutItsGuard(t *testing.T) {
	const launch = `"-y", "notes@latest"`
	l := lock.New()
	l.Server("notes").Releases = []*lock.Release{{Registry: "npm", Package: "notes", Version: "1.0.0"}}
	for entry, want := range map[string]inspect.Severity{
		`"command": "mcptack", "args": ["guard", "--server", "notes", "--", "npx", ` + launch + `]`: none,
		`"command": "npx", "args": [` + launch + `]`:                                                inspect.Medium,
	} {
		f := newFixture(t)
		f.options.Lock = l
		f.write(".mcp.json", `{"mcpServers": {"notes": {`+entry+`}}}`)
		f.want("unpinned-package", want)
	}
}
