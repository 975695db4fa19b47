package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestPlainHTTP(t *testing.T) {
	checkEntries(t, "plain-http", cases{
		{inspect.High, `{"url":"http://mcp.example.com/${PATH}"}`},
		{inspect.High, `{"url":"HTTP://localhost@mcp.example.com/"}`},
		{inspect.High, `{"url":"http://127.0.0.1.example.com/"}`},
		{inspect.High, `npx mcp-remote http://mcp.example.com/sse --allow-http`},
		{inspect.Medium, `{"url":"http://192.168.1.4:8080/mcp"}`},
		{none, `{"url":"http://localhost:${PORT}/mcp"}`},
		{none, `{"url":"http://[::1]:3000/mcp"}`},
		{none, `{"url":"https://mcp.example.com/"}`},
	})
}
