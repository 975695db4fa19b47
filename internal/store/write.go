package store

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// The log is written before a sighting, and each makes up for the other, in this process or a later one:
//
//   - A sighting notes how far the log went when it was saved. Later entries about its viewer are of lists that could
//     not be saved, and are not told again.
//   - Entries that the log did not take are kept in the sighting, and the next write of that sighting logs them.

const (
	// appendSize is how many entries go into one write, so that finding the disk still full costs little.
	appendSize = 500
	// maxUnlogged bounds the entries that a sighting keeps for the log.
	maxUnlogged = 5_000
)

// write is one attempt to store some records of one server.
type write struct {
	*Scribe
	server  string
	records []Record
	draft   Draft

	lines  []line
	logged int // how many of the lines the log took
	// unstored is the records that must be written again.
	unstored []Record

	logErr, textErr error
	// folderErr is why no sighting can be saved, and sightingErrs why one viewer's was not.
	folderErr    error
	sightingErrs map[string]error
}

// line is an entry for the log, and the index of the record that it comes from. One that a sighting kept has -1.
type line struct {
	Drafted
	record int
}

func (s *Scribe) write(server string, pins *lock.Server, records []Record) *write {
	w := &write{Scribe: s, server: server, records: records, sightingErrs: map[string]error{}}
	w.draft = Draft{Lock: s.Lock, Pins: pins, Budget: &Budget{}, Stored: map[string]Sighting{}}
	switch {
	case slices.ContainsFunc(records, isList):
		w.withMutex(s.Home.sightingsDir(s.Lock, server), func(err error) {
			if !s.isEnding || !errors.Is(err, ErrBusy) {
				w.folderErr = err
			}
			w.withBudget(w.run)
		})
	case slices.ContainsFunc(records, isCharged):
		w.withBudget(w.run)
	default:
		w.run()
	}
	return w
}

// run reports whether anything came of the records, so that what is only tried again is not charged again.
func (w *write) run() (spent bool) {
	if w.LogPatience > 0 {
		if err := within(w.Home.logDir(), w.LogPatience, func() {}); err != nil {
			w.logErr = fmt.Errorf("cannot write the log: %w", err)
		}
	}
	w.compose(w.loadSightings())
	w.appendLines()
	saved := w.saveSightings()
	w.keepTexts()
	if w.logErr == nil {
		w.logErr = w.draft.Budget.Summarise(w.Lock, w.server, w.Home.AppendLog)
	}
	w.sortOutRest()
	return w.logErr == nil || w.logged > 0 || saved
}

// loadSightings reads those that the records follow, and returns the entries that they keep for the log.
func (w *write) loadSightings() (unlogged []Entry) {
	if w.folderErr == nil {
		w.Home.orderSightings(w.Lock, w.server, w.records)
	}
	for _, record := range w.records {
		viewer := record.Entry.Viewer
		if _, isLoaded := w.draft.Stored[viewer]; isLoaded || !isList(record) {
			continue
		}
		stored, err := readSighting(w.Home.SightingPath(Sighting{Lock: w.Lock, Server: w.server, Viewer: viewer}))
		if err != nil { // one that is damaged is replaced
			stored = newSighting(w.Lock, w.server, viewer)
		}
		if errors.Is(err, errNewerSighting) {
			w.sightingErrs[viewer] = err
		}
		if !errors.Is(w.logErr, ErrBusy) {
			w.Home.catchUp(&stored)
		}
		stored.ahead = append(stored.ahead, stored.unlogged...)
		unlogged = append(unlogged, stored.unlogged...)
		w.draft.Stored[viewer] = stored
	}
	return unlogged
}

// compose makes the lines. Those that sightings kept go among the calls by their times, and before any further news.
func (w *write) compose(kept []Entry) {
	w.lines = make([]line, 0, len(w.records))
	for i, record := range w.records {
		for len(kept) > 0 && (isList(record) || kept[0].Time.Before(record.Entry.Time)) {
			w.lines = append(w.lines, line{Drafted{shared: &kept[0]}, -1})
			kept = kept[1:]
		}
		drafted := w.draft.Add(record)
		w.lines = slices.Grow(w.lines, len(drafted))
		for _, news := range drafted {
			w.lines = append(w.lines, line{news, i})
		}
	}
}

func (w *write) appendLines() {
	entries := make([]Entry, 0, min(len(w.lines), appendSize+1))
	for w.logErr == nil && w.logged < len(w.lines) {
		entries = entries[:0]
		for i := w.logged; i < len(w.lines); i++ {
			// A call stays with the note on those that were dropped after it.
			if len(entries) >= appendSize && w.lines[i].shared.Event != EventNote {
				break
			}
			entries = append(entries, w.lines[i].Entry())
		}
		if w.logErr = w.Home.AppendLog(entries...); w.logErr == nil {
			w.logged += len(entries)
		}
	}
}

func (w *write) isNews(l line) bool { return l.record < 0 || isList(w.records[l.record]) }

// saveSightings reports whether it saved any.
func (w *write) saveSightings() (saved bool) {
	for _, sighting := range w.draft.Sightings() {
		viewer := sighting.Viewer
		w.noteLog(&sighting)
		err := cmp.Or(w.folderErr, w.sightingErrs[viewer])
		if err == nil {
			err = w.Home.writeSighting(sighting)
		}
		if err != nil {
			w.sightingErrs[viewer] = err
			continue
		}
		saved = true
		w.notify(w.draft.Stored[viewer], sighting)
	}
	return saved
}

// noteLog puts into a sighting how far the log has told of it, and what the log has yet to tell.
func (w *write) noteLog(sighting *Sighting) {
	if !errors.Is(w.logErr, ErrBusy) {
		next := w.Home.LogEnd() + 1
		for _, kind := range catalog.Kinds {
			if !slices.ContainsFunc(sighting.ahead, func(entry Entry) bool { return entry.Kind == kind }) {
				sighting.nextEntry[kind] = next
			}
		}
	}
	var pinned, unpinned int
	for _, l := range w.lines[w.logged:] {
		if !w.isNews(l) || l.shared.Viewer != sighting.Viewer {
			continue
		}
		entry := l.Entry()
		count, leftOut := &unpinned, &w.draft.Budget.LeftOut.Unpinned
		if entry.Pin != "" {
			count, leftOut = &pinned, &w.draft.Budget.LeftOut.Pinned
		}
		if !spend(count, entryCost(entry.Name), maxUnlogged) {
			*leftOut++
			continue
		}
		entry.Name = strings.ToValidUTF8(entry.Name[:min(len(entry.Name), maxField+utf8.UTFMax)], "")
		sighting.unlogged = append(sighting.unlogged, entry)
	}
}

// notify goes by the sightings and not by the log, since a notice sends a person to review them.
func (w *write) notify(before, after Sighting) {
	if w.Notify == nil {
		return
	}
	var differs, aboutPinned bool
	for _, pair := range [][2]Sighting{{after, before}, {before, after}} {
		for def := range pair[0].waitingUnlike(pair[1]) {
			differs = true
			aboutPinned = aboutPinned || w.draft.Pins.Pin(def.Kind, def.Name) != nil
		}
	}
	if differs && w.draft.Budget.admitNotice(aboutPinned) {
		w.Notify(w.Lock, w.server)
	}
}

// waitingUnlike yields the definitions that are not approved in s, and are not so in other.
func (s Sighting) waitingUnlike(other Sighting) iter.Seq[catalog.Definition] {
	return func(yield func(catalog.Definition) bool) {
		for kind, defs := range s.Catalog {
			for _, def := range defs {
				theirs := other.Catalog.Find(kind, def.Name)
				waitsInOther := theirs != nil && theirs.Digest == def.Digest && !other.Approved[def.Digest]
				if !s.Approved[def.Digest] && !waitsInOther && !yield(def) {
					return
				}
			}
		}
	}
}

// keepTexts comes last, since a text is what matters least on a disk that is nearly full.
func (w *write) keepTexts() {
	var texts []*catalog.Definition
	var pinnedCost, unpinnedCost int // more than the folder holds would only push each other out
	for i, l := range w.lines {
		if i >= w.logged && w.sightingErrs[l.shared.Viewer] != nil {
			continue // it will be news again
		}
		cost := &unpinnedCost
		if l.Old != nil {
			cost = &pinnedCost
		}
		for _, def := range []*catalog.Definition{l.Old, l.New} {
			if def != nil && spend(cost, int(TextCost(int64(len(def.JSON)))), TextBudget) {
				texts = append(texts, def)
			}
		}
	}
	if w.Home.KeepTexts(w.Lock, w.server, texts...) == nil {
		return
	}
	for _, def := range texts {
		w.oweText(w.server, def)
	}
	w.textErr = w.keepOwedTexts()
}

// sortOutRest finds the records that nothing was stored of, and the lists that are told but still owed.
func (w *write) sortOutRest() {
	if w.logErr == nil && len(w.sightingErrs) == 0 {
		return
	}
	isUnlogged := make([]bool, len(w.records))
	waitsForLog := map[string]bool{} // by viewer
	for _, l := range w.lines[w.logged:] {
		if l.record >= 0 {
			isUnlogged[l.record] = true
		}
		if w.isNews(l) {
			waitsForLog[l.shared.Viewer] = true
		}
	}
	lostNews := map[string]bool{} // by viewer, whose later lists must then wait too
	for i, record := range w.records {
		viewer := record.Entry.Viewer
		isUnsaved := isList(record) && w.sightingErrs[viewer] != nil
		switch {
		case isUnsaved && (isUnlogged[i] || lostNews[viewer]):
			lostNews[viewer] = true
			w.unstored = append(w.unstored, record)
		case isUnsaved, isList(record) && waitsForLog[viewer]:
			w.oweList(record, !isUnsaved)
		case !isList(record) && isUnlogged[i]:
			w.unstored = append(w.unstored, record)
		}
	}
}

// err returns the gravest failure.
func (w *write) err() error {
	if !slices.ContainsFunc(w.records, isList) {
		return w.logErr
	}
	err := cmp.Or(w.logErr, w.textErr)
	for _, sightingErr := range w.sightingErrs {
		err = sightingErr
	}
	if err != nil {
		err = fmt.Errorf("cannot record what %s lists: %w", w.server, err)
	}
	return err
}
