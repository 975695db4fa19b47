package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

const (
	// stillFor is how long nobody must have written to a file before it is edited with no person asking.
	stillFor = time.Second
	// Another program may take a guard out again each time. To answer it without end would fill the log.
	mostTries   = 10
	triesPeriod = 10 * time.Minute
)

// Reguard puts the guard back on the entries that lost it, on the terms that it had. It leaves an entry whose launch is
// not approved, and one that an uninstall took the guard from, since the record forgets those.
type Reguard struct {
	Machine *agent.Machine
	Home    store.Home
	Binary  Binary
	// Asked turns it on, whatever the record says.
	Asked bool

	tries map[string][]time.Time // by EntryID
}

// Mend implements watch.Mender.
func (r *Reguard) Mend(ctx context.Context, now time.Time) watch.Repairs {
	repairs := watch.Repairs{Files: []string{recordPath(r.Home)}}
	record, err := Recall(r.Machine, r.Home)
	reguards := r.Asked || record.Reguard != nil && *record.Reguard
	for _, folder := range append([]string{r.Machine.Dir}, record.projects()...) { // a service runs in no project
		there := *r.Machine
		there.Dir = folder
		r.followOverrides(&there, &repairs)
		if err == nil && reguards {
			err = r.mendIn(ctx, &there, now, &repairs)
		}
	}
	if err != nil && reguards {
		repairs.Problems = append(repairs.Problems, report.Problem{Message: "cannot put a guard back: " + err.Error()})
	}
	return repairs
}

// followOverrides is done whether or not lost guards are put back, since it only keeps what the person set up.
func (r *Reguard) followOverrides(m *agent.Machine, repairs *watch.Repairs) {
	files, err := FollowOverrides(m, r.Home)
	repairs.Files = append(repairs.Files, files...)
	switch {
	case errors.Is(err, errChanged):
		repairs.Unfinished = true
	case err != nil && files != nil: // without them, it is the record that is damaged, which status reports
		repairs.Problems = append(repairs.Problems, report.Problem{Message: err.Error()})
	}
}

func (r *Reguard) mendIn(ctx context.Context, m *agent.Machine, now time.Time, repairs *watch.Repairs) error {
	survey, err := NewSurvey(m, r.Home)
	if err != nil {
		return err
	}
	repairs.Files = append(repairs.Files, survey.Files...)
	for _, written := range survey.Record.Files {
		repairs.Files = append(repairs.Files, written.Path)
	}
	if err := survey.noteTerms(); err != nil {
		return err
	}
	lost := r.choose(survey, now, repairs)
	if len(lost) == 0 {
		return nil
	}
	isLost := func(entry *agent.Server) bool { return slices.Contains(lost, entry) }
	plan, err := survey.planGuards(ctx, Options{Only: isLost, KeepHome: true, Binary: r.Binary})
	if err != nil {
		return err
	}
	return r.apply(plan, now, repairs)
}

// choose returns the entries that get their guard back now.
func (r *Reguard) choose(survey *Survey, now time.Time, repairs *watch.Repairs) (lost []*agent.Server) {
	for _, entry := range survey.Servers {
		if !survey.Record.LostGuard(entry) || survey.Record.IsDeclined(entry) {
			continue
		}
		place := survey.Place(entry)
		_, lockPath := place.Terms.Store(r.Home)
		repairs.Files = append(repairs.Files, lockPath) // its launch may yet be approved
		isOthers := entry.Scope == agent.Plugin || entry.Scope == agent.Project && survey.IsShared(entry.File)
		isIgnored := func(o *agent.Override) bool { return o.AppliesHere && o.Ref == entry.Ref() }
		switch {
		case !place.Approved, isOthers && (place.Terms.Portable || entry.OverrideObstacle() != ""):
		case slices.ContainsFunc(survey.Overrides, isIgnored): // it is the agent's hook that is gone
		case !isUntouched(entry.File, now, stillFor):
			repairs.Unfinished = true
		case r.recentTries(entry, now) >= mostTries:
			repairs.Problems = append(repairs.Problems, report.Problem{
				Server: place.Key, File: entry.File,
				Message: "its guard was put back too often, and is left out for now; find what rewrites this file",
			})
		default:
			lost = append(lost, entry)
		}
	}
	return lost
}

func isUntouched(path string, now time.Time, period time.Duration) bool {
	info, err := os.Stat(path)
	return err == nil && now.Sub(info.ModTime()).Abs() >= period
}

func (r *Reguard) recentTries(entry *agent.Server, now time.Time) int {
	if r.tries == nil {
		r.tries = map[string][]time.Time{}
	}
	id := EntryID(entry)
	r.tries[id] = slices.DeleteFunc(r.tries[id], func(at time.Time) bool { return now.Sub(at) > triesPeriod })
	return len(r.tries[id])
}

func (r *Reguard) apply(plan *Plan, now time.Time, repairs *watch.Repairs) error {
	tried := plan.Servers
	// One that cannot have a guard now must go on counting as lost.
	plan.Servers = slices.DeleteFunc(slices.Clone(tried), func(s *Server) bool { return s.Left != "" })
	err := UpdateRecord(plan.machine, r.Home, func(record *Record) error {
		record.followScopes(plan.survey.Servers)
		if slices.ContainsFunc(plan.Servers, func(s *Server) bool { return !record.LostGuard(s.Server) }) {
			return errChanged // by an uninstall
		}
		return plan.commitUnasked(record, now)
	})
	if errors.Is(err, errChanged) {
		repairs.Unfinished = true
		return nil
	}
	if err != nil {
		return err
	}
	for _, s := range tried {
		r.report(s, now, repairs)
	}
	return nil
}

func (r *Reguard) report(s *Server, now time.Time, repairs *watch.Repairs) {
	if s.Left == unwritten && errors.Is(s.file.checkUnchanged(), errChanged) {
		repairs.Unfinished = true
		return
	}
	if Obstacle(s.Left).begins(leftToLayers, leftToPolicy) {
		return // no failure: status says why it has no guard
	}
	r.tries[EntryID(s.Server)] = append(r.tries[EntryID(s.Server)], now)
	fail := func(message string) {
		repairs.Problems = append(repairs.Problems, report.Problem{Server: s.Key, File: s.File, Message: message})
	}
	if s.Left != "" {
		fail("its guard was not put back: " + s.Left)
		return
	}
	title, file := agent.Of(s.Agent).Title, r.Machine.Short(s.file.Path)
	text := fmt.Sprintf("watch put its guard back in %s, which holds once %s restarts.", file, title)
	repairs.Done = append(repairs.Done, s.Key+": "+text)
	home, lockPath := s.terms.Store(r.Home)
	entry := store.Entry{Event: store.EventNote, Lock: home.LockID(lockPath), Server: s.Key, Text: text, By: "watch"}
	if err := home.AppendLog(entry); err != nil {
		fail("its guard is back, but that is not in the log: " + err.Error())
	}
}

// commitUnasked is commit for when an agent may be writing. It then fails with errChanged, and changes nothing.
func (p *Plan) commitUnasked(record *Record, now time.Time) error {
	release, err := holdOffAgents(p.Files(), now)
	defer release()
	for _, f := range p.Files() {
		err = cmp.Or(err, f.checkUnchanged())
		if isReadOnlyLink(f.Path) {
			err = fmt.Errorf("%s: %w", f.Path, errReadOnlyLink)
		}
	}
	if err != nil {
		return err
	}
	return p.commit(record)
}

// holdOffAgents takes the mutex that an agent holds from reading its settings to writing them: a folder beside the
// file, which counts for nothing once it is old. It fails with errChanged while the agent has it.
func holdOffAgents(files []*File, now time.Time) (release func(), err error) {
	const staleAfter = time.Minute
	var held []string
	release = func() {
		for _, folder := range held {
			_ = os.Remove(folder)
		}
	}
	for _, f := range files {
		if !slices.ContainsFunc(f.Agents, func(id string) bool { return agent.Of(id).LocksSettings }) {
			continue
		}
		folder := f.Path + ".lock"
		err := os.Mkdir(folder, store.PrivateDir)
		if err == nil {
			held = append(held, folder)
		} else if errors.Is(err, fs.ErrExist) && !isUntouched(folder, now, staleAfter) {
			return release, errChanged
		}
	}
	return release, nil
}

// noteTerms keeps up with what a person changes in a guard's flags, so that those are the ones that come back.
func (s *Survey) noteTerms() error {
	changed := map[string]*coverage.Terms{}
	for _, entry := range s.Servers {
		id := EntryID(entry)
		if left, seen := s.Record.Entries[id]; !entry.Guarded || !seen || left != "" {
			continue
		}
		if terms := s.TermsOfGuard(entry); !terms.Equal(s.Record.Terms[id]) {
			changed[id] = &terms
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return UpdateRecord(s.Machine, s.home, func(record *Record) error {
		for id, terms := range changed {
			if _, seen := record.Entries[id]; seen {
				record.Terms[id] = terms
			}
		}
		return nil
	})
}
