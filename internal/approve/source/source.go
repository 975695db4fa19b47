// Package source turns a command's source flags into servers, their keys in the lock, and their catalogs.
package source

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Request is where the catalogs should come from. With no source set, it is the servers on this machine.
type Request struct {
	Configs   []string
	ToolsFile string              // "-" is Stdin
	Endpoint  *transport.Endpoint // a command or URL that was typed out
	// Skills are the paths of skills, plugins and instruction files. They may stand beside any other source.
	Skills []string
	// WithAddons takes the lock's add-ons too, if the source is the machine.
	WithAddons bool
	// Servers picks some of the servers, or names the one that has no name of its own.
	Servers []string
	Skip    []string
	Stdin   io.Reader
	Access  Access
}

// Origin is the kind of source.
type Origin int

const (
	FromMachine Origin = iota
	FromConfigs
	FromFile
	Typed
	FromSkills // and from nothing else
)

// Target is one server, as one launch starts it.
type Target struct {
	Key  string // in the lock
	Name string // in its configs
	// Entries are the config entries that launch it, all alike. There are none for other sources.
	Entries []*agent.Server
	// Catalog starts with what needs no server: the launch, or a saved catalog. Probe adds the rest.
	Catalog catalog.Catalog
	// Listed is set once Catalog holds the server's own definitions.
	Listed bool
	// Quirks are what was tolerated to list it.
	Quirks []protocol.Quirk
	// Addon is set if it is no server, but a skill, a plugin or an instruction file. Places are as the lock names them.
	Addon  *addon.Subject
	Places []string
	// SavedIn is the file that a saved catalog came from.
	SavedIn string
	// Candidate, if set, is started in place of the launch, and of any release that is approved for it.
	Candidate *Candidate
	// Unfreezable is set by a caller that has found a reason not to freeze it, which its launch does not show.
	Unfreezable string

	typed   *transport.Endpoint
	refused catalog.Catalog // see Seen
	notes   []string        // the store's, from its last start
	// onceProbed holds the unprobed pins that it lacks, and that an earlier probe did get.
	onceProbed map[lock.Slot]bool
	// siblings is nil unless other targets have its key.
	siblings []*Target
}

// Set is the servers of one request.
type Set struct {
	Origin   Origin
	Targets  []*Target
	Problems []report.Problem
	Skipped  []report.Problem
	Warnings []report.Problem
	// Machine is set for servers that come from configs.
	Machine *agent.Machine
	// Files are the paths that were tried for them: while none changes, neither does the set.
	Files  []string
	Access Access
	// Releases, if set, says which releases run, in place of the lock that the set was found for, if any.
	Releases *lock.Lock
	// LockFile is read for that if the set has neither. It is for a command that can do without its lock.
	LockFile string

	// Gone holds the keys of the lock's add-ons that the source should have, and lacks.
	Gone []string

	// found holds the keys and names of all that the source has, chosen or not.
	found map[string]bool
	// picked is set if --server chose some of them.
	picked bool
	// lock is the one that the set was found for, or nil.
	lock *lock.Lock
}

// Find resolves a request without starting anything. Keys follow those that are already in l, which may be nil.
func Find(r Request, l *lock.Lock) (*Set, error) {
	set := &Set{Access: r.Access, Warnings: passwordWarnings(l), lock: l}
	var err error
	switch {
	case r.Endpoint != nil:
		set.Origin = Typed
		set.Targets = []*Target{typedTarget(r)}
	case r.ToolsFile != "":
		set.Origin = FromFile
		err = set.readSaved(r)
	case len(r.Skills) > 0 && len(r.Configs) == 0:
		set.Origin = FromSkills
	default:
		err = set.readConfigs(r.Configs, l)
	}
	if err == nil {
		err = set.findAddons(r, l)
	}
	if err != nil {
		return nil, err
	}
	return set, set.choose(r.Servers, r.Skip)
}

func typedTarget(r Request) *Target {
	return &Target{Key: soleName(r), Name: soleName(r), Catalog: catalog.Catalog{}, typed: r.Endpoint}
}

// soleName is the name for a server that has none of its own.
func soleName(r Request) string {
	if len(r.Servers) > 0 {
		return r.Servers[0]
	}
	return catalog.DefaultServer
}

func (s *Set) readSaved(r Request) error {
	saved, err := ReadSaved(r.ToolsFile, r.Stdin)
	if err != nil {
		return err
	}
	for name, c := range saved.Named(soleName(r)) {
		s.Targets = append(s.Targets, &Target{Key: name, Name: name, Catalog: c, Listed: true, SavedIn: r.ToolsFile})
	}
	slices.SortFunc(s.Targets, func(a, b *Target) int { return strings.Compare(a.Key, b.Key) })
	return nil
}

func (s *Set) readConfigs(files []string, l *lock.Lock) error {
	var err error
	s.Machine, err = agent.ThisMachine()
	if err != nil && len(files) == 0 {
		return err
	}
	if err != nil {
		s.Machine = agent.MachineWithoutHome()
	}
	var found agent.Inventory
	if len(files) == 0 {
		found = s.Machine.Discover()
	} else {
		s.Origin = FromConfigs
		found = ReadConfigs(s.Machine, files)
	}
	s.Files = append(found.Files, files...)
	s.Targets = Assign(found.Servers, l)
	s.Problems = Problems(found.Problems)
	return nil
}

// ReadConfigs returns the servers of some config files, and what is wrong in them.
func ReadConfigs(m *agent.Machine, files []string) agent.Inventory {
	var found agent.Inventory
	for _, file := range files {
		one := m.ReadFile(file)
		found.Servers = append(found.Servers, one.Servers...)
		found.Problems = append(found.Problems, one.Problems...)
	}
	return found
}

// Problems restates the problems of an inventory for a report.
func Problems(problems []agent.Problem) []report.Problem {
	var all []report.Problem
	for _, p := range problems {
		message := strings.TrimPrefix(p.Message, fmt.Sprintf("server %q: ", p.Server))
		all = append(all, report.Problem{Server: p.Server, File: p.File, Line: p.Line, Message: message})
	}
	return all
}

// choose applies --server and --skip.
func (s *Set) choose(only, skip []string) error {
	s.picked = len(only) > 0
	s.found = map[string]bool{}
	var keys []string
	for _, t := range s.Targets {
		s.found[t.Key], s.found[t.Name] = true, true
		keys = append(keys, t.Key)
	}
	keys = slices.Compact(keys)
	for _, p := range s.Problems {
		s.found[p.Server] = true
	}
	unreadableFile := s.found[""] // any server may be in it
	for _, name := range only {
		if !s.found[name] && !unreadableFile {
			return fmt.Errorf("there is no server %q here; there is: %s", name, strings.Join(keys, ", "))
		}
	}
	s.Targets = slices.DeleteFunc(s.Targets, func(t *Target) bool { return !IsChosen(only, skip, t.Key, t.Name) })
	s.Gone = slices.DeleteFunc(s.Gone, func(key string) bool { return !IsChosen(only, skip, key) })
	s.Problems = slices.DeleteFunc(s.Problems, func(p report.Problem) bool {
		return p.Server != "" && !IsChosen(only, skip, p.Server)
	})
	for _, name := range skip {
		why := "left out by --skip"
		if !s.found[name] {
			why += ", though no server here has that name"
		}
		s.found[name] = true
		s.Skipped = append(s.Skipped, report.Problem{Server: name, Message: why})
	}
	return nil
}

// IsChosen reports whether the values of --server and --skip leave in a server that goes by any of the names.
func IsChosen(only, skip []string, names ...string) bool {
	isIn := func(list []string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(list, name) })
	}
	if isIn(skip) {
		return false
	}
	return len(only) == 0 || isIn(only)
}

// ErrNoServers is for commands to which an empty source is an error: checking nothing is not clean.
var ErrNoServers = errors.New("no MCP servers found: " +
	"name them with --config FILE, --tools-file FILE, or --server NAME -- COMMAND")

// IsEmpty reports whether the source held nothing, not even a problem.
func (s *Set) IsEmpty() bool { return len(s.Targets)+len(s.Problems)+len(s.Skipped)+len(s.Gone) == 0 }

// IsWhole reports whether the set should hold every server of a lock, so that one that it lacks was removed.
// That is never so for the personal lock, which spans many configs.
func (s *Set) IsWhole(personalLock bool) bool { return !s.picked && !personalLock && s.Origin != Typed }

// IsPicked reports whether --server chose the servers.
func (s *Set) IsPicked() bool { return s.picked }

// Lacks reports whether the source was read whole and has no server under that key.
func (s *Set) Lacks(key string) bool {
	name := lock.Key(key).Name()
	mayHide := func(p report.Problem) bool { return p.Server == "" || p.Server == name }
	return !s.found[key] && !slices.ContainsFunc(s.Problems, mayHide)
}

// Launch returns the target's launch, or nil if it comes from no config.
func (t *Target) Launch() *catalog.Definition {
	return t.Catalog.Find(catalog.Launch, string(catalog.Launch))
}

// Disabled reports whether every entry of the target is switched off.
func (t *Target) Disabled() bool {
	return len(t.Entries) > 0 && !slices.ContainsFunc(t.Entries, func(e *agent.Server) bool { return !e.Disabled })
}

// Apart returns a target for each entry of t, or t itself if it has none.
func (t *Target) Apart() []*Target {
	if len(t.Entries) == 0 {
		return []*Target{t}
	}
	apart := make([]*Target, len(t.Entries))
	for i, entry := range t.Entries {
		one := *t
		one.Entries = []*agent.Server{entry}
		apart[i] = &one
	}
	return apart
}

// Skip notes that a target was left out on purpose.
func (s *Set) Skip(t *Target, why string) {
	s.Skipped = append(s.Skipped, report.Problem{Server: t.Key, Message: t.about(why)})
}

// Fail notes that a target could not be checked.
func (s *Set) Fail(t *Target, why string) {
	s.Problems = append(s.Problems, report.Problem{Server: t.Key, Message: t.about("not checked: " + why)})
}
