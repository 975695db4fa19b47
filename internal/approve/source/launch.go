package source

import (
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// LaunchIn returns the launch that an entry goes by among some keys of a lock, and the key that approves it, or "".
//
// That is the entry's own launch, unless an older mcptack approved or blocked the entry. It is then the launch as that
// program recorded it, so that whatever compares digests afterwards finds no change.
func LaunchIn(servers map[string]*lock.Server, keys []string, entry *agent.Server) (catalog.Definition, string) {
	current := entry.Launch()
	for _, key := range keys {
		if servers[key].Launch().Has(current.Digest) {
			return current, key
		}
	}
	launch, approvedBy := current, ""
	for _, key := range keys {
		old := entry.ApprovedLaunch(servers[key])
		// Old pins that differ only in a password look alike once that is masked.
		if old != nil && (approvedBy == "" || servers[key].Launch().Has(entry.FirstLaunch().Digest)) {
			launch, approvedBy = *old, key
		}
	}
	for _, key := range keys {
		pins := servers[key]
		if approvedBy != "" || pins == nil || len(pins.Rejected) == 0 || pins.IsRejected(current) {
			continue
		}
		if old := secret.MaskOldPin(entry.FirstLaunch()); pins.IsRejected(old) && !pins.Launch().Has(old.Digest) {
			return old, ""
		}
	}
	return launch, approvedBy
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
