package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/approve/marketplace"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/store"
)

// holdMarketplaces goes by the lock and the policy of Codex's hook, which puts a trusted update in place.
func (p *Plan) holdMarketplaces(ctx context.Context) {
	i := slices.IndexFunc(p.Hooks, func(h Hook) bool { return h.Agent.ID == "codex" })
	if i < 0 || p.Project {
		return
	}
	command := p.Hooks[i].command
	lockPath := cmp.Or(p.absolute(command.Lock), p.home.PersonalLock())
	l, err := p.home.ReadLock(lockPath)
	if err != nil {
		return // the holds stay as they are
	}
	survey := addon.Take(p.machine, p.home, l)
	for _, k := range p.machine.Marketplaces() {
		plugins := marketplace.Pinned(survey, k)
		hold, err := marketplace.Of(p.home, k)
		if hold == nil && err == nil && len(plugins) > 0 && command.OnChange != string(guard.Warn) {
			hold, err = marketplace.New(ctx, p.home, k, plugins)
		}
		if err != nil {
			note := fmt.Sprintf("Codex's marketplace %s is not held: %s.", k.Name, quote.Ours(err))
			p.holdNotes = append(p.holdNotes, note)
		} else if hold != nil && p.setRef(k, hold.Marketplace.Ref) {
			hold.Lock = p.home.LockID(lockPath)
			p.holds = append(p.holds, hold)
			p.holdNotes = append(p.holdNotes, fmt.Sprintf("Codex's marketplace %s is held at the commit %s. "+
				"`mcptack check` and `mcptack watch` fetch its updates for review.", k.Name, hold.Commit()))
		}
	}
}

func (p *Plan) setRef(k agent.Marketplace, ref string) (ok bool) {
	f, err := p.open(k.Settings)
	if err == nil && ref != k.Ref {
		f.usedBy("codex")
		err = f.edit(k.SetRef(ref))
	}
	if err != nil {
		p.fail(k.Settings, err)
	}
	return err == nil
}

// ownRefs returns the edits that take the holds out.
func ownRefs(home store.Home, marketplaces []agent.Marketplace) (edits []configtree.Edit) {
	for _, k := range marketplaces {
		if hold, _ := marketplace.Of(home, k); hold != nil { // with a damaged record, the person's ref is not known
			edits = append(edits, k.SetRef(hold.OwnRef)...)
		}
	}
	return edits
}
