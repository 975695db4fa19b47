package revoketest

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// wantSomethingToDecide runs the decide that a refusal names, and expects to be asked.
func wantSomethingToDecide(env *testkit.Env, refusal string) {
	env.T.Helper()
	args := advised(refusal)
	if len(args) == 0 || args[0] != "decide" {
		env.T.Fatalf("this does not name decide: %s", refusal)
	}
	if !slices.Contains(args, "--all") { // what a guard saw is recorded a moment after it has answered
		testkit.Eventually(env.T, "a change to wait", func() bool {
			return env.Run(append([]string{"changes"}, args[1:]...)...).Code == 1
		})
	}
	env.Terminal(append(args, "--terminal")...).Expect("Your choice").Type("q\n").Wait()
}

// A refusalCase provokes one refusal. The command that it names must ask for a decision, or else print shows.
type refusalCase struct {
	name    string
	provoke func(w world, call func(tool string) string) string
	command string // "" if there is nothing that a person could do
	shows   string
}

func (c refusalCase) follow(w world, refusal string) {
	w.T.Helper()
	for _, word := range []string{unapproved, "--update", "--on-change", "mcptack pin", "undo", "uninstall"} {
		if strings.Contains(refusal, word) {
			w.T.Errorf("the refusal has %q: %s", word, refusal)
		}
	}
	args := advised(refusal)
	if named := strings.Join(args, " "); refusal == "" || !strings.HasPrefix(named, c.command) ||
		c.command == "" && args != nil || c.command == "decide" && named != "decide" {
		w.T.Fatalf("want a refusal that names %q, got %q", c.command, refusal)
	}
	switch {
	case strings.HasPrefix(c.command, "decide"):
		wantSomethingToDecide(w.Env, refusal)
	case c.command != "":
		result := w.Run(args...)
		wantIn(w.T, result.Stdout+result.Stderr, c.shows)
	}
}

func after(script mock.Script, tool string) func(world, func(string) string) string {
	return func(w world, call func(string) string) string {
		w.server.Set(script)
		return call(tool)
	}
}

func afterChoosing(choice review.Choice) func(world, func(string) string) string {
	return func(w world, call func(string) string) string {
		w.server.Set(tools(read, reworded))
		w.run("check").Want(1)
		decideAll(w.Env, choice)
		return call("write")
	}
}

// afterTheLockMoves replaces the lock, as a pull does, with one in which the tools are as given.
func afterTheLockMoves(pinned mock.Script) func(world, func(string) string) string {
	return func(w world, call func(string) string) string {
		call("write")
		w.server.Set(pinned)
		w.Run("pin", "--config", w.Path(settings), "--lock", "pulled.lock", "--home", "elsewhere").Want(0)
		w.server.Set(tools(read, write))
		w.Write(lockFile, w.Read("pulled.lock"))
		return call("write")
	}
}

func afterRevoking(pattern string) func(world, func(string) string) string {
	return func(w world, call func(string) string) string {
		call("write")
		w.run("revoke", pattern).Want(0)
		return call("write")
	}
}

// liveCases are those of a guard and a gateway, which see the server's list for themselves.
var liveCases = []refusalCase{
	{"changed", after(tools(read, reworded), "write"), "decide", ""},
	{"added", after(tools(read, write, added), unapproved), "decide", ""},
	{"ambiguous", after(tools(read, write, reworded), "write"), "decide", ""},
	{"never listed", after(tools(read, write), "invented"), "", ""},
	{"kept blocked", afterChoosing(review.Block), "decide --all", ""},
	{"its pin was withdrawn", afterTheLockMoves(tools(read)), "decide", ""},
	{"its pin moved on", afterTheLockMoves(tools(read, mock.Tool("write", "Other."))), "decide", ""},
	{"its server was forgotten", afterRevoking("ops"), "decide", ""},
}

func TestEachRefusalOfTheGuardNamesAStepThatWorks(t *testing.T) {
	const failure = `{"jsonrpc":"2.0","id":$ID,"error":{"code":7}}`
	failing := mock.Script{Replies: map[string][]string{"tools/list": {failure}}}
	for _, c := range append(slices.Clone(liveCases), []refusalCase{
		{"removed", after(tools(read), "write"), "check", "removed"},
		{"its list fails", after(failing, "write"), "check", "not checked"},
		{"switched off", afterRevoking("ops/write"), "revoke --list", "pin --update --only ops/write --lock"},
		{"no lock", func(w world, call func(string) string) string {
			testkit.Check(w.T, os.Remove(w.Path(lockFile)))
			return call("write")
		}, "status", "there is no lock"},
	}...) {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, tools(read, write))
			client := w.guard()
			c.follow(w, c.provoke(w, func(tool string) string {
				text, _ := client.Call(tool)
				return text
			}))
		})
	}
}

func TestEachRefusalOfTheGatewayNamesAStepThatWorks(t *testing.T) {
	for _, c := range append(slices.Clone(liveCases), refusalCase{
		"its launch moved on", func(w world, call func(string) string) string {
			w.Write("other.json", w.Read(settings))
			w.widen("other.json")
			w.Run("pin", "--config", "other.json", "--lock", "pulled.lock", "--home", "elsewhere").Want(0)
			w.Write(settings, "{}")
			w.Write(lockFile, w.Read("pulled.lock"))
			return call("write")
		}, "decide", "",
	}) {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, tools(read, write))
			w.Write("mcp.json", w.Read(settings))
			key := gatekit.Key(w.Env, "alice")
			caller := gatekit.Serve(w.Env).Connect(mock.Handshake, "ops", key)
			refusal := c.provoke(w, func(tool string) string {
				text, _ := caller.Call(tool, `{}`)
				return text
			})
			if c.command != "" {
				wantIn(t, refusal, "whoever runs the gateway")
			}
			c.follow(w, refusal)
		})
	}
}

func TestEachRefusalOfTheHookNamesAStepThatWorks(t *testing.T) {
	afterChecking := func(script mock.Script, tool string) func(world, func(string) string) string {
		return func(w world, call func(string) string) string {
			w.server.Set(script)
			w.run("check")
			return call(tool)
		}
	}
	for _, c := range []refusalCase{
		{"changed", afterChecking(tools(read, reworded), "write"), "decide", ""},
		{"added", afterChecking(tools(read, write, added), unapproved), "decide", ""},
		{"ambiguous", afterChecking(tools(read, write, reworded), "write"), "decide", ""},
		{"added since the last sighting", after(tools(read, write, added), unapproved), "check", unapproved},
		{"its pin was withdrawn", afterTheLockMoves(tools(read)), "check", "write"},
		{"kept blocked", afterChoosing(review.Block), "decide --all", ""},
		{"on hold", afterChoosing(review.Hold), "decide --all", ""},
		{"switched off", afterRevoking("ops/write"), "revoke --list", "ops/write"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, tools(read, write))
			c.follow(w, c.provoke(w, func(tool string) string { return w.hook(tool) }))
		})
	}
}

func TestTheStrictHookSendsAForgottenServerToTheFirstRun(t *testing.T) {
	w := newWorld(t, tools(read))
	w.run("install", "--strict", "--yes").Want(0)
	w.run("revoke", "ops").Want(0)
	w.Terminal(advised(w.hook("read", "--strict"))...).Expect("Start them?").Type("n\n")
}

func TestARefusalNamesAHomeFolderThatIsNotTheUsualOne(t *testing.T) {
	w := newWorld(t, tools(read, write))
	w.server.Set(tools(read, reworded))
	wantSomethingToDecide(w.Env, refusalOf(t, w.guard("--home", "other"), "write"))
}
