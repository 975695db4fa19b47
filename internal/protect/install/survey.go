package install

import (
	"errors"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Survey is the entries on a machine, with what it takes to say which lock each is held to.
type Survey struct {
	agent.Inventory
	Record *Record

	machine *agent.Machine
	home    store.Home
	hooks   map[string][]agent.InstalledHook // by agent
	locks   map[store.Home]map[string]*heldLock
	shared  map[string]bool // by file
}

// heldLock is a lock as one guard would read it.
type heldLock struct {
	standings map[*agent.Server]Standing
	err       error
}

// NewSurvey reads the agents' settings and the install record.
func NewSurvey(m *agent.Machine, home store.Home) (*Survey, error) {
	record, err := readRecordOn(m, home)
	if err != nil {
		return nil, err
	}
	s := &Survey{Inventory: m.Discover(), Record: record, machine: m, home: home}
	record.followScopes(s.Servers)
	s.locks = map[store.Home]map[string]*heldLock{}
	s.shared = map[string]bool{}
	s.hooks = map[string][]agent.InstalledHook{}
	for _, a := range agent.All() {
		s.hooks[a.ID] = m.InstalledHooks(a)
	}
	return s, nil
}

// read reads each lock once. A personal lock that is missing is an empty one.
func (s *Survey) read(terms Terms) *heldLock {
	home, path := terms.Store(s.home)
	if known := s.locks[home][path]; known != nil {
		return known
	}
	pins, err := home.ReadLock(path)
	if errors.Is(err, store.ErrNoLock) && terms.Lock == "" {
		pins, err = lock.New(), nil
	}
	l := &heldLock{err: err}
	if err == nil {
		l.standings = Match(s.Servers, pins)
	}
	if s.locks[home] == nil {
		s.locks[home] = map[string]*heldLock{}
	}
	s.locks[home][path] = l
	return l
}

// SameLock reports whether two sets of terms name one lock.
func (s *Survey) SameLock(a, b Terms) bool {
	_, first := a.Store(s.home)
	_, second := b.Store(s.home)
	return first == second || store.RealPath(first) == store.RealPath(second)
}
