package sandbox

import (
	"strings"
	"sync"
	"time"
)

// maxJournal bounds the bytes that a program can make us hold in one run.
const maxJournal = 128 << 20

// A journal collects events from the observer and the recorder.
type journal struct {
	// overflow ends the sandbox: dropping events would hide what came after a flood.
	overflow func()

	mu     sync.Mutex
	events []Event
	latest map[string]Op // per path since the last drain, to fold repeats
	size   int
	active time.Time
}

func (j *journal) add(e Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.active = time.Now()
	if e.Op == Read || e.Op == Write || e.Op == Remove {
		if j.latest[e.Path] == e.Op {
			return
		}
		if j.latest == nil {
			j.latest = map[string]Op{}
		}
		j.latest[e.Path] = e.Op
	}
	j.size += e.size()
	if j.size > maxJournal {
		j.overflow()
		return
	}
	j.events = append(j.events, e)
}

func (e Event) size() int {
	const overhead = 256
	n := overhead + len(e.Path) + len(strings.Join(e.Args, " ")) + len(e.Request.Target) + len(e.Request.Body)
	for name, values := range e.Request.Header {
		n += len(name) + len(strings.Join(values, " "))
	}
	return n
}

func (j *journal) drain() []Event {
	j.mu.Lock()
	defer j.mu.Unlock()
	events := j.events
	j.events, j.latest = nil, nil
	return events
}

func (j *journal) lastActive() time.Time {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.active
}
