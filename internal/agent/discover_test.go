package agent

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// sample is a file in the format of the agent that keeps it at path, with one server "n".
func sample(id, path string) string {
	switch {
	case id == "codex":
		return "[mcp_servers.n]\ncommand = 'node'\n"
	case id == "goose":
		return "extensions:\n  n:\n    type: stdio\n    cmd: node\n"
	case strings.HasSuffix(path, ".yaml"):
		return "mcpServers:\n  - name: n\n    command: node\n"
	case id == "opencode":
		return `{"mcp": {"n": {"type": "local", "command": ["node"]}}}`
	case id == "vscode" && strings.HasSuffix(path, "settings.json"):
		return `{"mcp": {"servers": {"n": {"command": "node"}}}}`
	}
	return fmt.Sprintf(`{%q: {"n": {"command": "node"}}}`, Of(id).serverTables()[0][0])
}

func TestDiscoverEachPlace(t *testing.T) {
	const storeBuild = "~/AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming"
	places := strings.Split(strings.TrimSpace(`
claude linux ~/.claude.json
claude linux .mcp.json
codex windows ~/.codex/config.toml
codex linux .codex/config.toml
gemini darwin ~/.gemini/settings.json
gemini linux .gemini/settings.json
opencode darwin ~/.config/opencode/opencode.jsonc
opencode linux opencode.json
cursor linux ~/.cursor/mcp.json
cursor linux .cursor/mcp.json
windsurf linux ~/.codeium/windsurf/mcp_config.json
windsurf windows ~/AppData/Roaming/devin/mcp_config.json
kimi linux ~/.kimi-code/mcp.json
kimi linux ~/.kimi/mcp.json
kimi linux .kimi-code/mcp.json
vscode linux ~/.config/Code/User/settings.json
vscode darwin ~/Library/Application Support/Code/User/mcp.json
vscode windows ~/AppData/Roaming/Code/User/profiles/4f2/mcp.json
vscode linux .vscode/mcp.json
copilot linux ~/.copilot/mcp-config.json
claude-desktop darwin ~/Library/Application Support/Claude/claude_desktop_config.json
claude-desktop windows `+storeBuild+`/Claude/claude_desktop_config.json
zed darwin ~/.config/zed/settings.json
zed windows ~/AppData/Roaming/Zed/settings.json
cline linux ~/.cline/data/settings/cline_mcp_settings.json
cline linux ~/.config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json
roo linux ~/.config/Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json
roo linux .roo/mcp.json
kiro linux ~/.kiro/settings/mcp.json
kiro linux .kiro/settings/mcp.json
amp linux ~/.config/amp/settings.json
amp linux .amp/settings.json
goose darwin ~/.config/goose/config.yaml
goose windows ~/AppData/Roaming/Block/goose/config/config.yaml
continue linux ~/.continue/config.yaml
continue linux .continue/mcpServers/notes.yaml
junie linux ~/.junie/mcp/mcp.json
lmstudio linux ~/.lmstudio/mcp.json
warp linux ~/.warp/.mcp.json
warp linux .warp/.mcp.json
antigravity linux ~/.gemini/antigravity/mcp_config.json
amazon-q linux ~/.aws/amazonq/cli-agents/dev.json
amazon-q linux .amazonq/mcp.json`), "\n")
	for _, place := range places {
		fields := strings.SplitN(place, " ", 3)
		m := newMachine(t, fields[1])
		file, scope := join(m.Dir, fields[2]), Project
		if rest, inHome := strings.CutPrefix(fields[2], "~/"); inHome {
			file, scope = m.home(rest), User
		}
		write(t, file, sample(fields[0], file))
		want := []string{fmt.Sprintf("%s %s n", fields[0], scope)}
		if got := listing(m.Discover()); !slices.Equal(got, want) {
			t.Errorf("%s: discovered %q", place, got)
		}
		if got := listing(m.ReadFile(file)); !slices.Equal(got, want) {
			t.Errorf("%s: read %q", place, got)
		}
	}
	for _, a := range All() {
		if !slices.ContainsFunc(places, func(place string) bool { return strings.HasPrefix(place, a.ID+" ") }) {
			t.Errorf("%s is not tested", a.ID)
		}
	}
}

func listing(found Inventory) []string {
	var lines []string
	for _, s := range found.Servers {
		line := fmt.Sprintf("%s %s %s", s.Agent, s.Scope, s.Name)
		if s.Disabled {
			line += " off"
		}
		lines = append(lines, line)
	}
	for _, p := range found.Problems {
		lines = append(lines, fmt.Sprintf("%s:%d %s", filepath.Base(p.File), p.Line, p.Message))
	}
	return lines
}

func TestDiscoverScopesAndPlugins(t *testing.T) {
	m := newMachine(t, "linux")
	plugin := m.home(".claude/plugins/cache/mkt/my-plug/1.0.0")
	write(t, m.home(".claude.json"), `{"projects": {`+strconv.Quote(filepath.ToSlash(m.Dir))+
		`: {"mcpServers": {"mine": {"command": "c"}}, "disabledMcpjsonServers": ["n"]}}}`)
	write(t, join(m.Dir, ".mcp.json"), sample("claude", ""))
	write(t, join(m.Dir, ".git/HEAD"), "")
	write(t, join(m.Dir, "src/deep/README"), "")
	write(t, m.home(".claude/plugins/installed_plugins.json"),
		`{"plugins": {"my-plug@mkt": [{"installPath": `+strconv.Quote(plugin)+`}]}}`)
	write(t, join(plugin, ".mcp.json"), `{"psrv": {"command": "${CLAUDE_PLUGIN_ROOT}/run"}}`)
	write(t, m.home(".codex/config.toml"), "[plugins.\"my-plug@mkt\"]\nenabled = true\n")
	write(t, m.home(".codex/plugins/cache/mkt/my-plug/1.0.0/.mcp.json"), sample("claude", ""))
	write(t, m.home(".gemini/extensions/e/gemini-extension.json"), sample("gemini", ""))
	write(t, m.home(".cursor/mcp.json"), "{\n\"mcpServers\": hunter2}")
	write(t, m.app("Claude/Claude Extensions/x/manifest.json"),
		`{"name": "x", "server": {"mcp_config": {"command": "node"}}}`)
	write(t, m.home(".kimi-code/plugins/installed.json"),
		`{"plugins": [{"id": "k", "root": `+strconv.Quote(m.home("k"))+`}]}`)
	write(t, m.home("k/kimi.plugin.json"), sample("kimi", ""))
	m.Dir = join(m.Dir, "src/deep")

	found := m.Discover()
	want := []string{
		"claude project n off", "claude local mine", "claude plugin plugin:my-plug:psrv",
		"codex plugin n", "gemini plugin n",
		"kimi project n", "kimi plugin plugin-k:n", "claude-desktop plugin x",
		"mcp.json:2 not valid JSON: a key or value needs double quotes",
	}
	if diff := cmp.Diff(want, listing(found)); diff != "" {
		t.Fatal(diff)
	}
	if endpoint, err := found.Servers[2].Endpoint(m); err != nil || endpoint.Command != plugin+"/run" {
		t.Errorf("got %+v, %v", endpoint, err)
	}
}

func TestDiscoverFollowsMovedHomesAndCountsAFileOnce(t *testing.T) {
	moved := t.TempDir()
	m := newMachine(t, "linux", "CODEX_HOME="+moved, "CLAUDE_CONFIG_DIR="+moved)
	m.Dir = m.Home
	write(t, join(moved, "config.toml"), sample("codex", ""))
	write(t, join(moved, ".claude.json"), sample("claude", ""))
	write(t, m.home(".cursor/mcp.json"), sample("cursor", ""))
	if diff := cmp.Diff([]string{"claude user n", "codex user n", "cursor user n"}, listing(m.Discover())); diff != "" {
		t.Error(diff)
	}
}
