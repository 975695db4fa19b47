package update

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// A Standing says how far an approved release was behind its registry, when that was last asked.
type Standing struct {
	// LookedAt is zero if nobody has looked on this machine.
	LookedAt time.Time `json:"lookedAt,omitzero"`
	Behind   int       `json:"behind"`
	// AtLeast is set if the registry's list did not reach back to the approved version.
	AtLeast bool `json:"atLeast,omitzero"`
	// BehindSince is when the first newer release was published, or zero if that is not known.
	BehindSince time.Time `json:"behindSince,omitzero"`
	// Newest is as PlainVersion gives it, or "" if none is newer. It may be held back by age or by the entry.
	Newest string `json:"newest,omitzero"`
	// Declined is set if Newest was declined.
	Declined bool `json:"declined,omitzero"`
}

// versionsFile holds versions and not a count, so that it stays true after an update or an undo.
type versionsFile struct {
	LookedAt time.Time `json:"lookedAt"`
	// Versions are oldest first. Those that are not worth naming are left out.
	Versions []savedPublished `json:"versions"`
}

type savedPublished struct {
	Version   string    `json:"version"`
	Published time.Time `json:"published,omitzero"`
}

func (r *Updater) versionsPath(key, pkg string) string {
	return filepath.Join(folderOf(r.Home, r.Lock), store.FileName(key)+"-"+store.ShortHash(pkg)+".versions.json")
}

func (r *Updater) saveVersions(s *start, versions []release.Published) {
	const most, longest = 1000, 200
	file := versionsFile{LookedAt: time.Now().UTC().Truncate(time.Second)}
	for _, v := range versions {
		isApproved := v.Version == s.runs.Version
		if (isApproved || isWorthNaming(v, s.request.Main)) && len(v.Version) <= longest {
			file.Versions = append(file.Versions, savedPublished{v.Version, v.At.UTC()})
		}
	}
	file.Versions = file.Versions[max(0, len(file.Versions)-most):]
	writeSaved(r.versionsPath(s.target.Key, s.runs.Package), file)
}

// StandingOf tells of one of a server's releases. It asks no registry.
func (r *Updater) StandingOf(key string, approved *lock.Release) Standing {
	var file versionsFile
	if !readSaved(r.versionsPath(key, approved.Package), &file) {
		return Standing{}
	}
	var versions []release.Published
	for _, v := range file.Versions {
		versions = append(versions, release.Published{Version: v.Version, At: v.Published})
	}
	newer := newerThan(versions, approved.Version)
	if len(newer) == 0 {
		return Standing{LookedAt: file.LookedAt}
	}
	newest := newer[len(newer)-1].Version
	isApproved := func(v release.Published) bool { return v.Version == approved.Version }
	return Standing{
		LookedAt:    file.LookedAt,
		Behind:      len(newer),
		AtLeast:     !slices.ContainsFunc(versions, isApproved),
		BehindSince: newer[0].At,
		Newest:      PlainVersion(newest),
		Declined:    newest == approved.Declined,
	}
}
