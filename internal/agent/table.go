package agent

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/agent/configtree"
)

// namedLayer is one entry of a table.
type namedLayer struct {
	name string
	layer
}

// readTable reads the entries at path, each as a server of its own.
func (s *search) readTable(root *configtree.Node, path []string, from origin) {
	first := len(s.Problems)
	for _, item := range s.entriesAt(root, path, from) {
		s.readEntry(item.name, item.layer)
	}
	slices.SortStableFunc(s.Problems[first:], func(a, b Problem) int { return a.Line - b.Line })
}

func (s *search) readEntry(name string, l layer) {
	server := s.newServer(name, l)
	line, err := server.read(s.agent)
	if err != nil {
		s.Problems = append(s.Problems, s.faultOf(server, line, err)...)
		return
	}
	// To name a file must not start what its author meant to switch off.
	server.Disabled = server.Disabled || l.disabled || s.isOneFile && server.IgnoredSwitch != ""
	s.Servers = append(s.Servers, server)
}

// entriesAt returns the entries at path: an object by name, or a list of entries that each have a "name".
func (s *search) entriesAt(root *configtree.Node, path []string, from origin) (items []namedLayer) {
	add := func(name string, line int, entry *configtree.Node, step string) {
		at := append(slices.Clone(path), step)
		switch {
		case from.scope.IsOwn() && parseOverride(entry) != nil:
		case s.agent.isSetting != nil && s.agent.isSetting(root, at):
		case name == "":
			s.report(from.file, line, "", "an entry has no name")
		default:
			items = append(items, namedLayer{name, layer{origin: from, line: line, path: at, entry: entry}})
		}
	}
	switch table := root.Get(path...); {
	case table.Absent():
	case table.Kind == configtree.Object:
		last := map[string]*configtree.Member{}
		for _, member := range table.Members {
			last[member.Key] = member
		}
		for _, member := range table.Members {
			if later := last[member.Key]; later != member {
				message := fmt.Sprintf("defined again on line %d, which is the entry in use; remove one", later.Line)
				s.report(from.file, member.Line, member.Key, message)
			} else if !isComment(member) {
				add(member.Key, member.Line, member.Value, member.Key)
			}
		}
	case table.Kind == configtree.List:
		for i, item := range table.Items {
			add(item.Get("name").Str()+item.Get("uses").Str(), item.Line, item, strconv.Itoa(i))
		}
	default:
		message := fmt.Sprintf("%q must be an object of servers, not %s", strings.Join(path, "."), table.Kind)
		s.report(from.file, table.Line, "", message)
	}
	return items
}

// isComment recognises the keys that people use for notes in plain JSON.
func isComment(member *configtree.Member) bool {
	return member.Value.Is(configtree.String) && strings.IndexAny(member.Key, "/_$#") == 0
}

// newServer returns an entry that has yet to be read.
func (s *search) newServer(name string, l layer) *Server {
	server := &Server{
		Name:       l.prefix + strings.ToValidUTF8(name, "\uFFFD"),
		Agent:      s.agent.ID,
		Scope:      l.scope,
		Project:    l.project,
		File:       l.file,
		Line:       l.line,
		Entry:      l.entry,
		Path:       l.path,
		Untrusted:  l.untrusted,
		Unapproved: l.unapproved,
		Fixed:      l.fixed,
		variables:  l.variables,
		exported:   l.exported,
		defaultCwd: l.cwd,
		workspace:  l.workspace,
		home:       s.Home,
		readOn:     s.Machine,
	}
	if l.scope == Managed {
		server.Fixed = "it comes from an administrator's settings"
	}
	return server
}

// faultOf returns the problem of an entry that could not be read, or none if it is no server.
func (s *search) faultOf(server *Server, line int, err error) []Problem {
	if errors.Is(err, errNoServer) {
		return nil
	}
	return []Problem{s.problem(server.File, line, server.Name, err.Error())}
}
