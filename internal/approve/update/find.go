package update

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// Find is source.Find for a lock's servers. With no source, it also looks in the projects that the lock has servers
// of, and beside a project's lock. Request.Servers only names a typed command: Updater.Only picks servers.
func Find(r source.Request, l *lock.Lock) ([]*source.Set, error) {
	if r.Endpoint == nil && r.ToolsFile == "" {
		r.Servers = nil
	}
	r.Skip = nil
	first, err := source.Find(r, l)
	if err != nil {
		return nil, err
	}
	if first.Origin != source.FromMachine {
		return []*source.Set{first}, nil
	}
	folders := coverage.ProjectsOf(l)
	if l.IsShared {
		folders = append(folders, filepath.Dir(store.RealPath(l.File)))
	}
	sets := []*source.Set{first}
	for _, folder := range folders {
		there := *first.Machine
		there.Dir = folder
		found := there.Discover()
		found.Servers = slices.DeleteFunc(found.Servers, func(e *agent.Server) bool { return e.Project == "" })
		set, err := source.Combine(&there, agent.Inventory{Servers: found.Servers}, nil, r, l)
		if err != nil {
			return nil, err
		}
		set.Origin = source.FromMachine
		sets = append(sets, set)
	}
	return sets, nil
}

// A start is one launch of a server.
type start struct {
	set     *source.Set
	target  *source.Target // it has at most one entry
	request *release.Request
	// runs is the release that was approved for it when it was found, or nil.
	runs *lock.Release
	// What the new release and the approved one listed under the same conditions. Nil is not known.
	after, before catalog.Catalog
}

var errLaunchChanged = errors.New("its launch has changed and is not approved; " +
	"decide on that first, with mcptack decide or mcptack pin --update")

// launches holds what the sources have under one key.
type launches struct {
	starts []*start
	// obstacle is why some launch could not be used, or nil.
	obstacle error
}

// launchesIn takes each entry by itself, since one of a target's entries may ask for another version than the rest.
// A launch that the lock does not approve is not used: its variables would reach the package manager.
func launchesIn(sets []*source.Set, l *lock.Lock, key string) (found launches) {
	for _, set := range sets {
		for _, whole := range set.Targets {
			if whole.Key != key {
				continue
			}
			for _, t := range whole.Apart() {
				request, err := set.Request(t)
				if err == nil && !t.Approved(l) {
					err = errLaunchChanged
				}
				if err != nil {
					found.obstacle = cmp.Or(found.obstacle, err)
				} else {
					found.add(&start{set: set, target: t, request: request, runs: request.Approved(l.Servers[key])})
				}
			}
		}
	}
	return found
}

// add keeps one start for each launch, and prefers an entry that is switched on.
func (l *launches) add(s *start) {
	i := slices.IndexFunc(l.starts, func(other *start) bool { return other.id() == s.id() })
	if i < 0 {
		l.starts = append(l.starts, s)
	} else if l.starts[i].target.Disabled() {
		l.starts[i] = s
	}
}

// id is the same for all spellings of a launch, and whatever its secrets are.
func (s *start) id() catalog.Digest {
	if len(s.target.Entries) == 0 {
		return catalog.Sum([]byte(strings.Join(secret.Args(s.request.Runner), "\x00")))
	}
	return agent.CommonSpelling(s.target.Entries[0].Launch()).Digest
}

// isEdited reports whether the launch asks for the package in other words than were approved.
func (s *start) isEdited(from *lock.Release) bool {
	return from != nil && !slices.Contains(from.For, s.request.Spec())
}

// masked keeps the launch's secrets out of an error.
func (s *start) masked(err error) error { return source.Masked(s.request, err) }

// command writes advice that finds this launch and its lock again.
func (s *start) command(name string, flags ...string) string {
	return s.set.Command(name, s.target, flags...)
}
