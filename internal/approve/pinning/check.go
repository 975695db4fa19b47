// Package pinning compares catalogs with a lock or with each other, and works out what a pin would approve.
package pinning

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Check compares what is known of each server in the set with its pins.
// Whole says that the set should hold every server that the lock has a launch for, so that one it lacks was removed.
func Check(set *source.Set, l *lock.Lock, whole bool) *report.Changes {
	result := report.NewChanges()
	result.Errors, result.Skipped = slices.Clone(set.Problems), slices.Clone(set.Skipped)
	for _, t := range set.Targets {
		pins := l.Servers[t.Key]
		if t.Disabled() && pins == nil {
			continue
		}
		result.Add(pins.Changes(t.Key, t.Catalog)...)
		if t.Listed {
			result.Checked = append(result.Checked, report.SizeOf(t.Key, t.Catalog))
		}
	}
	for _, key := range l.Keys() {
		if !whole || !set.Lacks(key) {
			continue
		}
		if launch := l.Servers[key].Pin(catalog.Launch, string(catalog.Launch)); launch != nil && set.Origin == source.FromConfigs {
			result.Add(drift.Between(key, launch.Approved(), nil))
		} else {
			result.Skipped = append(result.Skipped, report.Problem{Server: key, Message: "in the lock, but not among the servers given"})
		}
	}
	return result
}

// Diff compares two saved catalogs. A file that names no server takes the name given, or the other file's only one.
func Diff(before, after catalog.Saved, only, skip []string) (*report.Changes, error) {
	name := catalog.DefaultServer
	for _, saved := range []catalog.Saved{before, after} {
		if len(only) > 0 {
			name = only[0]
		} else if !saved.Unnamed && len(saved.Servers) == 1 {
			name = slices.Collect(maps.Keys(saved.Servers))[0]
		} else if !saved.Unnamed && saved.Servers[name] == nil && (before.Unnamed || after.Unnamed) {
			return nil, fmt.Errorf("one file names no server and the other has %d: pick one with --server", len(saved.Servers))
		}
	}
	was, is := before.Named(name), after.Named(name)
	names := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is)))))
	for _, wanted := range only {
		if !slices.Contains(names, wanted) {
			return nil, fmt.Errorf("neither file has a server %q", wanted)
		}
	}
	result := report.NewChanges()
	for _, server := range names {
		switch {
		case slices.Contains(skip, server):
			result.Skipped = append(result.Skipped, report.Problem{Server: server, Message: "left out by --skip"})
		case len(only) > 0 && !slices.Contains(only, server):
		case is[server] == nil:
			for _, def := range was[server].All() {
				result.Add(drift.Between(server, &def, nil))
			}
		default:
			result.Add(drift.Catalogs(server, was[server], is[server])...)
			result.Checked = append(result.Checked, report.SizeOf(server, is[server]))
		}
	}
	return result, nil
}

// Ambiguities returns a problem for each definition that cannot be saved or approved as it was sent.
func Ambiguities(server string, c catalog.Catalog) []report.Problem {
	var problems []report.Problem
	for _, def := range c.All() {
		if def.Ambiguity != "" {
			message := fmt.Sprintf("the %s %q is ambiguous and was left out: %s", report.KindName(def.Kind), def.Name, def.Ambiguity)
			problems = append(problems, report.Problem{Server: server, Message: message})
		}
	}
	return problems
}

// RecordSightings saves what was probed, for the hook and for review. A saved catalog is no sighting.
// A failure is a warning: the comparison stands without it.
func RecordSightings(home store.Home, lockPath string, l *lock.Lock, set *source.Set) {
	for _, t := range set.Targets {
		if set.Origin == source.FromFile || !t.Listed && l.Servers[t.Key] == nil {
			continue
		}
		seen := store.Sighting{Lock: home.LockID(lockPath), Server: t.Key, Viewer: store.ProbeViewer, Catalog: t.Catalog}
		if _, err := home.Record(seen, l.Servers[t.Key]); err != nil {
			set.Warnings = append(set.Warnings, report.Problem{Message: err.Error()})
			return
		}
	}
}
