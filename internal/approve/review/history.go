package review

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// History is all that is known of one definition.
type History struct {
	Pin *lock.Pin // nil if it has none
	Off bool
	// Moments come oldest first.
	Moments []Moment
	// Calls counts those that ran as pinned, which are not among the moments.
	Calls int
}

// maxMoments is how many of the latest lines a history shows, besides every decision.
const maxMoments = 2000

// History follows one definition through the log.
func (s *Snapshot) History(lockID, server string, kind catalog.Kind, name, me string) History {
	if !s.scope.has(lockID, server) {
		return History{}
	}
	pins, about := s.pins(lockID, server), subject{lockID, server, kind, name}
	history := History{Pin: pins.Pin(kind, name), Off: pins.IsOff(kind, name)}
	entries := s.entriesAbout(about, &history.Calls)
	undoneBy := undoneIn(s.state)
	narrator := Narrator{Me: me, Alone: true, UndoneBy: func(seq int64) int64 { return undoneBy[seq] }}
	var older, latest []LogLine
	left := 0
	for line := range narrator.Lines(entries) {
		latest = append(latest, line)
		if len(latest) <= maxMoments {
			continue
		}
		if latest[0].IsDecision() {
			older = append(older, latest[0])
		} else {
			left++
		}
		latest = latest[1:]
	}
	if left > 0 {
		const cut = "Before this, only decisions are shown here. mcptack log --tool tells the rest."
		older = append(older, remark(latest[0].Time, cut))
	}
	lines := slices.Concat(older, latest)
	if start, found := onlyDecisionsBefore(s.state); found && left == 0 {
		bySeq := func(line LogLine, seq int64) int { return cmp.Compare(line.Seq, seq) }
		i, _ := slices.BinarySearchFunc(lines, start.Seq, bySeq)
		lines = slices.Insert(lines, i, remark(start.Time, onlyDecisionsSentence(start.Time)))
	}
	history.Moments = s.moments(about, lines)
	return history
}

// remark is a line that tells of no entry.
func remark(at time.Time, sentence string) LogLine { return LogLine{store.Entry{Time: at}, sentence} }

// entriesAbout leaves out the calls that ran as pinned, and counts them.
func (s *Snapshot) entriesAbout(definition subject, calls *int) iter.Seq[store.Entry] {
	return func(yield func(store.Entry) bool) {
		for entry, err := range s.state.ReadLog(store.LogQuery{}) {
			isOfServer := entry.Lock == definition.lock && entry.Server == definition.server
			relevant := subjectOf(entry) == definition || isOfServer && decidesWholeServer(entry)
			if err != nil || !relevant {
				continue
			}
			if !(store.LogQuery{Eventful: true}).Matches(entry) {
				*calls++
			} else if !yield(entry) {
				return
			}
		}
	}
}

// decidesWholeServer reports whether an entry pins a server for the first time, takes it out of the lock, or undoes
// either. It then bears on each of the server's definitions.
func decidesWholeServer(e store.Entry) bool {
	events := []store.Event{store.EventPinned, store.EventRevoked, store.EventUndone}
	return slices.Contains(events, e.Event) && slotOf(e).IsServer()
}
