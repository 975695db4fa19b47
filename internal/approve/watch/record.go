package watch

import (
	"slices"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// record saves what was listed, and each launch that is not the one last saved.
func (w *Watcher) record(set *source.Set) (problems []report.Problem) {
	for _, t := range set.Targets {
		if seen := t.Seen(); seen.Has(catalog.Tool) || t.Launch() != nil && !w.hasSeen(t) {
			err := t.Record(w.Home, w.Home.LockID(w.Lock), w.previous.lock.Servers[t.Key])
			problems = append(problems, problemsOf(t.Key, err)...)
		}
	}
	return problems
}

func (w *Watcher) hasSeen(t *source.Target) bool {
	sightings, _ := w.Home.Sightings(w.Home.LockID(w.Lock), t.Key) // one that is damaged gets written anew
	return slices.ContainsFunc(sightings, func(seen store.Sighting) bool {
		launch := seen.Catalog.Find(catalog.Launch, t.Launch().Name)
		if launch == nil || launch.Digest != t.Launch().Digest {
			return false
		}
		return seen.Approved[launch.Digest] == t.Approved(w.previous.lock)
	})
}

func problemsOf(key string, err error) []report.Problem {
	if err == nil {
		return nil
	}
	return []report.Problem{{Server: key, Message: err.Error()}}
}

// forgetVanished withdraws from review a new server that has left the configs again.
func (w *Watcher) forgetVanished() (problems []report.Problem) {
	if w.previous.sets[0].Origin == source.Typed {
		return nil
	}
	sightings, _ := w.Home.AllSightings() // the changes command reports one that is damaged
	for _, seen := range sightings {
		isNew := len(seen.Catalog[catalog.Launch]) > 0 && w.previous.lock.Servers[seen.Server] == nil
		if isNew && seen.Lock == w.Home.LockID(w.Lock) && !w.previous.has(seen.Server) {
			seen.Catalog = catalog.Catalog{catalog.Launch: nil}
			_, err := w.Home.Record(seen, nil)
			problems = append(problems, problemsOf(seen.Server, err)...)
		}
	}
	return problems
}
