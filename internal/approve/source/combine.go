package source

import (
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Combine is Find for several sources at once: config entries that were read already, saved catalogs, and the
// request's endpoint. A saved catalog supplies the definitions of the entry of the same name.
func Combine(m *agent.Machine, found agent.Inventory, savedFiles []string, r Request, l *lock.Lock) (*Set, error) {
	set := &Set{
		Origin:   FromConfigs,
		Machine:  m,
		Access:   r.Access,
		Targets:  Assign(found.Servers, l),
		Problems: Problems(found.Problems),
		lock:     l,
		Warnings: passwordWarnings(l),
	}
	for _, file := range savedFiles {
		r.ToolsFile = file
		var saved Set
		if err := saved.readSaved(r); err != nil {
			set.Problems = append(set.Problems, report.Problem{Message: err.Error()})
		}
		for _, t := range saved.Targets {
			set.addSaved(t)
		}
	}
	if r.Endpoint != nil {
		set.Targets = append(set.Targets, typedTarget(r))
	}
	return set, set.choose(r.Servers, r.Skip)
}

// addSaved gives a saved catalog to the entry of its name, or else adds it as a server of its own.
func (s *Set) addSaved(saved *Target) {
	i := slices.IndexFunc(s.Targets, func(t *Target) bool { return t.Key == saved.Key && !t.Listed })
	if i < 0 {
		s.Targets = append(s.Targets, saved)
		return
	}
	t := s.Targets[i]
	maps.Copy(t.Catalog, saved.Catalog)
	t.Listed = true
	t.SavedIn = saved.SavedIn
}
