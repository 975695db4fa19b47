package scan

import (
	"cmp"
	"os"
	"slices"
	"sync"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/textfile"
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
	nodes    func() definitionIndex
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
		sc.Servers = append(sc.Servers, s)
		for _, e := range t.Entries {
			sc.entries = append(sc.entries, newEntry(e, sc.Checkout.byPath[e.File]))
		}
	}
	sc.clients = clientsOf(sc.Servers)
	sc.addGoneServers()
	indexes := map[string]func() definitionIndex{}
	for _, s := range sc.Servers {
		if indexes[s.file] == nil {
			indexes[s.file] = sync.OnceValue(func() definitionIndex { return indexDefinitions(s.file) })
		}
		s.nodes = indexes[s.file]
	}
}

// compare finds the server's changes. If it was not listed, its pins stand in, so that a pull request which edits
// the lock is scanned too.
func (sc *scanner) compare(s *Server, t *source.Target) {
	if sc.Lock == nil {
		return
	}
	pins := sc.Lock.Servers[t.Key]
	if pins != nil || !t.Disabled() {
		s.changes = pins.Changes(t.Key, t.Catalog)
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
		for i, def := range s.Catalog[kind] {
			jobs = append(jobs, func() []report.Finding {
				if kind == catalog.Tool {
					s.capabilities[i] = inspect.Capabilities(def)
					s.toolTokens[i] = tokens.Definition(&def)
				}
				findings := report.OnDefinition(s.Name, def, inspect.Definition(def, s.Catalog))
				for j := range findings {
					s.locate(&findings[j])
				}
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
		s.cost.Heaviest = append(s.cost.Heaviest, report.ToolCost{Name: s.Catalog[catalog.Tool][i].Name, Tokens: n})
	}
	slices.SortStableFunc(s.cost.Heaviest, func(a, b report.ToolCost) int { return cmp.Compare(b.Tokens, a.Tokens) })
	s.cost.Heaviest = s.cost.Heaviest[:min(len(s.cost.Heaviest), heaviest)]
}

// finding reports on the server as a whole.
func (s *Server) finding(r *inspect.Rule, message, evidence string) report.Finding {
	f := report.NewFinding(r, message, evidence)
	f.Server = s.Name
	s.locate(&f)
	return f
}

func (s *Server) findingOn(r *inspect.Rule, def catalog.Definition, pointer, message, evidence string) report.Finding {
	f := report.NewFinding(r, message, evidence)
	f.Server, f.Kind, f.Name, f.Pointer = s.Name, def.Kind, def.Name, pointer
	s.locate(&f)
	return f
}

// locate gives a finding the line of its definition in a saved catalog, or else of the server's entry in a config.
func (s *Server) locate(f *report.Finding) {
	if len(s.entries) > 0 && (s.file == "" || f.Name == "" || f.Kind == catalog.Launch) {
		f.File, f.Line = s.entries[0].File, s.entries[0].Line
		return
	}
	f.File = s.file
	if s.file == "" || f.Name == "" {
		return
	}
	nodes := s.nodes()
	node := cmp.Or(nodes[definitionKey{s.Name, f.Kind, f.Name}], nodes[definitionKey{"", f.Kind, f.Name}])
	node = cmp.Or(node.Get(jsontree.Steps(f.Pointer)...), node)
	if node != nil {
		f.Line = node.Line
	}
}

// A definitionIndex says where in a file each definition is.
type definitionIndex map[definitionKey]*configtree.Node

type definitionKey struct {
	server string // "" in a file that names none
	kind   catalog.Kind
	name   string
}

// indexDefinitions finds the definitions in a saved catalog or a lock, in any of their forms. It serves only to give
// findings a line, so a file that it cannot read has none.
func indexDefinitions(path string) definitionIndex {
	const largest = 32 << 20
	index := definitionIndex{}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return index
	}
	text, _ := textfile.Read(path)
	if document, err := configtree.Parse(text, configtree.JSON); err == nil {
		indexNode(index, document.Root, definitionKey{kind: catalog.Tool}, 0)
	}
	return index
}

func indexNode(index definitionIndex, n *configtree.Node, at definitionKey, depth int) {
	for _, item := range n.Elements() {
		at.name = cmp.Or(item.Get("name").Str(), item.Get("uriTemplate").Str())
		index[at] = item
	}
	for _, m := range n.Fields() {
		inner := at
		pinned := m.Value.Get("definition") // as a lock holds it
		i := slices.IndexFunc(catalog.Kinds, func(k catalog.Kind) bool { return k.Field() == m.Key })
		switch {
		case pinned != nil && i < 0:
			index[definitionKey{at.server, at.kind, m.Key}] = pinned
			continue
		case i >= 0 && catalog.Kinds[i].Single():
			index[definitionKey{at.server, catalog.Kinds[i], string(catalog.Kinds[i])}] = m.Value
			continue
		case i >= 0:
			inner.kind = catalog.Kinds[i]
		case at.server != "" || depth > 3:
			continue
		case m.Key != "servers" && m.Key != "result":
			inner.server = m.Key
		}
		indexNode(index, m.Value, inner, depth+1)
	}
}
