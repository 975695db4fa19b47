package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestRemoteWithoutAuth(t *testing.T) {
	checkEntries(t, "remote-without-auth", cases{
		{inspect.Info, `{"url":"https://mcp.example.com/"}`},
		{none, `{"url":"https://mcp.example.com/","headers":{"Authorization":"Bearer ${T}"}}`},
		{none, `{"url":"https://mcp.example.com/","oauth":{"clientId":"x"}}`},
		{none, `{"url":"http://localhost:3000/"}`},
	})
}
