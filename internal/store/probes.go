package store

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// A server that has several launches has a probe's sighting for each, so that one's doesn't replace another's.

// NthProbe returns the viewer of a server's nth such sighting. The first is ProbeViewer.
func NthProbe(n int) string {
	if n <= 1 {
		return ProbeViewer
	}
	return ProbeViewer + "-" + strconv.Itoa(n)
}

// AppsViewer is mcptack as a client that supports Apps. A server has its sighting only if that differs from the other.
const AppsViewer = ProbeViewer + "-apps"

// IsProbe reports whether a viewer is mcptack itself.
func IsProbe(viewer string) bool {
	n, _ := strconv.Atoi(strings.TrimPrefix(viewer, ProbeViewer+"-"))
	return viewer == NthProbe(n) || viewer == AppsViewer
}

// ProbeLists reports whether a probe's sighting among some has a name.
func ProbeLists(sightings []Sighting, kind catalog.Kind, name string) bool {
	return slices.ContainsFunc(sightings, func(s Sighting) bool {
		return IsProbe(s.Viewer) && s.Catalog.Lists(kind, name)
	})
}

// ProbedLaunch returns the launch that a probe's sighting is of. It is nil for an agent's, and for a typed command's.
func (s Sighting) ProbedLaunch() *catalog.Definition {
	if !IsProbe(s.Viewer) {
		return nil
	}
	return s.Catalog.Find(catalog.Launch, string(catalog.Launch))
}

// RemoveSighting deletes one viewer's sighting.
func (h Home) RemoveSighting(s Sighting) error {
	return Exclusively(h.sightingsDir(s.Lock, s.Server), func() error {
		if err := os.Remove(h.SightingPath(s)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}
