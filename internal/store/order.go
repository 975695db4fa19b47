package store

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// Sightings are ranked by their times. After the clock is set back, some are dated in the future, and all that is known
// of those is their order among themselves. Whoever saves a list first moves them into the past, so that they don't
// outrank it when the clock catches up. Until then, each reader does the same for itself.

// MaxViewers is how many sightings one server has.
const MaxViewers = 64

// Outline is what a sighting's header says about its place among those of its server.
type Outline struct {
	Viewer string
	seenAt map[catalog.Kind]time.Time
	waits  map[catalog.Kind]bool // something of that kind was not approved
}

// outlineHeader is what an Outline needs of a sightingHeader, which may be many megabytes.
type outlineHeader struct {
	Version int    `json:"version"`
	Viewer  string `json:"viewer"`
	Parts   []struct {
		Kind        catalog.Kind `json:"kind"`
		SeenAt      time.Time    `json:"seenAt"`
		Definitions []approval   `json:"definitions"`
	} `json:"parts"`
}

type approval struct {
	Approved bool `json:"approved"`
}

// ParseOutline reads the first line of a sighting.
func ParseOutline(file io.Reader) (Outline, error) {
	var header outlineHeader
	if _, err := jsontree.UnmarshalFirst(file, &header); err != nil {
		return Outline{}, err
	}
	if header.Version != SightingVersion {
		return Outline{}, errors.New("it is not a sighting of this version")
	}
	outline := Outline{header.Viewer, map[catalog.Kind]time.Time{}, map[catalog.Kind]bool{}}
	for _, part := range header.Parts {
		outline.seenAt[part.Kind] = part.SeenAt
		outline.waits[part.Kind] = slices.Contains(part.Definitions, approval{false})
	}
	return outline, nil
}

func (s Sighting) outline() Outline {
	outline := Outline{s.Viewer, s.SeenAt, map[catalog.Kind]bool{}}
	waits := func(def catalog.Definition) bool { return !s.Approved[def.Digest] }
	for kind, defs := range s.Catalog {
		outline.waits[kind] = slices.ContainsFunc(defs, waits)
	}
	return outline
}

// pastDates returns a time before limit for each list of a kind that is dated after now, by viewer. They keep their
// order. If any shows a change they come after all the others, and otherwise before them, so that they hide none.
func pastDates(outlines []Outline, kind catalog.Kind, limit, now time.Time) map[string]time.Time {
	var future []Outline
	earliest := limit
	for _, outline := range outlines {
		if seenAt, listed := outline.seenAt[kind]; seenAt.After(now) {
			future = append(future, outline)
		} else if listed && seenAt.Before(earliest) {
			earliest = seenAt
		}
	}
	if !slices.ContainsFunc(future, func(o Outline) bool { return o.waits[kind] }) {
		limit = earliest
	}
	slices.SortFunc(future, func(a, b Outline) int { return b.seenAt[kind].Compare(a.seenAt[kind]) })
	dates := map[string]time.Time{}
	for i, outline := range future {
		dates[outline.Viewer] = limit.Add(-time.Duration(i+1) * time.Microsecond)
	}
	return dates
}

// Redate gives the lists that are dated in the future a time in the past, and marks them as Undated.
// It is for readers: what it returns is not to be saved.
func Redate(sightings []Sighting) []Sighting {
	now := time.Now()
	type serverKey struct{ lock, server string }
	misdated := map[serverKey][]Outline{}
	for _, s := range sightings {
		for _, seenAt := range s.SeenAt {
			if seenAt.After(now) {
				misdated[serverKey{s.Lock, s.Server}] = nil
			}
		}
	}
	for key := range misdated {
		ofServer := slices.DeleteFunc(slices.Clone(sightings), func(s Sighting) bool {
			return serverKey{s.Lock, s.Server} != key
		})
		redateServer(ofServer, now)
	}
	return sightings
}

func redateServer(sightings []Sighting, now time.Time) {
	outlines := make([]Outline, len(sightings))
	for i, s := range sightings {
		outlines[i] = s.outline()
	}
	for _, kind := range catalog.Kinds {
		dates := pastDates(outlines, kind, now, now)
		for _, s := range sightings {
			if date, isMoved := dates[s.Viewer]; isMoved {
				s.SeenAt[kind], s.Undated[kind] = date, true
			}
		}
	}
}

// Order is what must be done to a server's stored sightings before more of its lists are saved.
type Order struct {
	// Dates holds the new times of lists that are dated in the future, by viewer.
	Dates map[string]map[catalog.Kind]time.Time
	// Surplus names the viewers whose sightings make way for new viewers'.
	Surplus []string
}

// PlanOrder returns the Order for saving the lists among records, given the outlines of all that is stored.
func PlanOrder(outlines []Outline, records []Record) Order {
	order := Order{Dates: map[string]map[catalog.Kind]time.Time{}}
	firstSeen := map[catalog.Kind]time.Time{}
	writing := map[string]bool{}
	for _, record := range slices.Backward(records) {
		for kind := range record.Seen {
			firstSeen[kind] = record.SeenAt()
			writing[record.Entry.Viewer] = true
		}
	}
	for kind, limit := range firstSeen {
		for viewer, date := range pastDates(outlines, kind, limit, time.Now()) {
			if order.Dates[viewer] == nil {
				order.Dates[viewer] = map[catalog.Kind]time.Time{}
			}
			order.Dates[viewer][kind] = date
		}
	}
	order.Surplus = surplus(outlines, writing)
	return order
}

// surplus chooses the oldest sightings, and those in which nothing waits before any other.
func surplus(outlines []Outline, writing map[string]bool) (viewers []string) {
	others := slices.DeleteFunc(slices.Clone(outlines), func(o Outline) bool { return writing[o.Viewer] })
	excess := len(others) + len(writing) - MaxViewers
	if excess <= 0 {
		return nil
	}
	slices.SortFunc(others, func(a, b Outline) int { return a.latest().Compare(b.latest()) })
	for _, waits := range []bool{false, true} {
		for _, outline := range others {
			if outline.anyWaits() == waits && !IsProbe(outline.Viewer) && len(viewers) < excess {
				viewers = append(viewers, outline.Viewer)
			}
		}
	}
	return viewers
}

func (o Outline) latest() time.Time {
	var latest time.Time
	for _, seenAt := range o.seenAt {
		if seenAt.After(latest) {
			latest = seenAt
		}
	}
	return latest
}

func (o Outline) anyWaits() bool { return slices.Contains(slices.Collect(maps.Values(o.waits)), true) }

// orderSightings carries out PlanOrder in a folder whose mutex is held. It does its best: readers cope with a date that
// it cannot correct, and the next write tries again.
func (h Home) orderSightings(lockID, server string, records []Record) {
	if !slices.ContainsFunc(records, isList) {
		return
	}
	var outlines []Outline
	dir := h.sightingsDir(lockID, server)
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".jsonl" {
			continue
		}
		if outline, err := readOutline(filepath.Join(dir, file.Name())); err == nil {
			outlines = append(outlines, outline)
		}
	}
	pathOf := func(viewer string) string {
		return h.SightingPath(Sighting{Lock: lockID, Server: server, Viewer: viewer})
	}
	order := PlanOrder(outlines, records)
	for viewer, dates := range order.Dates {
		if sighting, err := readSighting(pathOf(viewer)); err == nil {
			maps.Copy(sighting.SeenAt, dates)
			_ = h.writeSighting(sighting)
		}
	}
	for _, viewer := range order.Surplus {
		_ = os.Remove(pathOf(viewer))
	}
}

func readOutline(path string) (Outline, error) {
	file, err := os.Open(path)
	if err != nil {
		return Outline{}, err
	}
	defer file.Close()
	return ParseOutline(file)
}
