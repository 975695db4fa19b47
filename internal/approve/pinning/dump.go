package pinning

import (
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Dump returns the catalogs of the servers that were listed. An ambiguous definition cannot be saved as it was sent,
// so it is left out, and noted among the set's problems.
func Dump(set *source.Set) catalog.Servers {
	isAmbiguous := func(def catalog.Definition) bool { return def.Ambiguity != "" }
	servers := catalog.Servers{}
	for _, t := range set.Targets {
		if !t.Listed {
			continue
		}
		set.Problems = append(set.Problems, Ambiguities(t.Key, t.Catalog)...)
		servers[t.Key] = catalog.Catalog{}
		for kind, defs := range t.Catalog {
			servers[t.Key][kind] = slices.DeleteFunc(slices.Clone(defs), isAmbiguous)
		}
	}
	return servers
}

// Ambiguities returns a problem for each definition that cannot be saved or approved as it was sent.
func Ambiguities(server string, c catalog.Catalog) []report.Problem {
	var problems []report.Problem
	for _, def := range c.All() {
		if def.Ambiguity != "" {
			kind := report.KindName(def.Kind)
			message := fmt.Sprintf("the %s %q is ambiguous and was left out: %s", kind, def.Name, def.Ambiguity)
			problems = append(problems, report.Problem{Server: server, Message: message})
		}
	}
	return problems
}
