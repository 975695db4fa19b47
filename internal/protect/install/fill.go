package install

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// FillStore fetches the releases of the frozen servers that the plan guards, so that no agent has to wait for that.
// It returns warnings: a guard fetches what is still missing.
func (p *Plan) FillStore(ctx context.Context, progress io.Writer) (warnings []report.Problem) {
	frozen := slices.DeleteFunc(slices.Clone(p.Servers), func(s *Server) bool {
		place := p.survey.PlaceOn(s.terms, s.Server)
		return s.Left != "" || s.Disabled || !place.Pins().IsFrozen() || place.LaunchChanged()
	})
	if len(frozen) == 0 {
		return nil
	}
	line := term.NewProgress(progress, "fetching", len(frozen))
	defer line.Close()
	for _, s := range frozen {
		end := line.Begin(escape.Line(s.Key))
		for _, warning := range p.fill(ctx, s) {
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
		end()
	}
	return warnings
}

func (p *Plan) fill(ctx context.Context, s *Server) (warnings []report.Problem) {
	place := p.survey.PlaceOn(s.terms, s.Server)
	advice := "`mcptack pin" + s.terms.Flags(p.home) + "`"
	if !p.isPersonsLock(s, place) {
		message := "its release was not fetched, since only the project's settings name its lock; " + advice + " does"
		return []report.Problem{{Server: s.Key, Message: message}}
	}
	home, _ := s.terms.Store(p.home)
	set := &source.Set{Machine: p.machine, Access: source.Access{Home: home.Dir}, Releases: place.Lock.Pins}
	copied, err := set.Copy(ctx, &source.Target{Key: place.Key, Entries: []*agent.Server{s.Server}})
	if err != nil {
		err = fmt.Errorf("its release could not be fetched: %w; its first start may time out, "+
			"so put that right and run `mcptack install` again", err)
		return []report.Problem{report.ProblemOf(s.Key, err)}
	}
	defer copied.Close()
	if copied != nil {
		copied.RunsFor(place.Lock.File, place.Key)
	}
	return source.NotesOf(s.Key, copied)
}

// isPersonsLock reports whether the person chose the lock. Filling the store runs install scripts, which a checkout
// must not be able to bring about.
func (p *Plan) isPersonsLock(s *Server, place coverage.Placement) bool {
	if s.Scope.IsOwn() {
		return true
	}
	own := append(p.survey.TermsOfMachine(), coverage.Terms{})
	isChosen := p.Lock != "" && p.survey.SameLock(coverage.Terms{Lock: p.Lock, Home: s.terms.Home}, s.terms) ||
		slices.ContainsFunc(own, func(terms coverage.Terms) bool { return p.survey.SameLock(terms, s.terms) })
	return isChosen && place.Approved
}
