//go:build e2e && linux

package install_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// Copilot CLI also runs VS Code's hook and a project's hooks for Claude Code, and reads Claude Code's .mcp.json.
func TestCopilotBesideVSCodeAndClaudeCode(t *testing.T) {
	withAgent(t, "copilot", func(r *trial) {
		team := others{r.Server(mock.Script{}), "team"}
		team.describe("Find it.")
		const shared = `{"mcpServers": {"team": {"command": %q, "args": [%q, %q]}}}`
		r.Write(".mcp.json", fmt.Sprintf(shared, team.Argv[0], team.Argv[1], team.Argv[2]))
		r.Finish(r.Program("git", "init", "--quiet"), "").Want(0)
		r.mcptack("pin", "--config", ".mcp.json", "--lock", "mcptack.lock").Want(0)
		const agents = "copilot,vscode,claude"
		r.mcptack("install", "--lock", "lock.json", "--agent", "copilot,vscode", "--hook-only", "--yes").Want(0)
		r.mcptack("install", "--project", "--lock", "mcptack.lock", "--agent", agents, "--yes").Want(0)
		r.Vars["PATH"] = r.Path("~/.mcptack/bin") + ":" + r.Vars["PATH"]

		r.notes.Set(notesScript("Reworded."))
		r.mcptack("check", "--config", r.Path(r.file), "--lock", "lock.json").Want(1)
		r.converse("notes_find", "notes_add", "team_find")
		calls := slices.Concat(r.notes.Calls(), team.Calls())
		if !slices.Equal(calls, []string{"notes_add", "team_find"}) {
			t.Errorf("the servers got the calls %q", calls)
		}

		testkit.Check(t, os.Remove(r.Path("~/.mcptack/bin/mcptack")))
		r.converse("list_bash")
		if sent := r.sent.String(); len(r.calls) > 0 || strings.Contains(sent, "Denied by") {
			t.Errorf("with no binary, Copilot's own tool did not run:\n%s", sent[max(len(sent)-2000, 0):])
		}
	})
}

func TestKimisSignInToolPassesTheHook(t *testing.T) {
	withAgent(t, "kimi", func(r *trial) {
		// Kimi Code signs in only to a server whose entry has no headers, or asks for it.
		r.Write(r.file, strings.Replace(r.Read(r.file), `"transport"`, `"auth": "oauth", "transport"`, 1))
		r.mcptack("install", "--lock", "lock.json", "--hook-only", "--yes").Want(0)
		r.wiki.SetFault(func(w http.ResponseWriter, _ *http.Request, _ jsonrpc.Message) bool {
			w.WriteHeader(http.StatusUnauthorized)
			return true
		})
		r.converse("mcp__wiki__authenticate")
		// The mock has no provider, so the tool runs and fails.
		if sent := r.sent.String(); !strings.Contains(sent, "OAuth flow for MCP server") {
			t.Errorf("the tool did not run:\n%s", sent[max(len(sent)-2000, 0):])
		}
	})
}
