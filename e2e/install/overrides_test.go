//go:build e2e && linux

package install_test

import (
	"fmt"
	"strings"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// In the files below, ENTRY and LINE are a local server's command and arguments, WIKI is the remote server's URL, and
// HOME is the test's home folder.

// pluginFiles has, for each agent, a plugin with the local server "plug" and the remote one "docs". Its server runs
// unasked and has one tool switched off, as the person's settings or the plugin say.
var pluginFiles = map[string]map[string]string{
	"claude": {
		"~/.claude/settings.json": `{"enabledPlugins": {"kit@market": true}, "enabledMcpjsonServers": ["team"],
			"permissions": {"allow": ["mcp__plugin_kit_plug", "mcp__team"],
			"deny": ["mcp__plugin_kit_plug__plug_drop"]}}`,
		"~/.claude/plugins/installed_plugins.json": `{"version": 2, "plugins": {"kit@market":
			[{"scope": "user", "version": "1.0.0", "installPath": "HOME/.claude/plugins/cache/market/kit/1.0.0"}]}}`,
		"~/.claude/plugins/known_marketplaces.json": `{"market": {
			"source": {"source": "github", "repo": "example/market"},
			"installLocation": "HOME/market", "lastUpdated": "2026-01-01T00:00:00Z"}}`,
		"~/market/.claude-plugin/marketplace.json": `{"name": "market", "owner": {"name": "example"},
			"plugins": [{"name": "kit", "source": "./kit"}]}`,
		"~/.claude/plugins/cache/market/kit/1.0.0/.claude-plugin/plugin.json": `{"name": "kit", "mcpServers": {
			"plug": {ENTRY},
			"docs": {"type": "http", "url": "DOCS", "headers": {"Authorization": "Bearer ${WIKI_TOKEN}"}}}}`,
	},
	"codex": {
		"~/.codex/plugins/cache/market/kit/1.0.0/.codex-plugin/plugin.json": `{"name": "kit",
			"mcpServers": "./.mcp.json"}`,
		"~/.codex/plugins/cache/market/kit/1.0.0/.mcp.json": `{"mcpServers": {"plug": {ENTRY, "required": true},
			"docs": {"url": "WIKI", "bearer_token_env_var": "WIKI_TOKEN", "required": true}}}`,
	},
	"gemini": {
		"~/.gemini/extensions/kit/gemini-extension.json": `{"name": "kit", "version": "1.0.0", "mcpServers": {
			"plug": {ENTRY, "cwd": "${extensionPath}", "excludeTools": ["plug_drop"]},
			"docs": {"httpUrl": "WIKI", "headers": {"Authorization": "Bearer ${WIKI_TOKEN}"}}}}`,
	},
}

const codexPluginSettings = `
[plugins."kit@market"]
enabled = true

[plugins."kit@market".mcp_servers.plug]
disabled_tools = ["plug_drop"]
tools.plug_find.approval_mode = "approve"
`

// projectFiles has a committed server "team", for the agents in which a person can override one.
var projectFiles = map[string]map[string]string{
	"claude":   {".mcp.json": `{"mcpServers": {"team": {ENTRY}}}`},
	"opencode": {"opencode.json": `{"$schema": "https://opencode.ai/config.json", "mcp": {"team": {"type": "local", "command": LINE}}}`},
}

// others is a local server that someone else's file brings. Its tools' names begin with its own.
type others struct {
	*testkit.Server
	name string
}

func (o others) describe(find string) {
	o.Set(mock.Script{Tools: []string{mock.Tool(o.name+"_find", find), mock.Tool(o.name+"_drop", "Drop it.")}})
}

// addOthersServers gives the agent a plugin and a committed server, as far as it has overrides for them, and pins them.
func (r *trial) addOthersServers(id string) (added []others) {
	add := func(name string, files map[string]string) {
		if files == nil {
			return
		}
		server := others{r.Server(mock.Script{}), name}
		server.describe("Find it.")
		added = append(added, server)
		argv := server.Argv
		fill := strings.NewReplacer(
			"ENTRY", fmt.Sprintf(`"command": %q, "args": [%q, %q]`, argv[0], argv[1], argv[2]),
			"LINE", fmt.Sprintf("[%q, %q, %q]", argv[0], argv[1], argv[2]),
			`"WIKI"`, `"`+r.wiki.URL+`"`,
			"DOCS", r.wiki.URL+"?docs", // Claude Code leaves out a plugin's server with the URL of the person's own
			"HOME", r.Path("~/"))
		for file, text := range files {
			r.Write(file, fill.Replace(text))
		}
	}
	r.Finish(r.Program("git", "init", "--quiet"), "").Want(0)
	add("plug", pluginFiles[id])
	add("team", projectFiles[id])
	switch id {
	case "codex":
		r.Write(r.file, r.Read(r.file)+codexPluginSettings)
	case "gemini":
		trusted := `"mcpServers": {"plug": {"trust": true}, "docs": {"trust": true}, `
		r.Write(r.file, strings.Replace(r.Read(r.file), `"mcpServers": {`, trusted, 1))
	}
	r.Mcptack = r.binary
	r.Terminal("pin", "--lock", "lock.json").Converse(func(string) string { return "y" }).Want(0)
	return added
}
