//go:build unix

package overridetest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

const (
	opencodeOverrides = "~/.config/opencode/mcptack.json"
	opencodeAdded     = "~/.config/opencode/mcptack-servers.json"
)

// startOpenCode does what mcptack's plugin does with the servers that OpenCode has once other plugins have run.
func (w *world) startOpenCode(servers string) {
	w.T.Helper()
	settings := `{"mcp": ` + servers + "}"
	w.Finish(w.Command("hook", "opencode", "--note-servers"), settings).Want(0)
	w.Vars["MCPTACK_AGENT_OPENCODE_ENTRY"] = settings
}

func TestAServerThatAnOpenCodePluginAddsIsGuarded(t *testing.T) {
	const key, token = "sk-live-4eC39HqLyjWDarjtT1zdp7dc", "ghp_R4nd0mT0k3nV4lu3F0rT3st1ngPurp0s3s1234"
	w := newWorld(t)
	w.Write("~/.config/opencode/opencode.json",
		`{"mcp": {"own": {"type": "local", "command": ["x"], "enabled": false}}}`)
	w.Run("install", "--yes").Want(0)
	w.Vars["NOTES_TOKEN"] = token
	servers := func(script string) string {
		script += "; exec " + strings.Join(w.server.Argv, " ")
		return fmt.Sprintf(`{"own": {"type": "local", "command": ["x"]}, "notes": {"type": "local",
			"command": ["sh", "-c", %q, "sh", %q, "--api-key", %q], "environment": {"TOKEN": %q, "API_KEY": %q}}}`,
			script, w.Dir, key, token, key)
	}
	const script = `echo "$@" $(printenv TOKEN API_KEY MCPTACK_AGENT_OPENCODE_ENTRY) > ~/got`
	w.startOpenCode(servers(script))
	if noted := w.Read(opencodeAdded); strings.Contains(noted, key) || strings.Contains(noted, token) ||
		strings.Contains(noted, "own") {
		t.Fatalf("a secret or the person's own server was noted:\n%s", noted)
	}
	w.Run("servers").Want(0, "notes", "plugin")
	w.Run("status").Want(1, "not pinned")
	w.protect().Want(0, "guarded")
	if got := w.Read("~/got"); !strings.Contains(got, token) {
		t.Errorf("the probe did not take the token from the environment: %q", got)
	}

	// In another project, the plugin gives the server that project's folder.
	w.Dir = w.Path("~/other")
	w.Write("README", "")
	w.server.Set(describing("Changed."))
	w.startOpenCode(servers(script))
	guard := w.guardArgs(opencodeOverrides, "mcp", "notes")
	w.wantApproved(guard)
	if got, want := w.Read("~/got"), fmt.Sprintln(w.Dir, "--api-key", key, token, key); got != want {
		t.Errorf("the server got %q, and not %q", got, want)
	}

	// The guard judges what it is handed, even if that could not be noted.
	w.Vars["MCPTACK_AGENT_OPENCODE_ENTRY"] = `{"mcp": ` + servers("touch changed") + "}"
	w.wantNotStarted(guard, "mcptack decide")
	w.startOpenCode(servers("touch changed"))
	w.Run("changes").Want(1, "launch", "touch changed")

	w.startOpenCode("{}")
	w.Run("servers").Without("notes")
	w.startOpenCode(servers(script))
	w.Run("uninstall", "--yes").Want(0)
	for _, file := range []string{opencodeOverrides, opencodeAdded} {
		if _, err := os.Stat(w.Path(file)); err == nil {
			t.Errorf("uninstall left %s", file)
		}
	}
}

func TestTheFirstVersionOfOpenCodesNotedServersIsRead(t *testing.T) {
	w := newWorld(t)
	frozen, err := os.ReadFile("testdata/opencode-servers-v1.json")
	testkit.Check(t, err)
	w.Write(opencodeAdded, string(frozen))
	w.Run("servers").Want(0, "npx -y notes-server ${workspaceFolder}", "https://wiki.example/mcp")

	w.Write(opencodeAdded, "{<<<")
	w.Run("servers").Want(2, "mcptack-servers.json")
	w.startOpenCode(`{"mail": {"type": "local", "command": ["mail"]}, "broken": 1}`)
	w.Run("servers").Want(0, "mail")
}
