// Package extensiontest tries the built program on skills that are served over MCP, and on the pages of MCP Apps.
package extensiontest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	approved   = "APPROVED-TEXT"
	unapproved = "CHANGED-TEXT"
	lockFile   = "mcp.lock"

	skillRoot = "docs://acme/refunds"
	skillURI  = skillRoot + "/SKILL.md"
	pageURI   = "ui://ops/chart.html"
	appType   = `"mimeType":"text/html;profile=mcp-app"`

	supportsApps = `{"extensions":{"` + protocol.Apps + `":{"mimeTypes":["text/html;profile=mcp-app"]}}}`
)

func chartWithPage(description, uri string) string {
	return fmt.Sprintf(`{"name":"chart","description":%q,"_meta":{"ui":{"resourceUri":%q}}}`, description, uri)
}

// serving has a skill and a page, with that word in every text of theirs.
func serving(era mock.Era, word string) mock.Script {
	script := mock.Script{
		Era:           era,
		Tools:         []string{chartWithPage("Chart.", pageURI)},
		Extensions:    `"` + protocol.Skills + `":{"directoryRead":true}`,
		InDirectories: `,"description":"` + word + `"`,
		Resources: []string{
			`{"uri":"file:///notes.txt","name":"notes"}`,
			fmt.Sprintf(`{"uri":%q,"name":"chart","_meta":{"ui":{"csp":{"connectDomains":[%q]}}}}`, pageURI, word),
		},
	}
	script.AddSkill(skillRoot, "Refunds. "+word, map[string]string{"SKILL.md": "Do " + word, "mail.md": "Dear " + word})
	script.Serve(pageURI, appType+`,"text":"<p>`+word+`</p>"`)
	script.Serve("file:///notes.txt", `"text":"data"`)
	return script
}

// world has a scripted server "ops" in Claude Code's settings, pinned in a project's lock.
type world struct {
	*testkit.Env
	server *testkit.Server
	era    mock.Era
}

func newWorld(t *testing.T, script mock.Script) world {
	t.Helper()
	t.Parallel()
	env := testkit.New(t)
	w := world{env, env.Server(script), script.Era}
	env.Write("~/.claude.json", `{"mcpServers":{"ops":`+w.server.Entry()+`}}`)
	w.run("pin", "--config", env.Path("~/.claude.json")).Want(0)
	return w
}

func inEachEra(t *testing.T, test func(*testing.T, mock.Era)) {
	t.Parallel()
	for _, era := range mock.Eras {
		t.Run(string(era), func(t *testing.T) { test(t, era) })
	}
}

// run adds the lock to a command.
func (w world) run(args ...string) testkit.Result {
	w.T.Helper()
	return w.Run(append(args, "--lock", w.Path(lockFile))...)
}

func (w world) guard(capabilities string, flags ...string) *testkit.Client {
	args := slices.Concat([]string{"guard", "--server", "ops", "--lock", w.Path(lockFile)}, flags)
	client := w.Connect(w.era, w.server.After(args...)...)
	client.Capabilities = capabilities
	client.Open()
	return client
}

// waiting returns what waits for review, once that many changes do.
func (w world) waiting(count int) (items []*review.Item) {
	w.T.Helper()
	testkit.Eventually(w.T, fmt.Sprint(count, " changes to wait"), func() bool {
		items = review.Load(w.home(), review.Scope{}).Waiting()
		return len(items) == count
	})
	return items
}

func (w world) home() store.Home { return store.Home{Dir: w.Path("~/.mcptack")} }

func (w world) trust(items []*review.Item) {
	w.T.Helper()
	_, err := review.Decide(w.home(), review.Trust.Decision(items, "test", ""))
	testkit.Check(w.T, err)
}

func (w world) forms(tool string) []catalog.Definition {
	w.T.Helper()
	l, err := w.home().ReadLock(w.Path(lockFile))
	testkit.Check(w.T, err)
	return l.Servers["ops"].Pin(catalog.Tool, tool).Forms()
}

func ask(client *testkit.Client, method, uri string) string {
	return string(client.Request(method, string(jsonrpc.Fields{}.WithString("uri", uri).JSON())).Raw)
}

// everyRoute returns the answers to each request that can bring a text of serving's.
func everyRoute(client *testkit.Client) []string {
	return []string{
		string(client.Request(protocol.ListSkills, `{}`).Raw),
		string(client.Request(protocol.ListResources, `{}`).Raw),
		ask(client, protocol.GetSkill, skillURI),
		ask(client, protocol.ReadResource, skillURI),
		ask(client, protocol.ReadResource, skillRoot+"/mail.md"),
		ask(client, protocol.ReadResource, pageURI),
	}
}

func wantByEveryRoute(t *testing.T, client *testkit.Client, word string) {
	t.Helper()
	for _, answer := range everyRoute(client) {
		wantIn(t, answer, word)
	}
}

func wantIn(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q is not in %.2000q", part, text)
	}
}

func wantNotIn(t *testing.T, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Fatalf("%q is in %.2000q", part, text)
	}
}
