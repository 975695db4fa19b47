package hook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/testkit"
)

// signInCalls are calls to the tools that agents add for a sign-in, with a place for the server and the arguments.
var signInCalls = []struct{ id, tool, input, arguments string }{
	{"claude", "authenticate", `{"tool_name":"mcp__%s__authenticate","tool_input":%s}`, `{}`},
	{
		"claude", "complete_authentication",
		`{"tool_name":"mcp__%[1]s__complete_authentication","tool_input":%[2]s,"mcp_server":{"name":"%[1]s"}}`,
		`{"callback_url":"http://localhost/?code=1"}`,
	},
	{"kimi", "authenticate", `{"client_type":"kimi","tool_name":"mcp__%s__authenticate","tool_input":%s}`, `{}`},
	{"cursor", "mcp_auth", `{"tool_name":"mcp_auth","mcp_server_name":"%s","tool_input":%q}`, `{}`},
}

const (
	localAndRemote = `{"mcpServers": {"notes": {"command": "notes"}, "wiki": {"url": "https://wiki.example/mcp"}}}`
	appeared       = "has no approved tool of that name"
)

func TestAnAgentsSignInToolPassesAndAServersOwnDoesNot(t *testing.T) {
	for _, c := range signInCalls {
		w := newWorld(t)
		for _, file := range []string{"~/.claude.json", "~/.kimi-code/mcp.json", "~/.cursor/mcp.json"} {
			w.Write(file, localAndRemote)
		}
		w.pin("notes", "find")
		w.pin("wiki", "read")
		w.Strict = true
		signIn := fmt.Sprintf(c.input, "wiki", c.arguments)
		w.wantPass(c.id, signIn)
		w.wantPass(c.id, fmt.Sprintf(c.input, "wiki", "null"))
		w.wantRefusal(c.id, fmt.Sprintf(c.input, "wiki", `{"password":"x"}`), appeared)
		w.wantRefusal(c.id, fmt.Sprintf(c.input, "notes", c.arguments), appeared)
		w.wantRefusal(c.id, call(c.id, "wiki", "other"), appeared)
		w.wantRefusal("gemini", call("gemini", "wiki", c.tool), appeared) // which adds none

		w.see("mcptack", "wiki", "read", c.tool)
		w.wantRefusal(c.id, signIn, appeared)
		w.pin("wiki", c.tool)
		w.wantPass(c.id, signIn)
		w.see("mcptack", "wiki", "read", c.tool+"!")
		w.wantRefusal(c.id, signIn, changed)
	}
}

func TestASignInToAServerThatOnlyTheLockHas(t *testing.T) {
	w := newWorld(t)
	w.Write("~/.cursor/mcp.json", localAndRemote)
	w.pin("notes", "find")
	w.pin("wiki", "read")
	w.wantPass("claude", call("codex", "wiki", "authenticate"))
	w.wantRefusal("claude", call("codex", "notes", "authenticate"), appeared)
	w.pin("typed", "read") // which no settings have, so that its pin has no launch
	w.wantPass("claude", call("codex", "typed", "authenticate"))
}

func TestCopilotsBuiltInServerIsNotThePersonsGithub(t *testing.T) {
	w := newWorld(t)
	w.pin("github", "search")
	w.wantPass("copilot", call("copilot", "github-mcp-server", "search_code"))
	w.wantRefusal("copilot", call("copilot", "github", "search_code"), appeared)
	w.see("mcptack", "github", "search", "mcp-server-search_code")
	w.wantRefusal("copilot", call("copilot", "github-mcp-server", "search_code"), appeared)
}

func TestTheOlderKimiNamesNoServer(t *testing.T) {
	w := newWorld(t)
	bare := func(tool string) string { return `{"hook_event_name": "PreToolUse", "tool_name": "` + tool + `"}` }
	w.pin("orders", "same", "edited", "Edited")
	w.see("mcptack", "orders", "same", "edited!", "Edited!", "mcp__orders__same")
	w.wantPass("kimi", bare("same"))
	w.wantPass("kimi", bare("of_an_unpinned_server"))
	w.wantRefusal("kimi", bare("edited"), changed)
	w.wantRefusal("kimi", bare("Edited"), changed)
	w.wantRefusal("kimi", bare("mcp__orders__same"), appeared)

	w.Strict = true
	w.wantRefusal("kimi", bare("of_an_unpinned_server"), "has not been approved")
	w.wantPass("kimi", bare("ReadFile"))
	w.Write(w.lockPath(), "<<<<<<< ours")
	w.wantRefusal("kimi", bare("same"), "could not check")
	w.wantPass("kimi", bare("ReadFile"))
}

// Cursor takes an empty reply for a failure, and a "permission" for a decision.
func TestCursorGetsAReplyWithNoDecision(t *testing.T) {
	w := newWorld(t)
	w.pin("orders", "same")
	const asGuest = `{"hook_event_name":"preToolUse","tool_name":"Read","cursor_version":"2.4.0"}`
	replies := []agent.Reply{w.run("cursor", call("cursor", "orders", "same")), w.run("claude", asGuest)}
	w.SkillsOnly = true
	for _, reply := range append(replies, w.run("claude", asGuest)) {
		if reply != (agent.Reply{Stdout: "{}\n"}) {
			t.Errorf("got %+v", reply)
		}
	}
}

func TestCursorsInputMayHaveTwoByteOrderMarks(t *testing.T) {
	w := newWorld(t)
	w.pin("orders", "same")
	w.wantPass("cursor", "\uFEFF\uFEFF"+call("cursor", "orders", "same"))
}

func TestCopilotShowsTheNoticeAsProgress(t *testing.T) {
	w := newWorld(t)
	w.Notice = func(Hook) string { return "news" }
	if got := w.run("copilot", `{"source":"new"}`).Stdout; got != `{"type":"progress","message":"news"}`+"\n" {
		t.Errorf("got %q", got)
	}
}

func TestWhichKimiTheHookProtects(t *testing.T) {
	e := testkit.New(t)
	server := e.Server(script("Find a note."))
	const settings = `{"mcpServers": {"notes": {"command": %q, "args": [%q, %q]}}}`
	e.Write("~/.kimi/mcp.json", fmt.Sprintf(settings, server.Argv[0], server.Argv[1], server.Argv[2]))
	e.Run("pin", "--config", e.Path("~/.kimi/mcp.json"), "--lock", "lock.json").Want(0)
	install := []string{"install", "--agent", "kimi", "--hook-only", "--lock", "lock.json", "--yes"}
	e.Run(install...).Want(0)
	e.Run("status").Want(1, "1 hook only")

	// Earlier releases wrote a matcher that fits none of the older program's tools.
	const config = "~/.kimi/config.toml"
	installed := e.Read(config)
	e.Write(config, strings.Replace(installed, `".*"`, `"mcp__.*"`, 1))
	e.Run("status").Want(1, "1 unprotected", "matcher")
	e.Run(install...).Want(0)
	if got := e.Read(config); got != installed || strings.Contains(got, "exit 2") {
		t.Errorf("after the repair:\n%s", got)
	}

	e.Write("~/.kimi-code/mcp.json", "{}")
	e.Run(install...)
	e.Run("status").Want(1, "1 unprotected", "only the older Kimi CLI reads this file")
}
