package watch

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// survey is the lock and the servers as they stood when their files were last read.
type survey struct {
	lock *lock.Lock
	// sets has one for the source, and one for each project that the lock has servers of.
	sets  []*source.Set
	files []string
	state string
}

// stateOf changes whenever one of the files does.
func stateOf(files []string) string {
	var state strings.Builder
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprint(&state, info.Size(), info.ModTime().UnixNano())
		}
		state.WriteByte('\n')
	}
	return state.String()
}

func (s *survey) outdated() bool { return s == nil || stateOf(s.files) != s.state }

// survey starts nothing. With an error, it still says which files to follow.
func (w *Watcher) survey() (*survey, error) {
	s := &survey{files: slices.Concat([]string{w.Lock}, w.Request.Configs, w.Home.SignersFiles())}
	if w.previous != nil {
		s.files = append(s.files, w.previous.files...)
	}
	slices.Sort(s.files)
	s.files = slices.Compact(s.files)
	// Taken before reading, so that an edit meanwhile is not missed.
	// Files that turn up only now make it read once more.
	s.state = stateOf(s.files)
	var err error
	if s.lock, err = w.Home.ReadLock(w.Lock); err != nil {
		return s, err
	}
	set, err := source.Find(w.Request, s.lock)
	if err != nil {
		return s, err
	}
	s.sets = []*source.Set{set}
	if set.Origin == source.FromMachine {
		for _, folder := range coverage.ProjectsOf(s.lock) { // a service runs in none of them
			s.addProject(*set.Machine, folder, w.Request)
		}
	}
	taken := map[probeKey]bool{}
	var all []*source.Target
	for _, set := range s.sets {
		s.files = append(s.files, set.Files...)
		set.Targets = slices.DeleteFunc(set.Targets, func(t *source.Target) bool {
			unwanted := taken[probeKeyOf(t)] || t.Disabled() || s.lock.Servers[t.Key] == nil && w.underAnotherLock(t)
			taken[probeKeyOf(t)] = true
			return unwanted
		})
		all = append(all, set.Targets...)
	}
	source.LinkSiblings(all)
	slices.Sort(s.files)
	s.files = slices.Compact(s.files)
	return s, nil
}

// probeKey tells apart the launches of one server.
type probeKey struct {
	server string
	launch catalog.Digest
}

func probeKeyOf(t *source.Target) probeKey {
	if t.Launch() == nil {
		return probeKey{server: t.Key}
	}
	return probeKey{t.Key, agent.CommonSpelling(*t.Launch()).Digest}
}

func (s *survey) addProject(there agent.Machine, folder string, request source.Request) {
	there.Dir = folder
	found := there.Discover()
	targets := slices.DeleteFunc(source.Assign(found.Servers, s.lock), func(t *source.Target) bool {
		return t.Entries[0].Project == "" || !source.IsChosen(request.Servers, request.Skip, t.Key, t.Name)
	})
	s.sets = append(s.sets, &source.Set{
		Machine: &there, Targets: targets, Files: found.Files, Access: request.Access, Releases: s.lock,
	})
}

// underAnotherLock takes the word of the person's own settings only: a project's could name any lock.
func (w *Watcher) underAnotherLock(t *source.Target) bool {
	for _, e := range t.Entries {
		namesALock := e.Scope == agent.User && e.Guard != nil && e.Guard.Lock != ""
		if !namesALock || w.Home.LockID(e.Guard.Lock) == w.Home.LockID(w.Lock) {
			return false
		}
	}
	return len(t.Entries) > 0
}

// has reports whether a server is in the source, or might be in a file that could not be read.
func (s *survey) has(key string) bool {
	return !s.sets[0].Lacks(key) || slices.ContainsFunc(s.sets[1:], func(set *source.Set) bool {
		return slices.ContainsFunc(set.Targets, func(t *source.Target) bool { return t.Key == key })
	})
}
