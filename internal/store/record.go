package store

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/catalog"
	"github.com/mcptack/mcptack/internal/drift"
	"github.com/mcptack/mcptack/internal/lock"
)

// Record saves the parts of a catalog that a viewer has just seen, beside the other parts that it saw before.
// What is new about them against the pins goes to the log, once, and is returned. SeenAt is set here.
func (h Home) Record(seen Sighting, pins *lock.Server) (news []Entry, err error) {
	err = Exclusively(h.sightingsDir(seen.Lock, seen.Server), func() error {
		merged, err := readSighting(h.sightingPath(seen))
		if errors.Is(err, errNewerSighting) {
			return err
		} else if err != nil {
			merged = Sighting{seen.Lock, seen.Server, seen.Viewer, catalog.Catalog{}, map[catalog.Kind]time.Time{}}
		}
		news, err = h.news(seen, merged.Catalog, pins)
		for kind, part := range seen.Catalog {
			merged.Catalog[kind], merged.SeenAt[kind] = part, time.Now()
		}
		// The log first: after a crash between the two, a change is told twice rather than never.
		return errors.Join(err, h.AppendLog(news...), h.writeSighting(merged))
	})
	if err != nil {
		err = fmt.Errorf("cannot record what %s lists: %w", seen.Server, err)
	}
	return news, err
}

func (h Home) news(seen Sighting, before catalog.Catalog, pins *lock.Server) ([]Entry, error) {
	var news []Entry
	var problems []error
	tell := func(event Event, c drift.Change) {
		entry := Entry{Event: event, Lock: seen.Lock, Server: seen.Server, Kind: c.Kind, Name: c.Name, Viewer: seen.Viewer, Class: c.Class}
		if c.New != nil {
			entry.Digest = c.New.Digest
		}
		if c.Old != nil {
			entry.Pin = c.Old.Digest
		}
		news = append(news, entry)
		problems = append(problems, h.KeepText(c.Old), h.KeepText(c.New))
	}
	unapproved := func(def *catalog.Definition) *drift.Change {
		if def != nil {
			if change := pins.Change(seen.Server, def); change != nil && change.Matters() {
				return change
			}
		}
		return nil
	}
	for _, step := range drift.Catalogs(seen.Server, before, seen.Catalog) {
		was, is := unapproved(step.Old), unapproved(step.New)
		pin := pins.Pin(step.Kind, step.Name)
		switch {
		case is != nil:
			tell(Event(is.Type), *is)
		case step.New == nil && pin != nil:
			tell(EventRemoved, drift.Between(seen.Server, pin.Approved(), nil))
		case was != nil:
			tell(EventReverted, *was)
		}
	}
	return news, errors.Join(problems...)
}

// KeepText saves a definition that the log refers to, so that its history can be shown after the server and the
// lock have moved on.
func (h Home) KeepText(def *catalog.Definition) error {
	if def == nil {
		return nil
	}
	path := h.textPath(def.Digest)
	if now := time.Now(); os.Chtimes(path, now, now) == nil { // its time says how long the log needs it
		return nil
	}
	return writeDerived(path, def.JSON)
}

// Text returns a definition that a log entry refers to by its digest, or nil if it is no longer kept.
func (h Home) Text(kind catalog.Kind, digest catalog.Digest) *catalog.Definition {
	data, err := os.ReadFile(h.textPath(digest))
	if err != nil {
		return nil
	}
	def, err := catalog.Parse(kind, data)
	if err != nil {
		return nil
	}
	return &def
}

// textPath is in hexadecimal, since some file systems ignore case.
func (h Home) textPath(digest catalog.Digest) string {
	sum, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(string(digest), "sha256-"))
	return h.Path("definitions", fmt.Sprintf("%x.json", sum))
}
