package coverage

import (
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Survey is the settings as an agent that works in one folder finds them.
type Survey struct {
	agent.Inventory
	Machine *agent.Machine

	*lockSet
	query Query

	// A Map sets these.
	isElsewhere bool            // it is not the working folder
	own         []*agent.Server // those of Servers that no earlier folder has

	// These are worked out when they are first needed.
	installed map[string][]agent.InstalledHook // by agent
	hooks     map[string][]Hook                // by agent
	keys      map[*Lock]map[*agent.Server]string
	shared    map[string]bool // by file
	older     map[reader]bool
}

// NewSurvey reads the settings that apply in the working folder.
func NewSurvey(m *agent.Machine, home store.Home, query Query) *Survey {
	return newSurvey(m, &lockSet{home: home}, query)
}

func newSurvey(m *agent.Machine, locks *lockSet, query Query) *Survey {
	knowing := *m
	knowing.Projects = locks.knownProjects(query)
	return &Survey{
		Inventory: knowing.Discover(),
		Machine:   m,
		lockSet:   locks,
		query:     query,
		installed: map[string][]agent.InstalledHook{},
		hooks:     map[string][]Hook{},
		keys:      map[*Lock]map[*agent.Server]string{},
		shared:    map[string]bool{},
		older:     map[reader]bool{},
	}
}

// knownProjects returns the folders that the personal lock has servers of, and those that the query adds.
func (l *lockSet) knownProjects(query Query) []string {
	return slices.Concat(ProjectsOf(l.Open(l.home.PersonalLock()).Pins), query.Projects)
}

// InstalledHooks returns an agent's hooks, the person's own first.
func (s *Survey) InstalledHooks(a *agent.Agent) []agent.InstalledHook {
	hooks, known := s.installed[a.ID]
	if !known {
		hooks = s.Machine.InstalledHooks(a)
		if asking := s.query.Hook; len(hooks) == 0 && asking != nil && asking.Agent == a.ID {
			hooks = []agent.InstalledHook{{HookCommand: *asking}}
		}
		s.installed[a.ID] = hooks
	}
	return hooks
}

// keyOf returns the key that pin and check, run in this folder, give to an entry.
func (s *Survey) keyOf(server *agent.Server, l *Lock) string {
	if s.keys[l] == nil {
		s.keys[l] = map[*agent.Server]string{}
		for _, t := range source.Assign(s.Servers, l.Pins) {
			for _, entry := range t.Entries {
				s.keys[l][entry] = t.Key
			}
		}
	}
	return s.keys[l][server]
}

// ProjectsOf lists the folders whose servers a personal lock has pinned.
func ProjectsOf(l *lock.Lock) []string {
	var folders []string
	for _, server := range l.Servers {
		if folder := server.Project(); folder != "" {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
