package agent

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// An OpenCode plugin adds servers by running code, so no file names them. At each start our own plugin shows mcptack
// the servers that OpenCode has by then. Those that no settings account for are noted in a file, without their secrets,
// and Discover reads that as it would any plugin's. The guard of such a server is handed the whole entry in a variable.

// handedVariable holds that entry, as {"mcp": {NAME: ENTRY}}. It arrives with passedPrefix.
const handedVariable = "OPENCODE_ENTRY"

// projectPlaceholder stands for the working folder in a noted entry, so that one approval holds in every project.
const projectPlaceholder = "workspaceFolder"

func notedServersFile(m *Machine) string { return m.xdg("opencode/mcptack-servers.json") }

func (s *search) readNotedServers(root *tree.Node) {
	variables := map[string]string{projectPlaceholder: s.Dir}
	s.readTable(root, []string{"mcp"}, origin{scope: Plugin, file: notedServersFile(s.Machine), variables: variables})
}

// parseAddedServers reads text in the form of OpenCode's settings. It leaves out an entry that OpenCode cannot start.
func (m *Machine) parseAddedServers(text []byte) ([]*Server, error) {
	document, err := tree.Parse(text, tree.JSON)
	if err != nil {
		return nil, err
	}
	s := newSearch(m)
	s.agent = &opencode
	s.readNotedServers(document.Root)
	return s.Servers, nil
}

// NoteOpenCodeServers is given OpenCode's settings as its plugins have left them, and notes the servers they added.
func (m *Machine) NoteOpenCodeServers(settings []byte) error {
	input, _ := jsontree.Parse(settings) // a fault is reported below
	m = opencode.Working(m, opencodeHook.read(input))
	added, err := m.parseAddedServers(settings)
	if err != nil {
		return err
	}
	known := m.Discover(&opencode).Servers
	added = slices.DeleteFunc(added, func(entry *Server) bool {
		return slices.ContainsFunc(known, func(s *Server) bool { return s.Name == entry.Name && s.Scope != Plugin })
	})
	if len(added) == 0 {
		return m.ForgetOpenCodeServers()
	}
	text, err := m.asNoted(added)
	if err != nil {
		return err
	}
	if before, _ := readRegular(notedServersFile(m)); bytes.Equal(before, text) {
		return nil
	}
	return store.WriteFile(notedServersFile(m), text, store.PrivateFile)
}

// ForgetOpenCodeServers removes the file of noted servers.
func (m *Machine) ForgetOpenCodeServers() error {
	if err := os.Remove(notedServersFile(m)); !isMissing(err) {
		return err
	}
	return nil
}

// handedByOpenCode returns the entry that an override's guard was handed. It is in the form in which it would be noted,
// since that is what was pinned, and EndpointAsAgent starts it as it was handed.
func (m *Machine) handedByOpenCode(name string) (*Server, error) {
	handed, _ := m.parseAddedServers([]byte(m.Getenv(handedVariable))) // a fault leaves it empty
	handed = slices.DeleteFunc(handed, func(s *Server) bool { return s.Name != name })
	text, err := m.asNoted(handed)
	if err != nil {
		return nil, err
	}
	noted, _ := m.parseAddedServers(text)
	if len(noted) == 0 {
		return nil, errors.New("OpenCode did not hand over its entry")
	}
	noted[0].handed = handed[0]
	return noted[0], nil
}

// asNoted returns the text of the file of noted servers.
func (m *Machine) asNoted(servers []*Server) ([]byte, error) {
	var table tree.Fields
	for _, s := range servers {
		table = table.With(s.Name, m.notedEntry(s))
	}
	return tree.Indented(tree.Fields{}.With("version", 1).With("mcp", table))
}

func (m *Machine) notedEntry(s *Server) tree.Fields {
	general := *s
	generalize := m.placeholderWriter().Replace
	written := s.asWritten().mapText(generalize)
	general.Command, general.Args, general.Cwd, general.URL = written.Command, written.Args, written.Cwd, written.URL
	general.Env, general.Headers = mapValues(s.Env, generalize), mapValues(s.Headers, generalize)
	shown := general.Shown()

	var values tree.Fields
	for _, name := range slices.Concat(shown.Env, shown.Headers) {
		value, isShown := shown.Settings[name]
		if !isShown {
			value = cmp.Or(shown.Loads[name], secret.Mask)
		}
		values = values.With(name, value)
	}
	entry := slices.Concat(copySettings(s.Entry, tree.Bool, "enabled"), copySettings(s.Entry, tree.Number, "timeout"))
	if s.URL == "" {
		line := tree.Values(slices.Concat(s.shell, []string{shown.Command}, shown.Args)...)
		return entry.With("type", "local").With("command", line).With("cwd", shown.Cwd).With("environment", values)
	}
	logsIn := !s.Entry.Get("oauth").Absent() && !s.Entry.Get("oauth").False()
	return entry.With("type", "remote").With("url", shown.URL).With("headers", values).With("oauth", logsIn)
}

// placeholderWriter puts placeholders back for what a plugin's code has filled in: the working folder, and secrets from
// the environment, which `pin` can then take from its own.
func (m *Machine) placeholderWriter() *strings.Replacer {
	const shortestSecret = 8
	var pairs []string
	for _, variable := range slices.Sorted(slices.Values(m.Env)) {
		name, value, _ := strings.Cut(variable, "=")
		if secret.Name(name) && len(value) >= shortestSecret {
			pairs = append(pairs, value, "{env:"+name+"}")
		}
	}
	holdsPlugins := Within(m.xdg("opencode"), m.Dir) || Within(m.Home, m.Dir)
	if !holdsPlugins {
		pairs = append(pairs, m.Dir, "${"+projectPlaceholder+"}", store.RealPath(m.Dir), "${"+projectPlaceholder+"}")
	}
	return strings.NewReplacer(pairs...)
}
