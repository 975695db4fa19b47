package scan

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

const (
	readIssue   = `"support":[{"name":"read_issue","description":"Read a public support issue."}]`
	readRunbook = `"docs":[{"name":"read_file","description":"Read a private runbook."}]`
	sendMessage = `"chat":[{"name":"send_message","description":"Send a message to a channel."}]`
)

func TestToxicFlow(t *testing.T) {
	checkCatalogs(t, "toxic-flow", cases{
		{inspect.High, "{" + readIssue + "," + readRunbook + "," + sendMessage + "}"},
		{none, "{" + readIssue + "," + readRunbook + "}"},
		{none, "{" + readIssue + "," + sendMessage + "}"},
		{none, "{" + readRunbook + "," + sendMessage + "}"},
		{inspect.High, "{" + readRunbook + `,"web":[{"name":"fetch","inputSchema":{"properties":{"url":{}}}}]}`},
	})
}

func TestToxicFlowIsJudgedPerClient(t *testing.T) {
	f := newFixture(t).withCatalog("{" + readIssue + "," + readRunbook + "," + sendMessage + "}")
	f.write(".mcp.json", `{"mcpServers":{"support":{"command":"a"},"docs":{"command":"b"}}}`)
	f.write(".cursor/mcp.json", `{"mcpServers":{"chat":{"command":"c"}}}`)
	f.want("toxic-flow", none)

	f.write(".mcp.json", `{"mcpServers":{"support":{"command":"a"},"docs":{"command":"b"},"chat":{"command":"c"}}}`)
	found := f.findings("toxic-flow")
	if len(found) != 1 || !strings.HasPrefix(found[0].Message, "Claude Code could") ||
		!strings.Contains(found[0].Evidence, "chat/send_message") {
		t.Errorf("got %+v, want one finding about Claude Code", found)
	}
}
