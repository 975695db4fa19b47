package update

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/quote"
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
	Style  report.Style
	// Interruptible returns the context for work between questions.
	Interruptible func() (context.Context, context.CancelFunc)
}

// A question can be answered with yes, "not now" or "decline".
type question struct {
	text string
	// yes is the word that agrees. So do its first letter and "y".
	yes string
}

var (
	mayStart   = question{"It was not listed in the sandbox. Start it now, with its real login, to list it?", "yes"}
	mayAccept  = question{"Accept it?", "accept"}
	mayInstall = question{"It does not start without its install scripts. Accept it, and let npm run them? " +
		"If its definitions have changed, you are asked again.", "accept"}

	errInterrupted = errors.New("interrupted")
)

// Run adds to the report's errors what could not be carried out. It stops early at the end of input, or on Ctrl-C.
// The warnings are about decisions that stand.
func (s *Session) Run(result *Report) (warnings []report.Problem) {
	for _, u := range result.Updates {
		u.describe(s.Lock) // an earlier decision may have been about the same key
		err := s.decide(u)
		for errors.Is(err, errUnseen) {
			err = s.decide(u)
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			result.Errors = append(result.Errors, report.ProblemOf(u.Server, err))
		}
		if errors.Is(err, errInterrupted) {
			break
		}
		if s.Person != nil {
			u.writeOutcome(s.Person.Out)
		}
		if u.outcome.Unlogged != nil {
			message := "the lock is saved, but the decision is not in the log: " + u.outcome.Unlogged.Error()
			warnings = append(warnings, report.Problem{Message: message})
		}
		if u.outcome.Outgrown {
			warnings = append(warnings, report.Problem{Message: store.OutgrownAdvice})
		}
	}
	return warnings
}

func (s *Session) decide(u *Update) error {
	if s.Person == nil && u.NeedsStart() && u.failsAlone {
		// It may be broken, or it may stay out of the sandbox on purpose.
		return quote.Errorf("%s %s fails in the sandbox, where the approved release starts, so it was not accepted; "+
			"to start it with its real login, run this at a terminal, without --yes", u.Package, plainly(u.To))
	}
	decision, err := s.ask(u)
	if err == nil && decision == Accepted && u.NeedsStart() {
		if err := s.working(func(ctx context.Context) error { return s.Start(ctx, u) }); err != nil {
			return err
		}
		decision, err = s.ask(u)
	}
	answer := Answer{IsPerson: s.Person != nil, IsConfirmed: true, By: review.Me()}
	switch {
	case err != nil:
	case decision == Declined:
		u.outcome, err = s.Decline(u, answer)
	case decision == Accepted && s.confirms(u):
		err = s.working(func(ctx context.Context) (err error) {
			u.outcome, err = s.Accept(ctx, u, answer)
			return err
		})
	default:
		u.outcome.Sentences = []string{"Nothing was changed for " + u.names() + "."}
	}
	return err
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

// ask shows the card, and asks for the update's next step. It returns Accepted for a yes, and "" for "not now".
func (s *Session) ask(u *Update) (Decision, error) {
	if s.Person == nil {
		return Accepted, nil
	}
	q := mayAccept
	if u.NeedsStart() {
		q = mayStart
	} else if u.needsScripts {
		q = mayInstall
	}
	choices := "[" + q.yes[:1] + "]" + q.yes[1:] + ", [n]ot now"
	if u.CanDecline() {
		choices += ", [d]ecline this release"
	}
	fmt.Fprintln(s.Person.Out)
	u.WriteCard(s.Person.Out, s.Style)
	for {
		typed, err := s.Person.Ask(q.text + " " + choices + " [n]:")
		if err != nil {
			return "", err
		}
		switch strings.ToLower(typed) {
		case "y", "yes", q.yes[:1], q.yes:
			return Accepted, nil
		case "", "n", "no", "not now":
			return "", nil
		case "d", "decline":
			if u.CanDecline() {
				return Declined, nil
			}
		}
	}
}

func (u *Update) writeOutcome(w io.Writer) {
	for _, sentence := range u.outcome.Sentences {
		fmt.Fprintln(w, escape.Line(sentence))
	}
}

// Open counts the updates that were not decided.
func (r *Report) Open() int {
	return len(slices.DeleteFunc(slices.Clone(r.Updates), func(u *Update) bool { return u.Decision != "" }))
}

// WriteText prints each card, what was decided, and the summary.
func (r *Report) WriteText(w io.Writer, style report.Style) {
	for _, u := range r.Updates {
		u.WriteCard(w, style)
	}
	for _, u := range r.Updates {
		u.writeOutcome(w)
	}
	r.WriteSummary(w, style)
}

// WriteSummary prints all that a Session has not shown its person, but for the errors.
func (r *Report) WriteSummary(w io.Writer, style report.Style) {
	if len(r.Advisories) > 0 {
		report.WriteFindings(w, style, r.Advisories)
	}
	report.WriteProblems(w, "note", r.Notes)
	if len(r.Current) > 0 {
		fmt.Fprintf(w, "No update for %s.\n", escape.Line(strings.Join(r.Current, ", ")))
	}
	if open := r.Open(); open > 0 {
		fmt.Fprintf(w, "%s on offer. Nothing changes until you accept.\n", report.Count(open, "update"))
	}
	if len(r.Errors) > 0 {
		fmt.Fprintf(w, "Not everything could be done: %s.\n", report.Count(len(r.Errors), "error"))
	}
}
