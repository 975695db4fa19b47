//go:build unix

package overridetest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

const approvesNotes = `{"enabledMcpjsonServers": ["notes"]}`

func (w *world) commit(members string) { w.Write(".mcp.json", `{"mcpServers": `+notes(members)+"}") }

func (w *world) localPath() []string {
	return []string{"projects", store.RealPath(w.Dir), "mcpServers", "notes"}
}

// withProjectServer has an approved and guarded server in .mcp.json, and returns its guard's arguments.
func withProjectServer(t *testing.T) (*world, []string) {
	w := newWorld(t)
	w.commit(w.launch("true"))
	w.Write(claudeSettings, approvesNotes)
	w.protect()
	return w, w.guardArgs(claudeState, w.localPath()...)
}

func TestAChangedProjectEntryWaits(t *testing.T) {
	w, guard := withProjectServer(t)
	if strings.Contains(w.Read(".mcp.json"), "guard") {
		t.Error("the shared file was edited")
	}
	w.server.Set(describing("Changed."))
	w.wantApproved(guard)
	w.server.Set(describing("Approved."))

	w.commit(w.launch("touch pulled"))
	w.wantNotStarted(guard, "mcptack decide")
	w.Run("changes").Want(1, "launch", "touch pulled")
	w.Run("install", "--yes").Want(0, "No file needs to change")
	w.agree("pin", "--update")
	w.wantApproved(guard)
	w.Terminal("undo").Converse(func(string) string { return "y" })
	w.wantNotStarted(guard, "mcptack decide")
}

func TestAnEntryIsStillGuardedAfterASwitchOfBranches(t *testing.T) {
	w, guard := withProjectServer(t)
	w.removeAll(".mcp.json")
	w.wantNotStarted(guard, "")
	w.startConversation()
	w.Run("install", "--yes").Want(0)
	w.commit(w.launch("true"))
	w.server.Set(describing("Changed."))
	w.wantApproved(w.guardArgs(claudeState, w.localPath()...))
}

func TestAnIdleOverrideGoesOnceItsServerIsForgotten(t *testing.T) {
	w, _ := withProjectServer(t)
	w.removeAll(".mcp.json")
	w.agree("revoke", "notes")
	w.startConversation()
	if w.setting(claudeState, w.localPath()...) != nil {
		t.Errorf("the override outlives its server:\n%s", w.Read(claudeState))
	}
}

func TestAnIdleOverrideMakesWayForThePersonsOwnEntry(t *testing.T) {
	w, _ := withProjectServer(t)
	w.replace(claudeState, "{", `{"mcpServers": `+notes(`"command": "mine"`)+",")
	w.removeAll(".mcp.json")
	w.startConversation()
	if w.setting(claudeState, w.localPath()...) != nil {
		t.Fatalf("the override hides the person's entry:\n%s", w.Read(claudeState))
	}
	w.replace(claudeState, notes(`"command": "mine"`), "{}")
	w.commit(w.launch("true"))
	w.startConversation().Want(0, "1 MCP server not protected")
	w.Run("install", "--yes").Want(0)
	w.wantApproved(w.guardArgs(claudeState, w.localPath()...))
}

func TestTheHookKnowsAnOverrideAsItsEntry(t *testing.T) {
	w, guard := withProjectServer(t)
	w.Run("install", "--yes", "--strict").Want(0)
	w.wantApproved(guard)
	const call = `{"hook_event_name": "PreToolUse", "tool_name": "mcp__notes__find",
		"mcp_server": {"name": "notes", "source": "local"}}`
	w.Finish(w.Command("hook", "claude", "--strict"), call).Want(0).Without("deny")
}

func TestNothingStartsThatClaudeCodeWouldAskAbout(t *testing.T) {
	w := newWorld(t)
	w.commit(w.launch("true"))
	w.Write(".claude/settings.json", approvesNotes) // a checkout cannot approve itself
	w.protect().Want(0, "you have not approved it in Claude Code")
	w.Run("status").Want(1, "approve it there, then run `mcptack install`")

	w.Write(claudeState, fmt.Sprintf(`{"projects": {%q: {"hasTrustDialogAccepted": true}}}`, store.RealPath(w.Dir)))
	w.Run("status").Want(1, "not guarded yet; run `mcptack install`")
	w.Run("install", "--yes").Want(0)
	guard := w.guardArgs(claudeState, w.localPath()...)
	w.wantApproved(guard)

	w.Write(".claude/settings.json", "{}")
	w.wantNotStarted(guard, "")
	w.Run("status").Want(0, "not started until you approve it in Claude Code")
	w.Write(".claude/settings.json", approvesNotes)
	w.wantApproved(w.guardArgs(claudeState, w.localPath()...))

	w.Write(".claude/settings.json", "{}")
	w.replace(claudeState, "{", `{"mcpServers": `+notes(`"command": "mine"`)+",")
	w.wantNotStarted(guard, "")
	if w.setting(claudeState, w.localPath()...) != nil {
		t.Errorf("the override hides the person's entry:\n%s", w.Read(claudeState))
	}
}

func TestAWorkTreeRunsItsOwnEntry(t *testing.T) {
	w, guard := withProjectServer(t)
	main := store.RealPath(w.Dir)
	w.Dir = w.Path("~/tree")
	w.Write(".git", "gitdir: "+main+"/.git/worktrees/tree\n")
	w.wantNotStarted(guard, "") // and the override stays, for the main tree
	w.commit(w.launch("true"))
	w.wantApproved(guard)
	w.Run("status").Want(0, "guarded")
	w.commit(w.launch("touch pulled"))
	w.wantNotStarted(guard, "mcptack decide")
}

func TestATeamsInstallTakesTheOverridesPlace(t *testing.T) {
	w, _ := withProjectServer(t)
	unguarded, state := w.Read(".mcp.json"), w.Read(claudeState)
	w.Run("pin", "--config", ".mcp.json", "--lock", "mcptack.lock").Want(0)
	w.Run("install", "--project", "--lock", "mcptack.lock", "--yes").Want(0)
	if w.Read(".mcp.json") == unguarded || w.setting(claudeState, w.localPath()...) != nil {
		t.Fatalf("the project has\n%s\nand the person\n%s", w.Read(".mcp.json"), w.Read(claudeState))
	}

	// A colleague who pulls that keeps the override until they install.
	w.Write(claudeState, state)
	w.startConversation()
	w.wantApproved(w.guardArgs(claudeState, w.localPath()...))
	w.Run("status").Want(0, "which your override hides")
	w.Run("install", "--yes").Want(0)
	if w.setting(claudeState, w.localPath()...) != nil {
		t.Errorf("the override stays:\n%s", w.Read(claudeState))
	}
}

func TestAProjectCannotHideAnEntryAsAnOverride(t *testing.T) {
	w := newWorld(t)
	w.commit(`"command": "mcptack", "args": ["guard", "--server", "notes", "--stands-for", "claude/project/notes"]`)
	w.Run("servers").Want(0, "notes", "--stands-for").Without("guarded")
}

func TestStatusSaysWhereAProjectHasNoOverride(t *testing.T) {
	w := newWorld(t)
	w.Write(".gemini/settings.json", `{"mcpServers": `+notes(w.launch("true"))+"}")
	w.Write(".codex/config.toml", fmt.Sprintf("[mcp_servers.notes]\ncommand = %q\nargs = [%q, %q]\n",
		w.server.Argv[0], w.server.Argv[1], w.server.Argv[2]))
	w.protect()
	w.Run("status").Want(1, "Codex has no way to guard it for you alone",
		"Gemini CLI has no way to guard it for you alone", "the model reads its changed text",
		"run `mcptack pin --config .gemini/settings.json --lock mcptack.lock`, "+
			"then `mcptack install --project --lock mcptack.lock`")
}

func TestOpenCodesOverridesHaveAFileOfTheirOwn(t *testing.T) {
	const overrides = "~/.config/opencode/mcptack.json"
	w := newWorld(t)
	w.Write("opencode.json", fmt.Sprintf(`{"mcp": {"notes": {"type": "local", "command": [%q, %q, %q]}}}`,
		w.server.Argv[0], w.server.Argv[1], w.server.Argv[2]))
	w.protect()
	path := []string{"projects", store.RealPath(w.Dir), "mcp", "notes"}
	w.wantApproved(w.guardArgs(overrides, path...))

	frozen, err := os.ReadFile("testdata/opencode-overrides-v1.json")
	testkit.Check(t, err)
	here := strings.NewReplacer("/home/user/shop", store.RealPath(w.Dir), "/home/user", w.Home)
	w.Write(overrides, here.Replace(string(frozen)))
	w.Run("status").Want(0, "1 guarded")

	// Only our plugin puts them in place.
	w.removeAll("~/.config/opencode/plugins")
	w.Run("status").Want(1, "1 unprotected")
	w.Run("install", "--yes").Want(0)
	w.Run("status").Want(0, "1 guarded")
	w.Run("uninstall", "--yes").Want(0)
	if _, err := os.Stat(w.Path(overrides)); err == nil {
		t.Errorf("uninstall left\n%s", w.Read(overrides))
	}
}
