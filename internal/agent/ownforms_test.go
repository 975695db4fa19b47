package agent

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// wantServers writes files, which are under the home folder if they begin with "~/", and compares what an agent has.
func wantServers(t *testing.T, m *Machine, a *Agent, files map[string]string, want ...string) {
	t.Helper()
	for file, text := range files {
		if file[0] == '~' {
			write(t, m.home(file[2:]), text)
		} else {
			write(t, join(m.Dir, file), text)
		}
	}
	found := m.Discover(a)
	var got []string
	for _, s := range found.Servers {
		line := fmt.Sprint(s.Scope, " ", s.Name, " ", s.Command)
		if s.Disabled {
			line += " off"
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" || len(found.Problems) > 0 {
		t.Error(diff, found.Problems)
	}
}

func emptyMachine(t *testing.T) *Machine {
	return &Machine{Home: t.TempDir(), Dir: t.TempDir(), OS: "linux"}
}

// Copilot CLI 1.0.102 was seen to run these, and not the ones that are off.
func TestCopilotsOwnForms(t *testing.T) {
	wantServers(t, emptyMachine(t), &copilot, map[string]string{
		"~/.copilot/mcp-config.json": `{"mcpServers": {"listed": {"command": "a"},
			"marked": {"command": "b", "disabled": true}, "runs": {"command": "c", "enabled": false}}}`,
		"~/.copilot/settings.json":                       `{"disabledMcpServers": ["listed"]}`,
		"~/.copilot/installed-plugins/shop/kit/mcp.json": `{"mcpServers": {"plug": {"type": "stdio", "command": "d"}}}`,
		".mcp.json": `{"bare": {"command": "e"}}`,
	}, "user listed a off", "user marked b off", "user runs c", "project bare e", "plugin plug d")
}

func TestKimisSwitches(t *testing.T) {
	wantServers(t, emptyMachine(t), &kimi, map[string]string{
		"~/.kimi-code/mcp.json": `{"mcpServers": {"runs": {"command": "a", "disabled": true},
			"marked": {"command": "b", "enabled": false}}}`,
		"~/.kimi/mcp.json": `{"mcpServers": {"older": {"command": "c", "enabled": false}}}`,
	}, "user runs a", "user marked b off", "user older c")
}

func TestClinesVariablesMoveItsFile(t *testing.T) {
	for variable, file := range map[string]string{
		"CLINE_DIR":               "moved/data/settings/cline_mcp_settings.json",
		"CLINE_DATA_DIR":          "moved/settings/cline_mcp_settings.json",
		"CLINE_MCP_SETTINGS_PATH": "moved",
	} {
		m := emptyMachine(t)
		m.Env = []string{variable + "=" + filepath.Join(m.Home, "moved")}
		const settings = `{"mcpServers": {"runs": {"transport": {"type": "stdio", "command": "a"}, "enabled": false}}}`
		wantServers(t, m, &cline, map[string]string{"~/" + file: settings}, "user runs a")
	}
}

func TestKirosCustomAgents(t *testing.T) {
	const others = `"name": "dev", "prompt": null, "tools": ["@db"], "includeMcpJson": true,
		"hooks": {"agentSpawn": [{"command": "git status"}]}, "toolsSettings": {"shell": {"allowedCommands": ["ls"]}}`
	m := emptyMachine(t)
	wantServers(t, m, &kiro, map[string]string{
		"~/.kiro/agents/dev.json":                  `{` + others + `, "mcpServers": {"db": {"command": "a"}}}`,
		"~/.kiro/agents/none.json":                 `{` + others + `}`,
		"~/.kiro/agents/null.json":                 `{` + others + `, "mcpServers": null}`,
		"~/.kiro/agents/ops.json":                  `{"mcpServers": {"db": {"command": "b"}}}`,
		"~/.kiro/agents/agent_config.json.example": `{"mcpServers": {"db": {"command": "unused"}}}`,
		".kiro/agents/team.json":                   `{` + others + `, "mcpServers": {"db": {"command": "c"}}}`,
	}, "user db a", "user db b", "project db c")
	if found := m.ReadFile(m.home(".kiro/agents/none.json")); len(found.Servers)+len(found.Problems) > 0 {
		t.Errorf("an agent with no servers gave %+v", found)
	}
}
