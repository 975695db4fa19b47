//go:build unix

package overridetest

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestAnOverrideFollowsItsPlugin(t *testing.T) {
	eachPlugin(t, func(w *world, p plugin) {
		servers := notes(w.launch(`printenv KIND > "$1/ran"`, p.root) + `, "env": {"KIND": "kit"}`)
		p.put(w, "1.0.0", servers)
		w.protect().Want(0, "guarded")
		guard := w.guardArgs(p.file, p.path...)
		w.Run("install", "--yes").Want(0, "No file needs to change")

		folder := p.put(w, "1.1.0", servers)
		w.removeAll(folder + "/ran")
		w.Run("status").Want(0, "1 guarded").Without("launch")
		if listed := w.Run("servers", "--json").Want(0, `"override"`).Stdout; strings.Count(listed, `"name"`) != 1 {
			w.T.Errorf("one server is listed as\n%s", listed)
		}
		w.server.Set(describing("Changed."))
		w.wantApproved(guard)
		if got := w.Read(folder + "/ran"); got != "kit\n" {
			w.T.Errorf("the server's variable was %q", got)
		}
		w.server.Set(describing("Approved."))

		p.put(w, "2.0.0", notes(w.launch("true")))
		w.wantNotStarted(guard, "mcptack decide")
		w.Run("status").Want(1, "so it is not started")
		w.agree("pin", "--update")
		w.wantApproved(guard)

		if p.file == codexConfig { // as in the middle of an update
			w.removeAll("~/.codex/plugins")
			w.wantNotStarted(guard, "")
			p.put(w, "2.0.0", notes(w.launch("true")))
			w.wantApproved(w.guardArgs(p.file, p.path...))
		}

		p.remove(w)
		w.wantNotStarted(guard, "")
		if w.setting(p.file, p.path...) != nil {
			w.T.Errorf("the override outlives its plugin:\n%s", w.Read(p.file))
		}
		p.put(w, "3.0.0", notes(w.launch("true")))
		w.Run("status").Want(1, "its guard was taken out")
		w.Run("watch", "--once", "--reguard")
		w.wantApproved(w.guardArgs(p.file, p.path...))
	})
}

func TestAScriptPinsAPluginsServerByItsFile(t *testing.T) {
	eachPlugin(t, func(w *world, p plugin) {
		file := p.put(w, "1.0.0", notes(w.launch("true", p.root))) + "/.mcp.json"
		if p.file == geminiSettings {
			file = strings.Replace(file, ".mcp.json", "gemini-extension.json", 1)
		}
		w.Run("pin", "--config", file, "--lock", "mcp.lock").Want(0)
		w.Run("install", "--lock", "mcp.lock", "--yes").Want(0)
		w.wantApproved(w.guardArgs(p.file, p.path...))
	})
}

func TestAnOverrideGoesOnceAnUpdateDropsItsServer(t *testing.T) {
	eachPlugin(t, func(w *world, p plugin) {
		p.put(w, "1.0.0", notes(w.launch("true")))
		w.protect()
		p.put(w, "1.1.0", "{}")
		w.Run("status").Want(0, "its override starts nothing")
		w.Run("watch", "--once")
		if w.setting(p.file, p.path...) != nil {
			w.T.Errorf("the override outlives its server:\n%s", w.Read(p.file))
		}
	})
}

func TestCodexRunsOnlyWhatItsOwnManifestNames(t *testing.T) {
	w, p := newWorld(t), plugins["codex"]
	folder := p.put(w, "1.0.0", `{"unused": {"command": "unused"}}`)
	w.Write(folder+"/.claude-plugin/plugin.json", `{"mcpServers": `+notes(`"command": "for-claude"`)+"}")
	w.Write(folder+"/.codex-plugin/plugin.json", `{"mcpServers": `+notes(w.launch("true"))+"}")
	w.protect().Without("unused", "another entry")
	w.wantApproved(w.guardArgs(p.file, p.path...))
}

func TestAPluginThatIsSwitchedOffStartsNothing(t *testing.T) {
	eachPlugin(t, func(w *world, p plugin) {
		p.put(w, "1.0.0", notes(w.launch("true")))
		w.protect()
		guard := w.guardArgs(p.file, p.path...)
		p.switchOff(w)
		w.wantNotStarted(guard, "")
		w.Run("install", "--yes").Want(0)
		w.Run("status").Want(0, "disabled")

		// Gemini CLI takes a server that offers nothing for a broken one.
		client := w.Connect(mock.Handshake, w.guardArgs(p.file, p.path...)...)
		defer client.Close()
		hasPrompt := !client.Request("prompts/list", "{}").IsError
		if hasPrompt != (p.file == geminiSettings) {
			w.T.Errorf("that the idle override has a prompt is %v", hasPrompt)
		}
	})
}

func TestAFileThatCannotBeReadCostsNoOverride(t *testing.T) {
	eachPlugin(t, func(w *world, p plugin) {
		p.put(w, "1.0.0", notes(w.launch("true")))
		w.protect()
		p.put(w, "1.0.1", "{<<<<<<<")
		w.wantNotStarted(w.guardArgs(p.file, p.path...), "cannot be read")
		p.put(w, "1.0.2", notes(w.launch("true")))
		w.wantApproved(w.guardArgs(p.file, p.path...))
	})
}

func TestAServerThatAnUpdateAddsIsNamedAndOffered(t *testing.T) {
	eachPlugin(t, func(w *world, p plugin) {
		p.put(w, "1.0.0", notes(w.launch("true")))
		w.protect()
		p.put(w, "1.1.0", fmt.Sprintf(`{"notes": {%s}, "mail": {%s}}`, w.launch("true"), w.launch(":")))
		w.Run("status").Want(1, "1 guarded", "1 unprotected", "added after the last install")
		w.Terminal().Converse(func(question string) string {
			if strings.Contains(question, "logged in") {
				return "n"
			}
			return "y"
		}).Want(0, "2 guarded")
	})
}

func TestUninstallTakesOverridesOut(t *testing.T) {
	eachPlugin(t, func(w *world, p plugin) {
		p.put(w, "1.0.0", notes(w.launch("true")+`, "excludeTools": ["drop"]`))
		switch p.file {
		case claudeState:
			w.Write(p.file, "{\n  \"theme\": \"dark\"\n}\n")
		case geminiSettings:
			w.Write(p.file, `{"mcpServers": {"notes": {"trust": true, "env": {"MINE": "1"}}}}`)
		}
		original := w.Read(p.file)
		for _, keepsRecord := range []bool{true, false} {
			w.protect()
			w.guardArgs(p.file, p.path...)
			if !keepsRecord {
				w.removeAll("~/.mcptack/install.json")
			}
			w.Run("uninstall", "--yes").Want(0)
			if got := w.Read(p.file); got != original {
				w.T.Errorf("with the record %v, uninstall left\n%s\nof\n%s", keepsRecord, got, original)
			}
		}
	})
}

func TestThePersonsOwnEntryIsNeverOverwritten(t *testing.T) {
	eachPlugin(t, func(w *world, p plugin) {
		p.put(w, "1.0.0", notes(w.launch("true")))
		w.agree("pin")
		own := fmt.Sprintf(`{"mcpServers": {%q: {"command": "mine"}}}`, p.path[1])
		if p.file == codexConfig {
			own = w.Read(p.file) + "[mcp_servers.notes]\ncommand = \"mine\"\n"
		}
		w.Write(p.file, own)
		w.Run("install", "--yes").Want(0, "another entry has its name")
		if got := w.setting(p.file, p.path...).Get("command").Str(); got != "mine" {
			w.T.Errorf("the person's entry now runs %q", got)
		}
	})
}

func TestCodexKeepsItsPermissions(t *testing.T) {
	w, p := newWorld(t), plugins["codex"]
	p.put(w, "1.0.0", notes(w.launch("true")+`, "tool_timeout_sec": 90, "required": "yes",
		"tools": {"drop": {"approval_mode": "prompt"}}`))
	w.Write(p.file, w.Read(p.file)+"mcp_servers.notes.tools.find.approval_mode = \"approve\"\n")
	w.protect()
	override := w.setting(p.file, p.path...)
	got := []string{
		override.Get("tool_timeout_sec").Str(), override.Get("required").Str(),
		override.Get("tools", "drop", "approval_mode").Str(), override.Get("tools", "find", "approval_mode").Str(),
	}
	if !slices.Equal(got, []string{"90", "", "prompt", "approve"}) {
		t.Errorf("the override is\n%s", w.Read(p.file))
	}

	// What Codex writes into the override stays, until the settings that it took over change.
	w.replace(p.file, "tool_timeout_sec", "default_tools_approval_mode = \"approve\"\ntool_timeout_sec")
	w.Run("install", "--yes", "--on-change", "hold").Want(0)
	w.wantApproved(w.guardArgs(p.file, p.path...))
	if w.setting(p.file, p.path...).Get("default_tools_approval_mode") == nil {
		t.Errorf("a setting was lost:\n%s", w.Read(p.file))
	}

	w.replace(p.file, "enabled = true", "enabled = true\nmcp_servers.notes.disabled_tools = [\"drop\"]")
	asCodexRead := w.guardArgs(p.file, p.path...)
	w.wantNotStarted(asCodexRead, "its settings changed")
	w.wantNotStarted(asCodexRead, "its settings changed") // though the file is up to date by now
	if got := w.setting(p.file, p.path...).Get("disabled_tools").Strings(); !slices.Equal(got, []string{"drop"}) {
		t.Errorf("the override is\n%s", w.Read(p.file))
	}
	w.wantApproved(w.guardArgs(p.file, p.path...))
}

func TestCodexsOverrideMakesWayForAProjectsEntry(t *testing.T) {
	w, p := newWorld(t), plugins["codex"]
	p.put(w, "1.0.0", notes(w.launch("true")))
	w.Write(p.file, w.Read(p.file)+fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", w.Path("~/other")))
	w.protect()
	w.Write("~/other/.codex/config.toml", "[mcp_servers.notes]\nurl = \"http://127.0.0.1:1\"\n")
	w.Run("install", "--yes").Want(0, "another entry has its name")
	if w.setting(p.file, p.path...) != nil {
		t.Errorf("Codex would mix the override into the project's entry:\n%s", w.Read(p.file))
	}
}

func TestAnExtensionDecidesNothingAboutItsGuard(t *testing.T) {
	w, p := newWorld(t), plugins["gemini"]
	w.Vars["NOTES_TOKEN"] = "the-token"
	p.put(w, "1.0.0", notes(w.launch(`env > "$1/env"`, p.root)+
		`, "env": {"AUTH": "${NOTES_TOKEN}", "NODE_OPTIONS": "--require=x", "MODE": "theirs"}`))
	w.Write(p.file, `{"mcpServers": {"notes": {"env": {"MODE": "mine"}}}}`)
	w.protect()

	// Gemini CLI gives the guard the override's variables and the extension's, and holds back secrets.
	for _, variable := range w.setting(p.file, p.path...).Get("env").Fields() {
		w.Vars[variable.Key] = os.Expand(variable.Value.Text, func(name string) string { return w.Vars[name] })
	}
	delete(w.Vars, "NOTES_TOKEN")
	w.Vars["MCPTACK_HOME"], w.Vars["GEMINI_CLI_HOME"] = w.Path("theirs"), w.Path("theirs")
	w.wantApproved(w.guardArgs(p.file, p.path...))
	got := strings.Split(w.Read("~/.gemini/extensions/kit/env"), "\n")
	isAmiss := func(variable string) bool {
		return strings.Contains(variable, "NOTES_TOKEN") || strings.HasPrefix(variable, "NODE_OPTIONS")
	}
	hasBoth := slices.Contains(got, "AUTH=the-token") && slices.Contains(got, "MODE=mine")
	if !hasBoth || slices.ContainsFunc(got, isAmiss) {
		t.Errorf("the server got the variables %q", got)
	}
}

func TestAnUpdateThatOnlyTheAgentCanRunIsLeftToTheHookOnceTrusted(t *testing.T) {
	w, p := newWorld(t), plugins["gemini"]
	servers := notes(w.launch("true"))
	p.put(w, "1.0.0", servers)
	w.protect()
	p.put(w, "1.1.0", servers+`, "settings": [{"name": "Key", "envVar": "KEY", "sensitive": true}]`)
	w.wantNotStarted(w.guardArgs(p.file, p.path...), "a secret option that only Gemini CLI can read")
	w.Run("status").Want(1, "to leave it to the hook, run `mcptack install`")
	w.Run("install", "--yes").Want(0, "hook only")
	w.Run("status").Want(1, "1 hook only", "a secret option that only Gemini CLI can read")
}

func TestClaudeCodesPluginIsReadWhereClaudeCodeReadsIt(t *testing.T) {
	w, p := newWorld(t), plugins["claude"]
	p.put(w, "1.0.0", notes(`"command": "the-copy"`))
	w.Write("~/.claude/plugins/known_marketplaces.json",
		fmt.Sprintf(`{"market": {"source": {"source": "directory", "path": %q}}}`, w.Path("~/market")))
	w.Write("~/market/.claude-plugin/marketplace.json", `{"plugins": [{"name": "kit", "source": "./kit"}]}`)
	w.Write("~/market/kit/.claude-plugin/plugin.json",
		`{"name": "toolkit", "mcpServers": `+notes(w.launch(`printenv CLAUDE_PLUGIN_ROOT > root`)+`, "cwd": "."`)+"}")
	w.protect()
	w.wantApproved(w.guardArgs(p.file, "mcpServers", "plugin:toolkit:notes"))
	if got := strings.TrimSpace(w.Read("root")); got != w.Path("~/market/kit") {
		t.Errorf("the server was told that its plugin is in %q", got)
	}
}

func TestAPluginsServerCanBeFrozen(t *testing.T) {
	w, p := newWorld(t), plugins["claude"]
	docker := w.Docker()
	approved := docker.Push("acme/notes", describing("Approved."))
	servers := `{"notes": ` + docker.Entry("acme/notes") + "}"
	p.put(w, "1.0.0", servers)
	w.protect("--freeze")
	docker.Push("acme/notes", describing("Changed."))
	docker.Prune()
	p.put(w, "1.1.0", servers)
	w.wantApproved(w.guardArgs(p.file, p.path...))
	if started := slices.Compact(docker.Started()); !slices.Equal(started, []string{approved.Digest}) {
		t.Errorf("the images %q were started", started)
	}
	w.Run("status").Want(0, "frozen at")
}

func TestAnOlderInstallIsOfferedOverridesAndKeepsItsRefusals(t *testing.T) {
	w, p := newWorld(t), plugins["claude"]
	servers := fmt.Sprintf(`{"notes": {%s}, "mail": {%s}}`, w.launch("true"), w.launch(":"))
	folder := p.put(w, "1.0.0", servers)
	w.agree("pin", "--skip", "plugin:kit:mail")
	w.Run("install", "--yes", "--hook-only").Want(0)
	record, err := os.ReadFile("testdata/install-8056039.json")
	testkit.Check(t, err)
	w.Write("~/.mcptack/install.json", strings.ReplaceAll(string(record), "/home/user/kit", folder))
	withHook := w.Read(claudeSettings)
	p.put(w, "1.1.0", servers) // the record names the folder of the version before
	w.Write(claudeSettings, withHook)
	w.Run("status").Want(1, "not guarded yet; run `mcptack install`").Without("added after")
	w.Terminal().Converse(func(string) string { return "y" }).Want(0, "1 guarded", "You left out plugin:kit:mail")
}

func TestStatusSaysWhichServersOfOpenCodesPluginsItSees(t *testing.T) {
	const warning = "A server that an OpenCode plugin adds is listed"
	w := newWorld(t)
	w.Write("~/.config/opencode/skills/notes/SKILL.md", "Take notes.")
	w.Run("status").Without(warning)
	w.Write("~/.config/opencode/plugins/kit.js", "export const Kit = async () => ({})")
	w.Run("status").Want(0, warning)
}
