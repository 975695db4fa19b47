package coverage

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// folder is the settings as an agent that works there finds them.
type folder struct {
	machine     *agent.Machine
	isElsewhere bool // it is not the working folder
	// all has the person's own entries too, since keys depend on one another.
	all []*agent.Server
	// own and problems are those of the files that no earlier folder has.
	own      []*agent.Server
	problems []agent.Problem

	keys  map[*Lock]map[*agent.Server]string
	hooks map[string][]Hook // by agent
}

// ProjectsOf lists the folders whose servers a personal lock has pinned.
func ProjectsOf(l *lock.Lock) []string {
	var folders []string
	for _, server := range l.Servers {
		if _, folder, found := strings.Cut(server.Scope, ":"); found {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// discover returns the working folder first.
func discover(here *agent.Machine, projects []string) []*folder {
	slices.Sort(projects)
	projects = slices.DeleteFunc(slices.Compact(projects), func(dir string) bool { return dir == here.Dir })
	var folders []*folder
	read := map[string]bool{}
	for i, dir := range append([]string{here.Dir}, projects...) {
		there := *here
		there.Dir = dir
		found := there.Discover()
		f := &folder{
			machine:     &there,
			isElsewhere: i > 0,
			all:         found.Servers,
			keys:        map[*Lock]map[*agent.Server]string{},
			hooks:       map[string][]Hook{},
		}
		f.own = slices.DeleteFunc(slices.Clone(found.Servers), func(s *agent.Server) bool { return read[s.File] })
		f.problems = slices.DeleteFunc(found.Problems, func(p agent.Problem) bool { return read[p.File] })
		for _, file := range found.Files {
			read[file] = true
		}
		folders = append(folders, f)
	}
	return folders
}

// keyOf returns the key that pin and check, run in this folder, give to an entry.
func (f *folder) keyOf(server *agent.Server, l *Lock) string {
	if f.keys[l] == nil {
		f.keys[l] = map[*agent.Server]string{}
		for _, t := range source.Assign(f.all, l.Pins) {
			for _, entry := range t.Entries {
				f.keys[l][entry] = t.Key
			}
		}
	}
	return f.keys[l][server]
}
