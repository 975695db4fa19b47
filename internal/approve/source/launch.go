package source

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// LaunchIn returns the launch that an entry goes by among some keys of a lock, and the key that approves it, or "".
//
// That is the entry's own launch, unless the lock approves or blocks it in another spelling, or in the form that an
// older mcptack recorded. It is then that one, so that whatever compares digests afterwards finds no change.
func LaunchIn(servers map[string]*lock.Server, keys []string, entry *agent.Server) (catalog.Definition, string) {
	current := entry.Launch()
	exact := slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return !servers[key].Launch().Has(current.Digest)
	})
	if len(exact) > 0 {
		// Trusting the same launch for another scope's server must not draw the entry away from its own pins.
		own := slices.IndexFunc(exact, func(key string) bool { return IsIn(entry, servers[key].Scope) })
		return current, exact[max(own, 0)]
	}
	launch, approvedBy, best := current, "", 0
	for _, key := range keys {
		pinned := entry.ApprovedLaunch(servers[key])
		if pinned == nil {
			continue
		}
		if fit := closeness(entry, servers[key], *pinned); fit > best {
			launch, approvedBy, best = *pinned, key, fit
		}
	}
	for _, key := range keys {
		if blocked := entry.RejectedLaunch(servers[key]); approvedBy == "" && blocked != nil {
			return *blocked, ""
		}
	}
	return launch, approvedBy
}

// closeness ranks the keys that approve an entry, so that it stays with the one that it was pinned under.
func closeness(entry *agent.Server, pins *lock.Server, pinned catalog.Definition) int {
	byFirstRecipe := entry.FirstLaunch()
	switch {
	case pins.Launch().Has(byFirstRecipe.Digest): // old pins that differ only in a password look alike once masked
		return 4
	case pinned.Digest == secret.MaskOldPin(byFirstRecipe).Digest:
		return 3
	case IsIn(entry, pins.Scope):
		return 2
	}
	return 1
}

// passwordWarnings tells a lock's owner of the passwords in it, in one warning.
func passwordWarnings(l *lock.Lock) []report.Problem {
	if l == nil {
		return nil
	}
	var keys []string
	for _, key := range l.Keys() {
		if l.Servers[key].HoldsPassword() {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	return []report.Problem{{Message: "an older mcptack wrote what looks like a password into this lock, " +
		"in the launch of " + strings.Join(keys, ", ") + "; change the password if the lock was ever shared " +
		"(mcptack pin --update takes it out of the lock)"}}
}
