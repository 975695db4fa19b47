package lab

import (
	"maps"
	"slices"
)

func claude() client {
	return client{
		name:      "claude",
		title:     "Claude Code",
		program:   "claude",
		npmBinary: "@anthropic-ai/claude-code-%s/claude",
		config:    ".claude.json",
		toolName:  "mcp__%s__%s",
		files:     claudeFiles,
		env:       claudeEnv,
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
	}
}

func claudeFiles(s setup) map[string]any {
	var allow []string
	if s.approved {
		for _, name := range slices.Sorted(maps.Keys(s.servers)) {
			allow = append(allow, "mcp__"+name)
		}
	}
	return map[string]any{
		".claude.json": object{
			"mcpServers": s.entries(serverEntry.fields),
			// The terminal UI's first-run questions, answered.
			"hasCompletedOnboarding": true,
			"customApiKeyResponses":  object{"approved": []string{placeholderKey}},
			"projects":               object{s.work: object{"hasTrustDialogAccepted": true}},
		},
		".claude/settings.json": object{"permissions": object{"allow": allow}},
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
