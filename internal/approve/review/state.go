// Package review shows a person what changed, takes their decision, and tells the story from the log.
package review

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// State is where locks, sightings and the log are kept: a Machine, a bare store.Home, or a gateway's database.
// store.Sighting.Merge, store.Link.Append and store.LogProof.Follow hold the rules that any State must keep.
type State interface {
	// LockPath turns a lock's id, as sightings and entries carry it, into the name that people and the next two use.
	LockPath(id string) string
	// ReadLock fails with store.ErrNoLock for a lock that doesn't exist.
	ReadLock(path string) (*lock.Lock, error)
	// UpdateLock lets no other writer in between reading and saving. It logs the change's news, and keeps their texts,
	// if the lock is changed and only then. Change may call AllSightings.
	UpdateLock(path string, change store.LockChange) (store.Saved, error)
	// UndoRecord returns what UpdateLock kept of a decision, by the digest that its entries carry.
	UndoRecord(digest catalog.Digest) (lock.Reversal, error)

	// AllSightings returns those that it could read, even with an error.
	AllSightings() ([]store.Sighting, error)
	// ForgetSightings keeps what was seen of a server from counting while that has no pins, until it is seen again.
	ForgetSightings(lockID, server string) error
	// RecallSightings undoes ForgetSightings.
	RecallSightings(lockID, server string) error
	// Text returns a definition that a log entry refers to, or nil if it is no longer kept.
	Text(kind catalog.Kind, digest catalog.Digest) *catalog.Definition

	AppendLog(entries ...store.Entry) error
	ReadLog(query store.LogQuery) iter.Seq2[store.Entry, error]
	VerifyLog() (store.LogProof, error)
}

var _ State = store.Home{}

// Scope narrows a review. The zero Scope is every server of every lock that has sightings or is in use.
type Scope struct {
	Locks   []string // by id
	Servers []string
}

func (s Scope) hasLock(id string) bool { return len(s.Locks) == 0 || slices.Contains(s.Locks, id) }

func (s Scope) has(lockID, server string) bool {
	return s.hasLock(lockID) && (len(s.Servers) == 0 || slices.ContainsFunc(s.Servers, lock.Key(server).IsCalled))
}

// Snapshot is the locks and sightings in a scope, at one moment.
type Snapshot struct {
	// Locks holds those that could be read, by id.
	Locks     map[string]*lock.Lock
	Sightings []store.Sighting
	Problems  []report.Problem
	// Gone lists locks that have sightings and no longer exist, such as those of deleted projects.
	Gone []string
	// HasNoLock is set if there is no lock at all, so that nothing is approved.
	HasNoLock bool
	// Coverage is the agents' settings. It is nil unless the state is a Machine.
	Coverage *coverage.Map
	// Unusable holds the locks that Problems tell of, if the state is a Machine.
	Unusable []*coverage.Lock

	state State
	scope Scope
	// launches are those in the settings that are not approved.
	launches []store.Sighting
}

// Load reads what a review needs. It starts nothing, and doesn't read the log.
func Load(state State, scope Scope) *Snapshot {
	sightings, err := state.AllSightings()
	s := &Snapshot{Locks: map[string]*lock.Lock{}, Coverage: coverageOf(state, sightings), state: state, scope: scope}
	s.problem(err)
	s.loadLocks(sightings)
	recorded, failures := s.lookAtAddons()
	if recorded {
		sightings, _ = state.AllSightings()
	}
	s.problem(errors.Join(failures...))
	s.take(sightings)
	for _, name := range scope.Servers {
		if len(s.Problems) == 0 && !s.knowsServer(name) {
			s.problem(fmt.Errorf("no server is called %q in a lock or a sighting; mcptack status lists them", name))
		}
	}
	return s
}

func (s *Snapshot) knowsServer(name string) bool {
	return slices.ContainsFunc(s.servers(), func(known serverKey) bool { return lock.Key(known.server).IsCalled(name) })
}

// NewSnapshot is for a caller that has read one lock and its sightings already, and asks only what is open or waiting.
func NewSnapshot(lockID string, l *lock.Lock, sightings []store.Sighting) *Snapshot {
	return &Snapshot{Locks: map[string]*lock.Lock{lockID: l}, Sightings: sightings}
}

// against is Load for a lock that is about to be changed. It leaves out what it cannot read.
func against(state State, lockID string, l *lock.Lock) *Snapshot {
	sightings, _ := state.AllSightings()
	s := &Snapshot{Locks: map[string]*lock.Lock{lockID: l}, Coverage: coverageOf(state, sightings), state: state}
	s.take(sightings)
	return s
}

// take keeps the sightings that are in scope, and whose locks were read, as far as they are of code that still runs.
func (s *Snapshot) take(sightings []store.Sighting) {
	s.Sightings = nil
	for i, seen := range sightings {
		if s.Locks[seen.Lock] != nil && s.scope.has(seen.Lock, seen.Server) {
			s.Sightings = append(s.Sightings, store.Current(sightings[i:i+1], s.pins(seen.Lock, seen.Server))...)
		}
	}
	s.dropForgotten()
	s.takeLaunchesFromSettings()
}

func (s *Snapshot) loadLocks(sightings []store.Sighting) {
	uses := map[string]lockUse{}
	for _, seen := range sightings {
		uses[seen.Lock] = lockUse{sighted: true, existed: uses[seen.Lock].existed || len(seen.Approved) > 0}
	}
	ids := slices.Concat([]string{""}, slices.Collect(maps.Keys(uses)))
	for _, l := range s.Coverage.LocksInHome() {
		ids = append(ids, l.ID)
		uses[l.ID] = lockUse{uses[l.ID].sighted, uses[l.ID].existed, true}
		// The personal lock is taken for any entry that has no other, so loadLock judges whether it is missed.
		if l.Err != nil && s.scope.hasLock(l.ID) && (l.ID != "" || !errors.Is(l.Err, store.ErrNoLock)) {
			s.problem(l.Err)
			s.Unusable = append(s.Unusable, l)
		}
	}
	if len(s.scope.Locks) > 0 {
		ids = slices.Clone(s.scope.Locks)
	}
	slices.Sort(ids)
	s.HasNoLock = true
	for _, id := range slices.Compact(ids) {
		s.loadLock(id, uses[id])
	}
}

// lockUse is what the sightings and the settings tell of a lock.
type lockUse struct{ sighted, existed, isHeldTo bool }

func (s *Snapshot) loadLock(id string, use lockUse) {
	l, err := s.readLock(id)
	missing := errors.Is(err, store.ErrNoLock)
	s.HasNoLock = s.HasNoLock && missing
	switch {
	case err == nil:
		s.Locks[id] = l
	case missing && id == "" && use.sighted: // a guard may have run before anything was pinned
		s.Locks[id] = lock.New()
		if use.existed && (use.isHeldTo || len(s.scope.Locks) > 0) {
			s.cannotUse(id, err)
		} else if use.existed {
			s.Gone = append(s.Gone, id)
		}
	case !missing || len(s.scope.Locks) > 0:
		s.cannotUse(id, err)
	case use.sighted && !s.hasProblem(err):
		s.Gone = append(s.Gone, id)
	}
}

func (s *Snapshot) cannotUse(id string, err error) {
	if s.Coverage != nil && !s.hasProblem(err) {
		s.Unusable = append(s.Unusable, s.Coverage.Open(s.state.LockPath(id)))
	}
	s.problem(err)
}

// readLock shares the coverage's copy, so that launches and definitions are compared with one and the same lock.
func (s *Snapshot) readLock(id string) (*lock.Lock, error) {
	if s.Coverage == nil {
		return s.state.ReadLock(s.state.LockPath(id))
	}
	l := s.Coverage.Open(s.state.LockPath(id))
	return l.Pins, l.Err
}

func (s *Snapshot) hasProblem(err error) bool {
	return slices.Contains(s.Problems, report.ProblemOf("", err))
}

// problem records an error, or each of several that errors.Join has put together.
func (s *Snapshot) problem(err error) {
	if err == nil || s.hasProblem(err) {
		return
	}
	joined, ok := err.(interface{ Unwrap() []error }) //nolint:errorlint // only a list at the top
	if !ok || !strings.Contains(err.Error(), "\n") {
		s.Problems = append(s.Problems, report.ProblemOf("", err))
		return
	}
	for _, one := range joined.Unwrap() {
		s.problem(one)
	}
}

// serverKey tells apart servers of one name in two locks.
type serverKey struct{ lock, server string }

// servers lists those in scope that are pinned or were seen, sorted.
func (s *Snapshot) servers() []serverKey {
	var keys []serverKey
	for id, l := range s.Locks {
		for server := range l.Servers {
			if s.scope.has(id, server) {
				keys = append(keys, serverKey{id, server})
			}
		}
	}
	for _, seen := range s.Sightings {
		keys = append(keys, serverKey{seen.Lock, seen.Server})
	}
	slices.SortFunc(keys, func(a, b serverKey) int {
		return strings.Compare(a.server+"\x00"+a.lock, b.server+"\x00"+b.lock)
	})
	return slices.Compact(keys)
}

// pins is nil for a server that has none.
func (s *Snapshot) pins(lockID, server string) *lock.Server {
	if l := s.Locks[lockID]; l != nil {
		return l.Servers[server]
	}
	return nil
}
