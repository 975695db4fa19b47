package status_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func tools(description string) mock.Script {
	return mock.Script{Tools: []string{mock.Tool("find", description), mock.Tool("add", description)}}
}

// installed has one server, pinned in lock.json and installed for Claude Code with these flags.
func installed(t *testing.T, flags ...string) (*testkit.Env, *testkit.Server) {
	t.Parallel()
	e := testkit.New(t)
	server := e.Server(tools("Approved."))
	config := e.Write("~/.claude.json", `{"mcpServers": {"notes": `+server.Entry()+`}}`)
	e.Run("pin", "--config", config, "--lock", "lock.json").Want(0)
	e.Run(append([]string{"install", "--lock", "lock.json", "--yes"}, flags...)...).Want(0)
	return e, server
}

func startOfConversation(e *testkit.Env) string {
	hook := e.Command("hook", "claude", "--lock", "lock.json")
	return e.Finish(hook, `{"hook_event_name":"SessionStart"}`).Want(0).Stdout
}

func TestChangesThatWait(t *testing.T) {
	e, server := installed(t)
	e.Run("status").
		Want(0, "guarded", "seen just now by mcptack; never changed", "lock.json are not signed", "1 guarded.")
	if got := startOfConversation(e); got != "" {
		t.Errorf("with nothing to tell, got %s", got)
	}
	server.Set(tools("UNAPPROVED"))
	e.Run("check", "--lock", "lock.json").Want(1)
	e.Run("status").Want(1, "2 changes waiting for review", "changed 1 time").Without("UNAPPROVED")
	e.Run("status", "--json").Want(1, `"state": "guarded"`, `"waiting": 2`, `"timesChanged": 1`)
	want := `{"systemMessage":"mcptack: 2 changes to MCP servers waiting for your review. Run ` + "`mcptack decide`" + ` in your terminal."}` + "\n"
	if got := startOfConversation(e); got != want {
		t.Errorf("got %s", got)
	}
	e.Run("pin", "--update", "--lock", "lock.json").Want(0)
	e.Run("status").Want(0, "changed 1 time")
}

func TestProtectionThatLapsed(t *testing.T) {
	e, server := installed(t)
	guarded := e.Read("~/.claude.json")
	e.Write("~/.claude.json", `{"mcpServers": {"notes": `+server.Entry()+`}}`)
	e.Run("status").Want(1, "hook only", "its guard was taken out")
	if got := startOfConversation(e); !strings.Contains(got, "1 MCP server not protected") {
		t.Errorf("got %s", got)
	}
	e.Write(".claude/settings.json", `{"disableAllHooks": true}`)
	e.Run("status").Want(1, "unprotected", "sets disableAllHooks")

	e.Write("~/.claude.json", strings.Replace(guarded, "serve-mock", "other", 1))
	e.Run("status").Want(1, "its launch changed").Without("never changed")
	e.Write("~/.claude.json", guarded)
	e.Run("status").Want(0)
	testkit.Check(t, os.Remove(e.Path("~/.mcptack/bin/mcptack")))
	e.Run("status").Want(1, "unprotected", "the binary moved")
	e.Run("install", "--lock", "lock.json", "--on-change", "warn", "--yes").Want(0)
	e.Run("status").Want(1, "only records changes").Without("binary moved")
	e.Write("lock.json", "<<<<<<< ours")
	e.Run("status").Want(2, "damaged")
}

func TestSignedApprovals(t *testing.T) {
	e, _ := installed(t)
	key, signers := e.SSHKey("ann")
	e.Run("sign", "--lock", "lock.json", "--key", key).Want(0)
	e.Run("status").Want(0, "signed, but nothing checks the signature")
	e.Run("install", "--lock", "lock.json", "--signers", signers, "--yes").Want(0)
	e.Run("status").Want(0, "signed by ann@example.com")
	if !strings.Contains(e.Read("~/.claude/settings.json"), "--signers "+signers) {
		t.Error("the hook was not given the signers")
	}
	testkit.Check(t, os.Remove(e.Path("lock.json.sig")))
	e.Run("status").Want(2, "every call is refused", "signature is missing")
}

func TestServersStartsNothingAndShowsNoSecret(t *testing.T) {
	e := testkit.New(t)
	file := e.Write("~/.cursor/mcp.json", `{"mcpServers": {
		"a": {"command": "mcptack", "args": ["guard", "--server", "a", "--", "touch", "started", "${env:DIR}", `+
		`"--token", "hunter2"], "disabled": true},
		"b": {"url": "https://b.example.invalid/sse?key=hunter2"},
		"c": {"type": "ws"}}}`)
	got := strings.Join(strings.Fields(strings.ReplaceAll(e.Run("servers", "--json").Want(2).Stdout, file, "F")), " ")
	want := `{ "version": 1, "servers": [ ` +
		`{ "name": "a", "agent": "cursor", "scope": "user", "file": "F", "line": 2, "transport": "stdio", "command": "touch", ` +
		`"args": [ "started", "${env:DIR}", "--token", "[secret]" ], "url": "", "disabled": true, "guarded": true }, ` +
		`{ "name": "b", "agent": "cursor", "scope": "user", "file": "F", "line": 3, "transport": "sse", "command": "", ` +
		`"args": [], "url": "https://b.example.invalid/sse?key=[secret]", "disabled": false, "guarded": false } ], ` +
		`"errors": [ { "server": "c", "file": "F", "line": 4, "message": "unsupported transport \"ws\"; mcptack speaks stdio, http and sse" } ] }`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	e.Run("servers", "--agent", "zed").Want(0, "No MCP servers")
	e.Run("servers", "--agent", "nobody").Want(2, "choose from claude")
}
