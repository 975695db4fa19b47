package store

import (
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// What one folded list may hold beyond the names that are pinned or in the latest list.
const (
	maxFoldedText  = 4 << 20
	maxFoldedNames = 2 << 20
)

// foldLists makes room in a backlog. Of each viewer's lists of one kind, the latest stays, and the others become one
// in the place of the first. That one still shows each change that came and went, so the log tells of it.
func foldLists(records []Record, server string, pins *lock.Server) []Record {
	runs := map[listKey][]Record{}
	for _, record := range records {
		if record.Seen != nil && record.Entry.Server == server {
			runs[record.listKey()] = append(runs[record.listKey()], record)
		}
	}
	passed := map[listKey]int{}
	var kept []Record
	for _, record := range records {
		key := record.listKey()
		run := runs[key]
		isFolded := len(run) == 2 && run[0].Dropped > 0
		if record.Seen == nil || len(run) <= 1 || isFolded {
			kept = append(kept, record)
			continue
		}
		passed[key]++
		switch passed[key] {
		case 1:
			kept = append(kept, fold(run[:len(run)-1], run[len(run)-1].Seen, key.kind, pins))
		case len(run):
			kept = append(kept, record)
		}
	}
	return kept
}

// fold returns one list in place of several. For each name, it has the first version that is neither approved nor in
// the latest list, or else the last version.
func fold(earlier []Record, latest catalog.Catalog, kind catalog.Kind, pins *lock.Server) Record {
	isPassing := func(def catalog.Definition) bool {
		now := latest.Find(kind, def.Name)
		return !pins.Pin(kind, def.Name).Has(def.Digest) && (now == nil || now.Digest != def.Digest)
	}
	folded := Record{Entry: earlier[0].Entry, Tag: earlier[0].Tag, Dropped: len(earlier) - 1}
	chosen := map[string]catalog.Definition{}
	var nameBytes int
	for _, record := range earlier {
		folded.Dropped += record.Dropped
		for _, def := range record.Seen[kind] {
			before, isKnown := chosen[def.Name]
			if isKnown && isPassing(before) {
				continue
			}
			isFree := isKnown || pins.Pin(kind, def.Name) != nil || latest.Find(kind, def.Name) != nil
			if isFree || spend(&nameBytes, definitionOverhead+len(def.Name), maxFoldedNames) {
				chosen[def.Name] = def
			}
		}
	}
	folded.Dropped = max(folded.Dropped, 1) // a list that is folded alone loses texts too
	defs := slices.AppendSeq(make([]catalog.Definition, 0, len(chosen)), maps.Values(chosen))
	var pinnedBytes, unpinnedBytes int
	for i, def := range defs {
		textBytes := &unpinnedBytes
		pin := pins.Pin(kind, def.Name)
		if pin != nil {
			textBytes = &pinnedBytes
		}
		if pin.Has(def.Digest) || !spend(textBytes, len(def.JSON), maxFoldedText) {
			defs[i] = *withoutText(kind, def.Name, def.Digest)
		}
	}
	folded.Seen = catalog.Catalog{}
	folded.Seen.Set(kind, defs)
	return folded
}
