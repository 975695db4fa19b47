package status

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Lock is the status of a lock that some guard or hook reads.
type Lock struct {
	File   string `json:"file"`
	Signed bool   `json:"signed"`
	Signer string `json:"signer,omitzero"`
	// Enforced is set if its readers accept it only with a signature.
	Enforced bool   `json:"signatureRequired"`
	Problem  string `json:"problem,omitzero"`

	home      store.Home
	exists    bool
	pins      *lock.Lock
	standings map[*agent.Server]install.Standing
	changes   map[string]int // by key; nil until the log is read
	survey    *survey
}

// lockAt reads a lock once, as a guard or hook with these flags would. Empty flags are the defaults.
func (s *survey) lockAt(homeDir, path, signers string) *Lock {
	home := store.Home{Dir: cmp.Or(homeDir, s.home.Dir), Signers: cmp.Or(signers, s.home.Signers)}
	path = cmp.Or(path, home.PersonalLock())
	if i := slices.IndexFunc(s.Locks, func(l *Lock) bool { return l.File == path && l.home == home }); i >= 0 {
		return s.Locks[i]
	}
	l := &Lock{File: path, Enforced: home.RequiresSignature(), home: home, pins: lock.New(), survey: s}
	s.Locks = append(s.Locks, l)
	view, err := home.ViewLock(path, lock.Selection{})
	switch {
	case err == nil:
		l.pins.Servers = view.Servers
		l.exists = true
	case errors.Is(err, store.ErrNoLock) && path == home.PersonalLock() && !home.WasUsed():
		// A newcomer has no lock yet, and that is no problem.
	default:
		l.Problem = err.Error()
		s.Errors = append(s.Errors, report.Problem{Message: l.Problem})
	}
	if l.exists && s.History && store.HasSignature(path) {
		signature, err := home.LockSignature(path)
		l.Signed = err == nil
		l.Signer = signature.Principal
	}
	l.standings = install.Match(s.entries, l.pins)
	return l
}

func (l *Lock) launchDiffers(key string, entry *agent.Server) bool {
	pins := l.pins.Servers[key]
	return pins.Launch() != nil && entry.ApprovedLaunch(pins) == nil
}

// fill adds what has been seen of a server.
func (l *Lock) fill(server *Server, history bool) {
	sightings, err := l.home.Sightings(l.home.LockID(l.File), server.Key)
	if err != nil {
		l.survey.Errors = append(l.survey.Errors, report.Problem{Server: server.Key, Message: err.Error()})
	}
	for _, sighting := range sightings {
		if seenAt, listed := sighting.SeenAt[catalog.Tool]; listed {
			server.Sightings = append(server.Sightings, Sighting{sighting.Viewer, seenAt})
		}
	}
	if l.pins.Servers[server.Key] != nil {
		waiting := review.NewSnapshot(l.home.LockID(l.File), l.pins, sightings).Waiting()
		isLaunch := func(item *review.Item) bool { return item.Kind == catalog.Launch } // counted below
		server.Waiting = len(slices.DeleteFunc(waiting, isLaunch))
	}
	slices.SortFunc(server.Sightings, func(a, b Sighting) int { return b.SeenAt.Compare(a.SeenAt) })
	if server.LaunchChanged {
		server.Waiting++
	}
	if history && server.Pinned {
		server.TimesChanged = l.timesChanged()[server.Key]
	}
}

// timesChanged counts from the log. One release changes many definitions, and several viewers see it: that is one time.
func (l *Lock) timesChanged() map[string]int {
	if l.changes != nil {
		return l.changes
	}
	l.changes = map[string]int{}
	type occasion struct {
		viewer string
		at     time.Time
	}
	type definition struct {
		server, name string
		digest       catalog.Digest
	}
	lockID := l.home.LockID(l.File)
	known := map[definition]bool{}
	last := map[string]occasion{} // by server
	for entry, err := range l.home.ReadLog(store.LogQuery{Eventful: true}) {
		seen := definition{entry.Server, entry.Name, entry.Digest}
		isNewText := entry.Event == store.EventAdded || entry.Event == store.EventChanged
		if err != nil || entry.Lock != lockID || !isNewText || known[seen] {
			continue
		}
		known[seen] = true
		const oneListing = 50 * time.Millisecond
		if before := last[entry.Server]; before.viewer != entry.Viewer || entry.Time.Sub(before.at) > oneListing {
			l.changes[entry.Server]++
		}
		last[entry.Server] = occasion{entry.Viewer, entry.Time}
	}
	return l.changes
}
