package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mcptack/mcptack/internal/agent/configtree"
)

// Discover finds the servers of these agents, or of all if none is named: the
// person's own, their plugins', and those of the project in the working folder.
func (m *Machine) Discover(agents ...*Agent) Inventory {
	if len(agents) == 0 {
		agents = All()
	}
	s := newSearch(m)
	folders := m.projectFolders()
	for _, a := range agents {
		s.agent = a
		s.first = len(s.Servers)
		s.seen = map[string]bool{}
		if a.layering != nil {
			s.readLayers()
		} else {
			s.readEachFile(folders)
		}
		if a.extend != nil {
			a.extend(s)
		}
		s.joinOverrides()
		s.applyPolicy()
	}
	return s.Inventory
}

// readEachFile is for an agent that takes a whole entry from one file.
func (s *search) readEachFile(projects []string) {
	for _, pattern := range s.agent.userFiles(s.Machine) {
		s.readFiles(pattern, origin{scope: User})
	}
	for _, folder := range projects {
		s.readProject(folder)
	}
}

// Present reports whether the person has this agent, going by its settings folder.
func (a *Agent) Present(m *Machine) bool {
	if a.signs != nil {
		return slices.ContainsFunc(append(a.signs(m), a.userFiles(m)...), exists)
	}
	return slices.ContainsFunc(a.userFiles(m), func(file string) bool { return exists(filepath.Dir(file)) })
}

// search gathers an inventory, one agent after another.
type search struct {
	Inventory
	*Machine
	agent *Agent
	first int             // the index in Servers at which this agent's begin
	seen  map[string]bool // files whose entries the agent already has
	// isOneFile is set while a file is read by its name, and not as an agent would find it.
	isOneFile bool
}

func newSearch(m *Machine) *search {
	if m.documents == nil {
		m = m.ParsingOnce()
	}
	return &search{Machine: m, seen: map[string]bool{}}
}

// origin is what entries have in common because of where they were found.
type origin struct {
	scope        Scope
	file         string
	text         string // of settings that a variable holds; file then names the variable
	project      string
	profile      string // with which alone the agent reads the file
	untrusted    bool
	fixed        string // see Server.Fixed
	workspace    string
	cwd          string // of those that name none
	prefix       string // of their names
	variables    map[string]string
	exported     []string
	disabled     bool
	unapproved   bool
	onlyDeclared bool // a plugin's manifest names its servers in place of .mcp.json, and not beside it
	listing      pluginListing
}

// A pluginListing is the place of a marketplace's entry for a plugin.
type pluginListing struct {
	file string
	path []string
}

// own returns the current agent's servers so far.
func (s *search) own() []*Server { return s.Servers[s.first:] }

func (s *search) readProject(folder string) {
	patterns := s.agent.projectFiles
	if len(s.agent.sharedFiles) > 0 && s.agent.Present(s.Machine) {
		patterns = slices.Concat(patterns, s.agent.sharedFiles)
	}
	for _, pattern := range patterns {
		s.readFiles(join(folder, pattern), origin{scope: Project, project: folder})
	}
}

func (s *search) readFiles(pattern string, from origin) {
	for _, file := range s.glob(pattern) {
		from.file = file
		root := s.load(from.file)
		if root == nil {
			continue
		}
		// Two spellings of one file, as when the working folder is the home folder, count once.
		if real, _ := filepath.EvalSymlinks(from.file); !s.seen[real] {
			s.seen[real] = true
			for _, table := range s.agent.serverTables() {
				s.readTable(root, table, from)
			}
		}
	}
}

// glob expands "*" alone, since a folder's name may hold any other special character.
func (s *search) glob(pattern string) []string {
	star := strings.Index(pattern, "*")
	if star < 0 {
		return []string{pattern}
	}
	folder := filepath.Dir(pattern[:star+1])
	name, rest, _ := strings.Cut(pattern[len(folder)+1:], string(filepath.Separator))
	s.Files = append(s.Files, folder)
	entries, _ := os.ReadDir(folder) // a folder that is missing has no matches
	var matches []string
	for _, entry := range entries {
		if matched, _ := filepath.Match(name, entry.Name()); matched && !strings.Contains(entry.Name(), "*") {
			matches = append(matches, s.glob(filepath.Join(folder, entry.Name(), rest))...)
		}
	}
	return matches
}

// load parses a file once. It returns nil for one that is missing, or that it reported as unreadable.
func (s *search) load(file string) *configtree.Node {
	root, loaded := s.documents[file]
	if loaded {
		return root
	}
	s.Files = append(s.Files, file)
	text, err := readRegular(file)
	if err == nil {
		root = s.parse(file, text)
	} else if !isMissing(err) {
		s.report(file, 0, "", describeFileError(file, err))
	}
	s.documents[file] = root
	return root
}

// loadOrigin is load for settings that may be in no file.
func (s *search) loadOrigin(from origin) *configtree.Node {
	if _, loaded := s.documents[from.file]; from.text != "" && !loaded {
		s.documents[from.file] = s.parse(from.file, []byte(from.text))
	}
	return s.load(from.file)
}

func (s *search) parse(file string, text []byte) *configtree.Node {
	document, err := parseSettings(file, text)
	if syntax, ok := errors.AsType[*configtree.SyntaxError](err); ok {
		s.report(file, syntax.Line, "", syntax.Error())
		return nil
	}
	if !document.Root.Is(configtree.Object) && !document.Root.Absent() {
		s.report(file, document.Root.Line, "", fmt.Sprintf("the file must hold an object, not %s", document.Root.Kind))
		return nil
	}
	return document.Root
}

// parseSettings goes by the file's extension, and tries each language if that names none.
func parseSettings(file string, text []byte) (*configtree.Document, error) {
	syntax, named := configtree.SyntaxOf(file)
	document, err := configtree.Parse(text, syntax)
	if err == nil || named || strings.HasPrefix(strings.TrimSpace(string(text)), "{") {
		return document, err
	}
	for _, syntax := range []configtree.Syntax{configtree.TOML, configtree.YAML} {
		if document, err := configtree.Parse(text, syntax); err == nil && document.Root.Is(configtree.Object) {
			return document, nil
		}
	}
	return nil, err
}

func (s *search) report(file string, line int, server, message string) {
	s.Problems = append(s.Problems, s.problem(file, line, server, message))
}

func (s *search) problem(file string, line int, server, message string) Problem {
	if server != "" {
		message = fmt.Sprintf("server %q: %s", server, message)
	}
	return Problem{Agent: s.agent.ID, File: file, Line: line, Server: server, Message: message}
}

// readPlugin reads the servers of a plugin in the layout that several agents
// share: a manifest that holds them or names their files, and .mcp.json.
func (s *search) readPlugin(folder string, from origin, manifests ...string) {
	from.scope, from.workspace = Plugin, folder
	var files []string
	if !from.onlyDeclared {
		files = append(files, ".mcp.json")
	}
	readDeclared := func(file string, path []string) {
		from.file = file
		root := s.load(file)
		switch declared := root.Get(path...); {
		case declared.Is(configtree.Object):
			s.readTable(root, path, from)
		case declared.Is(configtree.String):
			files = append(files, declared.Text)
		default:
			files = append(files, declared.Strings()...)
		}
	}
	for _, manifest := range manifests {
		readDeclared(join(folder, manifest), []string{"mcpServers"})
	}
	first := len(s.Servers)
	if from.listing.file != "" {
		readDeclared(from.listing.file, append(slices.Clone(from.listing.path), "mcpServers"))
	}
	listed := slices.Clone(s.Servers[first:])
	for _, file := range files {
		from.file = join(folder, file)
		if s.seen[from.file+from.project] || filepath.Ext(file) != ".json" {
			continue
		}
		s.seen[from.file+from.project] = true
		if root := s.load(from.file); root.Get("mcpServers") != nil {
			s.readTable(root, []string{"mcpServers"}, from)
		} else {
			s.readTable(root, nil, from)
		}
	}
	s.Servers = slices.DeleteFunc(s.Servers, func(server *Server) bool {
		replaces := func(other *Server) bool { return other.Name == server.Name && other.File != server.File }
		return server.workspace == folder && slices.ContainsFunc(listed, replaces)
	})
}

func checkRegular(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s: not a regular file", path)
	}
	return err
}

func isFile(path string) bool { return checkRegular(path) == nil }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// describeFileError leaves out the path, which a Problem already has.
func describeFileError(file string, err error) string {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return "cannot be read: " + failure.Err.Error()
	}
	return strings.TrimLeft(strings.TrimPrefix(err.Error(), file), ": ")
}
