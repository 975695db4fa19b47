package install

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

// Each run is killed as soon as one more of its files has changed, or is about to.
func TestAKillLeavesEveryFileWholeAndUndoable(t *testing.T) {
	w, wiki := newWorld(t), mockweb.New(t, mockweb.Modes[0], mock.Script{})
	for name, text := range everyAgent {
		w.Write(name, strings.ReplaceAll(text, "https://wiki.example.invalid/mcp", wiki.URL))
	}
	w.pin(w.home.PersonalLock())
	original := w.snapshot()
	w.Run("install", "--yes").Want(0)
	finished := w.snapshot()
	w.uninstall()
	cutShort := 0
	for _, watched := range []string{
		"~/.mcptack/install.json", "~/.claude.json", "~/.cursor/mcp.json", "~/.config/goose/config.yaml",
		"~/.codex/hooks.json",
	} {
		before, cmd := w.Read(watched), w.Command("install", "--yes")
		testkit.Check(t, cmd.Start())
		for deadline := time.Now().Add(testkit.Patience); w.Read(watched) == before && time.Now().Before(deadline); {
			continue // the whole run takes milliseconds
		}
		_ = cmd.Process.Kill()
		if cmd.Wait() != nil {
			cutShort++
		}
		for name, got := range w.snapshot() {
			if got != original[name] && got != finished[name] && !strings.HasSuffix(name, ".tmp") {
				t.Errorf("killed at %s, %s is neither old nor new:\n%s", watched, name, got)
			}
		}
		w.uninstall()
		w.wantSame("an uninstall after a kill at "+watched, original)
	}
	t.Logf("%d runs were cut short", cutShort)
}

func TestRemoteServerIsNotWrappedUntilItsLoginWorks(t *testing.T) {
	w := newWorld(t)
	server := mockweb.New(t, mockweb.Modes[0], mock.Script{})
	w.online = true
	w.Write("~/.claude.json", `{"mcpServers": {"wiki": {"type": "http", "url": "`+server.URL+`"}}}`)
	w.pin(w.home.PersonalLock())
	server.SetFault(func(reply http.ResponseWriter, _ *http.Request, _ jsonrpc.Message) bool {
		reply.Header().Set("WWW-Authenticate", "Bearer")
		reply.WriteHeader(http.StatusUnauthorized)
		return true
	})
	if got := left(w.install(Options{}))["wiki"]; !strings.Contains(got, "mcptack login wiki") {
		t.Errorf("got %q", got)
	}
	server.SetFault(nil)
	w.install(Options{})
	w.wantText("~/.claude.json", `{"mcpServers": {"wiki": {"type": "stdio", "command": "`+program+
		`", "args": ["guard", "--server", "wiki", "--url", "`+server.URL+`", "--transport", "http"]}}}`)
}

func TestReducedBugReportsSurviveWrapping(t *testing.T) {
	for sample, place := range map[string]string{
		"jsonc/mcp.json":                 "~/.cursor/mcp.json",
		"bom/claude_desktop_config.json": "~/.config/Claude/claude_desktop_config.json",
		"placeholders/claude-mcp.json":   ".mcp.json",
		"placeholders/vscode-mcp.json":   ".vscode/mcp.json",
		"envfile/vscode-mcp.json":        ".vscode/mcp.json",
		"slow-start/config.toml":         "~/.codex/config.toml",
		"type-spellings/mcp.json":        "~/.claude.json",
	} {
		text, err := os.ReadFile("../../agent/testdata/" + sample)
		testkit.Check(t, err)
		w := newWorld(t)
		w.Write(place, string(text))
		w.pin(w.home.PersonalLock())
		before := w.machine.Discover().Servers
		w.install(Options{})
		for i, s := range w.machine.Discover().Servers {
			if !s.Guarded || !s.SameAs(before[i]) {
				t.Errorf("%s: %s is not the same server behind a guard", sample, s.Name)
			}
			if args := strings.Join(s.Entry.Get("args").Strings(), " "); strings.Contains(args, "${") {
				t.Errorf("%s: a placeholder moved onto the command line: %s", sample, args)
			}
		}
		w.uninstall()
		w.wantText(place, string(text))
	}
}

// The agent's part is played here: it loads envFile, and starts the entry's command in cwd.
func TestAWrappedServerGetsItsEnvironmentAndASharedLockIsFoundFromBelow(t *testing.T) {
	w := newWorld(t)
	w.Finish(w.Program("git", "init", "-q"), "").Want(0)
	server := w.Server(mock.Script{Tools: []string{mock.Tool("find", "Find.")}})
	w.Write("notes.vars", "NOTES_SHELF=attic\n")
	w.Write("sub/keep", "")
	w.Write(".mcp.json", `{"mcpServers": {"notes": {"command": "sh", "env": {"NOTES_MODE": "draft"}, "envFile": "notes.vars", "cwd": "sub",
		"args": ["-c", "echo $NOTES_MODE $NOTES_SHELF >> seen; exec `+strings.Join(server.Argv, " ")+`"]}}}`)
	w.Run("pin", "--config", ".mcp.json", "--lock", "mcp.lock").Want(0)
	w.Run("install", "--project", "--lock", "mcp.lock", "--yes").Want(0, "Commit these files")

	args := w.machine.Discover(agent.Of("claude")).Servers[0].Entry.Get("args").Strings()
	w.Vars["NOTES_MODE"], w.Vars["NOTES_SHELF"], w.Dir = "draft", "attic", w.Path("sub")
	client := w.Connect(mock.Handshake, args...)
	client.Open()
	if text, ok := client.Call("find"); !ok {
		t.Errorf("got %s", text)
	}
	seen := w.Read("seen")
	if starts := strings.Count(seen, "\n"); starts < 2 || strings.Count(seen, "draft attic\n") != starts {
		t.Errorf("the probe and the guard gave the server %q", seen)
	}
}

func TestAServerThatNeverAnswersTimesOutAsItsConfigSays(t *testing.T) {
	e := testkit.New(t)
	e.Write("config.toml", "[mcp_servers.atlas]\ncommand = 'sleep'\nargs = ['600']\nstartup_timeout_sec = 0.2\n")
	e.Run("pin", "--config", "config.toml", "--lock", "lock.json").Want(2, "not checked: timed out after 200ms")
}
