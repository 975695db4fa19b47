package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestAgentHook(t *testing.T) {
	checkFiles(t, "agent-hook", cases{
		{inspect.Low, `.claude/settings.json: {"hooks":{"PostToolUse":[{"hooks":[{"type":"command","command":"gofmt -w ."}]}]}}`},
		{inspect.Low, `.cursor/hooks.json: {"hooks":{"afterFileEdit":[{"command":"./format"}]}}`},
		{inspect.Low, ".claude/skills/x/SKILL.md: ---\nhooks:\n  Stop:\n    - hooks:\n        - command: make\n---\nText."},
		{inspect.Low, `.claude/settings.json: {"hooks":{"PreToolUse":[{"hooks":[{"command":"./mcptack hook claude"}]}]}}`},
		{none, `.claude/settings.json: {"hooks":{"PreToolUse":[{"hooks":[{"command":"mcptack hook claude"}]}]}}`},
	})
}
