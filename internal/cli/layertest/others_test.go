//go:build unix

package layertest

import (
	"os"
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
	w.Run("status").Want(1, `Claude Code ignores its "disabled", and starts it`)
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
