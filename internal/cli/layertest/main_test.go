//go:build unix

// Package layertest lives with settings that come in layers, with the built program. e2e/layers shows that the real
// agents merge them in the same way.
package layertest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	codexUser       = "~/.codex/config.toml"
	codexProject    = ".codex/config.toml"
	opencodeUser    = "~/.config/opencode/opencode.json"
	opencodeProject = "opencode.json"
)

var script = mock.Script{Tools: []string{mock.Tool("find", "Finds a note.")}}

// world is a repository that Codex trusts, and a scripted server.
type world struct {
	*testkit.Env
	server *testkit.Server
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	e := testkit.New(t)
	e.Finish(e.Program("git", "init", "--quiet"), "").Want(0)
	return &world{e, e.Server(script)}
}

// outside returns the same machine, seen from the home folder.
func (w *world) outside() *world {
	env := *w.Env
	env.Dir = w.Home
	return &world{&env, w.server}
}

func quoted(words []string) string {
	text, _ := json.Marshal(words)
	return string(text)
}

// codexLaunch returns the keys that start the server with some further arguments, which it ignores.
func (w *world) codexLaunch(extra ...string) string {
	return "command = \"sh\"\n" + w.codexArgs(extra...)
}

func (w *world) codexArgs(extra ...string) string {
	return "args = " + quoted(append([]string{"-c", "exec " + strings.Join(w.server.Argv, " ")}, extra...)) + "\n"
}

func (w *world) writeCodexUser(keys string) {
	w.Write(codexUser, fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n\n[mcp_servers.notes]\n%s", w.Dir, keys))
}

func (w *world) writeCodexProject(keys string) { w.Write(codexProject, "[mcp_servers.notes]\n"+keys) }

func (w *world) opencodeEntry(more string) string {
	return `{"mcp": {"notes": {"type": "local", "command": ` + quoted(w.server.Argv) + more + `}}}`
}

func (w *world) agree(args ...string) testkit.Result {
	w.T.Helper()
	return w.Terminal(args...).Converse(func(string) string { return "y" })
}

func (w *world) protect() testkit.Result {
	w.T.Helper()
	w.agree("pin").Want(0)
	return w.Run("install", "--yes").Want(0)
}

// wantStates compares what status says of each entry, as "SCOPE KEY STATE".
func (w *world) wantStates(want ...string) {
	w.T.Helper()
	var status struct {
		Servers []struct{ Scope, Key, State string }
	}
	result := w.Run("status", "--json")
	testkit.Check(w.T, json.Unmarshal([]byte(result.Stdout), &status))
	var got []string
	for _, s := range status.Servers {
		got = append(got, s.Scope+" "+s.Key+" "+s.State)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		w.T.Errorf("status (-want +got):\n%s\n%s", diff, w.Run("status").Stdout)
	}
}

func (w *world) wantGuard(file string, want bool) {
	w.T.Helper()
	if strings.Contains(w.Read(file), `"guard"`) != want {
		w.T.Errorf("%s: has a guard is not %v:\n%s", file, want, w.Read(file))
	}
}
