package review

import (
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// An update of a skill, a plugin or an instruction file is one Item, however many files it changes, adds and removes.
// So nothing that counts, leaves out or decides items can split it. The item's own definition only stands for those
// changes: its digest covers both sides of each. That digest is what a lock records to keep the update blocked.
//
// Reports and the log still tell of each file, from Item.Files.

// allFiles is the name of such an item.
const allFiles = "*"

// fileUpdate returns the item for a sighting's files, or nil if each of them is approved. A version that only lacks
// files needs no decision, like a server that lacks a tool.
func fileUpdate(seen store.Sighting, pins *lock.Server) *Item {
	if !seen.Catalog.Has(catalog.File) {
		return nil
	}
	// A sighting keeps no text of what was approved then. If the lock has moved on, only a new look can tell.
	isOutdated := func(def catalog.Definition) bool {
		return seen.Approved[def.Digest] && !pins.Pin(def.Kind, def.Name).Has(def.Digest)
	}
	files := seen.Catalog[catalog.File]
	if slices.ContainsFunc(files, isOutdated) {
		return nil
	}
	changes := pins.Changes(seen.Server, catalog.Catalog{catalog.File: files})
	if !slices.ContainsFunc(changes, func(c drift.Change) bool { return c.New != nil }) {
		return nil
	}
	item := &Item{Files: changes, Lock: seen.Lock, Standing: Waiting}
	item.Change = drift.Change{Server: seen.Server, Kind: catalog.File, Name: allFiles, Type: drift.Added}
	var both []byte
	for _, c := range changes {
		both = fmt.Appendln(both, digestOf(c.Old), digestOf(c.New))
		if c.Ambiguity != "" {
			item.Ambiguity = c.Ambiguity
		}
	}
	item.New = &catalog.Definition{Kind: catalog.File, Name: allFiles, JSON: []byte("{}"), Digest: catalog.Sum(both)}
	if pins.IsAddon() {
		item.Type, item.Old = drift.Changed, item.New
	}
	if pins.IsRejected(*item.New) {
		item.Standing = Blocked
	}
	return item
}

// Parts returns the change of each definition that the item is about.
func (i *Item) Parts() []drift.Change {
	if i.Files != nil {
		return i.Files
	}
	return []drift.Change{i.Change}
}

// partVersions returns what the log calls each of the item's parts.
func (i *Item) partVersions() (versions []version) {
	for _, c := range i.Parts() {
		versions = append(versions, version{subject{i.Lock, c.Server, c.Kind, c.Name}, digestOf(c.New)})
	}
	return versions
}

// applyToFiles trusts an update or keeps it blocked.
func applyToFiles(pins *lock.Server, choice Choice, item *Item) (store.Event, error) {
	if choice == Block {
		pins.Reject(*item.New)
		return store.EventBlocked, nil
	}
	pins.Rejected = nil // each was of an update from the files that are now replaced
	for _, c := range item.Files {
		if c.New == nil {
			pins.Unpin(c.Kind, c.Name)
		} else if err := pins.Approve(*c.New); err != nil {
			return "", err
		}
	}
	return store.EventTrusted, nil
}

// findSetAside passes over a record that it cannot read, which status reports.
func (s *Snapshot) findSetAside(items []*Item) {
	home, inHome := HomeOf(s.state)
	if !inHome || !slices.ContainsFunc(items, isOfFiles) {
		return
	}
	held, _ := addon.AllHeld(home)
	for _, item := range items {
		for _, h := range held {
			cameLater := func(c drift.Change) bool { return c.New != nil && !h.Has(*c.New) }
			if h.Lock == item.Lock && h.Key == item.Server && !slices.ContainsFunc(item.Files, cameLater) {
				item.IsSetAside = true
			}
		}
	}
}

func isOfFiles(item *Item) bool { return item.Files != nil }

// effectOnFiles says what agents get of one update of files while it is not approved. It is not escaped.
func effectOnFiles(items []*Item) string {
	if slices.ContainsFunc(items, func(item *Item) bool { return !item.IsSetAside }) {
		return "These files are not set aside, so an agent reads them unless mcptack's hook steps in first."
	}
	return "Agents have the approved files. The new ones are set aside."
}

// markRenames pairs the past changes of each subject, which the log tells one by one.
func markRenames(items []*Item) {
	for _, ofSubject := range groupBy(items, func(item *Item) serverKey { return serverKey{item.Lock, item.Server} }) {
		ofSubject = slices.DeleteFunc(ofSubject, func(item *Item) bool { return textIsGone(item.Change) })
		changes := make([]drift.Change, len(ofSubject))
		for i, item := range ofSubject {
			changes[i] = item.Change
		}
		drift.MarkRenames(changes)
		for i, item := range ofSubject {
			item.Change = changes[i]
		}
	}
}

// countFiles is such as "2 files changed, 1 added".
func countFiles(files []drift.Change) string {
	counts := map[string]int{}
	for _, c := range files {
		if c.RenamedTo == "" {
			counts[report.FileVerb(c)]++
		}
	}
	var parts []string
	for _, verb := range []string{"changed", "added", "renamed", "removed"} {
		switch {
		case counts[verb] == 0:
		case len(parts) == 0:
			parts = append(parts, report.Count(counts[verb], "file")+" "+verb)
		default:
			parts = append(parts, report.Number(counts[verb])+" "+verb)
		}
	}
	return list(parts)
}

// Files returns the changes of a card about files, in the order in which to read them. A renamed file comes once.
func (c *Card) Files() (files []*report.Change) {
	for i := range c.Changes {
		if c.Changes[i].Kind == catalog.File && c.Changes[i].RenamedTo == "" {
			files = append(files, &c.Changes[i])
		}
	}
	slices.SortStableFunc(files, report.CompareFiles)
	return files
}
