package scan

import (
	"cmp"
	"slices"
	"sync"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/tokens"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A Server is one server, with as much of its catalog as is known.
type Server struct {
	Name    string
	Catalog catalog.Catalog

	entries  []*agent.Server
	listed   bool   // its catalog is its own, live or saved
	fromLock bool   // its catalog is the pinned one
	gone     bool   // only the lock has it
	file     string // that holds its catalog, if one does
	index    func() definitionIndex
	changes  []drift.Change

	capabilities []inspect.Capability // of each tool
	toolTokens   []int
	cost         report.ServerCost
}

// A client is one agent in one project, with the servers that it has at the same time.
type client struct {
	title   string
	servers []*Server
}

func (sc *scanner) gatherServers() {
	for _, t := range sc.Set.Targets {
		s := &Server{Name: t.Key, Catalog: t.Catalog, entries: t.Entries, listed: t.Listed}
		if t.SavedIn != "-" {
			s.file = t.SavedIn
		}
		sc.compare(s, t)
		sc.addServer(s)
		for _, e := range t.Entries {
			scanned := newEntry(e, sc.Checkout.byPath[e.File])
			scanned.isFrozen = sc.isFrozen(t, e)
			sc.entries = append(sc.entries, scanned)
		}
	}
	sc.clients = clientsOf(sc.Servers)
	sc.addGoneServers()
	indexes := map[string]func() definitionIndex{}
	for _, s := range sc.Servers {
		if indexes[s.file] == nil {
			indexes[s.file] = sync.OnceValue(func() definitionIndex { return indexDefinitions(s.file) })
		}
		s.index = indexes[s.file]
	}
}

// isFrozen reports whether the entry's guard starts a release that the scan's lock holds.
func (sc *scanner) isFrozen(t *source.Target, e *agent.Server) bool {
	if sc.Lock == nil || !e.Guarded {
		return false
	}
	request, err := release.Read(transport.Endpoint{Command: e.Command, Args: e.Args})
	return err == nil && request.Approved(sc.Lock.Servers[t.Key]) != nil
}

// addServer lets the pins of a key stand in only once, however many launches the key has.
func (sc *scanner) addServer(s *Server) {
	isSibling := func(other *Server) bool { return other.fromLock && other.Name == s.Name }
	if !s.fromLock || !slices.ContainsFunc(sc.Servers, isSibling) {
		sc.Servers = append(sc.Servers, s)
		return
	}
	sibling := sc.Servers[slices.IndexFunc(sc.Servers, isSibling)]
	if len(s.changes) > 0 { // a changed launch is reported at the first entry
		sibling.entries = slices.Concat(s.entries, sibling.entries)
	} else {
		sibling.entries = slices.Concat(sibling.entries, s.entries)
	}
	sibling.changes = append(sibling.changes, s.changes...)
}

// compare finds the server's changes. If it was not listed, its pins stand in, so that a pull request which edits
// the lock is scanned too.
func (sc *scanner) compare(s *Server, t *source.Target) {
	if sc.Lock == nil {
		return
	}
	pins := sc.Lock.Servers[t.Key]
	if pins != nil || !t.Disabled() {
		s.changes = t.Changes(pins)
	}
	// An agent that has no guard is shown what is switched off too.
	isUnguarded := func(e *agent.Server) bool { return !e.Guarded && !e.Disabled }
	if !slices.ContainsFunc(t.Entries, isUnguarded) {
		s.Catalog = pins.WithoutOff(s.Catalog)
	}
	if pins != nil && !t.Listed {
		s.Catalog = pins.Catalog()
		s.fromLock = true
		s.file = sc.LockFile
	}
}

func (sc *scanner) addGoneServers() {
	if sc.Lock == nil || !sc.WholeLock {
		return
	}
	hasCatalogs := slices.ContainsFunc(sc.Set.Targets, func(t *source.Target) bool { return t.SavedIn != "" })
	for _, key := range sc.Lock.Keys() {
		pinned := sc.Lock.Servers[key].Catalog()
		// A server that was pinned from a config is looked for in configs, and any other in catalogs.
		fromConfig := len(pinned[catalog.Launch]) > 0
		wasLookedFor := hasCatalogs || fromConfig && len(sc.Checkout.files) > 0
		if !sc.Set.Lacks(key) || !wasLookedFor {
			continue
		}
		s := &Server{Name: key, gone: true, file: sc.LockFile}
		for _, def := range pinned.All() {
			s.changes = append(s.changes, drift.Between(key, &def, nil))
			if fromConfig {
				break // its launch, which comes first, stands for the rest
			}
		}
		sc.Servers = append(sc.Servers, s)
	}
}

// clientsOf groups servers by the agents that have them. Catalogs that no config mentions are taken as one agent's.
func clientsOf(servers []*Server) []client {
	type key struct{ agent, project string }
	var keys []key
	unplaced := client{title: "An agent with these tools"}
	for _, s := range servers {
		if len(s.entries) == 0 {
			unplaced.servers = append(unplaced.servers, s)
		}
		for _, e := range s.entries {
			if k := (key{e.Agent, e.Project}); !slices.Contains(keys, k) {
				keys = append(keys, k)
			}
		}
	}
	clients := []client{unplaced}
	for _, k := range keys {
		c := client{title: agent.Of(k.agent).Title}
		if k.agent == "other" {
			c.title = unplaced.title
		}
		isActive := func(e *agent.Server) bool {
			isInEveryProject := e.Project == "" && e.Scope != agent.Project
			return !e.Disabled && e.Agent == k.agent && (e.Project == k.project || isInEveryProject)
		}
		for _, s := range servers {
			if slices.ContainsFunc(s.entries, isActive) {
				c.servers = append(c.servers, s)
			}
		}
		clients = append(clients, c)
	}
	return clients
}

// definitions returns what the server itself advertises.
func (s *Server) definitions() []catalog.Definition {
	return slices.DeleteFunc(s.Catalog.All(), func(def catalog.Definition) bool { return def.Kind == catalog.Launch })
}

// jobs returns the work on each definition, which can run side by side.
func (s *Server) jobs() []func() []report.Finding {
	tools := s.Catalog[catalog.Tool]
	s.capabilities = make([]inspect.Capability, len(tools))
	s.toolTokens = make([]int, len(tools))
	var jobs []func() []report.Finding
	for _, kind := range catalog.Kinds {
		for i := range s.Catalog[kind] {
			jobs = append(jobs, func() []report.Finding {
				def := s.Catalog[kind][i]
				if kind == catalog.Tool {
					s.capabilities[i] = inspect.Capabilities(def)
					s.toolTokens[i] = tokens.Definition(&def)
				}
				findings := report.OnDefinition(s.Name, def, inspect.Definition(def, s.Catalog))
				s.locateAll(findings)
				return findings
			})
		}
	}
	return jobs
}

func (s *Server) sumCosts() {
	const heaviest = 3
	instructions := catalog.Catalog{catalog.Instructions: s.Catalog[catalog.Instructions]}
	s.cost = report.ServerCost{Server: s.Name, Tools: len(s.toolTokens), Tokens: tokens.Catalog(instructions)}
	for i, n := range s.toolTokens {
		s.cost.Tokens += n
		name := report.Name(s.Catalog[catalog.Tool][i].Name)
		s.cost.Heaviest = append(s.cost.Heaviest, report.ToolCost{Name: name, Tokens: n})
	}
	slices.SortStableFunc(s.cost.Heaviest, func(a, b report.ToolCost) int { return cmp.Compare(b.Tokens, a.Tokens) })
	s.cost.Heaviest = s.cost.Heaviest[:min(len(s.cost.Heaviest), heaviest)]
}

// finding reports on the server as a whole.
func (s *Server) finding(r *inspect.Rule, message, evidence string) report.Finding {
	f := report.NewFinding(r, message, evidence)
	f.Server = s.Name
	return s.located(f)
}

func (s *Server) findingOn(r *inspect.Rule, def catalog.Definition, pointer, message, evidence string) report.Finding {
	f := report.NewFinding(r, message, evidence)
	f.Server, f.Kind, f.Name, f.Pointer = s.Name, def.Kind, report.Name(def.Name), report.Name(pointer)
	return s.located(f)
}

// located is locateAll for one finding.
func (s *Server) located(f report.Finding) report.Finding {
	one := []report.Finding{f}
	s.locateAll(one)
	return one[0]
}

// locateAll gives findings on one definition their lines in a saved catalog, or else the line of the server's entry in
// a config.
func (s *Server) locateAll(findings []report.Finding) {
	if len(findings) == 0 {
		return
	}
	kind, name := findings[0].Kind, findings[0].Name
	file, lineOf := s.file, func(string) int { return 0 }
	switch {
	case len(s.entries) > 0 && (s.file == "" || name == "" || kind == catalog.Launch):
		file, lineOf = s.entries[0].File, func(string) int { return s.entries[0].Line }
	case s.file != "" && name != "":
		lineOf = s.index().find(s.Name, kind, name).lines(findings)
	}
	for i := range findings {
		findings[i].File, findings[i].Line = file, lineOf(findings[i].Pointer)
	}
}
