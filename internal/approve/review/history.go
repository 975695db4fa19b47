package review

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Server is the overview of one server. Nothing in it is escaped.
type Server struct {
	Lock, Key string
	Pins      *lock.Server // nil if it has none
	Open      []*Item
	// Seen says how long ago each viewer last listed it, the latest first.
	Seen []string
}

// Servers returns every server that is pinned or was seen, by name.
func (s *Snapshot) Servers() []Server {
	open, seen := map[serverKey][]*Item{}, map[serverKey][]string{}
	for _, item := range s.Open() {
		key := serverKey{item.Lock, item.Server}
		open[key] = append(open[key], item)
	}
	latestFirst := func(a, b store.Sighting) int { return lastSeen(b).Compare(lastSeen(a)) }
	for _, sighting := range slices.SortedFunc(slices.Values(s.Sightings), latestFirst) {
		if len(sighting.Catalog.All()) > 0 {
			key := serverKey{sighting.Lock, sighting.Server}
			seen[key] = append(seen[key], ViewerTitle(sighting.Viewer)+", "+Ago(lastSeen(sighting), time.Now()))
		}
	}
	var servers []Server
	for _, key := range s.servers() {
		if pins := s.pins(key.lock, key.server); pins != nil || open[key] != nil {
			servers = append(servers, Server{key.lock, key.server, pins, open[key], seen[key]})
		}
	}
	return servers
}

// lastSeen is when the viewer last listed any kind of definition.
func lastSeen(sighting store.Sighting) time.Time {
	var last time.Time
	for _, at := range sighting.SeenAt {
		last = later(last, at)
	}
	return last
}

// History is all that is known of one definition.
type History struct {
	Pin *lock.Pin // nil if it has none
	// Moments come oldest first.
	Moments []Moment
	// Calls counts those that ran as pinned, which are not among the moments.
	Calls int
}

// Moment is a line of the log, with the change that it tells of if this is the first word of it.
type Moment struct {
	LogLine
	Change *drift.Change
}

// maxMoments is how many of the latest lines a history shows, besides every decision.
const maxMoments = 2000

// History follows one definition through the log.
func (s *Snapshot) History(lockID, server string, kind catalog.Kind, name, me string) History {
	history := History{Pin: s.pins(lockID, server).Pin(kind, name)}
	entries := s.entriesAbout(subject{lockID, server, kind, name}, &history.Calls)
	var older, latest []LogLine
	left := 0
	for line := range (&Narrator{Me: me, Alone: true}).Lines(entries) {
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
	history.Moments = s.moments(lines)
	return history
}

// remark is a line that tells of no entry.
func remark(at time.Time, sentence string) LogLine { return LogLine{store.Entry{Time: at}, sentence} }

// entriesAbout leaves out the calls that ran as pinned, and counts them.
func (s *Snapshot) entriesAbout(definition subject, calls *int) iter.Seq[store.Entry] {
	wholeServer := subject{lock: definition.lock, server: definition.server}
	return func(yield func(store.Entry) bool) {
		for entry, err := range s.state.ReadLog(store.LogQuery{}) {
			about := subjectOf(entry)
			relevant := about == definition || about == wholeServer && entry.Event == store.EventPinned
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

// moments gives each change to the line that first tells of it. That is a decision if the sighting is gone.
func (s *Snapshot) moments(lines []LogLine) []Moment {
	texts := newPastTexts(s.state)
	var moments []Moment
	var previous catalog.Digest
	told := map[catalog.Digest]bool{"": true}
	for _, line := range lines {
		moment := Moment{LogLine: line}
		isNewText := line.Event == store.EventAdded || line.Event == store.EventChanged
		if isNewText && line.Digest != previous || line.IsDecision() && !told[line.Digest] {
			moment.Change = new(texts.changeAt(line.Entry))
			previous = line.Digest
			told[line.Digest] = true
			if textIsGone(*moment.Change) {
				moment.Sentence += " The text is no longer kept."
			}
		}
		moments = append(moments, moment)
	}
	return moments
}
