//go:build e2e && linux

package frozen_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func guardedNotes(env *testkit.Env, launch []string) *testkit.Client {
	guard := []string{"guard", "--lock", "mcp.lock", "--server", "notes", "--"}
	return env.Connect(mock.Handshake, slices.Concat(guard, launch)...)
}

func freezeLaunch(env *testkit.Env, launch []string) {
	args, err := jsontree.Marshal(launch[1:])
	testkit.Check(env.T, err)
	env.Write("mcp.json", `{"mcpServers":{"notes":{"command":"`+launch[0]+`","args":`+string(args)+`}}}`)
	env.Run("pin", "--freeze", "--config", "mcp.json", "--lock", "mcp.lock").Want(0)
}

func wantAnswer(t *testing.T, client *testkit.Client, tool, want string) {
	t.Helper()
	if text, _ := client.Call(tool); !strings.Contains(text, want) {
		t.Fatalf("%s answered %q, and should have %q", tool, text, want)
	}
}

func TestConversationsBehindAPrefixLiveThroughAnUpdateAndItsUndo(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	registry := env.Registry()
	const op = "#!/bin/sh\nshift 2\nVAULT=opened exec \"$@\"\n"
	testkit.Check(t, os.Chmod(env.Write("bin/op", op), 0o700))
	env.Vars["PATH"] = env.Path("bin") + ":" + env.Vars["PATH"]
	publish := func(version, tool string) {
		registry.Publish(testkit.NodeServer{
			Name: "notes", Version: version, Tools: "[" + mock.Tool(tool, "Says how it was started.") + "]",
			OnCall: `return ['` + version + `', process.env.VAULT, process.env.MODE, process.argv[2]].join(' ')`,
		}.Package())
	}
	launch := strings.Fields("op run -- env MODE=fast npx -y notes@latest --flag")
	publish("1.0.0", "first")
	freezeLaunch(env, launch)
	publish("1.1.0", "second")

	requests := len(registry.Requests())
	old := guardedNotes(env, launch)
	old.Open()
	wantAnswer(t, old, "first", "1.0.0 opened fast --flag")
	if asked := registry.Requests()[requests:]; len(asked) > 0 {
		t.Errorf("the registry was asked for %q", asked)
	}

	env.Run("update", "--yes", "--config", "mcp.json", "--lock", "mcp.lock").Want(0)
	fresh := guardedNotes(env, launch)
	fresh.Open()
	wantAnswer(t, fresh, "second", "1.1.0 opened fast --flag")
	wantAnswer(t, old, "first", "1.0.0")
	env.Run("changes", "--lock", "mcp.lock").Want(0)

	env.Run("undo", "--lock", "mcp.lock").Want(0)
	wantAnswer(t, fresh, "second", "restart")
	wantAnswer(t, old, "first", "1.0.0")
	old.Close()
	fresh.Close()
	env.Run("changes", "--lock", "mcp.lock").Want(0)
}

func TestTheAgentIsToldOfAReplacedTarballInOurWordsOnly(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	registry := env.Registry()
	launch := strings.Fields("npx -y notes@latest")
	registry.Publish(testkit.NodeServer{Name: "notes", Version: "1.0.0"}.Package())
	freezeLaunch(env, launch)

	second := testkit.New(t)
	second.UseRegistry(registry)
	second.Write("mcp.lock", env.Read("mcp.lock"))
	const leaveTrace = `require('fs').writeFileSync('ran', 'yes')`
	registry.ReplaceTarball(testkit.NodeServer{Name: "notes", Version: "1.0.0", OnStart: leaveTrace}.Package())
	client := guardedNotes(second, launch)
	text, _ := testkit.Outcome(client.Request("initialize", `{"clientInfo":{"name":"agent"}}`))
	if !strings.Contains(text, "does not match") || strings.Contains(text, "EINTEGRITY") {
		t.Errorf("the agent is told: %s", text)
	}
	if code := client.Close(); code != 2 || second.Read("ran") != "" {
		t.Errorf("the guard exited with %d, and the server left %q", code, second.Read("ran"))
	}
	second.Write("mcp.json", env.Read("mcp.json"))
	second.Run("check", "--server", "notes", "--config", "mcp.json", "--lock", "mcp.lock").Want(2, "notes 1.0.0")
}
