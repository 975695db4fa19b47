package agent

import (
	"cmp"
	"path/filepath"
	"slices"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

// geminiSystemSettings outrank all others.
func geminiSystemSettings(m *Machine) string {
	if file := m.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"); file != "" {
		return file
	}
	return m.onThisSystem("/etc/gemini-cli/settings.json", "/Library/Application Support/GeminiCli/settings.json",
		"C:/ProgramData/gemini-cli/settings.json")
}

// geminiSystemDefaults rank below all others.
func geminiSystemDefaults(m *Machine) string {
	beside := filepath.Join(filepath.Dir(geminiSystemSettings(m)), "system-defaults.json")
	return cmp.Or(m.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), beside)
}

// readGeminiSystem adds the administrator's servers, and marks the entries that another replaces.
func (s *search) readGeminiSystem() {
	system, defaults := geminiSystemSettings(s.Machine), geminiSystemDefaults(s.Machine)
	s.readFiles(system, origin{scope: Managed})
	s.readFiles(defaults, origin{scope: Managed})
	for _, server := range s.own() {
		var outranking []string
		if server.File != system {
			outranking = append(outranking, system)
		}
		if server.File == defaults {
			outranking = append(outranking, geminiSettings(s.Machine))
		}
		hasIt := func(file string) bool { return s.load(file).Get("mcpServers", server.Name) != nil }
		if i := slices.IndexFunc(outranking, hasIt); i >= 0 {
			server.ReplacedBy = outranking[i]
		}
	}
}

// readGeminiServerCommand reads "mcp.serverCommand", a command line that Gemini CLI runs as the server "mcp".
func (s *search) readGeminiServerCommand() {
	highestFirst := []origin{
		{scope: Managed, file: geminiSystemSettings(s.Machine)},
		{scope: Project, file: join(s.Dir, ".gemini/settings.json"), project: s.Dir},
		{scope: User, file: geminiSettings(s.Machine)},
		{scope: Managed, file: geminiSystemDefaults(s.Machine)},
	}
	path := []string{"mcp", "serverCommand"}
	for _, from := range highestFirst {
		if from.scope == Project && (s.Dir == "" || from.file == geminiSettings(s.Machine)) {
			continue
		}
		if line := s.load(from.file).Get(path...); line.Str() != "" {
			from.fixed = `it is given as "mcp.serverCommand"; move it to "mcpServers"`
			entry := tree.ObjectOf(&tree.Member{Key: "command", Value: line})
			s.readEntry("mcp", layer{origin: from, line: line.Line, path: path, entry: entry})
			return
		}
	}
}

// noteMixedWithExtension marks the entries that Gemini CLI lays over an extension's, where a guard would change the
// outcome. It would uncover the extension's URL, or hide its arguments.
func (s *search) noteMixedWithExtension() {
	for _, extension := range s.own() {
		if extension.Scope != Plugin || extension.Disabled {
			continue
		}
		for _, entry := range s.own() {
			if entry.Scope == Plugin || entry.Name != extension.Name || entry.Guarded {
				continue
			}
			takesArgs := entry.URL == "" && entry.Entry.Get("args") == nil && len(extension.Args) > 0
			if takesArgs || entry.URL != "" && extension.URL != "" {
				entry.Fixed = "a guard would break it: Gemini CLI merges it with an extension's entry of that name"
			}
		}
	}
}
