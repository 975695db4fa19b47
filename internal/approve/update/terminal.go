package update

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// A Session takes a decision on each update of a report.
type Session struct {
	*Updater
	// Person is asked once for each. With none, every update is accepted: --yes is then the person's yes.
	Person *term.Person
	// Out is told what each decision did.
	Out   io.Writer
	Style report.Style
	// Interruptible returns the context for work between questions.
	Interruptible func() (context.Context, context.CancelFunc)
	// Warnings are about decisions that stand.
	Warnings []report.Problem
}

var (
	errInterrupted = errors.New("interrupted")
	errNoAnswer    = errors.New("the input has ended")
)

// Run adds to the report's errors what could not be carried out. It stops early at the end of input, or on Ctrl-C.
func (s *Session) Run(result *Report) {
	for _, u := range result.Updates {
		u.describe(s.Lock) // an earlier decision may have been about the same key
		outcome, err := s.decide(u)
		if errors.Is(err, errNoAnswer) {
			return
		}
		if err != nil {
			result.Errors = append(result.Errors, report.ProblemOf(u.Server, err))
		}
		if errors.Is(err, errInterrupted) {
			return
		}
		for _, sentence := range outcome.Sentences {
			fmt.Fprintln(s.Out, escape.Line(sentence))
		}
		if outcome.Unlogged != nil {
			message := "the lock is saved, but the decision is not in the log: " + outcome.Unlogged.Error()
			s.Warnings = append(s.Warnings, report.Problem{Message: message})
		}
		if outcome.Outgrown {
			s.Warnings = append(s.Warnings, report.Problem{Message: store.OutgrownAdvice})
		}
	}
}

func (s *Session) decide(u *Update) (outcome Outcome, err error) {
	answer := Answer{IsPerson: s.Person != nil, IsConfirmed: true, By: review.Me()}
	decision := Accepted
	if !u.Listed {
		decision, err = s.ask(u, "It could not be listed in the sandbox. "+
			"Start it now, with its real login, to list its definitions?", "y", "[y]es")
	}
	if !u.Listed && decision == Accepted {
		err = s.working(func(ctx context.Context) error { return s.Start(ctx, u) })
	}
	if err == nil && decision == Accepted {
		question := "Accept it?"
		if u.needsScripts {
			question = "It does not start without its install scripts, which run only once it is accepted. " +
				"Accept it with its definitions unseen? Any that changed will wait for review."
		}
		decision, err = s.ask(u, question, "a", "[a]ccept")
	}
	answer.Shown = u.Basis
	switch {
	case err != nil:
		return Outcome{}, err
	case decision == Declined:
		return s.Decline(u, answer)
	case decision != Accepted || !s.confirms(u):
		return Outcome{Sentences: []string{"Nothing was changed for " + u.names() + "."}}, nil
	}
	err = s.working(func(ctx context.Context) (err error) {
		outcome, err = s.Accept(ctx, u, answer)
		return err
	})
	return outcome, err
}

func (s *Session) working(work func(context.Context) error) error {
	ctx, stop := s.Interruptible()
	defer stop()
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w: %w", errInterrupted, err)
	}
	return err
}

func (s *Session) confirms(u *Update) bool {
	return s.Person == nil || review.ConfirmFindings(s.Person, s.Style, "This would approve a release", u.Alarms())
}

// ask shows the card, and returns "" for "not now".
func (s *Session) ask(u *Update, question, yes, label string) (Decision, error) {
	if s.Person == nil {
		return Accepted, nil
	}
	fmt.Fprintln(s.Person.Out)
	u.WriteCard(s.Person.Out, s.Style)
	choices := label + ", [n]ot now"
	if u.CanDecline() {
		choices += ", [d]ecline this release"
	}
	for {
		typed, err := s.Person.Ask(question + " " + choices + " [n]:")
		typed = strings.ToLower(typed)
		switch {
		case err != nil:
			return "", errNoAnswer
		case term.IsYes(typed), yes == "a" && slices.Contains([]string{"a", "accept"}, typed):
			return Accepted, nil
		case u.CanDecline() && slices.Contains([]string{"d", "decline"}, typed):
			return Declined, nil
		case slices.Contains([]string{"", "n", "no", "not now"}, typed):
			return "", nil
		}
	}
}

// Open counts the updates that were not decided.
func (r *Report) Open() int {
	return len(slices.DeleteFunc(slices.Clone(r.Updates), func(u *Update) bool { return u.Decision != "" }))
}

// WriteCards prints the card of each update.
func (r *Report) WriteCards(w io.Writer, style report.Style) {
	for _, u := range r.Updates {
		u.WriteCard(w, style)
	}
}

// WriteSummary prints all but the cards and the errors.
func (r *Report) WriteSummary(w io.Writer, style report.Style) {
	if len(r.Advisories) > 0 {
		report.WriteFindings(w, style, r.Advisories)
	}
	report.WriteProblems(w, "note", r.Notes)
	if len(r.Current) > 0 {
		fmt.Fprintf(w, "No update for %s.\n", escape.Line(strings.Join(r.Current, ", ")))
	}
	if open := r.Open(); open > 0 {
		fmt.Fprintf(w, "%s on offer. The approved release runs until one is accepted.\n", report.Count(open, "update"))
	}
	if len(r.Errors) > 0 {
		fmt.Fprintf(w, "Not everything could be done: %s.\n", report.Count(len(r.Errors), "error"))
	}
}
