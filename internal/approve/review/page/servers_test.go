//go:build unix

package page_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
)

// installed has the servers ops, gone and bare, pinned in team.lock and guarded in Claude Code.
func installed(t *testing.T) *opened {
	t.Parallel()
	o := &opened{served: &served{Env: testkit.New(t)}}
	o.server = o.Server(twoTools("Find."))
	o.Write("~/.claude.json", fmt.Sprintf(`{"mcpServers":{"ops":%s,"gone":%[1]s,"bare":%[1]s}}`, o.server.Entry()))
	o.Run("pin", "--config", o.Path("~/.claude.json"), "--lock", "team.lock").Want(0)
	o.Run("install", "--lock", "team.lock", "--on-change", "hold", "--yes").Want(0)
	return o
}

func (o *opened) entry(name string) string {
	return string(jsontree.Read([]byte(o.Read("~/.claude.json"))).Get("mcpServers").Get(name).JSON())
}

// wantWordsOfStatus checks that the page says all that status prints but its names, and returns the page's answer.
func (o *opened) wantWordsOfStatus() jsontree.Value {
	o.T.Helper()
	view := o.get("status")
	said := []string{view.Get("summary").Str(), "Claude Code", "In no settings here", "(hook)", "policy hold", "error:"}
	claims := slices.Collect(view.Get("hooks").Items())
	said = slices.Concat(said, column(view.Get("problems"), "text"), column(view.Get("locks"), "text"))
	said = append(said, column(view.Get("freezing"), "text")...)
	for server := range view.Get("servers").Items() {
		said = append(said, server.Get("name").Str(), server.Get("lock").Str())
		said = append(said, column(server.Get("remarks"), "text")...)
		claims = slices.AppendSeq(claims, server.Get("protection").Items())
		for fact := range server.Get("facts").Items() {
			said = append(said, fact.Str())
		}
	}
	for _, claim := range claims {
		said = append(append(said, claim.Get("label").Str()), column(claim.Get("remarks"), "text")...)
	}
	slices.SortFunc(said, func(a, b string) int { return len(b) - len(a) })
	rest := o.Run("status").Stdout
	for _, words := range said {
		rest = strings.ReplaceAll(rest, words, "")
	}
	if strings.Trim(rest, " \n;.") != "" {
		o.T.Fatalf("the page lacks these words of status:\n%s\nIt has %s", rest, view.JSON())
	}
	return view
}

func TestServersSaysWhatStatusSays(t *testing.T) {
	o := installed(t)
	o.server.Set(twoTools("Reworded."))
	o.Run("check", "--lock", "team.lock", "--server", "ops").Want(1)
	o.Run("revoke", "--lock", "team.lock", "ops/add").Want(0)
	relaunched := strings.Replace(o.entry("ops"), `"serve-mock"`, `"serve-mock","--wider"`, 1)
	const floating = `{"command":"npx","args":["-y","made-up-server@latest"]}`
	const settings = `{"mcpServers":{"ops":%s,"bare":%s,"floating":%s}}`
	o.Write("~/.claude.json", fmt.Sprintf(settings, relaunched, o.server.Entry(), floating))
	o.open()
	wantJSON(t, o.wantWordsOfStatus(),
		"its launch changed", "whatever made-up-server@latest resolves", `"policy":"hold"`,
		"nothing is looking", "changed 1 time", "1 tool switched off", "no settings name it", `"waiting":2`)

	o.Write("~/.cursor/mcp.json", "{")
	wantJSON(t, o.wantWordsOfStatus().Get("problems"), "mcp.json")
}

func TestNoRowIsGreenWithoutAUsableLock(t *testing.T) {
	o := installed(t)
	o.open()
	wantJSON(t, o.wantWordsOfStatus(), `"tone":"good"`)
	damage := func() { o.Write("team.lock", "{") }
	remove := func() { testkit.Check(t, os.Remove(o.Path("team.lock"))) }
	for _, spoil := range []func(){damage, remove} {
		spoil()
		view := o.wantWordsOfStatus()
		wantJSON(t, view, `"label":"refused"`, `"lockUnusable":true`, "cannot be used")
		wantList(t, "the servers", column(view.Get("servers"), "name"), "bare", "gone", "ops")
		if strings.Contains(string(view.JSON()), `"good"`) {
			t.Errorf("got %s", view.JSON())
		}
	}
}

func TestOnlyAServerThatIsGoneIsForgottenAndOnlyOnceConfirmed(t *testing.T) {
	o := installed(t)
	o.Write("~/.claude.json", `{"mcpServers":{"ops":`+o.entry("ops")+`}}`)
	o.open("--server", "ops", "--server", "gone")
	before := o.Read("team.lock")
	request := func(server string, confirmed bool) string {
		return fmt.Sprintf(`{"lock":%q,"server":%q,"confirmed":%t}`, o.lockID(), server, confirmed)
	}
	o.post(400, "forget", request("gone", false))
	o.post(400, "forget", request("ops", true))
	wantJSON(t, o.post(400, "forget", request("bare", true)), "not part of this review")
	if o.Read("team.lock") != before {
		t.Fatal("the lock changed")
	}
	outcome := o.post(200, "forget", request("gone", true))
	o.terminal.Expect("Forgot gone.")
	wantList(t, "the servers", column(o.get("servers"), "name"), "ops")
	o.undo(outcome.Get("id"))
	if o.Read("team.lock") != before {
		t.Error("the undo did not put the lock back")
	}
}

func TestAServerInNoSettingsHasItsFactsToo(t *testing.T) {
	o := withOps(t, twoTools("Apple"))
	o.lists("Berry", "pin", "--update")
	o.lists("Cherry", "check")
	o.open()
	wantJSON(t, o.get("servers").Item(0), `"pinned":"2 tools"`, " by mcptack", "changed 1 time", `"waiting":1`)
}
