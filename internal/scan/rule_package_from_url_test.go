package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestPackageFromURL(t *testing.T) {
	checkEntries(t, "package-from-url", cases{
		{inspect.Medium, `npx github:someone/server`},
		{inspect.Medium, `npx someone/server`},
		{inspect.Medium, `uvx --from git+https://git.example/server server`},
		{inspect.Medium, `npx server@someone/fork`},
		{inspect.Medium, `deno run -A https://code.example/server.ts`},
		{inspect.Low, `npx github:someone/server#0123456789abcdef0123456789abcdef01234567`},
		{inspect.Low, `npx --registry=https://r.example server@1.0.0`},
		{none, `npx mcp-remote@0.1.20 https://a.example/mcp`},
	})
}
