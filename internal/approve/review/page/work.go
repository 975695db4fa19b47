package page

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/approve/update"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var errBusy = errors.New("nothing was done: mcptack is still at work on updates; try again when it has finished")

// work is what takes too long for a request: looking for updates, or starting one. Page.mu guards its view.
type work struct {
	workView
	// ctx ends with the review.
	ctx     context.Context
	running sync.WaitGroup
}

type workView struct {
	IsRunning bool `json:"isRunning"`
	// Progress says what is being done, or what came of it.
	Progress string `json:"progress"`
	// Problems also tell of the newer versions that are not offered.
	Problems []string `json:"problems"`
}

func (p *Page) workNow(*http.Request) (any, error) { return p.work.workView, nil }

func (p *Page) locked(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
}

// begin runs a job beside the requests.
func (p *Page) begin(progress string, job func(context.Context) (result string, problems []string)) {
	p.work.workView = workView{IsRunning: true, Progress: escape.Line(progress)}
	p.work.running.Go(func() {
		result, problems := job(p.work.ctx)
		p.locked(func() { p.work.workView = workView{Progress: result, Problems: escapedLines(problems)} })
	})
}

func (p *Page) lookForUpdates(*http.Request) (any, error) {
	if p.work.IsRunning {
		return p.work.workView, nil
	}
	snapshot := p.load()
	var updaters []*update.Updater
	var passedOver []string
	for _, id := range slices.Sorted(maps.Keys(snapshot.Locks)) {
		switch updater := p.updaterFor(snapshot, id); {
		case updater == nil:
		case p.isPersons(snapshot, id):
			updaters = append(updaters, updater)
		default:
			passedOver = append(passedOver, "Nothing has run under "+p.State.LockPath(id)+" on this machine, "+
				"so it was left out. To look all the same, run "+review.Command(p.State, id, "update"))
		}
	}
	p.kept = nil
	p.begin("Asking the registries.", func(ctx context.Context) (string, []string) {
		all := &update.Report{}
		for _, updater := range updaters {
			p.look(ctx, updater, all)
		}
		remarks := passedOver
		for _, problem := range slices.Concat(all.Errors, all.Notes) {
			remarks = append(remarks, problem.Where()+problem.Message)
		}
		found := "Found " + report.Count(len(all.Updates), "update") + "."
		if len(all.Errors)+len(passedOver) > 0 {
			found += " Not everything could be looked up."
		}
		return found, remarks
	})
	return p.work.workView, nil
}

// isPersons is false for a lock that only a checkout's settings name. Looking would hand the variables of its entries
// to a package manager, on nothing but that checkout's word.
func (p *Page) isPersons(snapshot *review.Snapshot, lockID string) bool {
	isOfLock := func(seen store.Sighting) bool { return seen.Lock == lockID }
	return lockID == "" || slices.Contains(p.Scope.Locks, lockID) || slices.ContainsFunc(snapshot.Sightings, isOfLock)
}

// look adds what it finds for one lock to all.
func (p *Page) look(ctx context.Context, updater *update.Updater, all *update.Report) {
	sets, err := update.Find(source.Request{Access: source.Access{Home: updater.Home.Dir}}, updater.Lock)
	if err != nil {
		all.Errors = append(all.Errors, report.ProblemOf("", err))
		return
	}
	result := updater.Look(ctx, sets...)
	var names []string
	for _, u := range result.Updates {
		names = append(names, u.Servers...)
	}
	if len(names) > 0 {
		progress := "Fetching and comparing the new release of " + strings.Join(names, ", ") + ". It can take minutes."
		p.locked(func() { p.work.Progress = escape.Line(progress) })
	}
	updater.Prepare(ctx, result)
	if !updater.TrustsSaved() {
		for _, u := range result.Updates {
			p.locked(func() { p.keep(offer{u, updater.Home.LockID(updater.Lock.File)}) })
		}
	}
	all.Updates = append(all.Updates, result.Updates...)
	all.Errors = append(all.Errors, result.Errors...)
	all.Notes = append(all.Notes, result.Notes...)
}
