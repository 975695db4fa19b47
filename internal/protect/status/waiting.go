package status

import (
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// homeReview is what review makes of one home folder.
type homeReview struct {
	*review.Snapshot
	open []*review.Item
}

func (s *survey) reviewOf(homeDir string) *homeReview {
	if s.reviews[homeDir] == nil {
		state := s.state
		state.Dir = homeDir
		snapshot := review.Load(state, review.Scope{})
		s.reviews[homeDir] = &homeReview{snapshot, snapshot.Open()}
	}
	return s.reviews[homeDir]
}

func (r *homeReview) waiting() []*review.Item { return review.WithStanding(r.open, review.Waiting) }

// openFor returns the changes to an entry's server, but for the launches of other entries.
func (r *homeReview) openFor(e *coverage.Entry) []*review.Item {
	var items []*review.Item
	for _, item := range r.open {
		isAnothers := item.Kind == catalog.Launch && !agent.SameLaunch(*item.New, e.Launched)
		if item.Lock == e.Lock.ID && item.Server == e.Key && !isAnothers {
			items = append(items, item)
		}
	}
	return items
}

func (r *homeReview) sightingsOf(lockID, key string) []store.Sighting {
	var sightings []store.Sighting
	for _, seen := range r.Sightings {
		if seen.Lock == lockID && seen.Server == key {
			sightings = append(sightings, seen)
		}
	}
	return sightings
}

// Unlisted is a server that has no entry among Result.Servers.
type Unlisted struct {
	Key     string `json:"key"`
	Lock    string `json:"lock"`
	Waiting int    `json:"waiting"`
	// Gone is set if it was pinned from settings that no longer name it, so that it can be forgotten.
	Gone  bool   `json:"gone,omitzero"`
	Notes []Note `json:"notes"`

	waiting []*review.Item
}

func (s *survey) addUnlisted(here *homeReview) {
	listed := map[*review.Item]bool{}
	for _, server := range s.Servers {
		for _, item := range server.open {
			listed[item] = true
		}
	}
	for _, server := range here.Servers() {
		if !s.covers(server.Lock) || s.hasSkill(server.Lock, server.Key) {
			continue
		}
		u := &Unlisted{Key: server.Key, Lock: s.state.LockPath(server.Lock), Gone: s.isGone(here, server)}
		for _, item := range s.everyWaiting {
			if item.Lock == server.Lock && item.Server == server.Key && !listed[item] {
				u.waiting = append(u.waiting, item)
			}
		}
		u.Waiting = len(u.waiting)
		advice := s.adviserFor(s.coverage.Open(u.Lock), nil)
		if u.Waiting > 0 {
			u.Notes = append(u.Notes, waitingNote(u.Waiting, advice))
		}
		if u.Gone {
			text := "no settings name it any more; to forget it, " + run(advice.revoke(u.Key))
			u.Notes = append(u.Notes, Note{Text: text})
		}
		if u.Gone && s.coverage.HasOverride(u.Key) {
			u.Notes = append(u.Notes, Note{Text: "its override starts nothing"})
		}
		if len(u.Notes) > 0 {
			s.Unlisted = append(s.Unlisted, u)
		}
	}
}

// isGone asks more of a lock that may be a team's, since a colleague's server is not this person's to forget.
func (s *survey) isGone(here *homeReview, server review.Server) bool {
	if server.Lock == "" {
		return s.coverage.IsGone(server.Lock, server.Key)
	}
	if server.Pins.Launch() == nil || len(here.sightingsOf(server.Lock, server.Key)) == 0 {
		return false
	}
	isInUse := slices.ContainsFunc(s.coverage.Locks, func(l *coverage.Lock) bool { return l.ID == server.Lock })
	wasInstalled := isInUse && s.record.Knows(lock.Key(server.Key).Name())
	return s.coverage.IsGone(server.Lock, server.Key) || wasInstalled && s.coverage.Lacks(server.Lock, server.Key)
}

// addProblems takes over those that kept review from telling what waits, but for locks outside the query.
func (s *survey) addProblems() {
	here := s.reviewOf(s.state.Dir)
	ofLocks := map[report.Problem]bool{}
	for _, l := range here.Unusable {
		ofLocks[report.ProblemOf("", l.Err)] = true
		if s.covers(l.ID) {
			s.lockFor(l)
		}
	}
	for _, problem := range here.Problems {
		if !ofLocks[problem] {
			s.fail(problem)
		}
	}
}

func (s *survey) countWaiting() {
	counted := map[*review.Item]bool{}
	for _, server := range s.Servers {
		for _, item := range review.WithStanding(server.open, review.Waiting) {
			counted[item] = true
		}
	}
	s.Waiting = len(counted)
	for _, skill := range s.Skills {
		s.Waiting += skill.Waiting
	}
	for _, u := range s.Unlisted {
		s.Waiting += u.Waiting
	}
}
