package update

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// A Standing says how far one approved release was behind its registry, when that was last asked.
type Standing struct {
	Server   string `json:"server"`
	Package  string `json:"package"`
	Approved string `json:"approved"`
	// LookedAt is zero if nobody has looked on this machine.
	LookedAt time.Time `json:"lookedAt,omitzero"`
	// Newest is "" unless it is behind. It is a registry's text, and may be held back by age or by the entry.
	Newest string `json:"newest,omitzero"`
	Behind int    `json:"behind"`
	// Since is when the first newer release was published, or zero if that is not known.
	Since time.Time `json:"since,omitzero"`
	// AtLeast is set if the registry's list did not reach back to the approved version.
	AtLeast bool `json:"atLeast,omitzero"`
	// Declined is set if Newest was declined.
	Declined bool `json:"declined,omitzero"`
}

// versionsFile holds versions and not a count, so that it stays true after an update or an undo.
type versionsFile struct {
	Version  int       `json:"version"`
	LookedAt time.Time `json:"lookedAt"`
	// Versions are oldest first. Previews that the launch does not allow are left out.
	Versions []string `json:"versions"`
	// Published has the times that the registry told.
	Published map[string]time.Time `json:"published,omitempty"`
}

func versionsPath(home store.Home, l *lock.Lock, key, pkg string) string {
	return filepath.Join(folderOf(home, l), store.FileName(key)+"-"+store.ShortHash(pkg)+".versions.json")
}

func (r *Updater) saveVersions(key, pkg string, versions []release.Published) {
	const most, longest = 1000, 200
	file := versionsFile{Version: savedVersion, LookedAt: time.Now().UTC().Truncate(time.Second)}
	for _, v := range versions {
		if (v.Allowed || isPlain(v.Version)) && len(v.Version) <= longest {
			file.Versions = append(file.Versions, v.Version)
		}
	}
	file.Versions = file.Versions[max(0, len(file.Versions)-most):]
	file.Published = map[string]time.Time{}
	for _, v := range versions {
		if !v.At.IsZero() && slices.Contains(file.Versions, v.Version) {
			file.Published[v.Version] = v.At.UTC()
		}
	}
	writeSaved(versionsPath(r.Home, r.Lock, key, pkg), file)
}

// Standings returns one for each release in a lock, which must have been read from its file. It asks no registry.
func Standings(home store.Home, l *lock.Lock) (all []Standing) {
	for _, key := range l.Keys() {
		for _, approved := range l.Servers[key].Releases {
			s := Standing{Server: key, Package: approved.Package, Approved: approved.Version}
			var file versionsFile
			if readSaved(versionsPath(home, l, key, approved.Package), &file) {
				s.count(file, approved)
			}
			all = append(all, s)
		}
	}
	return all
}

func (s *Standing) count(file versionsFile, approved *lock.Release) {
	var versions []release.Published
	isListed := false
	for _, version := range file.Versions {
		versions = append(versions, release.Published{Version: version})
		isListed = isListed || version == approved.Version
	}
	newer := newerThan(versions, approved.Version)
	s.LookedAt, s.Behind = file.LookedAt, len(newer)
	if s.Behind > 0 {
		s.Newest, s.Since = newer[len(newer)-1].Version, file.Published[newer[0].Version]
		s.AtLeast, s.Declined = !isListed, s.Newest == approved.Declined
	}
}
