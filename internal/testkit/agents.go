package testkit

import "testing"

// Agents returns a node_modules folder with our own copies of Claude Code, Codex, Gemini CLI and OpenCode.
func Agents(t testing.TB) string {
	return NPM(t, "@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3",
		"@google/gemini-cli@0.72.0", "opencode-ai@1.19.5")
}
