package agent

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// ReadFile reads one settings file of any agent, which it tells by the file's
// path or else by its shape. A file that cannot be read is a Problem too.
func (m *Machine) ReadFile(file string) Inventory {
	text, err := textfile.Read(file)
	if err != nil {
		problem := Problem{File: file, Message: describeFileError(file, err)}
		return Inventory{Problems: []Problem{problem}, Files: []string{file}}
	}
	found := m.ReadText(file, text)
	if entries := m.pluginEntriesIn(file); len(entries) > 0 {
		found.Servers = entries
	}
	m.completeFromLayers(file, &found)
	return found
}

// completeFromLayers lets the agent's other settings do two things for a file's entries. They complete one that is only
// a part of an entry, and they switch on one that the file has switched off.
func (m *Machine) completeFromLayers(file string, found *Inventory) {
	a, from := m.identify(file)
	isOff := func(entry *Server) bool { return entry.Disabled }
	if a.layering == nil || len(found.Problems) == 0 && !slices.ContainsFunc(found.Servers, isOff) {
		return
	}
	there := *m
	there.Dir, there.documents = cmp.Or(from.project, m.Dir), nil
	for _, merged := range there.Discover(a).Servers {
		if store.RealPath(merged.File) != store.RealPath(file) {
			continue
		}
		for _, entry := range found.Servers {
			if entry.Name == merged.Name && !merged.Disabled && entry.IgnoredSwitch == "" {
				entry.Disabled = false
			}
		}
		isItsPart := func(p Problem) bool { return p.Server == merged.Name }
		if slices.ContainsFunc(found.Problems, isItsPart) && len(merged.MergedWith()) > 0 {
			merged.File = file
			found.Servers = append(found.Servers, merged)
			found.Problems = slices.DeleteFunc(found.Problems, isItsPart)
		}
	}
}

// pluginEntriesIn returns the entries of an installed plugin's file, with the names and placeholders of its agent.
func (m *Machine) pluginEntriesIn(file string) (entries []*Server) {
	absolute, _ := filepath.Abs(file)
	for a, home := range map[*Agent]string{&claude: claudeHome(m), &codex: codexHome(m), &gemini: geminiHome(m)} {
		if Within(absolute, join(home, "plugins")) || Within(absolute, join(home, "extensions")) {
			entries = slices.DeleteFunc(m.Discover(a).Servers, func(s *Server) bool { return s.File != absolute })
		}
	}
	for _, entry := range entries {
		entry.File = file
	}
	return entries
}

// ReadText is ReadFile for text that was read already.
func (m *Machine) ReadText(file string, text []byte) Inventory {
	s := newSearch(m)
	s.Files, s.isOneFile = []string{file}, true
	var from origin
	s.agent, from = m.identify(file)
	root := s.parse(file, text)
	if root == nil {
		return s.Inventory
	}
	s.documents[file] = root
	byPath := s.agent // if the path names no agent, each table is taken for that of the agent that has such a one
	var tables [][]string
	for _, a := range append([]*Agent{&other, &vscode}, All()...) {
		for _, table := range a.tables {
			// VS Code and OpenCode have one table in common.
			isRead := slices.ContainsFunc(tables, func(read []string) bool { return slices.Equal(read, table) })
			if isRead || !holdsEntries(root, table) {
				continue
			}
			if byPath == &other {
				s.agent = a
			}
			s.readTable(root, table, from)
			tables = append(tables, table)
		}
	}
	s.agent = byPath
	if root.Get("mcpServers").Is(configtree.List) && byPath == &other {
		s.agent = &continueDev
	}
	s.readTable(root, []string{"mcpServers"}, from)
	s.readClaudeProjects(root, file)
	if len(tables) == 0 && root.Get("mcpServers") == nil && slices.ContainsFunc(root.Members, isEntry) {
		s.readTable(root, nil, from)
	}
	return s.Inventory
}

// holdsEntries tells a table of servers from other settings that happen to have its name.
func holdsEntries(root *configtree.Node, table []string) bool {
	n := root.Get(table...)
	switch table[len(table)-1] {
	case "mcp", "extensions":
		return slices.ContainsFunc(n.Fields(), isEntry)
	default:
		return !n.Absent()
	}
}

func isEntry(member *configtree.Member) bool {
	entry, _ := settings(member.Value)
	key, value := find(entry, slices.Concat(commandKeys, urlKeys)...)
	return key != "" && !value.Is(configtree.Object)
}

// IsUserFile reports whether a path is where some agent keeps the person's own servers or hooks.
func (m *Machine) IsUserFile(file string) bool {
	_, from := m.identify(file)
	return from.scope == User || slices.ContainsFunc(All(), func(a *Agent) bool {
		return a.Hook != nil && a.Hook.userFile(m) == file
	})
}

// identify tells from a path whose settings a file holds, and for which scope.
func (m *Machine) identify(file string) (*Agent, origin) {
	absolute := file
	if !filepath.IsAbs(file) {
		absolute = filepath.Join(m.Dir, file)
	}
	parts := strings.Split(filepath.ToSlash(absolute), "/")
	from := origin{scope: Project, file: file, workspace: filepath.Dir(absolute)}
	best, bestLength := &other, 0
	for _, a := range All() {
		for _, pattern := range a.userFiles(m) {
			wanted := strings.Split(filepath.ToSlash(pattern), "/")
			length := commonSuffix(parts, wanted)
			if length == len(wanted) && length == len(parts) {
				return a, origin{scope: User, file: file}
			}
			if length > bestLength && (length > 1 || isDistinctive(wanted[len(wanted)-1])) {
				best, bestLength = a, length
				from.project = ""
			}
		}
		for _, pattern := range a.projectFiles {
			wanted := strings.Split(pattern, "/")
			length := commonSuffix(parts, wanted)
			better := length > bestLength || length == bestLength && a == best
			if length == len(wanted) && better {
				best, bestLength = a, length
				from.project = ancestors(absolute)[length]
			}
		}
	}
	if from.project != "" {
		from.workspace = ""
	}
	return best, from
}

func commonSuffix(parts, patterns []string) int {
	length := 0
	for length < min(len(parts), len(patterns)) {
		part, pattern := parts[len(parts)-1-length], patterns[len(patterns)-1-length]
		if matched, _ := path.Match(pattern, part); !matched && part != pattern {
			break
		}
		length++
	}
	if length > 0 && patterns[len(patterns)-length] == "*" {
		length-- // any folder at all is no evidence
	}
	return length
}

// isDistinctive reports whether a file's name alone says whose it is.
func isDistinctive(name string) bool {
	stem := strings.TrimPrefix(strings.TrimSuffix(name, path.Ext(name)), ".")
	common := []string{"mcp", "settings", "config", "default", "*", "mcp-config", "mcp_config", "mcp_settings"}
	return !slices.Contains(common, stem)
}
