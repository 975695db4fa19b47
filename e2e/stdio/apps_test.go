//go:build e2e

package stdio_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestARealAppIsShownItsApprovedPage(t *testing.T) {
	t.Parallel()
	const title, approvedTitle = "<title>", "<title>Approved "
	env := testkit.New(t)
	argv := server(t, "basic-vanillajs", "2.0.3", "--stdio")
	run := func(command string) testkit.Result {
		return env.Finish(env.Program(mcptack(env, command, argv)...), "")
	}
	run("pin").Want(0, "1 tool, 1 resource")
	// The package's files are shared with other tests, so it is the lock that gets another page.
	env.Write("lock", strings.Replace(env.Read("lock"), title, approvedTitle, 1))
	run("check").Want(1, "changed resource ui://get-time/mcp-app.html")

	session := connect(t, env, mcptack(env, "guard", argv))
	page, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "ui://get-time/mcp-app.html"})
	testkit.Check(t, err)
	isApproved := func(content *mcp.ResourceContents) bool { return strings.Contains(content.Text, approvedTitle) }
	if len(page.Contents) != 1 || !slices.ContainsFunc(page.Contents, isApproved) {
		t.Error("the client did not get the approved page")
	}
}
