// Package revoketest tries the built program on what a person withdraws or keeps blocked, and on what refusals advise.
package revoketest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	unapproved = "UNAPPROVED"
	settings   = "~/.claude.json"
	lockFile   = "mcp.lock"
)

var (
	read     = mock.Tool("read", "Read.")
	write    = mock.Tool("write", "Write.")
	reworded = mock.Tool("write", "Write. "+unapproved)
	added    = mock.Tool(unapproved, "New.")
)

func tools(definitions ...string) mock.Script { return mock.Script{Tools: definitions} }

// world has a scripted server "ops" in Claude Code's settings, pinned in a project's lock.
type world struct {
	*testkit.Env
	server *testkit.Server
}

func newWorld(t *testing.T, script mock.Script) world {
	t.Helper()
	t.Parallel()
	env := testkit.New(t)
	w := world{env, env.Server(script)}
	w.run("pin", "--config", env.Write(settings, servers(w.server.Entry()))).Want(0)
	return w
}

func servers(entry string) string { return `{"mcpServers":{"ops":` + entry + `}}` }

// run adds the lock to a command.
func (w world) run(args ...string) testkit.Result {
	w.T.Helper()
	return w.Run(append(args, "--lock", w.Path(lockFile))...)
}

func (w world) guardArgs(flags ...string) []string {
	return w.server.After(slices.Concat([]string{"guard", "--server", "ops", "--lock", w.Path(lockFile)}, flags)...)
}

func (w world) guard(flags ...string) *testkit.Client {
	client := w.Connect(mock.Handshake, w.guardArgs(flags...)...)
	client.Open()
	return client
}

// hook returns the hook's refusal of a call, or "".
func (w world) hook(tool string, flags ...string) string {
	w.T.Helper()
	cmd := w.Command(slices.Concat([]string{"hook", "claude", "--lock", w.Path(lockFile)}, flags)...)
	reply := w.Finish(cmd, `{"hook_event_name":"PreToolUse","tool_name":"mcp__ops__`+tool+`"}`).Want(0).Stdout
	return jsontree.Read([]byte(reply)).Get("hookSpecificOutput").Get("permissionDecisionReason").Str()
}

// decideAll makes one choice for everything that waits.
func decideAll(env *testkit.Env, choice review.Choice) {
	env.T.Helper()
	home := store.Home{Dir: env.Path("~/.mcptack")}
	state := review.Machine{
		Home:     home,
		Settings: &agent.Machine{Home: env.Home, Dir: env.Dir, OS: "linux"},
		Query:    coverage.Query{Lock: env.Path(lockFile)},
	}
	var items []*review.Item
	testkit.Eventually(env.T, "a change to wait", func() bool {
		items = review.Load(state, review.Scope{Locks: []string{home.LockID(env.Path(lockFile))}}).Waiting()
		return len(items) > 0
	})
	_, err := review.Decide(state, choice.Decision(items, "test", ""))
	testkit.Check(env.T, err)
}

func refusalOf(t *testing.T, client *testkit.Client, tool string) string {
	t.Helper()
	text, ran := client.Call(tool)
	if ran {
		t.Fatalf("%s ran", tool)
	}
	return text
}

func wantRuns(t *testing.T, client *testkit.Client, tool string) {
	t.Helper()
	if text, _ := client.Call(tool); text != "ran "+tool {
		t.Fatalf("%s did not run: %s", tool, text)
	}
}

func wantIn(t testing.TB, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q is not in %q", part, text)
	}
}

// advised returns the arguments of the last command that a message names, or nil.
func advised(message string) []string {
	all := regexp.MustCompile("`mcptack([^`]*)`").FindAllStringSubmatch(message, -1)
	if all == nil {
		return nil
	}
	words := append([]string{}, strings.Fields(all[len(all)-1][1])...)
	for i, word := range words {
		words[i] = strings.Trim(word, `"'`)
	}
	return words
}
