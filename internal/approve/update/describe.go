package update

import (
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// describe sets the update's changes, findings and basis against a lock.
func (u *Update) describe(l *lock.Lock) {
	var changeQuota, findingQuota report.Quota
	u.Changes, u.Findings, u.Basis = nil, slices.Clone(u.advisedAgainst), u.basisIn(l)
	if !u.Listed {
		return
	}
	for _, m := range u.moves {
		for _, c := range m.repinning(l.Servers[m.key]).changes {
			u.Changes = append(u.Changes, changeQuota.NewChange(c))
			if c.New != nil && c.Matters() && !u.ApprovedBefore {
				hits := inspect.Definition(*c.New, m.starts[0].after)
				u.Findings = append(u.Findings, findingQuota.Trim(report.OnDefinition(m.key, *c.New, hits))...)
			}
		}
	}
	report.SortFindings(u.Findings)
}

// basisIn is a digest of all that a card is made from, so that an answer cannot be applied to another card.
func (u *Update) basisIn(l *lock.Lock) catalog.Digest {
	text := fmt.Append(nil, u.next.Digest(), u.Listed)
	for _, m := range u.moves {
		if pins := l.Servers[m.key]; pins != nil {
			entry, _ := pins.MarshalEntry() // it was parsed
			text = fmt.Appendf(text, "\n%q %s", m.key, entry)
		}
		for _, s := range m.starts {
			text = fmt.Append(text, "\n", s.id())
			for _, listed := range []catalog.Catalog{s.before, s.after} {
				text = append(text, '\n')
				for _, def := range listed.All() {
					text = append(text, def.Digest...)
				}
			}
		}
	}
	return catalog.Sum(text)
}

// IsCurrentIn reports whether a lock still holds what the update was worked out against.
func (u *Update) IsCurrentIn(l *lock.Lock) bool { return u.startsFrom(l) && u.Basis == u.basisIn(l) }

// startsFrom reports whether the lock still has the releases that the update would replace.
func (u *Update) startsFrom(l *lock.Lock) bool {
	return !slices.ContainsFunc(u.moves, func(m *move) bool {
		pins := l.Servers[m.key]
		return pins == nil || m.from != nil && pins.Release(m.from.Digest()) == nil
	})
}

// Alarms returns the high and critical findings, on text and on behaviour. With any, accepting takes a second action.
func (u *Update) Alarms() []report.Finding {
	alarms := slices.Clone(u.Findings)
	if u.Behaviour != nil {
		alarms = append(alarms, u.Behaviour.New...)
	}
	return slices.DeleteFunc(alarms, func(f report.Finding) bool { return f.Severity < inspect.High })
}
