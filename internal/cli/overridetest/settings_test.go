//go:build unix

package overridetest

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhatCodexSavesIntoAnOverrideIsKept(t *testing.T) {
	w, p := newWorld(t), plugins["codex"]
	const allowsDrop = "mcp_servers.notes.tools.drop.approval_mode = \"approve\"\n"
	pluginsTable := []string{"plugins", "kit@market", "mcp_servers", "notes"}
	wantModes := func(table []string, want string) {
		t.Helper()
		var got []string
		for _, tool := range []string{"find", "send", "drop", "theirs"} {
			if mode := w.setting(p.file, table...).Get("tools", tool, "approval_mode"); mode != nil {
				got = append(got, tool+"="+mode.Text)
			}
		}
		if strings.Join(got, " ") != want {
			t.Fatalf("%q has %q, and not %q:\n%s", table, got, want, w.Read(p.file))
		}
	}
	p.put(w, "1.0.0", notes(w.launch("true")+`, "tools": {"theirs": {"approval_mode": "approve"}}`))
	w.Write(p.file, w.Read(p.file)+allowsDrop)
	w.protect()

	// Codex saves an "always allow" for two tools. The person takes back an older one, and makes send ask again.
	w.replace(p.file, "theirs =", `find = { approval_mode = "approve" }, send = { approval_mode = "approve" }, theirs =`)
	w.replace(p.file, allowsDrop, "mcp_servers.notes.tools.send.approval_mode = \"prompt\"\n")
	w.Run("install", "--yes").Want(0)
	wantModes(p.path, "find=approve send=prompt theirs=approve")

	p.put(w, "1.1.0", notes(w.launch("true")+`, "tools": {"find": {"approval_mode": "prompt"}}`))
	w.Run("watch", "--once")
	wantModes(p.path, "find=approve send=prompt")
	w.wantApproved(w.guardArgs(p.file, p.path...))

	w.Run("uninstall", "--yes").Want(0)
	wantModes(p.path, "")
	wantModes(pluginsTable, "find=approve send=prompt")
}

func TestAnAlwaysAllowOutlivesUninstallHoweverThePluginIsWritten(t *testing.T) {
	for _, config := range []string{
		"[plugins.\"kit@market\"]\nenabled = true\n",
		"[plugins]\n\"kit@market\" = { enabled = true }\n",
		"[plugins.\"kit@market\"]\n[plugins.\"kit@market\".mcp_servers.notes.tools.drop]\napproval_mode = \"prompt\"\n",
	} {
		t.Run("", func(t *testing.T) {
			w, p := newWorld(t), plugins["codex"]
			w.Write(p.file, config)
			p.put(w, "1.0.0", notes(w.launch("true")))
			w.protect()
			if strings.Contains(config, "drop") {
				w.replace(p.file, "{ drop =", `{ find = { approval_mode = "approve" }, drop =`)
			} else {
				w.Write(p.file, w.Read(p.file)+"[mcp_servers.notes.tools.find]\napproval_mode = \"approve\"\n")
			}
			w.Run("uninstall", "--yes").Want(0)
			tools := w.setting(p.file, "plugins", "kit@market", "mcp_servers", "notes", "tools")
			keepsOlder := (tools.Get("drop") != nil) == strings.Contains(config, "drop")
			keepsNew := tools.Get("find", "approval_mode").Str() == "approve"
			if !keepsNew || !keepsOlder || w.setting(p.file, p.path...) != nil {
				t.Errorf("uninstall left\n%s", w.Read(p.file))
			}
		})
	}
}

func TestAClaudeCodePluginsOptionsAreFilledIn(t *testing.T) {
	w, p := newWorld(t), plugins["claude"]
	launch := w.launch(`echo "$@" > args`,
		"${user_config.team}", "${user_config.limit}", "<${user_config.unset}>", "${user_config.tags}")
	folder := p.put(w, "1.0.0", notes(launch))
	const manifest = `{"name": "kit", "userConfig":
		{"team": {"default": "none"}, "limit": {"default": 5}, "unset": {}, "tags": {"sensitive": %v}}}`
	w.Write(folder+"/.claude-plugin/plugin.json", fmt.Sprintf(manifest, false))
	w.Vars["TEAM"] = "blue"
	w.replace(claudeSettings, "{", `{"pluginConfigs": {"kit@market": {"options": {"team": "${TEAM}", "tags": ["a", "b"]}}},`)
	w.Write(".claude/settings.json", `{"pluginConfigs": {"kit@market": {"options": {"limit": 9}}}}`)
	w.protect()
	w.removeAll("args")
	w.wantApproved(w.guardArgs(p.file, p.path...))
	if got := w.Read("args"); got != "blue 5 <> a,b\n" {
		t.Errorf("the server got %q", got)
	}

	w.Write(folder+"/.claude-plugin/plugin.json", fmt.Sprintf(manifest, true))
	w.wantNotStarted(w.guardArgs(p.file, p.path...), "a secret option that only Claude Code can read")
}

func TestAGeminiExtensionsSettingsAreFilledIn(t *testing.T) {
	w, p := newWorld(t), plugins["gemini"]
	folder := p.put(w, "1.0.0", notes(w.launch(`echo "$@" $(printenv TEAM OTHER) > args`, "$TEAM", "${SITE}"))+
		`, "settings": [{"name": "Team", "envVar": "TEAM"}, {"name": "Site", "envVar": "SITE"}]`)
	w.Write(folder+"/.env", "TEAM=blue\nSITE=\"the shop\"\n")
	w.Write(".env", "TEAM=red\nOTHER=unrelated\n")
	w.protect()
	if got := w.Read("args"); got != "blue the shop blue\n" {
		t.Errorf("in a folder that may not be trusted, the probe passed %q", got)
	}
	w.wantApproved(w.guardArgs(p.file, p.path...))
	if got := w.Read("args"); got != "red the shop red\n" {
		t.Errorf("the guard passed %q", got)
	}
}

func TestAServerThatOnlyAMarketplaceListsIsGuarded(t *testing.T) {
	for _, source := range []string{"git", "directory"} {
		t.Run(source, func(t *testing.T) {
			w, p := newWorld(t), plugins["claude"]
			folder := p.put(w, "1.0.0", notes(`"command": "outranked"`))
			listed := `"mcpServers": ` + notes(w.launch("true", p.root))
			if source == "git" {
				w.replace("~/.claude/plugins/installed_plugins.json", `"installPath"`,
					`"entryDeclarations": {`+listed+`}, "installPath"`)
			} else {
				w.Write("~/.claude/plugins/known_marketplaces.json",
					fmt.Sprintf(`{"market": {"source": {"source": "directory", "path": %q}}}`, folder))
				w.Write(folder+"/.claude-plugin/marketplace.json",
					`{"plugins": [{"name": "other"}, {"name": "kit", "source": "./", `+listed+`}]}`)
			}
			w.Run("servers").Want(0, "plugin:kit:notes").Without("outranked")
			w.protect()
			w.wantApproved(w.guardArgs(p.file, p.path...))

			// Claude Code ignores the listing's servers if the plugin has a manifest.
			w.Write(folder+"/.claude-plugin/plugin.json", `{"name": "kit"}`)
			w.Run("servers").Want(0, "outranked")
		})
	}
}
