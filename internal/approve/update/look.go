package update

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Look asks the registries for each frozen server's update. It fetches no code, and starts none.
func (r *Updater) Look(ctx context.Context, sets ...*source.Set) *Report {
	result := &Report{Version: report.Version}
	keys := r.chooseKeys(sets[0], result)
	parts := make([]Report, len(keys))
	failures := term.InParallel(r.Probing.Progress, "looking up", keys, source.Installers, func(i int) error {
		return r.lookUp(ctx, sets, keys[i], &parts[i])
	})
	for i, part := range parts {
		if failures[i] != nil {
			result.Errors = append(result.Errors, report.ProblemOf(keys[i], failures[i]))
		}
		result.Notes = append(result.Notes, part.Notes...)
		result.Current = append(result.Current, part.Current...)
		for _, u := range part.Updates {
			result.Updates = merge(result.Updates, u)
		}
	}
	for _, u := range result.Updates {
		u.describe(r.Lock)
	}
	return result
}

// lookUp adds the updates of one key to a report of its own.
func (r *Updater) lookUp(ctx context.Context, sets []*source.Set, key string, result *Report) error {
	pins, found := r.Lock.Servers[key], launchesIn(sets, r.Lock, key)
	usable := slices.DeleteFunc(slices.Clone(found.starts), func(s *start) bool {
		return pins.IsFrozen() && s.runs == nil
	})
	if len(usable) == 0 {
		return r.lacksLaunch(sets[0], key, found, result)
	}
	if !pins.IsFrozen() && r.To == "" {
		return fmt.Errorf("it is not frozen, so it runs whatever its launch resolves to; freeze it with %s, "+
			"or at another version with %s", usable[0].command("pin", "--freeze"),
			usable[0].command("update", "--to", "VERSION"))
	}
	if !r.isNamed(key) && !slices.ContainsFunc(usable, func(s *start) bool { return !s.target.Disabled() }) {
		result.note(key, "not looked up, since it is disabled in its config")
		return nil
	}
	moves, err := r.planMoves(ctx, usable, result)
	if err != nil {
		return err
	}
	for _, m := range moves {
		u, err := r.resolve(ctx, m)
		if err != nil {
			return m.starts[0].masked(err)
		}
		if u != nil {
			result.Updates = append(result.Updates, u)
		}
	}
	if len(result.Updates) == 0 {
		result.Current = []string{key}
	}
	if r.To == "" {
		r.forgetOutdated(key, result.Updates)
	}
	return nil
}

// lacksLaunch is no error for a server that the source leaves out on purpose, or that has left the person's settings.
func (r *Updater) lacksLaunch(set *source.Set, key string, found launches, result *Report) error {
	switch {
	case found.obstacle != nil:
		return found.obstacle
	case len(found.starts) > 0:
		return fmt.Errorf("its launch names another package than the approved release; freeze that with %s",
			found.starts[0].command("pin", "--update", "--freeze"))
	case r.isNamed(key), set.Origin == source.FromMachine && r.Lock.IsShared:
		return errors.New("no entry of it was found; name the config that has it with --config FILE")
	}
	result.note(key, "not looked up, since no entry of it was found")
	return nil
}

// merge adds an update of one key to a list. If another key takes the same step, they share a card.
func merge(all Updates, u *Update) Updates {
	for _, other := range all {
		isSame := other.From == u.From && other.next.Digest() == u.next.Digest()
		isAsKnown := other.ApprovedBefore == u.ApprovedBefore && other.Listed == u.Listed
		if isSame && isAsKnown && !slices.Contains(other.Servers, u.Server) {
			other.Servers, other.moves = append(other.Servers, u.Server), append(other.moves, u.moves...)
			other.addBehaviour(u.Behaviour)
			return all
		}
	}
	return append(all, u)
}
