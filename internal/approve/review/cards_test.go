package review_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// fleet is several servers that are pinned in team.lock, from one settings file.
type fleet struct {
	ops
	servers map[string]*testkit.Server
}

// pinnedFleet gives each server the same tools.
func pinnedFleet(t *testing.T, names string, tools ...string) fleet {
	t.Parallel()
	f := fleet{ops{Env: testkit.New(t)}, map[string]*testkit.Server{}}
	f.Vars["NO_COLOR"] = "1"
	var entries []string
	for name := range strings.FieldsSeq(names) {
		f.servers[name] = f.Server(mock.Script{Tools: tools})
		entries = append(entries, fmt.Sprintf("%q: %s", name, f.servers[name].Entry()))
	}
	f.Write("servers.json", `{"mcpServers": {`+strings.Join(entries, ",")+`}}`)
	f.run("pin").Want(0)
	return f
}

func (f fleet) run(args ...string) testkit.Result {
	return f.Run(append(args, "--lock", "team.lock", "--config", "servers.json")...)
}

// list makes the named servers list other tools, and has check see all of them.
func (f fleet) list(names string, tools ...string) testkit.Result {
	for name := range strings.FieldsSeq(names) {
		f.servers[name].Set(mock.Script{Tools: tools})
	}
	return f.run("check")
}

func (o ops) cards() []*review.Card {
	snapshot := review.Load(o.home(), review.Scope{})
	return snapshot.Cards(slices.DeleteFunc(snapshot.Told(time.Time{}), func(item *review.Item) bool {
		return item.Standing != review.Waiting
	}))
}

// titles names each card that waits, sorted.
func (o ops) titles() string {
	var titles []string
	for _, card := range o.cards() {
		titles = append(titles, card.Title()+" of "+card.Where())
	}
	slices.Sort(titles)
	return strings.Join(titles, "; ")
}

func TestTheSameChangeOnSeveralServersIsOneCardAndOneDecision(t *testing.T) {
	f := pinnedFleet(t, "a b c", uptime(approved))
	checked := f.list("a b c", uptime(reworded)).Want(1, "a, b, c\n", "3 changes")
	want(t, "diffs in check", strings.Count(checked.Stdout, "deployment region"), 1)
	listed := f.Run("changes").Want(1, "a, b, c\n", "3 changes wait")
	want(t, "diffs in changes", strings.Count(listed.Stdout, "deployment region"), 1)
	f.Vars["CLAUDECODE"] = "1"
	for _, result := range []testkit.Result{f.run("check"), f.Run("changes")} {
		result.Want(1, "a, b, c\n").Without("region")
		want(t, "changes in an agent's shell", strings.Count(result.Stdout, "text withheld"), 1)
	}
	delete(f.Vars, "CLAUDECODE")
	want(t, "rows of JSON", f.states(), "get_uptime waiting, get_uptime waiting, get_uptime waiting")

	before := f.Read("team.lock")
	f.decide("t").Want(0, "1 decision left", "a, b, c", "Trusted the tool get_uptime of a, b and c.")
	f.run("check").Want(0)
	f.Run("undo", "--lock", "team.lock").Want(0)
	want(t, "the lock after one undo", f.Read("team.lock"), before)

	f.decide("e", "t", "k", "s").
		Want(1, "each of the 3 servers", "Trusted a.get_uptime.", "Kept b.get_uptime blocked.", "c: get_uptime")
}

func TestWhatSharesACard(t *testing.T) {
	tool := mock.Tool
	f := pinnedFleet(t, "a b", tool("x", "Get x."), tool("y", "Get y."))

	f.list("a b", tool("x", "Acme | Get x."), tool("y", "Acme | Get y."), tool("z", "New."))
	want(t, "the same edit and addition", f.titles(), "2 tools, same edit of a and b; z of a and b")

	f.list("b", tool("x", "Acme | Get x."), tool("y", "Get y."), tool("z", "New!"))
	want(t, "other texts", f.titles(), "x of a and b; y of a; z of a; z of b")

	f.list("a", tool("x", "Get x."), tool("y", "Get y."))
	f.list("b", tool("x", "Fetch x."), tool("y", "Get y."))
	f.decide("t").Want(0)
	f.list("a b", tool("x", "Fetch x now."), tool("y", "Get y."))
	want(t, "one text against two pins", f.titles(), "x of a; x of b")
	f.list("a", tool("x", "Get x now."), tool("y", "Get y."))
	want(t, "one edit that gives two texts", f.titles(), "x of a; x of b")
}

func TestEquivalentPinsShareACard(t *testing.T) {
	tool := func(description, required string) string {
		const form = `{"name":"x","description":%q,"inputSchema":{"type":"object","required":[%s]}}`
		return fmt.Sprintf(form, description, required)
	}
	f := pinnedFleet(t, "a b", tool("Get x.", `"p","q"`))
	f.Run("revoke", "--lock", "team.lock", "b").Want(0)
	f.servers["b"].Set(mock.Script{Tools: []string{tool("Get x.", `"q","p"`)}})
	f.run("pin").Want(0)
	f.list("a b", tool("Get x now.", `"p","q"`))
	want(t, "cards", f.titles(), "x of a and b")
}

func TestTwoTextsOfOneToolAreTwoCardsEvenWithTheSameEdit(t *testing.T) {
	o := pinned(t, uptime("Return the uptime of the service here."))
	o.lists(uptime("Return the full uptime of the service here."))
	o.server.Set(mock.Script{Tools: []string{uptime("Return the uptime of the full service here.")}})
	o.calls("get_uptime")
	want(t, "cards", o.titles(), "get_uptime of ops; get_uptime of ops")
}

func TestTwoLocksNeverShareACard(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.Run(o.server.After("pin", "--lock", "other.lock", "--server", "ops2")...).Want(0)
	o.lists(uptime(reworded))
	o.Run(o.server.After("check", "--lock", "other.lock", "--server", "ops2")...).Want(1)
	want(t, "cards", o.titles(), "get_uptime of ops; get_uptime of ops2")
	want(t, "updates", len(review.Updates(o.cards())), 2)
	o.decide("t for the new region", "t").
		Want(0, "approved before, for ops2 in "+o.Path("other.lock")+`, just now by you: "for the new region"`)
}

func TestHoldForManyLeavesWaitingWhatCannotBeHeld(t *testing.T) {
	o := pinned(t, uptime(approved), mock.Tool("restart", "Restart."))
	const breaking = `{"name":"restart","description":"Restart.","inputSchema":{"type":"object","required":["x"]}}`
	o.lists(uptime(reworded), breaking, mock.Tool("extra", "New."))
	o.decide("a", "h", "q").Want(1, "this leaves 2 definitions of ops undecided",
		"Calls run on the approved version of ops.get_uptime.", "Left 2 definitions of ops waiting")
	want(t, "states", o.states(), "extra waiting, restart waiting")
}

func TestSwitchingAToolOffFromItsCard(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.lists(uptime(reworded))
	o.decide("o", "off too chatty").Want(0, "Switched ops.get_uptime off.")
	o.Run("changes", "--since", "1h").Want(0, "Switched off", "too chatty")
	o.lists(uptime("Yet another."))
	o.Run("changes").Want(0)
	o.lists(uptime(approved))
	want(t, "the call ran", o.calls("get_uptime"), false)
	o.Run("log").Want(0, "too chatty")
	o.Run("undo", "--lock", "team.lock").Want(0)
	want(t, "the call ran after the undo", o.calls("get_uptime"), true)
}

func TestACardSaysForEachOfItsServersWhetherCallsRun(t *testing.T) {
	f := pinnedFleet(t, "a b", uptime(approved))
	guarded := func(name string, flags ...string) string {
		args := append([]string{"guard", "--lock", f.Path("team.lock"), "--server", name}, flags...)
		entry, err := json.Marshal(map[string]any{"command": f.Command().Path, "args": f.servers[name].After(args...)})
		testkit.Check(t, err)
		return fmt.Sprintf("%q: %s", name, entry)
	}
	f.list("a b", uptime(reworded))
	const inClaude = "In Claude Code, the guard shows the approved text, and calls "

	f.Write("~/.claude.json", `{"mcpServers": {`+guarded("a")+`, `+guarded("b", "--on-change", "hold")+`}}`)
	f.decide("q").Want(1, "a: "+inClaude+"are refused. b: "+inClaude+"run.")

	f.Write("~/.claude.json", `{"mcpServers": {`+guarded("a")+`}}`)
	f.Write("~/.cursor/mcp.json", `{"mcpServers": {`+guarded("b")+`}}`)
	f.decide("q").Want(1, "  In Claude Code and Cursor, the guard shows")
}

func TestRestartAdviceCoversTheAgentsOfEveryServer(t *testing.T) {
	f := pinnedFleet(t, "a ops", uptime(approved))
	f.list("a ops", uptime(reworded))
	f.server = f.servers["ops"]
	client := f.guard("codex-mcp-client")
	client.List("tools/list")
	client.Close()
	f.decide("t").Want(0, "of a and ops", "Restart Codex")
	f.Run("undo", "--lock", "team.lock").Want(0)
	f.decide("off").Want(0, "Switched the tool get_uptime of a and ops off.", "until you restart Codex")
}

// bumpedInClaude has Claude Code run a newer launch with a reworded tool, while Codex runs the approved one.
func bumpedInClaude(t *testing.T) ops {
	f := pinnedFleet(t, "ops", uptime(approved))
	guarded := func(server *testkit.Server) []byte {
		args, err := json.Marshal(server.After("guard", "--lock", f.Path("team.lock"), "--server", "ops"))
		testkit.Check(t, err)
		return args
	}
	newer := f.Server(mock.Script{Tools: []string{uptime(reworded)}})
	program := f.Command().Path
	f.Write("~/.claude.json",
		fmt.Sprintf(`{"mcpServers": {"ops": {"command": %q, "args": %s}}}`, program, guarded(newer)))
	f.Write("~/.codex/config.toml",
		fmt.Sprintf("[mcp_servers.ops]\ncommand = %q\nargs = %s\n", program, guarded(f.servers["ops"])))
	f.server = newer
	f.calls("get_uptime")
	f.server = f.servers["ops"]
	codex := f.guard("codex-mcp-client")
	codex.List("tools/list")
	codex.Close()
	return f.ops
}

func TestAnAgentThatRunsAnotherLaunchIsNoReasonToTrustBothOrRestart(t *testing.T) {
	bumpedInClaude(t).decide("w").
		Want(0, "stays approved while Codex", "No restart is needed for Claude Code").
		Without("depends on the login", "Restart Codex")
}

func TestACardSaysThatItCameWithABlockedLaunch(t *testing.T) {
	bumpedInClaude(t).Terminal("decide", "--terminal").Expect(prompt).Type("k\n").
		Expect("region").Expect("has a launch that is kept blocked").Expect(prompt).Type("q\n").Wait().Want(1)
}

func TestRevokeNamesAnotherKeyOfTheServerThatKeepsTheTool(t *testing.T) {
	o := pinned(t, uptime(approved), mock.Tool("x", "Get x."))
	for _, key := range []string{"ops@project", "wiki"} {
		o.Run(o.server.After("pin", "--lock", "team.lock", "--server", key)...).Want(0)
	}
	o.Run("revoke", "--lock", "team.lock", "ops/get_uptime").
		Want(0, "ops@project is pinned by itself, and still has get_uptime.").Without("wiki")
	o.Run("revoke", "--lock", "team.lock", "ops/x", "ops@project/x").Want(0).Without("still has")
}
