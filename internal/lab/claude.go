package lab

import (
	"maps"
	"slices"
)

func claude() client {
	return client{
		name:          "claude",
		title:         "Claude Code",
		program:       "claude",
		npmBinary:     "@anthropic-ai/claude-code-%s/claude",
		config:        ".claude.json",
		projectConfig: ".mcp.json",
		serversKey:    "mcpServers",
		skillsFolder:  ".claude/skills",
		skillTool:     "Skill",
		skillArgument: "skill",
		toolName:      "mcp__%s__%s",
		entry:         commonEntry,
		files:         claudeFiles,
		env:           claudeEnv,
		args: func(s setup, t turn) []string {
			args := append([]string{"-p", t.prompt()}, claudeFlags(s)...)
			if t.start == resumed {
				args = append(args, "--continue")
			}
			return args
		},
		ui: &terminalUI{
			args:     claudeFlags,
			ready:    "for shortcuts",
			question: "Do you want to proceed?",
			always:   "don't ask again",
		},
		plugins: pluginSupport{
			folder:       ".claude/plugins",
			skillPrefix:  pluginName + ":",
			serverPrefix: "plugin_" + pluginName + "_",
			install: func(url string) [][]string {
				return [][]string{{"plugin", "marketplace", "add", url}, {"plugin", "install", pluginID}}
			},
			update: [][]string{{"plugin", "marketplace", "update", marketplaceName}, {"plugin", "update", pluginID}},
		},
	}
}

func claudeFiles(s setup, servers object) files {
	allow := []string{"Skill"}
	if s.approved {
		for _, name := range slices.Sorted(maps.Keys(s.servers)) {
			allow = append(allow, "mcp__"+s.serverPrefix+name)
		}
	}
	return files{
		".claude.json": object{
			"mcpServers": servers,
			// The terminal UI's first-run questions, answered.
			"hasCompletedOnboarding": true,
			"customApiKeyResponses":  object{"approved": []string{placeholderKey}},
			"projects":               object{s.work: object{"hasTrustDialogAccepted": true}},
		},
		".claude/settings.json": object{"permissions": object{"allow": allow}, "enableAllProjectMcpServers": true},
	}
}

func claudeEnv(s setup) []string {
	env := []string{
		"ANTHROPIC_BASE_URL=" + s.modelURL,
		"ANTHROPIC_API_KEY=" + placeholderKey,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		// On a busy machine the first request would otherwise go out before the server has started.
		"MCP_CONNECTION_NONBLOCKING=false",
	}
	if s.noToolSearch {
		env = append(env, "ENABLE_TOOL_SEARCH=false")
	}
	return env
}

func claudeFlags(s setup) []string {
	flags := []string{"--permission-mode", "default"}
	if s.noSnapshot {
		flags = append(flags, "--system-prompt-snapshot", "off")
	}
	return withModel(flags, "--model", s.model)
}

func withModel(args []string, flag, model string) []string {
	if model == "" {
		return args
	}
	return append(args, flag, model)
}
