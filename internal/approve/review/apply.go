package review

import (
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// applyTo also gives each item its new standing.
func (d Decision) applyTo(l *lock.Lock, steps []step) ([]store.News, error) {
	var news []store.News
	trusted := map[subject]bool{}
	for _, step := range steps {
		item, choice := step.item, step.choice
		if choice == Trust && trusted[item.subject()] { // two viewers saw two versions
			choice = TrustBoth
		}
		trusted[item.subject()] = trusted[item.subject()] || choice.Trusts()
		event, err := apply(l.Server(item.Server), choice, *item.New)
		if err != nil {
			return nil, err
		}
		if choice == Hold && item.isAlarming() {
			l.Server(item.Server).HoldDespiteFindings(*item.New)
		}
		item.Standing = standingAfter[event]
		entry := store.Entry{
			Event: event, Lock: d.Lock, Server: item.Server, Kind: item.Kind, Name: item.Name,
			Digest: item.New.Digest, Pin: digestOf(item.Old), Class: item.Class, By: d.By, Reason: d.Reason,
		}
		news = append(news, store.News{Entry: entry, Old: item.Old, New: item.New})
	}
	return news, nil
}

// apply lets the latest decision about a definition replace a hold on it.
func apply(pins *lock.Server, choice Choice, def catalog.Definition) (store.Event, error) {
	if pin := pins.Pin(def.Kind, def.Name); pin != nil {
		pin.Hold = choice == Hold
	}
	switch choice {
	case Trust:
		return store.EventTrusted, pins.Approve(def)
	case TrustBoth:
		return store.EventTrustedBoth, pins.ApproveVariant(def)
	case SwitchOff:
		pins.SwitchOff(def.Kind, def.Name)
		return store.EventRevoked, nil
	case Hold:
		pins.Rejected = slices.DeleteFunc(pins.Rejected, func(r lock.Rejection) bool {
			return r.Kind == def.Kind && r.Digest == def.Digest
		})
		return store.EventHeld, nil
	}
	pins.Reject(def)
	return store.EventBlocked, nil
}
