package pinning

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/inuse"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// planForOthers finds who else runs the servers that an update covers, and the old forms that nobody runs any more.
func (p *Plan) planForOthers(set *source.Set, l *lock.Lock, isUpdated func(key string) bool) {
	p.facts = map[string]inuse.Facts{}
	home, noHome := store.FindHome(set.Access.Home)
	settings := sync.OnceValue(func() *coverage.Map {
		machine := set.Machine
		if machine == nil {
			machine, _ = agent.ThisMachine()
		}
		if machine == nil { // there is no home folder, and so no settings
			return nil
		}
		return coverage.Read(machine, home, coverage.Query{})
	})
	accepted := map[string]bool{}
	for _, c := range p.Accepted {
		accepted[c.Server] = true
	}
	for _, key := range slices.Sorted(maps.Keys(p.targets)) {
		pins, siblings := l.Servers[key], p.targets[key].Siblings()
		mayRetire := isUpdated(key) && len(pins.Kept()) > 0
		var facts inuse.Facts
		if (accepted[key] || mayRetire) && noHome == nil && l.File != "" {
			lockID := home.LockID(l.File)
			facts = inuse.Read(home, lockID, key, reliantEntries(settings().HeldTo(lockID, key), l))
		}
		p.facts[key] = withTargets(facts, siblings)
		isNowProbed := isUpdated(key) && len(inuse.NowProbed(pins, p.facts[key].Sightings)) > 0
		if isNowProbed || mayRetire && len(inuse.Of(l, key, p.facts[key]).Unused()) > 0 {
			p.Retiring = append(p.Retiring, key)
		}
	}
}

// reliantEntries leaves out of a shared lock's concern the entries that only happen to have a server's name.
func reliantEntries(held []*coverage.Entry, l *lock.Lock) (entries []*agent.Server) {
	for _, e := range held {
		if !l.IsShared || e.Guarded || e.Hook.Lock == e.Lock {
			entries = append(entries, e.Server)
		}
	}
	return entries
}

// withTargets adds the entries of the source, and what has just been listed of them, which is not recorded yet.
func withTargets(facts inuse.Facts, targets []*source.Target) inuse.Facts {
	known, now := facts.Entries, time.Now()
	for _, t := range targets {
		for _, entry := range t.Entries {
			isSame := func(other *agent.Server) bool {
				return slices.Equal(other.Path, entry.Path) && store.RealPath(other.File) == store.RealPath(entry.File)
			}
			if !slices.ContainsFunc(known, isSame) {
				facts.Entries = append(facts.Entries, entry)
			}
		}
		if !t.Listed {
			continue
		}
		facts.Sightings = slices.DeleteFunc(facts.Sightings, func(seen store.Sighting) bool {
			probed := seen.ProbedLaunch()
			return probed != nil && t.Launch() != nil && agent.SameLaunch(*probed, *t.Launch())
		})
		seen := store.Sighting{Viewer: store.ProbeViewer, Catalog: t.Catalog, SeenAt: map[catalog.Kind]time.Time{}}
		for kind := range t.Catalog {
			seen.SeenAt[kind] = now
		}
		facts.Sightings = append(facts.Sightings, seen)
	}
	return facts
}

// targetOf returns the one among some siblings that a definition was found in, or for nil one that was listed.
func targetOf(found *catalog.Definition, siblings []*source.Target) *source.Target {
	var listed *source.Target
	for _, t := range siblings {
		isFound := func(def catalog.Definition) bool { return def.Digest == found.Digest }
		has := func(kind catalog.Kind) bool { return slices.ContainsFunc(t.Catalog[kind], isFound) }
		if found != nil && (has(found.Kind) || has(catalog.ForApps)) {
			return t
		}
		if t.Listed {
			listed = t
		}
	}
	return cmp.Or(listed, siblings[0])
}

// NewServers returns the size of each server that the plan adds, whichever of its launches has a definition.
func (p *Plan) NewServers() (sizes []report.Checked) {
	whole := map[string]catalog.Catalog{}
	for _, t := range p.New {
		whole[t.Key] = source.Union(whole[t.Key], t.Catalog)
	}
	for _, key := range slices.Sorted(maps.Keys(whole)) {
		sizes = append(sizes, report.SizeOf(key, whole[key]))
	}
	return sizes
}
