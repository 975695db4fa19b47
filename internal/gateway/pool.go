package gateway

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// othersIdle is how long another user's process must have been idle to be stopped to make room.
	othersIdle = time.Minute
	// roomPatience is how long a start waits for room, since a process that is ending takes a moment.
	roomPatience = 3 * time.Second
)

// pool caps the processes of local servers, for everyone and for each user.
type pool struct {
	limit int

	mu    sync.Mutex
	slots map[*slot]bool
}

// slot is occupied from the start of a process to its exit.
type slot struct{ owner *process }

var errNoRoom = errors.New("the gateway is running as many local servers as it may, and all are in use; " +
	"try again later")

// acquire takes a slot, and stops an idle process if that is the only way to get one.
func (p *pool) acquire(owner *process) (release func(), err error) {
	mine := &slot{owner}
	for deadline := time.Now().Add(roomPatience); ; time.Sleep(20 * time.Millisecond) {
		rivals := p.take(mine)
		if rivals == nil {
			return func() { p.release(mine) }, nil
		}
		if time.Now().After(deadline) || owner.ctx.Err() != nil {
			return nil, errNoRoom
		}
		if victim, since := longestIdle(rivals, owner.peer.user); victim != nil {
			victim.stop(since, "to make room")
		}
	}
}

// take returns nil if it got a place, or else the processes of which one must end first.
func (p *pool) take(mine *slot) []*slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := slices.Collect(maps.Keys(p.slots))
	own := slices.DeleteFunc(slices.Clone(all), func(s *slot) bool { return s.owner.peer.user != mine.owner.peer.user })
	switch {
	case len(own) >= share(p.limit):
		return own
	case len(all) >= p.limit:
		return all
	}
	p.slots[mine] = true
	return nil
}

func (p *pool) release(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.slots, s)
}

// longestIdle returns the process to stop so that asker gets a slot, or nil if none may be stopped.
func longestIdle(slots []*slot, asker *user) (victim *process, oldest time.Time) {
	for _, s := range slots {
		since, idle := s.owner.idleSince()
		mayStop := idle && (s.owner.peer.user == asker || time.Since(since) >= othersIdle)
		if mayStop && (victim == nil || since.Before(oldest)) {
			victim, oldest = s.owner, since
		}
	}
	return victim, oldest
}

func (p *pool) occupied() []*slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.slots))
}

func (p *pool) stopIdle(limit time.Duration) {
	for _, s := range p.occupied() {
		if since, idle := s.owner.idleSince(); idle && time.Since(since) >= limit {
			go s.owner.stop(since, "idle")
		}
	}
}
