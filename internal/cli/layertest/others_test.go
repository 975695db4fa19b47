//go:build unix

package layertest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

func (w *world) servers(more string) string {
	return `{"mcpServers": {"notes": {` + more + strings.TrimPrefix(w.server.Entry(), "{") + `}}`
}

func TestASwitchCountsOnlyWhereTheAgentHeedsIt(t *testing.T) {
	w := newWorld(t)
	file := w.Write("~/.claude.json", w.servers(`"disabled": true, `))
	w.Write("~/.gemini/settings.json", w.servers(`"enabled": false, `))
	w.Write(codexUser, "[mcp_servers.desk]\ndisabled = true\n"+w.codexLaunch())
	w.Write("~/.cursor/mcp.json", w.servers(`"disabled": true, `))
	w.wantStates("user notes unprotected", "user desk unprotected", "user notes unprotected", "user notes disabled")
	w.Run("status").Want(1, `Claude Code has no setting "disabled", so it counts as running`)
	w.Run("pin", "--config", file, "--lock", "team.lock")
	if len(w.server.PIDs()) > 0 {
		t.Error("naming the file started a server that its author meant to switch off")
	}
}

func TestGeminisSystemSettingsAndServerCommand(t *testing.T) {
	w := newWorld(t)
	line := `"mcp": {"serverCommand": "` + strings.Join(w.server.Argv, " ") + `"}, `
	w.Write("~/.gemini/settings.json", "{"+line+strings.TrimPrefix(w.servers(""), "{"))
	w.Write("~/system/etc/gemini-cli/settings.json", w.servers(`"env": {"TEAM": "all"}, `))
	w.protect().Want(0, "administrator's settings", `move it to "mcpServers"`)
	w.wantStates("user notes guarded", "managed notes@managed hook-only", "user mcp hook-only")
	w.Run("status").Want(1, "in its place")
}

func TestAReadOnlyLinkIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	const link = "~/.config/zed/settings.json"
	text := strings.Replace(w.servers(""), "mcpServers", "context_servers", 1)
	generated := w.Write("~/store/settings.json", text)
	testkit.Check(t, os.Chmod(generated, 0o444))
	testkit.Check(t, os.MkdirAll(w.Path("~/.config/zed"), 0o700))
	testkit.Check(t, os.Symlink(generated, w.Path(link)))
	w.protect().Want(0, "is a read-only link to ~/store/settings.json", `"guard"`)
	w.wantGuard(link, false)
	w.Run("status").Want(1, "read-only link")

	testkit.Check(t, os.Chmod(generated, 0o644))
	w.Run("status").Want(1, "run `mcptack install`")
	w.Run("install", "--yes").Want(0)
	w.wantGuard(link, true)
	testkit.Check(t, os.Chmod(generated, 0o444))
	w.Run("uninstall", "--yes").Want(2, "read-only link")
	w.wantGuard(link, true)
}

func TestInstallWarnsOfSyncedSettings(t *testing.T) {
	w := newWorld(t)
	testkit.Check(t, os.Symlink(w.Write("~/Dropbox/claude.json", w.servers("")), w.Path("~/.claude.json")))
	w.Write("~/Dropbox/.dropbox.cache/old", "")
	w.Write("~/.cursor/mcp.json", w.servers(""))
	w.agree("pin").Want(0)
	w.Run("install", "--dry-run").Want(0, "~/.claude.json is synced by Dropbox").Without("mcp.json is synced")
	w.Run("install", "--yes").Want(0, "~/.claude.json is synced by Dropbox")
	w.Run("install", "--yes").Want(0).Without("synced")
}

func TestAnEntryThatRedirectsAGeminiExtensionKeepsItsURL(t *testing.T) {
	w := newWorld(t)
	entry := func() string {
		return `"mcpServers": {"notes": {"httpUrl": "` + mockweb.New(t, mockweb.Modes[0], script).URL + `"}}`
	}
	w.Write("~/.gemini/extensions/kit/gemini-extension.json", `{"name": "kit", "version": "1", `+entry()+`}`)
	w.Write("~/.gemini/settings.json", "{"+entry()+"}")
	w.protect().Want(0, "merges it with an extension's entry")
	w.wantGuard("~/.gemini/settings.json", false)
}

func TestAGuardThatGooseAlreadyHasStays(t *testing.T) {
	w := newWorld(t)
	const config = "~/.config/goose/config.yaml"
	npx := w.Write("~/bin/npx", "#!/bin/sh\nexec "+strings.Join(w.server.Argv, " ")+"\n")
	testkit.Check(t, os.Chmod(npx, 0o700))
	w.Write(config, "extensions:\n  notes: {type: stdio, cmd: "+npx+", args: [notes]}\n")
	w.protect().Want(0, "malware", "name its own program")
	w.Run("status").Want(1, "name its own program").Without("take it out")
	w.wantGuard(config, false)

	guard := `cmd: ` + testkit.Binary(t) + `, args: ["guard", --server, notes, --, ` + npx + ", notes]"
	w.Write(config, "extensions:\n  notes: {type: stdio, "+guard+"}\n")
	w.Run("install", "--yes").Want(0)
	w.wantStates("user notes guarded")
	w.Run("status").Want(0, "keeps Goose from checking the package")
}

func TestALinkToAReadOnlyFolderIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	generated := w.Write("~/store/config.toml", "[mcp_servers.notes]\n"+w.codexLaunch())
	testkit.Check(t, errors.Join(os.Chmod(generated, 0o444), os.Chmod(w.Path("~/store"), 0o555)))
	t.Cleanup(func() { _ = os.Chmod(w.Path("~/store"), 0o700) })
	testkit.Check(t, os.Symlink(w.Path("~/store"), w.Path("~/.codex")))
	w.protect().Want(0, "config.toml is a read-only link", "hooks.json is a read-only link")
	if files, _ := os.ReadDir(w.Path("~/store")); len(files) != 1 {
		t.Errorf("the folder now has %v", files)
	}
	w.wantGuard(codexUser, false)
}

func TestClaudeCodeKeepsItsSwitchesUnderTheRepositorysRoot(t *testing.T) {
	w := newWorld(t)
	w.Write(".mcp.json", w.servers(""))
	below := w.outside()
	below.Dir = filepath.Dir(w.Write("sub/README", ""))
	const state = `{"projects": {%q: {"disabledMcpServers": ["notes"]}}}`
	w.Write("~/.claude.json", fmt.Sprintf(state, below.Dir))
	below.wantStates("project notes unprotected")
	w.Write("~/.claude.json", fmt.Sprintf(state, w.Dir))
	below.wantStates("project notes disabled")
}

func TestInstallReportsAnEntryAsThePolicyJudgesItAfterTheEdit(t *testing.T) {
	w := newWorld(t)
	w.Write("~/.claude.json", w.servers(""))
	w.protect()
	const policy = "~/system/etc/claude-code/managed-settings.json"
	matcher := `[{"serverCommand": ` + quoted(w.server.Argv) + `}]`
	w.Write(policy, `{"allowedMcpServers": `+matcher+`}`)
	w.Run("install", "--yes").Want(0, "notes   hook only")
	w.Write(policy, `{}`)
	w.Run("install", "--yes").Want(0, "notes   guarded")
	w.Write(policy, `{"deniedMcpServers": `+matcher+`}`)
	w.Run("install", "--yes").Want(0, "notes   disabled", "denies it")
}

func TestClaudeCodeReadsNoSettingsOfTheFoldersAbove(t *testing.T) {
	w := newWorld(t)
	w.Write(".mcp.json", w.servers(""))
	w.Run("pin", "--config", ".mcp.json", "--lock", "team.lock").Want(0)
	w.Run("install", "--project", "--hook-only", "--lock", "team.lock", "--yes").Want(0)
	w.Vars["PATH"] = filepath.Dir(testkit.Binary(t)) + ":" + w.Vars["PATH"]
	below := w.outside()
	below.Dir = filepath.Dir(w.Write("sub/README", ""))
	w.wantStates("project notes hook-only")
	below.Run("status").Want(1, "1 unprotected", "only if it is started in that project's folder")

	w.Write(".claude/settings.json", `{"disabledMcpjsonServers": ["notes"]}`)
	w.wantStates("project notes disabled")
	below.wantStates("project notes unprotected")
}

func TestGeminisAllowListsWithNoNameInCommonAllowAll(t *testing.T) {
	w := newWorld(t)
	w.Write("~/.gemini/settings.json", `{"mcp": {"allowed": ["wiki"]}, `+strings.TrimPrefix(w.servers(""), "{"))
	w.wantStates("user notes disabled")
	w.Write(".gemini/settings.json", `{"mcp": {"allowed": ["desk"]}}`)
	w.wantStates("user notes unprotected")
}
