package store

import (
	"slices"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// class is a sort of record that has room of its own in a Backlog, so that no class pushes out another.
type class int

const (
	allowedCalls class = iota
	refusedCalls
	noteRecords
	listRecords
	classes
)

// backlogRoom is how many bytes of each class a Backlog holds for one server.
var backlogRoom = [classes]int{
	allowedCalls: 16 << 20,
	refusedCalls: 8 << 20,
	noteRecords:  1 << 20,
	listRecords:  32 << 20,
}

// A server's lists and notes are handed out as they come, until it has used up the burst. From then on they are
// gathered, so that it cannot have a sighting rewritten and synced without pause. Large lists count for more.
const (
	writePause    = 500 * time.Millisecond
	writeBurst    = 32 * writePause
	bytesPerPause = 4 << 20
	maxPauses     = 8
)

// Backlog holds records in order until they can be stored. Its size is bounded, whatever a server sends and however
// slow the disk is. What it has no room for is counted in Record.Dropped, and a viewer's latest list always stays.
// It is safe for concurrent use.
type Backlog struct {
	Pins func(server string) (*lock.Server, error)
	// KeepCalls lifts the bound on calls, for a caller that answers none before it is stored.
	KeepCalls bool

	mu      sync.Mutex
	records []Record
	held    int // how many of the first records Take has held back, and need not look at again
	servers map[string]*share
}

// share is one server's part of a Backlog.
type share struct {
	bytes [classes]int
	last  [classes]int // the index of the latest record, where bytes is not 0
	// usual pays for writing lists and notes. Once it is spent, forRefusals pays for those that a refusal follows,
	// so that the change which it names waits for review at once, and comes before it in the log.
	usual, forRefusals allowance
	isPaused           bool // lists and notes are held back
}

// allowance moves on with each write. It is spent while that is more than writeBurst ahead.
type allowance struct{ paidUntil time.Time }

func (r Record) class() class {
	switch {
	case r.Seen != nil:
		return listRecords
	case r.Entry.Event == EventAllowed:
		return allowedCalls
	case r.Entry.Event == EventRefused:
		return refusedCalls
	}
	return noteRecords
}

// The bytes that a record and a definition take in memory, without their texts.
const (
	recordOverhead     = 400
	definitionOverhead = 160
)

func (r Record) size() int {
	size := recordOverhead + len(r.Entry.Name) + len(r.Entry.Viewer) + len(r.Entry.Text)
	for _, defs := range r.Seen {
		for _, def := range defs {
			size += definitionOverhead + len(def.Name) + len(def.JSON)
		}
	}
	return size
}

// Add never waits for a disk. A record of a sighting holds one kind.
func (b *Backlog) Add(record Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.add(record)
	if record.Seen != nil {
		b.foldIfFull(record.Entry.Server)
	}
}

func (b *Backlog) add(record Record) {
	share, class := b.shareOf(record.Entry.Server), record.class()
	isKept := class == listRecords || b.KeepCalls && class != noteRecords
	if !isKept && share.bytes[class] >= backlogRoom[class] {
		b.records[share.last[class]].Dropped += 1 + record.Dropped
		return
	}
	share.bytes[class] += record.size()
	share.last[class] = len(b.records)
	b.records = append(b.records, record)
}

func (b *Backlog) shareOf(server string) *share {
	if b.servers[server] == nil {
		if b.servers == nil {
			b.servers = map[string]*share{}
		}
		b.servers[server] = &share{}
	}
	return b.servers[server]
}

// refill makes records the whole content.
func (b *Backlog) refill(records []Record) {
	b.records, b.held = nil, 0
	for _, share := range b.servers {
		share.bytes = [classes]int{}
	}
	for _, record := range records {
		b.add(record)
	}
}

func (b *Backlog) foldIfFull(server string) {
	if b.servers[server].bytes[listRecords] > backlogRoom[listRecords] {
		pins, _ := b.Pins(server) // without a lock, all is new
		b.refill(foldLists(b.records, server, pins))
	}
}

// PutBack returns records that could not be stored to the front.
func (b *Backlog) PutBack(records []Record) {
	if len(records) == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refill(append(records, b.records...))
	for server := range b.servers {
		b.foldIfFull(server)
	}
}

// Take removes and returns the records that are due, and reports whether any are held back.
func (b *Backlog) Take() (due []Record, more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	for _, share := range b.servers {
		wasPaused := share.isPaused
		share.isPaused = share.bytes[listRecords]+share.bytes[noteRecords] > 0 && !share.pay(now)
		if wasPaused && !share.isPaused {
			b.held = 0
		}
		if share.isPaused {
			share.bytes[allowedCalls], share.bytes[refusedCalls] = 0, 0
			more = true
		} else {
			share.bytes = [classes]int{}
		}
	}
	if !more {
		due, b.records = b.records, nil
		return due, false
	}
	for _, record := range b.records[b.held:] {
		share := b.servers[record.Entry.Server]
		if !share.isPaused || record.Entry.Event.IsCall() {
			due = append(due, record)
			continue
		}
		share.last[record.class()] = b.held
		b.records[b.held] = record
		b.held++
	}
	b.records = slices.Delete(b.records, b.held, len(b.records))
	return due, true
}

// pay reports whether the server's lists and notes may be written now, and if so charges for that.
func (s *share) pay(now time.Time) bool {
	cost := time.Duration(min(1+s.bytes[listRecords]/bytesPerPause, maxPauses)) * writePause
	return s.usual.pay(now, cost) || s.bytes[refusedCalls] > 0 && s.forRefusals.pay(now, cost)
}

func (a *allowance) pay(now time.Time, cost time.Duration) bool {
	if a.paidUntil.Sub(now) > writeBurst {
		return false
	}
	if a.paidUntil.Before(now) {
		a.paidUntil = now
	}
	a.paidUntil = a.paidUntil.Add(cost)
	return true
}

// TakeAll is Take for the last write, which holds nothing back.
func (b *Backlog) TakeAll() []Record {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := b.records
	b.refill(nil)
	return all
}

// listKey names the lists of which each replaces the one before.
type listKey struct {
	server, viewer string
	kind           catalog.Kind
	tag            lock.Tag
}

func (r Record) listKey() listKey {
	key := listKey{server: r.Entry.Server, viewer: r.Entry.Viewer, tag: r.Tag}
	for kind := range r.Seen {
		key.kind = kind
	}
	return key
}
