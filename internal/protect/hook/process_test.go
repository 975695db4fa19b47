package hook

import (
	"os"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func script(description string) mock.Script {
	return mock.Script{Tools: []string{mock.Tool("find", description)}}
}

// pinned has the server "notes" in the settings of Claude Code and Cursor, and in lock.json.
func pinned(t *testing.T) (*testkit.Env, *testkit.Server) {
	t.Parallel()
	e := testkit.New(t)
	server := e.Server(script("Approved."))
	for _, file := range []string{"~/.claude.json", "~/.cursor/mcp.json"} {
		config := e.Write(file, `{"mcpServers": {"notes": `+server.Entry()+`}}`)
		e.Run("pin", "--lock", "lock.json", "--config", config).Want(0)
	}
	return e, server
}

func ask(e *testkit.Env, id string) testkit.Result {
	return e.Finish(e.Command("hook", id, "--lock", "lock.json"), call(id, "notes", "find")).Want(0)
}

func TestAServerIsLeftToItsGuardOnlyWhileThatRuns(t *testing.T) {
	e, server := pinned(t)
	e.Run("install", "--lock", "lock.json", "--agent", "claude", "--on-change", "hold", "--yes").Want(0)
	server.Set(script("Reworded."))
	e.Run("check", "--lock", "lock.json").Want(1)
	ask(e, "claude").Want(0, changed)

	guard := e.Command(server.After("guard", "--server", "notes", "--lock", "lock.json", "--on-change", "hold")...)
	_, err := guard.StdinPipe()
	testkit.Check(t, err)
	testkit.Check(t, guard.Start())
	passes := func() bool { return ask(e, "claude").Stdout == "" }
	testkit.Eventually(t, "the hook to leave the call to the guard", passes)
	ask(e, "cursor").Want(0, changed) // whose entry has no guard

	testkit.Check(t, guard.Process.Kill())
	_ = guard.Wait()
	ask(e, "claude").Want(0, changed)
}

func TestAChangeAfterAPassIsRefused(t *testing.T) {
	e, server := pinned(t)
	wantPass := func() {
		t.Helper()
		if reply := ask(e, "cursor").Stdout; reply != "{}\n" {
			t.Fatalf("got %q, want a pass", reply)
		}
	}
	wantPass()
	approved := e.Read("lock.json")
	e.Write("lock.json", "damaged")
	ask(e, "cursor").Want(0, "could not check")

	e.Write("lock.json", approved)
	wantPass()
	server.Set(script("Reworded."))
	e.Run("check", "--lock", "lock.json").Want(1)
	ask(e, "cursor").Want(0, changed)
}

// The commands that install writes are run as the agents run them, through a shell.
func TestInstalledCommands(t *testing.T) {
	e, server := pinned(t)
	home := e.Path("it's a home")
	const agents = "gemini,windsurf,kimi,vscode,copilot"
	e.Run("install", "--home", home, "--lock", "lock.json", "--agent", agents, "--yes").Want(0)
	server.Set(script("Reworded."))
	e.Run("check", "--home", home, "--lock", "lock.json").Want(1)
	cases := []struct {
		id            string
		path          string
		code, missing int
	}{
		{"gemini", "hooks BeforeTool 0 hooks 0 command", 2, 2},
		{"windsurf", "hooks pre_mcp_tool_use 0 command", 2, 2},
		{"kimi", "hooks 0 command", 2, 2},
		{"vscode", "hooks PreToolUse 0 command", 0, 0},
		{"copilot", "hooks preToolUse 0 bash", 0, 1},
	}
	run := func(id, path, input string) testkit.Result {
		file := agent.Of(id).Hook.File(&agent.Machine{Home: e.Home}, "")
		syntax, _ := configtree.SyntaxOf(file)
		settings, err := configtree.Parse([]byte(e.Read(file)), syntax)
		testkit.Check(t, err)
		return e.Finish(e.Program("sh", "-c", settings.Root.Get(strings.Fields(path)...).Str()), input)
	}
	for _, c := range cases {
		run(c.id, c.path, call(c.id, "notes", "find")).Want(c.code, changed)
	}
	e.Run("status", "--home", home, "--agent", "gemini").Want(0)
	testkit.Check(t, os.Remove(home+"/bin/mcptack"))
	for _, c := range cases {
		run(c.id, c.path, call(c.id, "notes", "find")).Want(c.missing, "mcptack")
	}
	run("copilot", "hooks preToolUse 0 bash", `{"toolName":"bash","toolArgs":{"command":"ls -l"}}`).Want(0)
	e.Finish(e.Command("hook", "claude", "--from-a-newer-version"), `{"tool_name":"read_file"}`).Want(0).Without("deny")
	e.Finish(e.Command("hook", "claude", "--from-a-newer-version"), call("claude", "notes", "find")).Want(0, "deny")
}
