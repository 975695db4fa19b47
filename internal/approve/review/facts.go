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
	c.times = map[serverKey]int{}
	listed := map[subject]catalog.Digest{} // the latest text of each; "" once it is taken back
	last := map[serverKey]occasion{}
	for entry, err := range c.State.ReadLog(store.LogQuery{Eventful: true}) {
		var text catalog.Digest
		if entry.Event == store.EventAdded || entry.Event == store.EventChanged {
			text = entry.Digest
		} else if entry.Event != store.EventReverted {
			continue
		}
		isNewServer := entry.Event == store.EventAdded && entry.Kind == catalog.Launch
		if err != nil || isNewServer || listed[subjectOf(entry)] == text {
			continue
		}
		listed[subjectOf(entry)] = text
		server := serverKey{entry.Lock, entry.Server}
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
