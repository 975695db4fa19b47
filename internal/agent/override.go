package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// An override guards an entry whose file is not the person's to edit: a plugin's, or a project's shared one. It is an
// entry of the same name in the person's own settings, which the agent prefers. It holds no launch. It names the entry
// that it stands for, and its guard reads that afresh at each start.
//
// Discover lists no override as a server. It gives the override's guard to the entry that it stands for, so that
// entry keeps its scope, its key and its approval.
//
// While that entry is away, switched off or not approved in the agent, the override is idle: its guard starts nothing
// and offers no tools. It stays, since an agent reads its settings before any hook could put it back. Only one that is
// in the way of another entry has to go at once.

// A Ref names the entry that an override stands for. It names no file, since a plugin's moves with each version, and
// a project's is another one in each work tree.
type Ref struct {
	Agent string
	Scope Scope // Plugin or Project
	Name  string
}

func (r Ref) String() string { return r.Agent + "/" + string(r.Scope) + "/" + r.Name }

// ParseRef reads the value of the guard's --stands-for.
func ParseRef(text string) (Ref, error) {
	id, rest, _ := strings.Cut(text, "/")
	scope, name, _ := strings.Cut(rest, "/")
	ref := Ref{Agent: id, Scope: Scope(scope), Name: name}
	if name == "" || Of(id).overriding.tables[ref.Scope] == nil {
		return ref, fmt.Errorf("%q is no AGENT/SCOPE/NAME that an override can stand for", text)
	}
	return ref, nil
}

// IdlePrompt names a prompt that an idle override has to offer in this agent, or is "". No model reads it.
func (r Ref) IdlePrompt() string {
	if !Of(r.Agent).overriding.faultsEmptyServer {
		return ""
	}
	return r.Name + "-is-not-in-use"
}

// Ref names the entry for an override.
func (s *Server) Ref() Ref { return Ref{Agent: s.Agent, Scope: s.Scope, Name: s.Name} }

// Override is one as it was found in the person's settings.
type Override struct {
	Ref
	Guard Wrapper
	// From is the folder of the project's entry that it was written for.
	From string
	File string
	Path []string
	// AppliesHere is false for one of another project.
	AppliesHere bool

	entry  *tree.Node
	copied string // the digest of the settings that it took over when it was written
}

// overriding is how an agent lets a person's own settings stand in for others.
type overriding struct {
	// tables has, for each scope that can be overridden, the file and the table for that in the working folder.
	tables map[Scope]func(*Machine) (file string, path []string)
	// settings returns those that an entry's override needs beside its command line.
	settings func(*Server) tree.Fields
	// mergesNamesakes is set if the agent makes one entry out of all that have a name, key by key.
	mergesNamesakes bool
	// addsToEntry is set if the agent lays the person's entry over the plugin's. Theirs may then hold only settings
	// such as "trust", and the override is added to those.
	addsToEntry bool
	// faultsEmptyServer is set if the agent reports a server that offers nothing as broken.
	faultsEmptyServer bool
	// version, unless it is zero, is that of a file which is mcptack's own.
	version int
}

// HasOverrides reports whether the entry's agent has overrides for entries of its scope.
func (s *Server) HasOverrides() bool { return Of(s.Agent).overriding.tables[s.Scope] != nil }

// OverridePlace returns where the override of an entry that HasOverrides stands, or would.
func (s *Server) OverridePlace() (file string, path []string) {
	file, table := Of(s.Agent).overriding.tables[s.Scope](s.readOn)
	return file, append(table, s.Name)
}

// HasOwnGuard reports whether the entry's guard stands in the person's own settings.
func (s *Server) HasOwnGuard() bool { return s.Guarded && (s.Scope.IsOwn() || s.Override != nil) }

// OverridesIn returns the overrides in one of the person's own files.
func (a *Agent) OverridesIn(file string, root *tree.Node) (found []*Override) {
	tables := slices.Clone(a.serverTables()[:1])
	for _, project := range root.Get("projects").Fields() {
		tables = append(tables, append([]string{"projects", project.Key}, tables[0]...))
	}
	for _, table := range tables {
		for _, member := range root.Get(table...).Fields() {
			call := parseOverride(member.Value)
			if call == nil {
				continue
			}
			if ref, err := ParseRef(call.standsFor); err == nil && ref.Agent == a.ID {
				found = append(found, &Override{
					Ref: ref, Guard: call.Wrapper, From: call.from, File: file,
					Path: append(slices.Clone(table), member.Key), entry: member.Value, copied: call.copied,
				})
			}
		}
	}
	return found
}

// parseOverride returns nil for any other entry.
func parseOverride(entry *tree.Node) *guardCall {
	line := entry.Get("command").Strings()
	if len(line) == 0 {
		line = append([]string{entry.Get("command").Str()}, entry.Get("args").Strings()...)
	}
	if call := parseGuardCall(line, ""); call != nil && call.standsFor != "" {
		return call
	}
	return nil
}

// joinOverrides finds the current agent's overrides, and gives each to the entry that it stands for.
func (s *search) joinOverrides() {
	for _, scope := range []Scope{Plugin, Project} {
		place := s.agent.overriding.tables[scope]
		if place == nil {
			continue
		}
		file, table := place(s.Machine)
		root := s.load(file)
		for _, o := range s.agent.OverridesIn(file, root) {
			if o.Scope != scope {
				continue
			}
			s.Overrides = append(s.Overrides, o)
			o.AppliesHere = slices.Equal(o.Path, append(table, o.Name))
			entry := inUse(s.own(), o.Ref)
			isRead := s.agent != &opencode || s.hasOpenCodePlugin()
			if entry != nil && isRead && o.AppliesHere {
				entry.HidesGuard = entry.Guarded && scope == Project
				entry.Disabled = entry.Disabled || o.entry.Get("enabled").False()
				entry.Override, entry.Guarded, entry.Guard = o, true, &o.Guard
			}
		}
		s.noteRivals(scope, root.Get(table...))
	}
}

// inUse returns the entry that an agent would pick among those that a reference fits, or nil. The nearest comes first.
func inUse(entries []*Server, ref Ref) (found *Server) {
	for _, entry := range entries {
		switch {
		case entry.Ref() != ref:
		case !entry.Disabled && !entry.Unapproved:
			return entry
		case found == nil:
			found = entry
		}
	}
	return found
}

// noteRivals marks the entries of a scope whose override would outrank another entry, or be mixed into one.
// Table is where their overrides would stand.
func (s *search) noteRivals(scope Scope, table *tree.Node) {
	byName := map[string][]*Server{}
	for _, entry := range s.own() {
		byName[entry.Name] = append(byName[entry.Name], entry)
	}
	rules := s.agent.overriding
	for _, entry := range s.own() {
		if entry.Scope != scope {
			continue
		}
		namesakes, own := byName[entry.Name], table.Get(entry.Name)
		isTaken := own != nil && parseOverride(own) == nil && (!rules.addsToEntry || hasLaunch(own))
		isMixed := rules.mergesNamesakes && slices.ContainsFunc(namesakes, func(other *Server) bool {
			isPartOfIt := entry.draws(other.File) // the guard of an override starts the merged entry
			return other != entry && !isPartOfIt && !other.Untrusted && (other.Scope != Plugin || !other.Disabled)
		})
		hidesOwn := entry.Unapproved && slices.ContainsFunc(namesakes, func(other *Server) bool {
			return other.Scope == User
		})
		entry.hasRival = isTaken || isMixed || hidesOwn || inUse(namesakes, entry.Ref()) != entry
	}
}

// hasLaunch reports whether an entry says anything about what is started, or where.
func hasLaunch(entry *tree.Node) bool {
	key, _ := find(entry, slices.Concat(commandKeys, urlKeys, headerKeys, typeKeys, []string{"args", "cwd"})...)
	return key != "" || !entry.Is(tree.Object)
}

// HasRival reports whether the entry's override would outrank another entry of its name, or be mixed into one.
func (s *Server) HasRival() bool {
	return s.hasRival || s.Agent == codex.ID && isInCodexProject(s.readOn, s.Name)
}

// OverrideObstacle says why the entry can have no override, or is "".
func (s *Server) OverrideObstacle() string {
	title := Of(s.Agent).Title
	switch {
	case !s.HasOverrides() && Of(s.Agent).overriding.tables != nil: // as its source shows
		return title + " has no way to guard it for you alone"
	case !s.HasOverrides():
		return "mcptack knows no way to guard it for you alone in " + title
	case s.Disabled:
		return "it is switched off"
	case s.Unapproved && s.Scope == Plugin:
		return "it is not switched on here"
	case s.Unapproved:
		return "you have not approved it in " + title
	case s.HasRival():
		return "another entry has its name"
	}
	return s.BeyondGuard()
}

// BeyondGuard names a part of the entry that only its agent can honour, or is "".
func (s *Server) BeyondGuard() string {
	a := Of(s.Agent)
	if key, value := find(s.Entry, a.unwrappable...); key != "" && !value.False() {
		return fmt.Sprintf("its setting %q would not work through the guard", key)
	}
	switch {
	case s.HeadersHelper != "":
		return "its headers come from a helper command"
	case s.needsSecretOption:
		return "its plugin has a secret option that only " + a.Title + " can read"
	case a == &gemini && s.hasTwoToolLists():
		return "both your settings and its extension list its tools"
	}
	return ""
}

// variablesUsed lists the variables that placeholders in the entry take from the agent's environment.
func (s *Server) variablesUsed() (names []string) {
	s.asWritten().mapText(func(text string) string {
		for _, written := range placeholderPattern().FindAllString(text, -1) {
			ref := s.reference(written)
			if _, isPlugins := s.variables[ref.name]; ref.source == "env" && !isPlugins {
				names = append(names, ref.name)
			}
		}
		return text
	})
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Overridden returns the entry that an override's guard is to start in the working folder. That is nil if the agent
// would not start it here, or not without asking. The error says why it must not be started as things stand.
// Copied is the override's --copied as the agent read it, which may be older than the one in the file.
func (m *Machine) Overridden(ref Ref, copied string) (*Server, error) {
	found := m.Discover(Of(ref.Agent))
	entry := inUse(found.Servers, ref)
	switch {
	case entry == nil && found.mayHide(ref.Name):
		return nil, errors.New("the settings that it comes from cannot be read")
	case entry == nil, entry.Disabled, entry.Unapproved, entry.HasRival():
		return nil, nil
	case entry.BeyondGuard() != "":
		return nil, errors.New(entry.BeyondGuard())
	case entry.Agent == opencode.ID && entry.Scope == Plugin:
		return m.handedByOpenCode(ref.Name)
	case entry.copiedDigest() != copied: // the agent would offer a tool that is switched off by now, or run it unasked
		return nil, errors.New("its settings changed after " + Of(ref.Agent).Title + " had read them")
	}
	return entry, nil
}

// mayHide reports whether something that could not be read may be an entry of that name.
func (i Inventory) mayHide(name string) bool {
	return slices.ContainsFunc(i.Problems, func(p Problem) bool { return p.Server == "" || p.Server == name })
}

// Standing is how an override stands with the entries of its name.
type Standing int

// The standings.
const (
	StandingUnknown Standing = iota // the settings that its entry would be in cannot be read
	StandsForEntry                  // though that may be switched off, or not approved in the agent
	StandsForNothing
	StandsInTheWay // it would outrank another entry, or be mixed into one
)

// Standing looks in each folder of the override's project. The entry is nil unless it StandsForEntry.
func (o *Override) Standing(m *Machine) (*Server, Standing) {
	folders := []string{m.Dir}
	if o.Scope == Project && o.Path[0] == "projects" {
		folders = []string{o.From, o.Path[1], m.Dir}
	}
	isUnknown := false
	hasRival := o.Agent == codex.ID && isInCodexProject(m, o.Name)
	for _, folder := range slices.Compact(folders) {
		there := *m
		there.Dir, there.documents = folder, nil // a file that was parsed before would not be reported again
		found := there.Discover(Of(o.Agent))
		entry := inUse(found.Servers, o.Ref)
		if entry == nil {
			isNamesake := func(other *Server) bool { return other.Name == o.Name && other.AppliesIn(&there) }
			isUnknown = isUnknown || found.mayHide(o.Name)
			hasRival = hasRival || slices.ContainsFunc(found.Servers, isNamesake)
			continue
		}
		if _, path := entry.OverridePlace(); slices.Equal(path, o.Path) && !entry.HasRival() {
			return entry, StandsForEntry
		}
		hasRival = true
	}
	switch {
	case isUnknown:
		return nil, StandingUnknown
	case hasRival:
		return nil, StandsInTheWay
	}
	return nil, StandsForNothing
}

// MayBeAway reports whether a plugin's server that is not found may be back at the next start. Codex deletes a plugin's
// folder before it installs an update, and OpenCode's plugins may add other servers at each start.
func (o *Override) MayBeAway(m *Machine) bool {
	s := newSearch(m)
	s.agent = Of(o.Agent)
	isUpdating := s.agent == &codex && len(s.load(codexConfig(m)).Get("plugins").Fields()) > len(s.codexPlugins())
	return isUpdating || s.agent == &opencode
}

// EndpointAsAgent is Endpoint for an override's guard, which does in the agent's place what the agent would have done.
// So it starts in the agent's folder, and goes on without a variable that is not set.
func (s *Server) EndpointAsAgent(m *Machine) transport.Endpoint {
	a, entry := Of(s.Agent), *cmp.Or(s.handed, s)
	entry.Project = ""
	e := &expander{machine: m, server: &entry, forms: a.expands}
	switch {
	case a == &claude:
		entry.Cwd = "" // which it ignores
		e.keepsUnset = true
	case a == &gemini: // which starts a server only in a folder that it trusts
		entry.takeGeminiSettings(join(m.Dir, ".env"))
	case s.handed != nil:
		e.forms = 0
	}
	if s.Transport != transport.Stdio {
		return e.remote()
	}
	endpoint := e.local()
	if a == &gemini {
		endpoint.Env = slices.DeleteFunc(endpoint.Env, s.isOverruledByGemini)
	}
	return endpoint
}
