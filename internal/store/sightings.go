package store

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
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
	// Forgotten marks the parts that were seen before a person forgot the server. See WithoutForgotten.
	Forgotten map[catalog.Kind]bool
	// Ran is the release that was listed, or nil for the launch itself. Only Record reads it.
	Ran *lock.Release

	// tags says which code each part came from. See Current.
	tags map[catalog.Kind]lock.Tag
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
	Forgotten   bool            `json:"forgotten,omitzero"`
	Release     lock.Tag        `json:"release,omitzero"`
	// Bytes is the length of its lines. Only the content of resources has it, so that the hook can skip them.
	Bytes int64 `json:"bytes,omitzero"`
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
	} else if def.Digest == e.Digest {
		def.Digest = e.Digest // so that memory holds one copy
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

// SightingPath returns the file that holds a sighting.
func (h Home) SightingPath(s Sighting) string {
	return filepath.Join(h.sightingsDir(s.Lock, s.Server), FileName(s.Viewer)+".jsonl")
}

// Sightings returns every viewer's sighting of one server. On an error it still returns those that it could read.
func (h Home) Sightings(lockID, server string) ([]Sighting, error) {
	sightings, err := readSightings(h.sightingsDir(lockID, server))
	return Redate(sightings), err
}

// SightingsOfTools is Sightings without the content of resources, which can be long. They must not be saved.
func (h Home) SightingsOfTools(lockID, server string) ([]Sighting, error) {
	sightings, err := readSightings(h.sightingsDir(lockID, server), catalog.ResourceContent)
	return Redate(sightings), err
}

// AllSightings is Sightings for every lock and server.
func (h Home) AllSightings() ([]Sighting, error) {
	sightings, err := readSightings(h.Path("sightings"))
	h.censor(sightings)
	return Redate(sightings), err
}

// readSightings does not read a sighting's last part if its kind is among stopAt.
func readSightings(dir string, stopAt ...catalog.Kind) ([]Sighting, error) {
	var sightings []Sighting
	var problems []error
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(path) == ".jsonl" {
			var sighting Sighting
			sighting, err = readSighting(path, stopAt...)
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

func readSighting(path string, stopAt ...catalog.Kind) (Sighting, error) {
	file, err := os.Open(path)
	if err != nil {
		return Sighting{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Sighting{}, err
	}
	return parseSighting(path, io.NewSectionReader(file, 0, info.Size()), stopAt...)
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
		Forgotten: map[catalog.Kind]bool{},
		tags:      map[catalog.Kind]lock.Tag{},
		against:   map[catalog.Digest][]catalog.Digest{},
		nextEntry: map[catalog.Kind]int64{},
	}
}

func damagedSighting(path string) error {
	return fmt.Errorf("the sighting %s is damaged; delete it, and it is recorded again", path)
}

// ParseSighting reads what Marshal wrote. Path is for its errors.
func ParseSighting(path string, data []byte) (Sighting, error) {
	return parseSighting(path, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
}

// readParts keeps none of the header's text, which for tiny definitions is most of the file.
func readParts(
	path string, file *io.SectionReader, stopAt []catalog.Kind,
) (header sightingHeader, lines []byte, err error) {
	end, err := jsontree.UnmarshalFirst(file, &header)
	if unreadable, isFileError := errors.AsType[*fs.PathError](err); isFileError {
		return header, nil, unreadable
	}
	if header.Version > SightingVersion {
		return header, nil, fmt.Errorf("cannot read the sighting %s: %w", path, errNewerSighting)
	}
	if err != nil || header.Version < 1 {
		return header, nil, damagedSighting(path)
	}
	size := file.Size() - end
	isStop := func(part sightingPart) bool { return slices.Contains(stopAt, part.Kind) && part.Bytes > 0 }
	if last := len(header.Parts) - 1; last >= 0 && isStop(header.Parts[last]) {
		size, header.Parts = max(size-header.Parts[last].Bytes, 0), header.Parts[:last]
	}
	rest := make([]byte, size)
	if _, err := file.ReadAt(rest, end); err != nil && len(rest) > 0 {
		return header, nil, err
	}
	restOfHeader, lines, _ := bytes.Cut(rest, []byte{'\n'})
	if len(bytes.TrimSpace(restOfHeader)) > 0 {
		return header, nil, damagedSighting(path)
	}
	return header, lines, nil
}

func parseSighting(path string, file *io.SectionReader, stopAt ...catalog.Kind) (Sighting, error) {
	header, lines, err := readParts(path, file, stopAt)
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
		s.SeenAt[part.Kind], s.tags[part.Kind] = part.SeenAt, part.Release
		if part.Forgotten {
			s.Forgotten[part.Kind] = true
		}
	}
	return s, nil
}

func (h Home) writeSighting(s Sighting) error {
	return replaceFileWith(RealPath(h.SightingPath(s)), s.writeTo, PrivateFile, (*os.File).Sync)
}

// Marshal writes a sighting as its file holds it.
func (s Sighting) Marshal() ([]byte, error) {
	var file bytes.Buffer
	err := s.writeTo(&file)
	return file.Bytes(), err
}

func (s Sighting) writeTo(file io.Writer) error {
	out := bufio.NewWriterSize(file, 64<<10) // it keeps its first error for Flush
	if err := jsontree.MarshalWrite(out, s.header()); err != nil {
		return cmp.Or(out.Flush(), err)
	}
	_ = out.WriteByte('\n')
	for _, kind := range catalog.Kinds {
		for _, def := range s.Catalog[kind] {
			_, _ = out.Write(def.JSON)
			_ = out.WriteByte('\n')
		}
	}
	return out.Flush()
}

func (s Sighting) header() sightingHeader {
	header := sightingHeader{Version: SightingVersion, Lock: s.Lock, Server: s.Server, Viewer: s.Viewer}
	header.NextEntry, header.Unlogged = s.nextEntry, s.unlogged
	for _, kind := range catalog.Kinds {
		if !s.Catalog.Has(kind) {
			continue
		}
		entries := make([]sightingEntry, len(s.Catalog[kind]))
		for i, def := range s.Catalog[kind] {
			entries[i] = sightingEntry{def.Name, def.Digest, def.Ambiguity, s.Approved[def.Digest], nil}
			if !entries[i].Approved {
				entries[i].Against = s.against[def.Digest]
			}
		}
		part := sightingPart{kind, s.SeenAt[kind].UTC(), entries, s.Forgotten[kind], s.tags[kind], 0}
		if kind == catalog.ResourceContent {
			for _, def := range s.Catalog[kind] {
				part.Bytes += int64(len(def.JSON) + len("\n"))
			}
		}
		header.Parts = append(header.Parts, part)
	}
	return header
}

// WasUsed reports whether anything was ever seen against the personal lock, which must then have existed.
func (h Home) WasUsed() bool {
	_, err := os.Stat(filepath.Dir(h.sightingsDir("", "")))
	return err == nil
}
