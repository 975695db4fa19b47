package scan

import (
	"path"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
)

// A role is what a file is to an agent. One file can have several.
type role uint8

const (
	roleConfig   role = 1 << iota // lists servers
	roleSettings                  // holds hooks, permissions or tasks
	roleGuide                     // is read by the model as instructions
	roleScript                    // is run by a skill or a hook
)

// Patterns match the end of a path, in lower case, since agents on macOS and Windows find files in any case.
// A pattern that ends in "/" matches everything under that folder.
const (
	configFiles = `mcp.json .mcp.json mcp_config.json mcp-config.json mcp_settings.json cline_mcp_settings.json
		claude_desktop_config.json .continue/config.yaml ` + manifests
	manifests = `gemini-extension.json .claude-plugin/plugin.json .codex-plugin/plugin.json
		.cursor-plugin/plugin.json .github/plugin/plugin.json`
	settingsFiles = `.claude/settings.json .claude/settings.local.json .codex/config.toml .codex/hooks.json
		.gemini/settings.json .cursor/hooks.json .cursor/cli.json .windsurf/hooks.json .github/hooks/*.json
		.github/hooks/*/hooks.json hooks/hooks.json .claude-plugin/plugin.json .vscode/settings.json
		.vscode/tasks.json *.code-workspace opencode.json opencode.jsonc .zed/settings.json .amp/settings.json
		.kiro/hooks/*.hook`
	guideFiles = `agents.md agent.md agents.override.md claude.md claude.local.md gemini.md qwen.md warp.md
		conventions.md skill.md .cursorrules .windsurfrules .clinerules .roorules .roorules-* .roomodes
		.goosehints .rules .github/copilot-instructions.md .junie/guidelines.md *.instructions.md *.prompt.md
		*.chatmode.md *.agent.md`
	guideTrees = `.cursor/rules/ .cursor/commands/ .windsurf/rules/ .windsurf/workflows/ .roo/rules*/
		.roo/commands/ .clinerules/ .continue/rules/ .continue/prompts/ .kiro/steering/ .amazonq/rules/
		.github/instructions/ .github/prompts/ .github/chatmodes/ .github/agents/ .claude/commands/
		.claude/agents/ .claude/rules/ .claude/output-styles/ .gemini/commands/ .codex/prompts/ .opencode/agent*/
		.opencode/command*/`
	scriptTrees = `.claude/hooks/ .cursor/hooks/ .codex/hooks/ .gemini/hooks/ .github/hooks/
		.opencode/plugin*/ .opencode/tool*/`

	guideExtensions  = ".md .mdc .mdx .markdown .txt .toml .yaml .yml .prompt"
	scriptExtensions = shell.ScriptExtensions

	// These hold other people's code or a tool's cache.
	// A checkout's own .gitignore is not obeyed: it could hide a file.
	dependencyFolders = "node_modules .git .hg .svn __pycache__ .venv"
	buildFolders      = `vendor venv target bower_components site-packages .tox .mypy_cache .pytest_cache
		.ruff_cache .next .nuxt .gradle .terraform .yarn .pnpm-store`
)

// A layout tells files' roles from their paths.
type layout struct {
	byRole map[role][][]string
}

func newLayout() layout {
	split := func(patterns ...string) (all [][]string) {
		for _, pattern := range patterns {
			all = append(all, strings.Split(strings.ToLower(pattern), "/"))
		}
		return all
	}
	return layout{map[role][][]string{
		roleConfig:   split(append(strings.Fields(configFiles), agent.ProjectFiles()...)...),
		roleSettings: split(strings.Fields(settingsFiles)...),
		roleGuide:    split(strings.Fields(guideFiles + " " + guideTrees)...),
		roleScript:   split(strings.Fields(scriptTrees)...),
	}}
}

// roleOf classifies a slash-separated path. In a skill's folder, every document and script counts.
func (l layout) roleOf(file string, inSkill bool) role {
	parts := strings.Split(strings.ToLower(file), "/")
	folders := parts[:len(parts)-1]
	extension := path.Ext(parts[len(parts)-1])
	isDocument := hasWord(guideExtensions, extension)
	isScript := hasWord(scriptExtensions, extension)
	var roles role
	for r, patterns := range l.byRole {
		fitsTree := extension == "" || r == roleGuide && isDocument || r == roleScript && isScript
		for _, pattern := range patterns {
			last := len(pattern) - 1
			isTree := pattern[last] == ""
			if !isTree && endsWith(parts, pattern) || isTree && fitsTree && passesThrough(folders, pattern[:last]) {
				roles |= r
			}
		}
	}
	switch {
	case !inSkill || roles != 0:
		return roles
	case isScript || extension == "" && passesThrough(folders, []string{"scripts"}):
		return roleScript
	case hasWord(".md .mdx .markdown .txt", extension):
		return roleGuide
	}
	return 0
}

// steers reports whether a folder is, or lies in, one that agents look into.
func (l layout) steers(folder string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(folder), "/"), func(name string) bool {
		if name == "skills" || name == ".agents" {
			return true
		}
		for _, patterns := range l.byRole {
			if slices.ContainsFunc(patterns, func(p []string) bool { return len(p) > 1 && p[0] == name }) {
				return true
			}
		}
		return false
	})
}

func endsWith(parts, pattern []string) bool {
	if len(parts) < len(pattern) {
		return false
	}
	return slices.EqualFunc(parts[len(parts)-len(pattern):], pattern, func(part, want string) bool {
		if !strings.Contains(want, "*") {
			return part == want
		}
		return matchGlob(want, part)
	})
}

func passesThrough(parts, pattern []string) bool {
	for end := len(pattern); end <= len(parts); end++ {
		if endsWith(parts[:end], pattern) {
			return true
		}
	}
	return false
}
