package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Consent is what allows a command to start a server, which runs that server's code.
// The zero Consent allows only a command or URL that was typed out.
type Consent struct {
	// Lock allows each launch that it has pinned, exactly as it is pinned. It may be nil.
	Lock *lock.Lock
	// Files allows the servers of these configs, which the person named on the command line.
	Files []string
	// All allows every launch, as --start-changed does.
	All bool
	// Person, if there is one, is asked about the launches that nothing else allows.
	Person *term.Person
}

// MayStart sorts the servers that have yet to be listed into those that may start and those that may not.
// Disabled ones are in neither list, and are noted as skipped. The caller notes why the refused ones were not checked.
//
// Every command that lists servers asks here, except the first run, which starts only what a person picks. The
// gateway lists nothing in advance, and compares a launch with its pin on each request.
func (s *Set) MayStart(consent Consent) (allowed, refused []*Target) {
	for _, t := range s.Unlisted() {
		if consent.All || s.isApproved(t, consent.Lock) || t.isIn(consent.Files) {
			allowed = append(allowed, t)
		} else {
			refused = append(refused, t)
		}
	}
	if len(refused) > 0 && consent.Person != nil && s.askToStart(consent.Person, refused) {
		return append(allowed, refused...), nil
	}
	return allowed, refused
}

// AllowedOrFailed is MayStart for a command that needs every server, so that one that may not start is a problem.
func (s *Set) AllowedOrFailed(consent Consent) []*Target {
	allowed, refused := s.MayStart(consent)
	for _, t := range refused {
		s.Fail(t, "its launch is not approved, so it was not started; "+
			"agree at a terminal, or name its file with --config")
	}
	return allowed
}

// Unlisted returns the targets that have yet to be listed, noting those that are disabled as skipped.
func (s *Set) Unlisted() []*Target {
	var targets []*Target
	for _, t := range s.Targets {
		if t.Disabled() {
			s.Skip(t, whyNotStarted(t.entry()))
		} else if !t.Listed {
			targets = append(targets, t)
		}
	}
	return targets
}

func whyNotStarted(entry *agent.Server) string {
	why := cmp.Or(entry.Forbidden, "disabled in its config") + ", so not started"
	if entry.Forbidden == "" && entry.IgnoredSwitch != "" {
		title := agent.Of(entry.Agent).Title
		why += fmt.Sprintf("; %s has no setting %q, so it may run all the same", title, entry.IgnoredSwitch)
	}
	return why
}

// Approved reports whether the target's launch is pinned in l and unchanged. A target that was typed out has no launch
// to pin, and counts as approved.
func (t *Target) Approved(l *lock.Lock) bool {
	launch := t.Launch()
	if launch == nil {
		return true
	}
	return l != nil && l.Servers[t.Key].Launch().Has(launch.Digest)
}

// isApproved is Approved for a set that may have been found without the lock, and so with other keys.
func (s *Set) isApproved(t *Target, l *lock.Lock) bool {
	if s.lock == nil && l != nil && len(t.Entries) > 0 {
		return Assign([]*agent.Server{t.entry()}, l)[0].Approved(l)
	}
	return t.Approved(l)
}

// withEnvironmentHint adds to a local server's failure what it did not get of our environment.
func (t *Target) withEnvironmentHint(endpoint transport.Endpoint, err error) error {
	if t.typed != nil || endpoint.URL != "" || errors.Is(err, context.Canceled) {
		return err
	}
	hint := t.entry().EnvironmentHint(endpoint, err.Error())
	if hint == "" || strings.HasPrefix(err.Error(), "cannot start") {
		return err
	}
	// The hint goes before the server's own words, so that it is not taken for one of them.
	return quote.Edit(err, func(text string) string {
		ours, _, _ := strings.Cut(text, "; its stderr ended with:")
		return ours + " (" + hint + ")" + text[len(ours):]
	})
}

func (t *Target) isIn(files []string) bool {
	return slices.ContainsFunc(t.Entries, func(e *agent.Server) bool { return slices.Contains(files, e.File) })
}

func (s *Set) askToStart(person *term.Person, targets []*Target) bool {
	fmt.Fprintln(person.Out, "These servers are not approved yet, and listing their tools runs their code:")
	for _, t := range targets {
		entry := t.Entries[0]
		launch := entry.Redacted()
		line := fmt.Sprintf("%s: %s  (%s)", t.Key, launch, s.Machine.Short(entry.File))
		fmt.Fprintf(person.Out, "  %s\n", escape.Line(line))
		for _, value := range launch.Values() {
			fmt.Fprintf(person.Out, "    with %s\n", escape.Line(value))
		}
	}
	return person.Confirm("Start them?")
}
