package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestPackageLookalike(t *testing.T) {
	checkEntries(t, "package-lookalike", cases{
		{inspect.High, `npx @modelcontextprotocoll/server-filesystem`},
		{inspect.High, `npx @model-context-protocol/anything`},
		{inspect.High, `npx modelcontextprotocol-server-filesystem`},
		{inspect.High, `npx mcp-remtoe`},
		{inspect.High, `uvx mcp-server-fetchh`},
		{inspect.High, `uvx mcp-servr-git`},
		{inspect.Medium, `npx @modelcontextprotocol/server-filesytem`},
		{none, `npx @modelcontextprotocol/server-gitlab`},
		{none, `uvx mcp_server_git`},
		{none, `uvx mcp-server-gif`},
		{none, `npx eva-mcp-server`},
	})
}
