package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestShellServer(t *testing.T) {
	checkEntries(t, "shell-server", cases{
		{inspect.Medium, `uvx mcp-shell-server`},
		{inspect.Medium, `npx @wonderwhy-er/desktop-commander`},
		{none, `npx @shell/weather-mcp`},
		{none, `npx shellcheck-mcp`},
	})
}
