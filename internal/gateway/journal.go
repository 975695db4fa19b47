package gateway

import (
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcptack/mcptack/internal/gateway/state"
	"github.com/mcptack/mcptack/internal/store"
)

// retryInterval is how soon a failed write is tried again, and how often an idle journal lets the state catch up.
const retryInterval = 200 * time.Millisecond

// journal stores records in order, as many to a write as arrived during the last one.
type journal struct {
	state state.Live
	log   *slog.Logger

	wake, closing chan struct{}
	closed        chan error
	failing       atomic.Pointer[error]

	mu      sync.Mutex
	backlog store.Backlog
	next    *batch
}

// batch stands for the calls of one write.
type batch struct {
	number int64
	saved  chan struct{} // closed when they are stored
}

func startJournal(live state.Live, log *slog.Logger) *journal {
	j := &journal{
		state:   live,
		log:     log,
		wake:    make(chan struct{}, 1),
		closing: make(chan struct{}),
		closed:  make(chan error),
		backlog: store.Backlog{Pins: live.Pins, KeepCalls: true},
		next:    &batch{saved: make(chan struct{})},
	}
	go func() { j.closed <- j.run() }()
	return j
}

// add never blocks. It returns the batch that a call is saved with.
func (j *journal) add(record state.Record) *batch {
	j.mu.Lock()
	b := j.next
	j.backlog.Add(record)
	j.mu.Unlock()
	select {
	case j.wake <- struct{}{}:
	default:
	}
	return b
}

func (j *journal) failure() error {
	if err := j.failing.Load(); err != nil {
		return *err
	}
	return nil
}

func (j *journal) run() error {
	ticker := time.NewTicker(retryInterval)
	defer ticker.Stop()
	for last := false; !last; {
		select {
		case <-j.wake:
			runtime.Gosched() // calls that are ready to run join this write; with none, it costs no time
		case <-ticker.C:
		case <-j.closing:
			last = true
		}
		j.mu.Lock()
		b := j.next
		j.next = &batch{number: b.number + 1, saved: make(chan struct{})}
		records, isHeldBack := j.backlog.Take()
		if isHeldBack && last {
			records = append(records, j.backlog.TakeAll()...)
		}
		j.mu.Unlock()
		if err := j.save(records); err != nil {
			return err
		}
		close(b.saved)
	}
	return nil
}

// save keeps trying, until the gateway ends.
func (j *journal) save(records []state.Record) error {
	for last := false; ; {
		var err error
		records, err = j.state.Save(records)
		wasFailing := j.failure() != nil
		switch {
		case err == nil:
			if wasFailing {
				j.log.Info("the log is being written again")
				j.failing.Store(nil)
			}
			return nil
		case last:
			return fmt.Errorf("some calls were neither logged nor answered: %w", err)
		case !wasFailing:
			j.log.Error("refusing callers, since the log cannot be written", "error", err)
			j.failing.Store(&err)
		}
		select {
		case <-time.After(retryInterval):
		case <-j.closing:
			last = true
		}
	}
}

// close returns when all that was added is saved, or cannot be.
func (j *journal) close() error {
	close(j.closing)
	return <-j.closed
}
