package source

import (
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Combine is Find for several sources at once: config entries that were read already, saved catalogs, and the
// request's endpoint. A saved catalog supplies the definitions of the entry of the same name.
func Combine(m *agent.Machine, found agent.Inventory, savedFiles []string, r Request, l *lock.Lock) (*Set, error) {
	set := &Set{Origin: FromConfigs, Machine: m, Access: r.Access, Targets: Assign(found.Servers, l), Problems: Problems(found.Problems)}
	for _, r.ToolsFile = range savedFiles {
		var saved Set
		if err := saved.readSaved(r); err != nil {
			set.Problems = append(set.Problems, report.Problem{Message: err.Error()})
		}
		for _, t := range saved.Targets {
			i := slices.IndexFunc(set.Targets, func(other *Target) bool { return other.Key == t.Key && !other.Listed })
			if i < 0 {
				set.Targets = append(set.Targets, t)
				continue
			}
			maps.Copy(set.Targets[i].Catalog, t.Catalog)
			set.Targets[i].Listed, set.Targets[i].SavedIn = true, t.SavedIn
		}
	}
	if r.Endpoint != nil {
		set.Targets = append(set.Targets, &Target{Key: soleName(r), Name: soleName(r), Catalog: catalog.Catalog{}, typed: r.Endpoint})
	}
	return set, set.choose(r.Servers, r.Skip)
}
