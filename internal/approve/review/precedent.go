package review

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// text is one exact definition, on whatever server.
type text struct {
	kind   catalog.Kind
	name   string
	digest catalog.Digest
}

func (i *Item) text() text { return text{i.Kind, i.Name, digestOf(i.New)} }

// precedent is that a text is approved for one server, or once was.
type precedent struct {
	text
	serverKey
	lockPath string
	// approval is the latest entry that approved it, which may be the server's first pin. It is nil if the log has
	// none, as when the approval came with a colleague's lock.
	approval *store.Entry
	// isApproved is what the lock says now, if it could be read.
	isApproved, lockIsRead bool
	// since holds the entries that ended the approval, and then turned the text down.
	since []store.Entry
}

// precedents looks for the items' texts in every lock that the log or the review knows, whatever the scope.
func (s *Snapshot) precedents(items []*Item) map[text][]precedent {
	if s.state == nil || len(items) == 0 {
		return nil
	}
	wanted := map[subject][]text{} // by kind and name alone
	for _, item := range items {
		name := subject{kind: item.Kind, name: item.Name}
		if !slices.Contains(wanted[name], item.text()) {
			wanted[name] = append(wanted[name], item.text())
		}
	}
	past := readApprovals(s.state, wanted)
	locks := s.locksOf(past)
	found := map[text][]precedent{}
	for _, server := range past.serversWith(locks) {
		var pins *lock.Server
		if l := locks[server.lock]; l != nil {
			pins = l.Servers[server.server]
		}
		for _, texts := range wanted {
			for _, t := range texts {
				p := precedent{text: t, serverKey: server, isApproved: pins.Pin(t.kind, t.name).Has(t.digest)}
				if p.follow(past) {
					p.lockIsRead = locks[server.lock] != nil
					p.lockPath = s.state.LockPath(server.lock)
					found[t] = append(found[t], p)
				}
			}
		}
	}
	return found
}

// locksOf adds the locks that the log names to those of the review. One that cannot be read approves nothing.
func (s *Snapshot) locksOf(past *approvals) map[string]*lock.Lock {
	locks := maps.Clone(s.Locks)
	for about := range past.entries {
		if _, tried := locks[about.lock]; !tried {
			locks[about.lock], _ = s.state.ReadLock(s.state.LockPath(about.lock))
		}
	}
	return locks
}

// approvals is what the log says about some definitions, and about whole servers.
type approvals struct {
	entries map[subject][]store.Entry
	undoOf  map[int64]store.Entry
	// forgotten holds what each server had when it was taken out of its lock, by the number of that entry.
	forgotten map[int64]*lock.Server
}

func readApprovals(state State, wanted map[subject][]text) *approvals {
	past := &approvals{map[subject][]store.Entry{}, map[int64]store.Entry{}, map[int64]*lock.Server{}}
	compared := map[version]bool{}
	for entry, err := range state.ReadLog(store.LogQuery{Eventful: true}) {
		about := subjectOf(entry)
		texts := wanted[subject{kind: entry.Kind, name: entry.Name}]
		switch {
		case err != nil || entry.Server == "":
		case entry.Event == store.EventUndone:
			past.undoOf[entry.Undoes] = entry
		case forgetsServer(entry):
			whole := subject{lock: entry.Lock, server: entry.Server}
			past.entries[whole] = append(past.entries[whole], entry)
			past.forgotten[entry.Seq] = pinsBefore(state, entry)
		case pinsServer(entry), entry.IsDecision() && texts != nil:
			past.entries[about] = append(past.entries[about], entry)
		case slices.Contains(texts, text{entry.Kind, entry.Name, entry.Pin}) && !compared[version{about, entry.Pin}]:
			compared[version{about, entry.Pin}] = true // one sighting shows that it was the pin, as well as many
			past.entries[about] = append(past.entries[about], entry)
		}
	}
	return past
}

// pinsServer reports whether an entry is a server's first pin, which names none of its texts.
func pinsServer(e store.Entry) bool { return e.Event == store.EventPinned && e.Kind == "" }

func forgetsServer(e store.Entry) bool {
	unpinsLaunch := e.Event == store.EventPinned && e.Kind == catalog.Launch && e.Digest == ""
	return unpinsLaunch || forgets(e)
}

// pinsBefore takes a forgotten server from the record that would undo that. It is nil if there is none.
func pinsBefore(state State, e store.Entry) *lock.Server {
	reversal, err := state.UndoRecord(e.Record)
	restored := lock.New()
	ofOthers := func(step lock.Step) bool { return step.Server != e.Server }
	if err != nil || restored.Reverse(slices.DeleteFunc(reversal, ofOthers)) != nil {
		return nil
	}
	return restored.Servers[e.Server]
}

// serversWith returns the servers that the entries are about and those that the locks have, sorted.
func (a *approvals) serversWith(locks map[string]*lock.Lock) []serverKey {
	servers := map[serverKey]bool{}
	for about := range a.entries {
		servers[serverKey{about.lock, about.server}] = true
	}
	for id, l := range locks {
		if l == nil {
			continue
		}
		for server := range l.Servers {
			servers[serverKey{id, server}] = true
		}
	}
	return slices.SortedFunc(maps.Keys(servers), func(a, b serverKey) int {
		return cmp.Or(cmp.Compare(a.lock, b.lock), cmp.Compare(a.server, b.server))
	})
}

// follow fills in the precedent from the log, and reports whether there is one.
//
// A first pin names no text. It is taken for the approval of a text that turns out to have been the pin, as long as no
// decision about that definition has come in between.
func (p *precedent) follow(past *approvals) (found bool) {
	own := past.entries[subject{p.lock, p.server, p.kind, p.name}]
	if len(own) == 0 && !p.isApproved && len(past.forgotten) == 0 {
		return false
	}
	entries := slices.Concat(own, past.entries[subject{lock: p.lock, server: p.server}])
	slices.SortFunc(entries, func(a, b store.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	var firstPin *store.Entry
	wasPin := func() {
		if !found || len(p.since) > 0 && firstPin != nil {
			found, p.approval, p.since = true, firstPin, nil
		}
	}
	for _, e := range entries {
		undo, isUndone := past.undoOf[e.Seq]
		if e.Pin == p.digest || past.forgotten[e.Seq].Pin(p.kind, p.name).Has(p.digest) {
			wasPin()
		}
		switch {
		case approves(e) && e.Digest == p.digest && isUndone:
			found, p.approval, p.since = true, &e, []store.Entry{undo}
		case isUndone || !e.IsDecision():
		case pinsServer(e):
			firstPin = &e
		case approves(e) && e.Digest == p.digest:
			found, p.approval, p.since, firstPin = true, &e, nil, nil
		case e.Event == store.EventBlocked:
			if found && e.Digest == p.digest {
				p.since = append(p.since[:min(len(p.since), 1)], e)
			}
		case e.Event == store.EventPinned || e.Event == store.EventTrusted || e.Event == store.EventRevoked:
			if found && len(p.since) == 0 {
				p.since = []store.Entry{e}
			}
			firstPin = nil
		}
	}
	if p.isApproved {
		wasPin()
		if p.wasTakenBack() { // and so the log lacks the approval that stands
			p.approval = nil
		}
		p.since = nil
	}
	return found
}

// wasTakenBack tells a person's change of mind from a text that merely gave way to a newer one.
func (p *precedent) wasTakenBack() bool {
	return slices.ContainsFunc(p.since, func(e store.Entry) bool { return !approves(e) })
}

func approves(e store.Entry) bool {
	return e.Event == store.EventTrusted || e.Event == store.EventTrustedBoth || e.Event == store.EventPinned
}
