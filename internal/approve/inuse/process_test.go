package inuse_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// twoAgents runs the program on settings in which Claude Code and Cursor both have "memory".
type twoAgents struct {
	*testkit.Env
	first, second *testkit.Server // two releases
}

func newTwoAgents(t *testing.T) twoAgents {
	t.Parallel()
	env := testkit.New(t)
	return twoAgents{env, env.Server(mock.Script{Tools: toolsOf(1)}), env.Server(mock.Script{Tools: toolsOf(2)})}
}

func (a twoAgents) guardOf(server *testkit.Server) []string {
	return server.After("guard", "--server", "memory", "--lock", a.Path("lock"))
}

func (a twoAgents) guard(p place, server *testkit.Server) {
	a.Write("~/"+p.file, settingsWith(append([]string{testkit.Binary(a.T)}, a.guardOf(server)...)))
}

func (a twoAgents) run(args ...string) testkit.Result {
	return a.Run(append(args, "--lock", "lock")...)
}

// pin names the settings, which allows their servers to start.
func (a twoAgents) pin() { a.run("pin", "--config", a.Path("~/"+cursor.file)).Want(0) }

func (a twoAgents) open(p place, server *testkit.Server) *testkit.Client {
	client := a.Connect(mock.Handshake, a.guardOf(server)...)
	client.Request(protocol.Initialize, fmt.Sprintf(
		`{"protocolVersion":%q,"capabilities":{},"clientInfo":{"name":%q}}`, protocol.HandshakeVersion, p.viewer))
	client.List("tools/list")
	return client
}

func (a twoAgents) wantCalls(p place, server *testkit.Server, tools ...string) {
	a.T.Helper()
	client := a.open(p, server)
	defer client.Close()
	for _, tool := range tools {
		if text, ok := client.Call(tool); !ok {
			a.T.Fatalf("%s is refused %s: %s", p.viewer, tool, text)
		}
	}
}

func TestBumpingOneAgentLeavesTheOtherRunning(t *testing.T) {
	a := newTwoAgents(t)
	a.guard(claude, a.first)
	a.guard(cursor, a.first)
	a.pin()
	a.guard(claude, a.second)
	a.run("check").Want(1, "launch", "as Claude Code starts it").Without("memory@", "removed")

	// The other entry counts although this source lacks it.
	update := []string{"pin", "--update", "--config", a.Path("~/" + claude.file)}
	a.run(update...).Want(0, "stays approved while Cursor may still run it")
	a.wantCalls(claude, a.second, "read", "only_in_2")
	a.wantCalls(cursor, a.first, "read", "only_in_1")
	a.run("check").Want(0, "No changes", "1 server")
	for _, p := range []place{claude, cursor} {
		a.run("check", "--config", a.Path("~/"+p.file)).Want(0)
	}
	a.run("status").Want(0, "by mcptack").Without("mcptack, just now by mcptack")
	configs := []string{"--config", a.Path("~/" + claude.file), "--config", a.Path("~/" + cursor.file)}
	a.run(append([]string{"scan"}, configs...)...).Want(0, "1 server").Without("memory@", "removed")
	a.run("dump").Want(0, "only_in_1", "only_in_2", "release 2").Without("memory@", "release 1")
	if !strings.Contains(a.Read("lock"), `"version": 1`) {
		t.Errorf("an older guard cannot read the lock:\n%s", a.Read("lock"))
	}

	a.guard(cursor, a.second)
	a.wantCalls(cursor, a.second, "read", "only_in_2")
	a.run("check").Want(0)
	a.run("pin", "--update").Want(0, "no longer approved", "Saved")
	if lock := a.Read("lock"); strings.Contains(lock, "only_in_1") || strings.Contains(lock, "variants") {
		t.Errorf("the first release is still approved:\n%s", lock)
	}
}

func TestAGuardThatStillRunsTheOldCodeIsNotRefused(t *testing.T) {
	for name, viewers := range map[string][2]string{
		"known agents": {claude.viewer, cursor.viewer}, "one unknown name": {"some-client", "some-client"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newTwoAgents(t)
			a.guard(claude, a.first)
			a.guard(cursor, a.first)
			a.pin()
			// The scripted server has no process that keeps an old list, so the other one stands in for that.
			a.second.Set(mock.Script{Tools: toolsOf(1)})
			stale := a.open(place{viewer: viewers[1]}, a.second)
			testkit.Eventually(t, "a sighting", func() bool { return a.hasSightingBy(viewers[1]) })

			a.first.Set(mock.Script{Tools: toolsOf(2)})
			a.open(place{viewer: viewers[0]}, a.first).Close()
			a.run("pin", "--update").Want(0, "stays approved")
			stale.List("tools/list")
			if text, ok := stale.Call("read"); !ok {
				t.Fatalf("the call is refused: %s", text)
			}
			stale.Close()
			a.run("pin", "--update").Want(0, "no longer approved")
			a.run("changes").Want(0)
		})
	}
}

func (a twoAgents) hasSightingBy(viewer string) bool {
	home := store.Home{Dir: a.Path("~/.mcptack")}
	sightings, _ := home.Sightings(home.LockID(a.Path("lock")), "memory")
	return slices.ContainsFunc(sightings, func(seen store.Sighting) bool {
		return seen.Viewer == viewer && seen.Catalog.Has(catalog.Tool)
	})
}

func (a twoAgents) hook(tool string, flags ...string) string {
	call := `{"hook_event_name":"PreToolUse","tool_name":"mcp__memory__` + tool + `"}`
	return a.Finish(a.Command(append([]string{"hook", "claude", "--lock", "lock"}, flags...)...), call).Want(0).Stdout
}

func TestTheHookJudgesACallByTheSightingOfItsOwnLaunch(t *testing.T) {
	a := newTwoAgents(t)
	a.Write("~/"+claude.file, settingsWith(a.first.Argv))
	a.guard(cursor, a.first)
	a.pin()
	a.guard(cursor, a.second)
	a.open(cursor, a.second).Close()
	if answer := a.hook("read"); strings.Contains(answer, "deny") {
		t.Fatalf("a change in Cursor's release is held against Claude Code's: %s", answer)
	}

	a.run("pin", "--update", "--config", a.Path("~/"+cursor.file), "--config", a.Path("~/"+claude.file)).Want(0)
	a.first.Set(mock.Script{Tools: toolsOf(3)})
	a.run("watch", "--once").Want(1)
	a.wantCalls(cursor, a.second, "read")
	if answer := a.hook("read"); !strings.Contains(answer, "deny") {
		t.Fatalf("a later sighting of Cursor's release hides the change in Claude Code's: %s", answer)
	}
}

func TestAStrictHookRefusesACheckoutThatNamesThePersonsKey(t *testing.T) {
	a := newTwoAgents(t)
	a.guard(cursor, a.first)
	a.pin()
	a.second.Set(mock.Script{Tools: toolsOf(1)})
	a.Write(".mcp.json", settingsWith(append([]string{testkit.Binary(t)}, a.guardOf(a.second)...)))
	defer a.open(claude, a.second).Close()
	if answer := a.hook("read", "--strict"); !strings.Contains(answer, "deny") {
		t.Fatalf("the call passes: %s", answer)
	}
}
