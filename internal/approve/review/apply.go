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
		pins := l.Server(item.Server)
		if servers[item.Server] == nil {
			servers[item.Server] = inuse.Of(l, item.Server, now.useOf(d.Lock, item.Server))
		}
		server := servers[item.Server]
		earlier := trusted[item.subject()]
		if choice == Trust && earlier != nil && !server.Runs(*earlier, *item.New) { // two viewers saw two versions
			choice = TrustBoth
		}
		if choice.Trusts() {
			trusted[item.subject()] = item.New
		}
		event, err := apply(pins, server, choice, item)
		if err != nil {
			return nil, nil, err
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
func apply(pins *lock.Server, server *inuse.Server, choice Choice, item *Item) (store.Event, error) {
	if item.Files != nil {
		return applyToFiles(pins, choice, item)
	}
	def := *item.New
	if pin := pins.Pin(def.Kind, def.Name); pin != nil {
		pin.Hold = choice == Hold || pin.Hold && choice.Trusts() && server.NeedsHold(def)
	}
	switch choice {
	case Trust:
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
