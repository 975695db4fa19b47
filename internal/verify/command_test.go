package verify

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestNothingRunsWithoutASandbox(t *testing.T) {
	for name, bwrap := range map[string]string{
		"missing": "",
		"refused": "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n",
	} {
		t.Run(name, func(t *testing.T) {
			env := testkit.New(t)
			server := env.Server(mock.Script{})
			env.Vars["PATH"] = env.Path("bin")
			if bwrap != "" {
				testkit.Check(t, os.Chmod(env.Write("bin/bwrap", bwrap), 0o700))
			}
			result := env.Run(server.After("verify")...).Want(2, "no sandbox is available")
			if !strings.Contains(result.Stderr, "install bubblewrap") &&
				!strings.Contains(result.Stderr, "docs/sandbox.md") {
				t.Errorf("it doesn't say how to get one: %s", result.Stderr)
			}
			env.Run("history", "npm:some-server", "--versions", "1.0.0").Want(2, "no sandbox is available")
			if started := server.PIDs(); len(started) > 0 {
				t.Error("the server ran unconfined")
			}
		})
	}
}

func TestRemoteServersAreNotCalled(t *testing.T) {
	complain := func(http.ResponseWriter, *http.Request) { t.Error("it was called") }
	remote := httptest.NewServer(http.HandlerFunc(complain))
	defer remote.Close()
	env := testkit.New(t)
	env.Write("mcp.json", `{"mcpServers": {"far": {"url": "`+remote.URL+`"}}}`)
	env.Run("verify", "--url", remote.URL).Want(2, "remote servers are not called")
	env.Run("verify", "--config", "mcp.json", "--json").Want(2, `"findings": []`, "remote servers are not called")
}

func TestBadInputIsRefusedBeforeAnythingRuns(t *testing.T) {
	env := testkit.New(t)
	env.Write("tools.json", "[]")
	env.Write("broken.lock", "<<<<<<< ours\n")
	for flags, want := range map[string]string{
		"--call send=[1] -- server":               "must be one JSON object",
		`--call {"a":1} -- server`:                "needs a tool's name",
		"--env KEY -- server":                     "KEY=VALUE",
		"--fail-on dire -- server":                "unknown severity",
		"--tools-file tools.json":                 "no code to run",
		"--lock missing.lock -- server":           "adding --update",
		"--lock broken.lock --update -- server":   "merge conflict",
		"--update -- server-for-my-personal-lock": "a person at a terminal",
	} {
		env.Run(strings.Fields("verify "+flags)...).Want(2, want)
	}
	env.Vars["CLAUDECODE"] = "1"
	env.Run("verify", "--lock", "mcp.lock", "--update", "--", "server").Want(2, "agent's shell")
}
