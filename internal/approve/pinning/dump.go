package pinning

import (
	"slices"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/secret"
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
		for _, def := range t.Catalog.All() {
			if def.Ambiguity == secret.Echoed {
				set.Problems = append(set.Problems, problemWith(t.Key, def, "was left out"))
			}
		}
		if !t.LeadsListed() {
			set.Skip(t, "a saved catalog has one text for each name, so only the definitions that the other launch "+
				"lacks are in it; dump this one by naming its file with --config")
			continue
		}
		servers[t.Key] = catalog.Catalog{}
		for kind, defs := range t.Whole() {
			servers[t.Key][kind] = slices.DeleteFunc(slices.Clone(defs), isAmbiguous)
		}
	}
	return servers
}

// WithholdWaiting keeps Dump from showing an agent the text that waits for review in l. It fails the whole server,
// since a catalog without those definitions would read as if they were removed.
func WithholdWaiting(set *source.Set, l *lock.Lock) {
	for _, t := range set.Targets {
		if shown := set.PinsOf(t, l).WithoutOff(t.Catalog); len(shown.All()) < len(t.Catalog.All()) {
			t.Catalog = shown
			set.Skip(t, "what is switched off is left out in an agent's shell")
		}
		if t.Listed && len(set.WaitingText(t, l)) > 0 {
			t.Listed = false
			set.Problems = append(set.Problems, report.Problem{Server: t.Key, Message: waitingText})
		}
	}
}

const waitingText = "it lists text that waits for review, which is withheld in an agent's shell; " +
	"mcptack check says what changed, and the user can run this in their own terminal"

// Ambiguities returns a problem for each definition that cannot be saved or approved as it was sent.
// One that repeats a secret is not among them: it gets this far only if it is pinned, and its probe warns of that.
func Ambiguities(server string, c catalog.Catalog) []report.Problem {
	var problems []report.Problem
	for _, def := range c.All() {
		if def.Ambiguity != "" && def.Ambiguity != secret.Echoed {
			problems = append(problems, problemWith(server, def, "is ambiguous and was left out"))
		}
	}
	return problems
}

func problemWith(server string, def catalog.Definition, how string) report.Problem {
	kind := report.KindName(def.Kind)
	return report.ProblemOf(server, quote.Errorf("the %s %q %s: %s", kind, quote.Words(def.Name), how, def.Ambiguity))
}
