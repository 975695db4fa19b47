package store

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// The pause after a failed write doubles between the first two. Where trying is costly, it grows up to the third.
const (
	firstRetry   = 100 * time.Millisecond
	usualRetry   = 4 * time.Second
	longestRetry = 30 * time.Second
	// idleShare is how many times as long as a failed write took the pause after it should be.
	idleShare = 50
)

// ErrBusy marks a write that was put off, because another process held a folder's mutex.
var ErrBusy = errors.New("another process is writing")

// Scribe stores the records of one lock's servers in the home folder. The log, a sighting and a kept text can each fail
// alone. The others are written all the same, and the one that failed is caught up later, without telling of any change
// twice. Calls must not overlap.
type Scribe struct {
	Home Home
	Lock string // as LockID gives it
	Pins func(server string) (*lock.Server, error)
	// Patience is how long to wait for another process that is writing the same server's sightings.
	Patience time.Duration
	// LogPatience is the same for the log. If it is 0, the wait is that of AppendLog.
	LogPatience time.Duration
	// Notify, if set, is told when a sighting was saved in which other changes wait than before, within the server's
	// Budget.
	Notify func(lockID, server string)

	// What is still to be written. A list is owed until it is saved and the log has its news.
	owedLists map[listKey]Record
	owedTexts map[catalog.Digest]owedText
	budgets   map[string][]byte // by server

	pause    time.Duration // after the last failure
	retryAt  time.Time
	isEnding bool
}

type owedText struct {
	server string
	def    *catalog.Definition
}

// Save stores records, and what is owed from earlier calls if it is time to try that again. It returns the records
// that must be given to it again, since the log did not take them. Any other failure is only an error.
func (s *Scribe) Save(records []Record) (unlogged []Record, err error) {
	began := time.Now()
	isRetry := s.pause > 0 && !began.Before(s.retryAt)
	records = s.withOwed(records, isRetry)
	for server, records := range byServer(records) {
		var pins *lock.Server
		if slices.ContainsFunc(records, isList) {
			pins, records = s.pinsFor(server, records)
		}
		w := s.write(server, pins, records)
		unlogged = append(unlogged, w.unstored...)
		err = cmp.Or(err, w.err())
	}
	if isRetry {
		err = cmp.Or(err, s.keepOwedTexts())
	}
	switch {
	case err != nil && (isRetry || s.pause == 0):
		s.backOff(err, time.Since(began))
	case err == nil && len(s.owedLists)+len(s.owedTexts) == 0:
		s.pause = 0
	}
	return unlogged, err
}

// Failing reports whether something could not be written, and if so how soon to call Save again.
func (s *Scribe) Failing() (retryIn time.Duration, failing bool) {
	return time.Until(s.retryAt), s.pause > 0
}

// SaveLast is Save for a process that is ending. It tries all that is owed, and saves a sighting even without the mutex
// of its folder: that could undo another process's write, but giving up is sure to lose this one.
func (s *Scribe) SaveLast(records []Record) (unlogged []Record, err error) {
	s.retryAt, s.isEnding = time.Time{}, true
	return s.Save(records)
}

func (s *Scribe) backOff(cause error, took time.Duration) {
	s.pause = min(max(2*s.pause, firstRetry), usualRetry)
	wait := s.pause
	if s.pause == usualRetry && !errors.Is(cause, ErrBusy) {
		wait = min(max(wait, idleShare*took), longestRetry)
	}
	s.retryAt = time.Now().Add(wait)
}

func isList(record Record) bool { return record.Seen != nil }

// pinsFor leaves out the lists if the lock's signature is wrong, since there is no telling what is new in them.
// Without a lock, all is.
func (s *Scribe) pinsFor(server string, records []Record) (*lock.Server, []Record) {
	pins, err := s.Pins(server)
	if errors.Is(err, ErrNotTrusted) {
		return nil, slices.DeleteFunc(slices.Clone(records), isList)
	}
	return pins, records
}

// withOwed puts owed lists among the records: all of them if it is time, and else those that a newer one follows.
func (s *Scribe) withOwed(records []Record, isRetry bool) []Record {
	for key, owed := range s.owedLists {
		follows := func(record Record) bool { return isList(record) && record.listKey() == key }
		isFollowed := slices.ContainsFunc(records, follows)
		if !isRetry && !isFollowed {
			continue
		}
		delete(s.owedLists, key)
		if isFollowed && owed.isSaved {
			continue // the write of the newer one logs its news
		}
		i := slices.IndexFunc(records, func(record Record) bool {
			return follows(record) || record.Entry.Time.After(owed.Entry.Time)
		})
		if i < 0 {
			i = len(records)
		}
		records = slices.Insert(records, i, owed)
	}
	return records
}

// byServer keeps each server's records in order. Where they are only calls, it leaves them together under "".
func byServer(records []Record) map[string][]Record {
	if len(records) == 0 {
		return nil
	}
	if !slices.ContainsFunc(records, isCharged) {
		return map[string][]Record{"": records}
	}
	groups := map[string][]Record{}
	for _, record := range records {
		groups[record.Entry.Server] = append(groups[record.Entry.Server], record)
	}
	return groups
}

// isCharged reports whether a record counts against its server's Budget.
func isCharged(record Record) bool { return !record.Entry.Event.IsCall() }

func (s *Scribe) oweList(record Record, isSaved bool) {
	if s.owedLists == nil {
		s.owedLists = map[listKey]Record{}
	}
	record.Dropped, record.isTold, record.isSaved = 0, true, isSaved
	s.owedLists[record.listKey()] = record
}

func (s *Scribe) oweText(server string, def *catalog.Definition) {
	if s.owedTexts == nil {
		s.owedTexts = map[catalog.Digest]owedText{}
	}
	s.owedTexts[def.Digest] = owedText{server, new(*def)} // a copy, which does not keep its whole list in memory
}

// keepOwedTexts stops at the first failure. What stays owed takes no more memory than a Budget allows it disk.
func (s *Scribe) keepOwedTexts() (err error) {
	var owedBytes int
	for digest, text := range s.owedTexts {
		if err == nil {
			err = s.Home.KeepTexts(s.Lock, text.server, text.def)
		}
		if err == nil || !spend(&owedBytes, len(text.def.JSON), maxTextBytes) {
			delete(s.owedTexts, digest)
		}
	}
	return err
}
