package review

import (
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/inuse"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// applyTo changes the snapshot's lock, and gives each item its new standing. Others is for the Outcome.
func (d Decision) applyTo(now *Snapshot, steps []step) (news []store.News, others []string, err error) {
	l := now.Locks[d.Lock]
	servers := map[string]*inuse.Server{}
	trusted := map[subject]*catalog.Definition{}
	for _, step := range steps {
		item, choice := step.item, step.choice
		if l.Servers[item.Server] == nil && item.Kind != catalog.File {
			l.Server(item.Server).RecordResources()
		}
		pins := l.Server(item.Server)
		if servers[item.Server] == nil {
			servers[item.Server] = inuse.Of(l, item.Server, now.useOf(d.Lock, item.Server))
		}
		server := servers[item.Server]
		earlier := trusted[item.subject()]
		other := now.formForOtherClients(item)
		if choice == Trust && other == nil && earlier != nil && !server.Runs(*earlier, *item.New) {
			choice = TrustBoth // two viewers saw two versions
		}
		if choice.Trusts() {
			trusted[item.subject()] = item.New
		}
		isFirstPin := pins.Pin(item.Kind, item.Name) == nil
		event, err := apply(pins, server, choice, item, other)
		if err != nil {
			return nil, nil, err
		}
		if isFirstPin && choice.Trusts() && now.isUnprobed(item) {
			pins.Pin(item.Kind, item.Name).Unprobed = true
		}
		if choice == Hold && item.isAlarming() {
			pins.HoldDespiteFindings(*item.New)
		}
		item.Standing = standingAfter[event]
		for _, c := range item.Parts() {
			entry := store.Entry{
				Event: event, Lock: d.Lock, Server: c.Server, Kind: c.Kind, Name: c.Name,
				Digest: digestOf(c.New), Pin: digestOf(c.Old), Class: c.Class, By: d.By, Reason: d.Reason,
			}
			news = append(news, store.News{Entry: entry, Old: c.Old, New: c.New})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(servers)) {
		settled := servers[key].Settle()
		for _, note := range settled.News {
			note.Entry.Lock, note.Entry.By = d.Lock, d.By
			news = append(news, note)
		}
		others = append(others, settled.Sentences...)
	}
	return news, others, nil
}

// isUnprobed reports whether a server has sent the item's name to agents only, as far as is known.
func (s *Snapshot) isUnprobed(item *Item) bool {
	sightings := slices.DeleteFunc(slices.Clone(s.Sightings), func(seen store.Sighting) bool {
		return seen.Lock != item.Lock || seen.Server != item.Server
	})
	isFromServer := item.Kind != catalog.Launch && item.Kind != catalog.File
	return isFromServer && !store.ProbeLists(sightings, item.Kind, item.Name)
}

// formForOtherClients returns the approved form that clients with Apps are sent if the item is what the others are, or
// the reverse. It is nil if all are sent the same, as far as the probes and the pin tell.
func (s *Snapshot) formForOtherClients(item *Item) *catalog.Definition {
	pin := s.pins(item.Lock, item.Server).Pin(item.Kind, item.Name)
	var plain, forApps *catalog.Definition
	for _, seen := range s.Sightings {
		switch {
		case seen.Lock != item.Lock || seen.Server != item.Server:
		case seen.Viewer == store.ProbeViewer:
			plain = seen.Catalog.Find(item.Kind, item.Name)
		case seen.Viewer == store.AppsViewer:
			forApps = seen.Catalog.Find(item.Kind, item.Name)
		}
	}
	for _, form := range pin.Forms() {
		isPair := digestOf(plain) == form.Digest && digestOf(forApps) == item.New.Digest ||
			digestOf(forApps) == form.Digest && digestOf(plain) == item.New.Digest
		differsByPage := form.HasPage() != item.New.HasPage() && pin.Like(item.New).HasPage() == item.New.HasPage()
		// A first page may be for clients with Apps alone, until a probe has seen the others get one too.
		gainsPage := item.New.HasPage() && !form.HasPage() && (plain == nil || !plain.HasPage())
		if form.Digest != item.New.Digest && !pin.IsKept(form.Digest) && (isPair || differsByPage || gainsPage) {
			return &form
		}
	}
	return nil
}

// useOf has no facts for a state that has no settings.
func (s *Snapshot) useOf(lockID, key string) inuse.Facts {
	var entries []*agent.Server
	for _, e := range s.Coverage.Naming(lockID, key) {
		entries = append(entries, e.Server)
	}
	if home, ok := HomeOf(s.state); ok && len(entries) > 0 {
		return inuse.Read(home, lockID, key, entries)
	}
	return inuse.Facts{}
}

// apply lets the latest decision about a definition replace a hold on it, unless another entry runs on that hold.
// Other is a form that stays approved beside it, or nil.
func apply(
	pins *lock.Server, server *inuse.Server, choice Choice, item *Item, other *catalog.Definition,
) (store.Event, error) {
	if item.Files != nil {
		return applyToFiles(pins, choice, item)
	}
	def := *item.New
	if pin := pins.Pin(def.Kind, def.Name); pin != nil {
		pin.Hold = choice == Hold || pin.Hold && choice.Trusts() && server.NeedsHold(def)
	}
	switch choice {
	case Trust:
		if other != nil {
			return store.EventTrusted, server.TrustBeside(def, *other)
		}
		return store.EventTrusted, server.Trust(def)
	case TrustBoth:
		return store.EventTrustedBoth, server.TrustBoth(def)
	case SwitchOff:
		pins.SwitchOff(def.Kind, def.Name)
		return store.EventRevoked, nil
	case Hold:
		pins.Rejected = slices.DeleteFunc(pins.Rejected, func(r lock.Rejection) bool {
			return r.Kind == def.Kind && r.Digest == def.Digest
		})
		return store.EventHeld, nil
	}
	server.Block(def)
	return store.EventBlocked, nil
}
