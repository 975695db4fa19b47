package review

import (
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// ChangeCounter says how often servers have changed. It reads the log once, when it is first asked.
type ChangeCounter struct {
	State State
	times map[serverKey]int
}

// Times counts one release as one time, though it changes many definitions and several viewers see it.
func (c *ChangeCounter) Times(lockID, key string) int {
	if c.times == nil {
		c.count()
	}
	return c.times[serverKey{lockID, key}]
}

func (c *ChangeCounter) count() {
	type occasion struct {
		viewer string
		at     time.Time
	}
	type definition struct {
		serverKey
		name   string
		digest catalog.Digest
	}
	c.times = map[serverKey]int{}
	known := map[definition]bool{}
	last := map[serverKey]occasion{}
	for entry, err := range c.State.ReadLog(store.LogQuery{Eventful: true}) {
		server := serverKey{entry.Lock, entry.Server}
		seen := definition{server, entry.Name, entry.Digest}
		isNewText := entry.Event == store.EventAdded || entry.Event == store.EventChanged
		if err != nil || !isNewText || known[seen] {
			continue
		}
		known[seen] = true
		const oneListing = 50 * time.Millisecond
		if before := last[server]; before.viewer != entry.Viewer || entry.Time.Sub(before.at) > oneListing {
			c.times[server]++
		}
		last[server] = occasion{entry.Viewer, entry.Time}
	}
}

// Facts are what is told of a pinned server beside its state.
type Facts struct {
	// Seen has a SeenBy for each viewer, the latest first.
	Seen                       []string
	TimesChanged               int
	Blocked, Held, SwitchedOff int
}

// SeenBy is such as "2 hours ago by Codex".
func SeenBy(viewer string, at time.Time) string {
	return Ago(at, time.Now()) + " by " + ViewerTitle(viewer)
}

// Phrases puts the facts into words. They are not escaped.
func (f Facts) Phrases() []string {
	phrases := []string{"not seen on this machine yet", "never changed"}
	if len(f.Seen) > 0 {
		phrases[0] = "seen " + strings.Join(f.Seen, ", ")
	}
	if f.TimesChanged > 0 {
		phrases[1] = "changed " + report.Count(f.TimesChanged, "time")
	}
	count := func(n int, noun, what string) {
		if n > 0 {
			phrases = append(phrases, report.Count(n, noun)+" "+what)
		}
	}
	count(f.Blocked, "change", "kept blocked")
	count(f.Held, "change", "on hold")
	count(f.SwitchedOff, "tool", "switched off")
	return phrases
}
