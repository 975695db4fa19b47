package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// SightingVersion is the version of a sighting's file.
const SightingVersion = 1

// ProbeViewer is the viewer of catalogs that mcptack listed for itself.
const ProbeViewer = "mcptack"

// Sighting is a server's catalog as one viewer last saw it.
type Sighting struct {
	Lock    string // as LockID gives it: the same key in two locks may be two servers
	Server  string
	Viewer  string
	Catalog catalog.Catalog
	SeenAt  map[catalog.Kind]time.Time // parts are listed separately
	// Approved marks the definitions that were approved when they were last seen, or have been since. When the
	// lock moves on from one of them, the sighting is out of date: it does not show the server changing back.
	Approved map[catalog.Digest]bool
	// Undated marks the parts that were dated in the future. Their SeenAt only keeps their order among themselves.
	Undated map[catalog.Kind]bool

	// against holds, for each definition that is not approved, the versions that were when it was first seen.
	against map[catalog.Digest][]catalog.Digest
	// nextEntry is the number of the first entry of the log that a part doesn't reflect, or 0 if that is not known.
	nextEntry map[catalog.Kind]int64
	// unlogged is the entries that the log could not take when the sighting was saved.
	unlogged []Entry
	// ahead is the entries about later lists than the sighting holds. It is not saved.
	ahead []Entry
}

// LockID names a lock in sightings and the log: "" for the personal lock, else its real path.
func (h Home) LockID(path string) string {
	if real := RealPath(path); real != RealPath(h.PersonalLock()) {
		return real
	}
	return ""
}

// LockPath undoes LockID.
func (h Home) LockPath(id string) string {
	if id == "" {
		return h.PersonalLock()
	}
	return id
}

// A sighting's file is this header on one line, then a line for each definition that it lists, in that order.
// The hook reads it on every call, and this way only hashes a definition that is pinned, and doesn't parse it.
//
// A sighting is evidence, and approves nothing for the guard, which sees the live list. The hook has only this
// evidence, so whoever can write to the home folder can hide a change from it, as by deleting the file.
type sightingHeader struct {
	Version   int                    `json:"version"`
	Lock      string                 `json:"lock,omitzero"`
	Server    string                 `json:"server"`
	Viewer    string                 `json:"viewer"`
	Parts     []sightingPart         `json:"parts"`
	NextEntry map[catalog.Kind]int64 `json:"nextEntry,omitempty"`
	Unlogged  []Entry                `json:"unlogged,omitzero"`
}

type sightingPart struct {
	Kind        catalog.Kind    `json:"kind"`
	SeenAt      time.Time       `json:"seenAt"`
	Definitions []sightingEntry `json:"definitions"`
}

type sightingEntry struct {
	Name      string           `json:"name"`
	Digest    catalog.Digest   `json:"digest"`
	Ambiguity string           `json:"ambiguous,omitzero"`
	Approved  bool             `json:"approved,omitzero"`
	Against   []catalog.Digest `json:"against,omitzero"`
}

// definition joins an entry to its line, which is canonical JSON. The digest is worked out from that text,
// so that a header cannot give a changed definition the digest of its pin.
func (e sightingEntry) definition(kind catalog.Kind, text []byte) catalog.Definition {
	def := catalog.Definition{Kind: kind, Name: e.Name, JSON: text, Digest: catalog.Sum(text), Ambiguity: e.Ambiguity}
	if def.Ambiguity != "" {
		def.Digest = e.Digest // of what the server sent, which is not kept; an ambiguous definition matches no pin
	}
	return def
}

func (h Home) sightingsDir(lockID, server string) string {
	folder := "personal"
	if lockID != "" {
		folder = FileName(lockID)
	}
	return h.Path("sightings", folder, FileName(server))
}

func (h Home) sightingPath(s Sighting) string {
	return filepath.Join(h.sightingsDir(s.Lock, s.Server), FileName(s.Viewer)+".jsonl")
}

// Sightings returns every viewer's sighting of one server. On an error it still returns those that it could read.
func (h Home) Sightings(lockID, server string) ([]Sighting, error) {
	sightings, err := readSightings(h.sightingsDir(lockID, server))
	return Redate(sightings), err
}

// AllSightings is Sightings for every lock and server.
func (h Home) AllSightings() ([]Sighting, error) {
	sightings, err := readSightings(h.Path("sightings"))
	h.censor(sightings)
	return Redate(sightings), err
}

func readSightings(dir string) ([]Sighting, error) {
	var sightings []Sighting
	var problems []error
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(path) == ".jsonl" {
			var sighting Sighting
			sighting, err = readSighting(path)
			if err == nil {
				sightings = append(sightings, sighting)
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, err)
		}
		return nil
	})
	return sightings, errors.Join(problems...)
}

var errNewerSighting = errors.New("it was written by a newer mcptack; upgrade mcptack")

func readSighting(path string) (Sighting, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Sighting{}, err
	}
	return ParseSighting(path, data)
}

func newSighting(lockID, server, viewer string) Sighting {
	return Sighting{
		Lock:      lockID,
		Server:    server,
		Viewer:    viewer,
		Catalog:   catalog.Catalog{},
		SeenAt:    map[catalog.Kind]time.Time{},
		Approved:  map[catalog.Digest]bool{},
		Undated:   map[catalog.Kind]bool{},
		against:   map[catalog.Digest][]catalog.Digest{},
		nextEntry: map[catalog.Kind]int64{},
	}
}

func damagedSighting(path string) error {
	return fmt.Errorf("the sighting %s is damaged; delete it, and it is recorded again", path)
}

func parseSightingHeader(path string, line []byte) (header sightingHeader, err error) {
	err = jsontree.Unmarshal(line, &header)
	if header.Version > SightingVersion {
		return header, fmt.Errorf("cannot read the sighting %s: %w", path, errNewerSighting)
	}
	if err != nil || header.Version < 1 {
		return header, damagedSighting(path)
	}
	return header, nil
}

// ParseSighting reads what Marshal wrote. Path is for its errors.
func ParseSighting(path string, data []byte) (Sighting, error) {
	headerLine, lines, _ := bytes.Cut(data, []byte{'\n'})
	header, err := parseSightingHeader(path, headerLine)
	if err != nil {
		return Sighting{}, err
	}
	s := newSighting(header.Lock, header.Server, header.Viewer)
	maps.Copy(s.nextEntry, header.NextEntry)
	s.unlogged = header.Unlogged
	for _, part := range header.Parts {
		defs := make([]catalog.Definition, len(part.Definitions))
		for i, entry := range part.Definitions {
			line, rest, whole := bytes.Cut(lines, []byte{'\n'})
			if !whole {
				return Sighting{}, damagedSighting(path)
			}
			lines = rest
			defs[i] = secret.MaskOldPin(entry.definition(part.Kind, slices.Clip(line)))
			if entry.Approved {
				s.Approved[entry.Digest] = true // the header's, so that the mark does not pass to an edited line
			} else if entry.Against != nil {
				s.against[entry.Digest] = entry.Against
			}
		}
		s.Catalog.Set(part.Kind, defs)
		s.SeenAt[part.Kind] = part.SeenAt
	}
	return s, nil
}

func (h Home) writeSighting(s Sighting) error {
	data, err := s.Marshal()
	if err != nil {
		return err
	}
	return WriteFile(h.sightingPath(s), data, PrivateFile)
}

// Marshal writes a sighting as its file holds it.
func (s Sighting) Marshal() ([]byte, error) {
	header := sightingHeader{Version: SightingVersion, Lock: s.Lock, Server: s.Server, Viewer: s.Viewer}
	header.NextEntry, header.Unlogged = s.nextEntry, s.unlogged
	var lines [][]byte
	for _, kind := range catalog.Kinds {
		if !s.Catalog.Has(kind) {
			continue
		}
		part := sightingPart{Kind: kind, SeenAt: s.SeenAt[kind].UTC()}
		for _, def := range s.Catalog[kind] {
			entry := sightingEntry{def.Name, def.Digest, def.Ambiguity, s.Approved[def.Digest], nil}
			if !entry.Approved {
				entry.Against = s.against[def.Digest]
			}
			part.Definitions = append(part.Definitions, entry)
			lines = append(lines, def.JSON)
		}
		header.Parts = append(header.Parts, part)
	}
	line, err := jsontree.Marshal(header)
	// The empty last line gives the final line feed.
	return bytes.Join(slices.Concat([][]byte{line}, lines, [][]byte{nil}), []byte("\n")), err
}

// WasUsed reports whether anything was ever seen against the personal lock, which must then have existed.
func (h Home) WasUsed() bool {
	_, err := os.Stat(filepath.Dir(h.sightingsDir("", "")))
	return err == nil
}
