package agent

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

// Codex prefers the person's entry to a plugin's, and then ignores their settings for the plugin's. A project's entry
// is laid over the person's, so nothing of theirs outranks it.
var codexOverriding = overriding{
	tables: map[Scope]func(*Machine) (string, []string){
		Plugin: func(m *Machine) (string, []string) { return codexConfig(m), []string{"mcp_servers"} },
	},
	settings:        codexOverrideSettings,
	mergesNamesakes: true,
}

func codexOverrideSettings(s *Server) tree.Fields {
	_, passed := s.inheritedHeaders()
	passed = slices.Concat([]string{"CODEX_HOME"}, s.PassEnv, passed)
	if s.URL != "" {
		passed = append(passed, networkVariables...)
	}
	copied := codexSettings(s.Entry).Overlaid(codexSettings(s.policy))
	settings := tree.Fields{}.With("env_vars", tree.Values(passed...)).Overlaid(copied)
	var marks []string
	for _, setting := range leavesOf(nil, copied) {
		marks = append(marks, setting.mark())
	}
	if len(marks) == 0 {
		return settings
	}
	return settings.With("env", tree.Fields{}.With(copiedVariable, strings.Join(marks, " ")))
}

// codexSettings returns the permissions and timeouts in a server's table.
func codexSettings(table *tree.Node) tree.Fields {
	return slices.Concat(
		copySettings(table, tree.Number, "startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec"),
		copySettings(table, tree.Bool, "required", "supports_parallel_tool_calls"),
		copySettings(table, tree.String, "default_tools_approval_mode"),
		copySettings(table, tree.List, "enabled_tools", "disabled_tools"),
		copySettings(table, tree.Object, "tools"),
	)
}

// mark is a short digest of a setting and its value, by which a copy is told from what was saved beside it.
func (l leaf) mark() string {
	return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, "%q %q", l.path, l.value)))
}

// savedInCodexOverride returns the settings that the person or Codex has put into the entry's override, such as an
// "always allow". One that the person has since set anew for the plugin's server is left out.
func (s *Server) savedInCodexOverride() (saved tree.Fields) {
	override := s.Override.entry
	wasCopied := func(setting leaf) bool { return slices.Contains(copiedKeys(override), setting.mark()) }
	settings := append(codexSettings(override), copySettings(override, tree.Bool, "enabled")...)
	for _, setting := range leavesOf(nil, settings) {
		forPlugin := leaf{path: setting.path, value: tree.Copy(s.policy.Get(setting.path...))}
		isSetAnew := forPlugin.value != nil && setting.path[0] != "enabled" && !wasCopied(forPlugin)
		if wasCopied(setting) || isSetAnew {
			continue
		}
		nested := setting.value
		for _, key := range slices.Backward(setting.path[1:]) {
			nested = tree.Fields{}.With(key, nested)
		}
		saved = saved.Overlaid(tree.Fields{}.With(setting.path[0], nested))
	}
	return saved
}

// KeepSaved returns the edits that move what was saved into the entry's override to where its agent keeps that for the
// entry itself. They are for the override's file, when the override is taken out.
func (s *Server) KeepSaved() []tree.Edit {
	if s.Override == nil || s.Agent != codex.ID {
		return nil
	}
	saved := s.savedInCodexOverride()
	if len(saved) == 0 {
		return nil
	}
	before, _ := tree.Copy(s.policy).(tree.Fields) // which TOML may have spread over many tables
	return []tree.Edit{tree.Delete(s.policyPath), tree.AddTable(s.policyPath, before.Overlaid(saved))}
}

// isInCodexProject reports whether any project that Codex trusts has an entry of that name. Codex would mix an override
// into it there, and would not start at all if only one of the two had a URL.
func isInCodexProject(m *Machine, name string) bool {
	s := newSearch(m)
	s.agent = &codex
	return slices.ContainsFunc(codexProjects(s), func(folder string) bool {
		return s.load(join(folder, ".codex/config.toml")).Get("mcp_servers", name) != nil
	})
}
