package watch

import (
	"context"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/marketplace"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// tendAddons looks at the lock's skills and plugins, and reports whether it found news. It sets an update aside for
// each agent whose hook would, so that a plugin's own start hook finds the approved files. The review tells of what
// fails.
func (w *Watcher) tendAddons() (hasNews bool) {
	if !w.watchesMachine() || !w.hasAddons {
		return false
	}
	m, err := agent.ThisMachine()
	if err != nil {
		return false
	}
	keeper := addon.Keeper{Machine: m, Home: w.Home, Lock: w.Lock}
	outcome, _ := keeper.Detect()
	if !outcome.IsFresh || len(outcome.Changed) == 0 {
		return outcome.Recorded
	}
	survey := coverage.NewSurvey(m, w.Home, coverage.Query{})
	for _, a := range agent.All() {
		if cover, _ := survey.CoverOfSkills(a, survey.Open(w.Lock)); cover == coverage.SkillsHeldBack {
			keeper.Agent = a
			_, _ = keeper.Settle()
		}
	}
	return true
}

// fetchMarketplaces looks for the updates that are held back, as often as a server is probed.
func (w *Watcher) fetchMarketplaces(ctx context.Context, now time.Time) []report.Problem {
	m, err := agent.ThisMachine()
	if err == nil && w.watchesMachine() && now.Sub(w.fetched) >= w.Every {
		w.fetched = now
		w.fetchErr = marketplace.Fetch(ctx, addon.Keeper{Machine: m, Home: w.Home, Lock: w.Lock})
	}
	if w.fetchErr != nil {
		return []report.Problem{report.ProblemOf("", w.fetchErr)}
	}
	return nil
}
