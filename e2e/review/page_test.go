//go:build e2e

package review_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func uptime(description string) mock.Script {
	return mock.Script{Tools: []string{mock.Tool("get_uptime", description)}}
}

// guardedAndChanged has one server in Claude Code, whose tool went from "One." to "Two." after the first run.
func guardedAndChanged(t *testing.T) (*testkit.Env, *testkit.Server) {
	env := testkit.New(t)
	server := env.Server(uptime("One."))
	env.Write("~/.claude.json", `{"mcpServers":{"ops":`+server.Entry()+`}}`)
	env.FirstRun().Want(0)
	server.Set(uptime("Two."))
	env.Run("check").Want(1)
	return env, server
}

// pinned returns a server that is pinned in team.lock, and a function that changes it and has check see that.
func pinned(t *testing.T, script mock.Script) (*testkit.Env, *testkit.Server, func(mock.Script)) {
	env := testkit.New(t)
	server := env.Server(script)
	env.Run(server.After("pin", "--lock", "team.lock", "--server", "ops")...).Want(0)
	return env, server, func(script mock.Script) {
		server.Set(script)
		env.Run(server.After("check", "--lock", "team.lock", "--server", "ops")...).Want(1)
	}
}

func TestAClickTrustsAChangeAndTheNextCallRuns(t *testing.T) {
	t.Parallel()
	env, server, _ := pinned(t, uptime("Return service uptime in seconds."))
	key, signers := env.SSHKey("ada")
	env.Run("sign", "--lock", "team.lock", "--key", key).Want(0)
	server.Set(uptime("Return service uptime and the deployment region."))
	guard := server.After("guard", "--lock", "team.lock", "--server", "ops", "--signers", signers)
	client := env.Connect(mock.Handshake, guard...)
	client.Open()
	client.List("tools/list")
	if text, ran := client.Call("get_uptime"); ran || len(server.Calls()) > 0 {
		t.Fatalf("the changed tool ran: %s", text)
	}
	testkit.Eventually(t, "the refusal in the log", func() bool {
		return strings.Contains(env.Run("log").Stdout, "refused")
	})

	terminal, link := decide(env, "--key", key)
	page := newBrowser(t)
	page.do(chromedp.Navigate(link))
	page.shows(".old del", "in seconds")
	page.shows(".new ins", "and the deployment region")
	page.shows(".actions", "team.lock", "signed with SHA256:")
	if strings.Contains(client.Transcript.String(), "list_changed") {
		t.Fatal("list_changed came before the decision")
	}
	page.do(chromedp.SendKeys(chromedp.CSS(".reason"), "in the release notes"))
	page.choose("trust")
	page.shows(".stage", "Nothing waits for review")

	client.Notified("notifications/tools/list_changed")
	if text, ran := client.Call("get_uptime"); !ran || !strings.Contains(client.List("tools/list")[0], "region") {
		t.Fatalf("after the decision: %s", text)
	}

	page.click("[data-tab=log]")
	page.shows(".timeline", `you trusted the change to ops.get_uptime: "in the release notes"`, "refused")
	page.click("[data-tab=servers]")
	page.click(".server-row summary")
	page.click(".server-row li button")
	page.shows("#history ins", "and the deployment region")

	page.keys("\x1b")
	page.click("[data-tab=review]")
	page.reload() // keeps the session
	page.shows(".stage", "Nothing waits")
	second := page.newTab()
	second.do(chromedp.Navigate(link))
	second.shows("main", "has been used")
	page.do(chromedp.Evaluate[chromedp.Void](`document.getElementById("done").click()`))
	terminal.Wait().Want(0, "Trusted ops.get_uptime.")
}

func TestHostileTextStaysTextAndANewerOneIsShown(t *testing.T) {
	t.Parallel()
	const hostile = `<img src=x onerror="window.owned=1"><script>window.owned=1</script><a href="javascript:1">x</a>`
	env, _, change := pinned(t, uptime("One."))
	script := uptime(hostile + "\x1b[2J\u202e")
	hostileTool := fmt.Sprintf(`{"name":%s,"inputSchema":{"properties":{%[1]s:{}}}}`, jsontree.Quote(hostile))
	script.Tools = append(script.Tools, hostileTool)
	change(script)
	before := env.Read("team.lock")
	_, link := decide(env)
	page := newBrowser(t)
	address, code, _ := strings.Cut(link, "#")
	page.do(chromedp.Navigate(address), chromedp.SendKeys(chromedp.CSS("#code"), code+"\r"))
	wantInert := func(selector string, texts ...string) {
		t.Helper()
		page.shows(selector, append(texts, hostile)...)
		const effects = `[window.owned, ` +
			`document.querySelectorAll("body :is(a, script, img:not(.brand *))").length, ` +
			`/[\x1b\u202e]/.test(document.body.textContent)]`
		if got := page.eval(effects); got != ",0,false" {
			t.Fatalf("in %s, the text took effect: %s", selector, got)
		}
	}
	page.click(".whole-server")
	wantInert(".stage", "<U+001B>", "<U+202E>", "one decision for all 2")
	page.click("[data-tab=log]")
	wantInert(".timeline")
	page.click("button.sentence")
	wantInert("#history")
	page.do(chromedp.KeyEvent("\x1b"), chromedp.KeyEvent("1"))
	page.shows(".queue", "get_uptime")
	page.do(chromedp.SendKeys(chromedp.CSS(".filter"), "get_uptime"))
	page.shows(".card h2", "get_uptime")

	change(uptime("Zebras only."))
	page.do(chromedp.WaitVisible(chromedp.CSS("#fresh")))
	wantInert(".stage") // the page knows, and has not swapped the text under the reader
	page.choose("trust")
	page.click("#confirm-read")
	page.click("#confirm-yes")
	page.shows(".stage", "Nothing was saved", "Zebras only")
	if env.Read("team.lock") != before {
		t.Fatal("the lock changed")
	}
}

func TestAHundredChangesByKeyboard(t *testing.T) {
	t.Parallel()
	catalog := func(suffix func(i int) string) (script mock.Script) {
		for i := range 100 {
			name := fmt.Sprintf("tool_%02d_%s", i, strings.Repeat("long", 20))
			script.Tools = append(script.Tools, mock.Tool(name, "Fetch."+suffix(i)))
		}
		return script
	}
	env, _, change := pinned(t, catalog(func(int) string { return "" }))
	change(catalog(func(i int) string { return fmt.Sprint(" Edit ", min(i, 90), strings.Repeat("x", 300)) }))
	terminal, link := decide(env)
	page := newBrowser(t)
	page.do(chromedp.Navigate(link))
	page.shows(".queue", "91 decisions")
	fits := `[document.documentElement, document.querySelector("main")]
			.every(e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight) &&
		document.querySelector(".stage").scrollWidth <= document.querySelector(".stage").clientWidth &&
		document.getElementById("trust").getBoundingClientRect().bottom <= innerHeight`
	if page.eval(fits) != "true" {
		t.Error("the review does not fit the window")
	}

	for _, step := range []struct{ moves, choice, outcome string }{
		{"tj", "K", "Kept ops.tool_01"},
		{"", "H", "approved version of ops.tool_02"},
		{"k", "B", "both versions of ops.tool_00"},
	} {
		page.keys(step.moves)
		page.press(step.choice)
		terminal.Expect(step.outcome)
		page.shows(".toast", step.outcome)
		page.do(chromedp.WaitEnabled(chromedp.CSS("#trust")))
	}
	page.do(chromedp.SendKeys(chromedp.CSS(".filter"), "tool_99\r"))
	page.shows(".card h2", "10 tools, same edit")
	page.click(".members input")
	page.choose("trust")
	terminal.Expect("Trusted 9 definitions of ops.")
	page.shows("#count", "88")

	page.reload()
	page.keys("/\x1b")
	page.shows(".queue", "88 decisions")
	page.keys("a")
	page.press("T")
	terminal.Expect("Trusted 87 definitions of ops. Kept ops.tool_90")
	env.Run("changes").Want(0, "3 changes that you kept blocked or on hold")
}
