package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// DefaultMinAge gives others time to notice a bad release.
const DefaultMinAge = 3 * 24 * time.Hour

// sideBySide is how many package managers, or sandboxes, run at once.
const sideBySide = 4

// An Updater looks for the updates of one lock, and prepares them.
type Updater struct {
	Home store.Home
	// Lock must have been read from its file.
	Lock *lock.Lock
	// Only and Skip pick servers, by key or by name.
	Only, Skip []string
	// To, if set, is the version that is wanted, whatever its age and whatever the launch allows.
	To     string
	MinAge time.Duration
	// Probing has the time that a server gets to start, and where progress is drawn.
	Probing source.Probing

	// Compare is verify.Compare.
	Compare func(ctx context.Context, key string, pins *lock.Server, from, to *release.Copy) (*Behaviour, error)
	// Advisories is nil unless they are to be looked up.
	Advisories func(context.Context, *lock.Release) ([]report.Finding, error)
}

// Look asks the registries for each frozen server's update. It fetches no code, and starts none.
func (r *Updater) Look(ctx context.Context, sets ...*source.Set) *Report {
	result := &Report{Version: report.Version}
	keys := r.chooseKeys(sets, result)
	parts := make([]Report, len(keys))
	r.inParallel("looking up", keys, func(i int) {
		if err := r.lookUp(ctx, sets, keys[i], &parts[i]); err != nil {
			parts[i].Errors = append(parts[i].Errors, report.ProblemOf(keys[i], err))
		}
	})
	for _, part := range parts {
		result.Errors = append(result.Errors, part.Errors...)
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

func (r *Updater) inParallel(verb string, names []string, work func(i int)) {
	progress := term.NewProgress(cmp.Or(r.Probing.Progress, io.Discard), verb, len(names))
	defer progress.Close()
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for i, name := range names {
		group.Go(func() error {
			defer progress.Begin(escape.Line(name))()
			work(i)
			return nil
		})
	}
	_ = group.Wait()
}

// chooseKeys returns the keys to look up, and tells the result why a server that was named is not among them.
func (r *Updater) chooseKeys(sets []*source.Set, result *Report) (keys []string) {
	fail := func(server, format string, args ...any) {
		result.Errors = append(result.Errors, report.Problem{Server: server, Message: fmt.Sprintf(format, args...)})
	}
	for _, p := range sets[0].Problems {
		isOfNamedFile := p.Server == "" && sets[0].Origin == source.FromConfigs
		if isOfNamedFile || r.isChosen(p.Server) && r.Lock.Servers[p.Server].IsFrozen() {
			result.Errors = append(result.Errors, p)
		}
	}
	packages := map[string]bool{}
	for _, key := range r.Lock.Keys() {
		pins := r.Lock.Servers[key]
		if r.isChosen(key) && (pins.IsFrozen() || r.isNamed(key)) {
			keys = append(keys, key)
			for _, approved := range pins.Releases {
				packages[approved.Package] = true
			}
		}
	}
	for _, name := range r.Only {
		if !slices.ContainsFunc(r.Lock.Keys(), func(key string) bool { return lock.Key(key).IsCalled(name) }) {
			fail(name, "the lock has no such server (it has: %s)", cmp.Or(strings.Join(r.Lock.Keys(), ", "), "none"))
		}
	}
	switch {
	case r.To != "" && (len(packages) > 1 || len(keys)+len(r.Only) == 0):
		fail("", "--to is about one package, so name its server, and leave out any namesake with --skip")
		return nil
	case len(keys)+len(r.Only)+len(r.Skip) == 0:
		result.note("", "no server in this lock is frozen, so none is updated here; mcptack pin --freeze freezes them")
	}
	return keys
}

// isChosen takes a name for all of its keys, so that --to moves back all that one card moved.
func (r *Updater) isChosen(key string) bool {
	return source.IsChosen(r.Only, r.Skip, key, lock.Key(key).Name())
}

// isNamed is false for a key that is chosen only as the namesake of another, or with all the rest. That it cannot be
// updated is then no error.
func (r *Updater) isNamed(key string) bool {
	name := lock.Key(key).Name()
	return slices.Contains(r.Only, key) || slices.Contains(r.Only, name) && r.Lock.Servers[name] == nil
}

func (r *Updater) command(words string) string {
	return review.Command(r.Home, r.Home.LockID(r.Lock.File), words)
}

func (result *Report) note(key, format string, args ...any) {
	note := report.ProblemOf(key, quote.Errorf(format, args...))
	if !slices.Contains(result.Notes, note) {
		result.Notes = append(result.Notes, note)
	}
}

// lookUp finds the updates of one key. Its launches that want the same version in place of the same release share one.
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
	var wishes []*wish
	for _, s := range usable {
		p, err := r.pickFor(ctx, s, result)
		if err != nil {
			return s.masked(err)
		}
		wishes = addWish(wishes, s, p)
	}
	for _, w := range wishes {
		w.isAsked = r.To != ""
		w.others = slices.DeleteFunc(slices.Clone(usable), func(s *start) bool { return slices.Contains(w.starts, s) })
		u, err := r.resolve(ctx, w)
		if err != nil {
			return w.starts[0].masked(err)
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

// A wish is a move whose release is yet to be resolved.
type wish struct {
	move
	pick
}

func addWish(wishes []*wish, s *start, p pick) []*wish {
	for _, w := range wishes {
		if w.from == s.runs && w.version == p.version && w.starts[0].request.Main.Name == s.request.Main.Name {
			w.starts = append(w.starts, s)
			w.isNamed = w.isNamed || p.isNamed
			return wishes
		}
	}
	return append(wishes, &wish{move{key: s.target.Key, from: s.runs, starts: []*start{s}}, p})
}

// resolve returns nil if the approved release is the one that is wished for.
func (r *Updater) resolve(ctx context.Context, w *wish) (*Update, error) {
	if w.version == "" {
		return nil, nil
	}
	next := r.approvedBefore(w)
	if next == nil {
		choice := release.Choice{Version: w.version}
		if !w.isNamed && r.MinAge > 0 {
			choice.Before = time.Now().Add(-r.MinAge)
		}
		request := w.starts[0].request
		var err error
		if next, err = request.Resolve(ctx, choice); err != nil {
			return nil, quote.Errorf("cannot resolve %s %s: %w", request.Main.Name, plainly(w.version), err)
		}
	}
	if w.from != nil && next.Version == w.from.Version && (!w.isAsked || next.Digest() == w.from.Digest()) {
		return nil, nil
	}
	u := newUpdate(&w.move, next)
	// Any program can write an undo record, so whoever may sign the lock is shown what that brings back.
	u.ApprovedBefore = w.earlier != nil && !store.HasSignature(r.Lock.File)
	return u, nil
}

// approvedBefore returns the release that the server last had at a version that a person names, or nil. If the pins of
// that time are known too, the wish gets them.
func (r *Updater) approvedBefore(w *wish) *lock.Release {
	if !w.isNamed || w.from != nil && w.from.Version == w.version {
		return nil
	}
	for pins, isExact := range review.ReadDecisions(r.Home).Earlier(r.Home.LockID(r.Lock.File), w.key) {
		for _, earlier := range pins.Releases {
			fits := w.starts[0].request.Approved(&lock.Server{Releases: []*lock.Release{earlier}}) != nil
			if !fits || earlier.Version != w.version {
				continue
			}
			if isExact && len(pins.Releases) == 1 { // the pins of several releases cannot be told apart
				w.earlier = pins
			}
			return earlier
		}
	}
	return nil
}

func newUpdate(m *move, next *lock.Release) *Update {
	u := &Update{
		Server: m.key, Servers: []string{m.key}, Package: next.Package, To: next.Version,
		Listed: m.earlier != nil, next: next, moves: []*move{m},
	}
	if m.from != nil {
		u.From = m.from.Version
	}
	u.Facts.compareTrees(m.from, next)
	return u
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
