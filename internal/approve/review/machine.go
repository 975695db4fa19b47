package review

import (
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Machine is the State of this machine: the home folder, and the agents' settings as they are at each Load.
// Whatever tells a person what waits asks it, so that all give the same answer.
type Machine struct {
	store.Home
	Settings *agent.Machine
	Query    coverage.Query
	// KeepsRecorded is for a caller that has just recorded launches from files of its own choosing. They count even
	// where the settings have a server of the same key.
	KeepsRecorded bool
}

// OnThisMachine fills in Settings. It returns the bare home folder where there are none to read, as in some CI jobs.
func (m Machine) OnThisMachine() State {
	var err error
	if m.Settings, err = agent.ThisMachine(); err != nil {
		return m.Home
	}
	return m
}

// HomeOf returns the home folder that a state is kept in, and false for a database.
func HomeOf(state State) (store.Home, bool) {
	if machine, ok := state.(Machine); ok {
		return machine.Home, true
	}
	home, ok := state.(store.Home)
	return home, ok
}

// coverageOf is nil for a state that has no settings. It also looks beside each lock that has sightings, since a
// project's lock stands in the project.
func coverageOf(state State, sightings []store.Sighting) *coverage.Map {
	machine, ok := state.(Machine)
	if !ok {
		return nil
	}
	query := machine.Query
	query.Projects = slices.Clone(query.Projects)
	for _, seen := range sightings {
		if seen.Lock != "" {
			query.Projects = append(query.Projects, filepath.Dir(seen.Lock))
		}
	}
	return coverage.Read(machine.Settings, machine.Home, query)
}

// UnreadSettings lists the files in which a changed launch would go unseen. It is for status to make errors of them.
func (s *Snapshot) UnreadSettings() []report.Problem {
	if s.Coverage == nil {
		return nil
	}
	all := source.Problems(slices.Concat(s.Coverage.Problems, s.Coverage.ProblemsElsewhere))
	return slices.DeleteFunc(all, func(p report.Problem) bool { return p.Server != "" && !s.knowsServer(p.Server) })
}

// decideCommand names a lock only for a launch, which nothing else may tie to that lock.
func (s *Snapshot) decideCommand() string {
	machine, ok := s.state.(Machine)
	if !ok {
		return "mcptack decide"
	}
	flags := machine.FlagsFor(machine.Query.Lock)
	if len(s.launches) == 0 {
		flags.Lock = ""
	}
	return "mcptack decide" + flags.String()
}
