//go:build linux

// Package managedtest lives through an organization's policy with the built program. e2e/managed shows that the real
// agents read a policy as these tests assume.
package managedtest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	claudeState  = "~/.claude.json"
	claudePolicy = "~/system/etc/claude-code/managed-settings.json"
)

// world has the local server "notes" and the remote one "wiki", in no agent's settings yet.
type world struct {
	*testkit.Env
	notes *testkit.Server
	wiki  *mockweb.Server
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	e := testkit.New(t)
	e.Finish(e.Program("git", "init", "--quiet"), "").Want(0)
	script := mock.Script{Tools: []string{mock.Tool("find", "Find a thing.")}}
	return &world{e, e.Server(script), mockweb.New(t, mockweb.Modes[0], script)}
}

// addServers writes both servers into a table of a file, and returns the file's text.
func (w *world) addServers(file, table string) string {
	w.Write(file, fmt.Sprintf(`{%q: {"notes": %s, "wiki": {"type": "http", "url": %q}}}`,
		table, w.notes.Entry(), w.wiki.URL))
	return w.Read(file)
}

// listing returns a policy that has both servers in a list, by command and URL.
func (w *world) listing(key string) string {
	return fmt.Sprintf(`{%q: [{"serverCommand": ["%s"]}, {"serverUrl": %q}]}`,
		key, strings.Join(w.notes.Argv, `", "`), w.wiki.URL)
}

func (w *world) agree(args ...string) testkit.Result {
	w.T.Helper()
	return w.Terminal(args...).Converse(func(string) string { return "y" })
}

func (w *world) wantGuards(file string, want int) {
	w.T.Helper()
	if got := strings.Count(w.Read(file), `"guard"`); got != want {
		w.T.Fatalf("%s has %d guards, want %d:\n%s", file, got, want, w.Read(file))
	}
}

func TestInstallLeavesWhatAPolicyMatchesAndSaysWhy(t *testing.T) {
	for agent, c := range map[string]struct{ file, table, policy, key string }{
		"claude": {claudeState, "mcpServers", claudePolicy, "allowedMcpServers"},
		"vscode": {
			"~/.config/Code/User/mcp.json", "servers", "~/system/etc/vscode/policy.json", "ChatAllowedMcpServers",
		},
		"copilot": {
			"~/.copilot/mcp-config.json", "mcpServers",
			"~/system/etc/github-copilot/managed-settings.json", "allowedMcpServers",
		},
	} {
		t.Run(agent, func(t *testing.T) {
			w := newWorld(t)
			w.addServers(c.file, c.table)
			w.Write(c.policy, w.listing(c.key))
			w.agree("pin").Want(0)
			w.Run("install", "--yes").Want(0, "would not load it behind the guard", c.policy)
			w.wantGuards(c.file, 0)
			w.Run("status").Want(1, "2 hook only", c.policy)

			testkit.Check(t, os.Remove(w.Path(c.policy)))
			w.Run("install", "--yes").Want(0)
			w.wantGuards(c.file, 2)
		})
	}
}

func TestADeniedServerIsNeverStarted(t *testing.T) {
	w := newWorld(t)
	original := w.addServers(claudeState, "mcpServers")
	w.Write(claudePolicy, w.listing("deniedMcpServers"))
	for _, command := range [][]string{{}, {"pin"}, {"install"}, {"check"}} {
		w.agree(command...)
	}
	if len(w.notes.PIDs()) > 0 || len(w.wiki.Received("initialize")) > 0 || w.Read(claudeState) != original {
		t.Errorf("a denied server was started or edited:\n%s", w.Read(claudeState))
	}
	w.Run("servers").Want(0, "managed-settings.json denies it")
}

func TestAPolicyThatComesLaterTakesTheGuardsOut(t *testing.T) {
	for key, message := range map[string]string{
		"allowedMcpServers": "would not load it behind the guard",
		"deniedMcpServers":  "denies it, and a guard hides it",
	} {
		t.Run(key, func(t *testing.T) {
			w := newWorld(t)
			original := w.addServers(claudeState, "mcpServers")
			w.agree("pin").Want(0)
			w.Run("install", "--yes").Want(0)
			w.wantGuards(claudeState, 2)

			w.Write(claudePolicy, w.listing(key))
			w.Run("status").Want(1, message, "mcptack install")
			w.Run("install", "--yes").Want(0, "so this install takes it out")
			if got := w.Read(claudeState); got != original {
				t.Errorf("after the install:\n%s", got)
			}
			w.Run("uninstall", "--yes").Want(0)
		})
	}
}

func TestADamagedPolicyKeepsNewGuardsOutAndOldOnesIn(t *testing.T) {
	w := newWorld(t)
	w.addServers(claudeState, "mcpServers")
	w.agree("pin").Want(0)
	w.Write(claudePolicy, `{"deniedMcpServers": [`)
	w.Run("install", "--yes").Want(0, "managed-settings.json: not valid JSON")
	w.wantGuards(claudeState, 0)
	w.Run("status").Want(1, "2 unprotected", "a policy may turn hooks off")

	w.Write(claudePolicy, "{}")
	w.Run("install", "--yes").Want(0)
	w.Write(claudePolicy, "{")
	w.Run("install", "--yes").Want(0)
	w.wantGuards(claudeState, 2)
}

func TestAHookThatIsSwitchedOffProtectsNothing(t *testing.T) {
	for agent, c := range map[string]struct{ file, policy, key string }{
		"claude":  {claudeState, claudePolicy, "allowManagedHooksOnly"},
		"copilot": {"~/.copilot/mcp-config.json", ".github/copilot/settings.json", "disableAllHooks"},
	} {
		t.Run(agent, func(t *testing.T) {
			w := newWorld(t)
			w.addServers(c.file, "mcpServers")
			w.agree("pin").Want(0)
			w.Run("install", "--yes", "--hook-only").Want(0)
			w.Run("status").Want(1, "2 hook only")
			w.Write(c.policy, fmt.Sprintf(`{%q: true}`, c.key))
			w.Run("status").Want(1, "2 unprotected", "sets "+c.key)
			w.Run("install", "--yes", "--hook-only").Want(0, "sets "+c.key)
		})
	}
}

func TestAnAdministratorsServersArePinnedAndNeverEdited(t *testing.T) {
	const fixed = "~/system/etc/claude-code/managed-mcp.json"
	w := newWorld(t)
	w.Write(claudeState, "{}")
	original := w.addServers(fixed, "mcpServers")
	w.agree("pin").Want(0)
	w.Run("install", "--yes").Want(0)
	if got := w.Read(fixed); got != original {
		t.Errorf("after the install:\n%s", got)
	}
	w.Run("status").Want(1, "2 hook only")
}

func TestAnEntryThatTwoAgentsReadIsLeftIfEitherPolicyMatchesIt(t *testing.T) {
	w := newWorld(t)
	w.Write("~/.copilot/config.json", "{}")
	w.addServers(".mcp.json", "mcpServers")
	w.Run("pin", "--config", ".mcp.json", "--lock", "team.lock").Want(0)
	w.Write("~/system/etc/github-copilot/managed-settings.json", w.listing("deniedMcpServers"))
	w.Run("install", "--project", "--lock", "team.lock", "--yes").Want(0, "denies it")
	w.wantGuards(".mcp.json", 0)
}

func TestAnOverrideStartsNothingThatIsDenied(t *testing.T) {
	w := newWorld(t)
	plugin := w.Path("~/.claude/plugins/cache/market/kit/1.0.0")
	w.Write(plugin+"/.mcp.json", `{"mcpServers": {"notes": `+w.notes.Entry()+`}}`)
	w.Write("~/.claude/plugins/installed_plugins.json",
		fmt.Sprintf(`{"version": 2, "plugins": {"kit@market": [{"installPath": %q}]}}`, plugin))
	w.Write("~/.claude/settings.json", `{"enabledPlugins": {"kit@market": true}}`)
	w.agree("pin").Want(0)
	w.Run("install", "--yes").Want(0)
	w.wantGuards(claudeState, 1)
	listed := func() []string {
		client := w.Connect(mockweb.Modes[0].Era,
			"guard", "--server", "plugin:kit:notes", "--stands-for", "claude/plugin/plugin:kit:notes")
		defer client.Close()
		client.Open()
		return client.List("tools/list")
	}
	if tools := listed(); len(tools) != 1 {
		t.Fatalf("with no policy, the override offers %q", tools)
	}

	w.Write(claudePolicy, w.listing("deniedMcpServers"))
	starts := len(w.notes.PIDs())
	if tools := listed(); len(tools) > 0 || len(w.notes.PIDs()) > starts {
		t.Errorf("the override started the denied server, and offers %q", tools)
	}
	w.Run("install", "--yes").Want(0)
	w.wantGuards(claudeState, 0)
}
