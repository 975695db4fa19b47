package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestCredentialHelper(t *testing.T) {
	checkFiles(t, "credential-helper", cases{
		{inspect.High, `.claude/settings.json: {"apiKeyHelper":"./key.sh"}`},
		{inspect.Medium, `.mcp.json: {"mcpServers":{"a":{"url":"https://a.example","headersHelper":"./headers.sh"}}}`},
		{none, `.claude/settings.json: {"model":"default"}`},
	})
}
