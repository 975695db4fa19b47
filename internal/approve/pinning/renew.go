package pinning

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A Renewal pins an unchanged launch again, because an older mcptack recorded less of it.
type Renewal struct {
	target *source.Target
	old    catalog.Definition
	// current has several launches if the server's entries differ in what the old pin did not record.
	current []catalog.Definition
}

// planRenewal renews the target's pin if that is an old one which still approves it.
func (p *Plan) planRenewal(t *source.Target, l *lock.Lock) {
	if len(t.Entries) == 0 || t.Launch() == nil {
		return
	}
	renewal := Renewal{target: t, old: *t.Launch()}
	pins := l.Servers[t.Key]
	for _, entry := range t.Entries {
		if !entry.DiffersInVersion(pins) { // that is an update, which no pin accepts
			renewal.current = append(renewal.current, entry.Launch())
		}
	}
	isUnpinned := func(launch catalog.Definition) bool {
		return !slices.ContainsFunc(pins.Launch().Forms(), func(pinned catalog.Definition) bool {
			return agent.SameLaunch(pinned, launch) && pins.PinsExactly(pinned)
		})
	}
	switch {
	case len(renewal.current) == 0:
	case !t.Approved(l):
		// A launch that an older mcptack kept blocked goes by its old form, which must not be what is approved.
		t.Catalog[catalog.Launch] = renewal.current[:1]
	case slices.ContainsFunc(renewal.current, isUnpinned):
		p.Renewed = append(p.Renewed, renewal)
	}
}

// planExtending returns the lock as it is once the chosen servers' skills and app pages count. An entry to which that
// would add nothing but a mark is left alone, unless its server was named, which spares a team a long diff.
func (p *Plan) planExtending(set *source.Set, l *lock.Lock, chosen chosen) *lock.Lock {
	extended := *l
	extended.Servers = maps.Clone(l.Servers)
	for _, t := range set.Targets {
		pins := extended.Servers[t.Key]
		if pins.RecordsResources() || !t.Catalog.Has(catalog.Skill) || !chosen.covers(t.Key, catalog.Skill, "") {
			continue
		}
		pins = new(*pins)
		pins.RecordResources()
		if set.IsPicked() || slices.ContainsFunc(t.Changes(pins), drift.Change.Matters) {
			extended.Servers[t.Key] = pins
			p.Extended = append(p.Extended, t.Key)
		}
	}
	return &extended
}

// RenewedServers returns the keys of the servers whose pins are brought up to date.
func (p *Plan) RenewedServers() (keys []string) {
	for _, renewal := range p.Renewed {
		keys = append(keys, renewal.target.Key)
	}
	return keys
}

func (r Renewal) write(w io.Writer, style report.Style) {
	title := r.target.Key + ": its launch, as it is now recorded"
	report.WriteCatalog(w, style, title, catalog.Catalog{catalog.Launch: r.current})
}

func (r Renewal) apply(l *lock.Lock) (store.News, error) {
	key, current := r.target.Key, r.current[0]
	if !l.Servers[key].RenewLaunch(r.old.Digest, r.current) {
		return store.News{}, fmt.Errorf("the launch of %s was pinned again by another process meanwhile; "+
			"nothing was changed, so run this again", key)
	}
	r.target.Catalog[catalog.Launch] = r.current[:1] // for the sighting that follows
	entry := store.Entry{
		Event: store.EventPinned, Server: key, Kind: catalog.Launch, Name: current.Name,
		Digest: current.Digest, Pin: r.old.Digest,
	}
	return store.News{Entry: entry, Old: &r.old, New: &current}, nil
}
