package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/oauth"
	"github.com/mcptack/mcptack/internal/mcp/probe"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// sideBySide is how many servers are started at once. Most of a probe is waiting.
const sideBySide = 8

// Probing says how servers are probed.
type Probing struct {
	// Timeout overrides each config's own start-up allowance, and the default.
	Timeout time.Duration
	// Progress is drawn on if it is a terminal.
	Progress io.Writer
	Options  transport.Options
}

// Endpoint is the target's launch as it is written, past any guard. To start the server, use Runnable.
func (s *Set) Endpoint(t *Target) (transport.Endpoint, error) {
	access := s.accessTo(t)
	if t.typed != nil {
		access.Naming = " --url URL"
		return access.Apply(*t.typed, t.Key)
	}
	endpoint, err := t.entry().Endpoint(s.Machine)
	if err != nil {
		return endpoint, err
	}
	if s.Origin == FromConfigs {
		access.Naming = " --config " + t.entry().File
	}
	return access.Apply(endpoint, t.Key)
}

// entry is the first that is switched on.
func (t *Target) entry() *agent.Server {
	return t.Entries[max(0, slices.IndexFunc(t.Entries, func(e *agent.Server) bool { return !e.Disabled }))]
}

// Probe lists the targets side by side. One that fails becomes a problem, and hides no other.
func (s *Set) Probe(ctx context.Context, targets []*Target, how Probing) {
	failures := s.TryProbe(ctx, targets, how)
	for _, t := range targets {
		if failures[t] != nil {
			s.FailWith(t, failures[t])
		}
	}
}

// TryProbe is Probe for a caller that deals with the failures itself.
func (s *Set) TryProbe(ctx context.Context, targets []*Target, how Probing) map[*Target]error {
	results := make([]probe.Result, len(targets))
	failures := term.InParallel(how.Progress, "listing", KeysOf(targets), sideBySide, func(i int) (err error) {
		results[i], err = s.probeOne(ctx, targets[i], how)
		return err
	})
	failed := map[*Target]error{}
	for i, t := range targets {
		for _, note := range t.notes {
			s.Warnings = append(s.Warnings, report.Problem{Server: t.Key, Message: note})
		}
		if failures[i] != nil {
			t.refused, failed[t] = results[i].Catalog, failures[i]
			continue
		}
		maps.Copy(t.Catalog, results[i].Catalog)
		t.Listed = true
		t.Quirks = results[i].Quirks
		s.sortOutUnprobed(t)
		if results[i].Unchecked != nil {
			unchecked := fmt.Errorf("%s: %w", t.about("not fully checked"), results[i].Unchecked)
			s.Problems = append(s.Problems, report.ProblemOf(t.Key, unchecked))
		}
		if results[i].Warning != nil {
			s.Warnings = append(s.Warnings, report.ProblemOf(t.Key, results[i].Warning))
		}
		if slices.ContainsFunc(s.PinsOf(t, s.lock).WithoutOff(t.Catalog).All(), isEcho) {
			s.Warnings = append(s.Warnings, report.Problem{Server: t.Key, Message: pinnedEcho})
		}
	}
	return failed
}

// Tolerated lists the quirks of the servers that were probed, each once for its server.
func (s *Set) Tolerated() []report.Problem {
	var tolerated []report.Problem
	for _, t := range s.Targets {
		for _, quirk := range t.Quirks {
			if note := (report.Problem{Server: t.Key, Message: string(quirk)}); !slices.Contains(tolerated, note) {
				tolerated = append(tolerated, note)
			}
		}
	}
	return tolerated
}

// KeysOf returns each target's key.
func KeysOf(targets []*Target) []string {
	keys := make([]string, len(targets))
	for i, t := range targets {
		keys[i] = t.Key
	}
	return keys
}

const pinnedEcho = "a pinned definition repeats a secret that the server was given, so the lock holds that secret; " +
	"replace it if anyone else can read the lock, or if the value is no secret, put it in " + secret.PublicValues

func isEcho(def catalog.Definition) bool { return def.Ambiguity == secret.Echoed }

// Seen returns what to record of the target. Beside Catalog, that is a catalog which was refused for a secret: masked,
// it still shows the hook and the review what has changed.
func (t *Target) Seen() catalog.Catalog {
	seen := maps.Clone(t.Catalog)
	maps.Copy(seen, t.refused)
	return seen
}

// FailWith is Fail for an error that may quote the server.
func (s *Set) FailWith(t *Target, err error) {
	s.Problems = append(s.Problems, report.ProblemOf(t.Key, fmt.Errorf("%s: %w", t.about("not checked"), err)))
}

// probeOne masks the server's secrets in all that it returns.
func (s *Set) probeOne(ctx context.Context, t *Target, how Probing) (probe.Result, error) {
	endpoint, done, err := s.Runnable(ctx, t)
	defer done()
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return probe.Result{}, err
	}
	timeout := how.Timeout
	if timeout == 0 && t.typed == nil {
		timeout = t.entry().StartTimeout
	}
	if endpoint.URL != "" && s.Access.SignIn != nil {
		timeout = cmp.Or(timeout, probe.DefaultTimeout) + oauth.SignInTimeout
	}
	var pins *lock.Server
	if s.lock != nil {
		pins = s.lock.Servers[t.Key]
	}
	result, err := probe.Lister{Timeout: timeout, Pins: pins}.Probe(ctx, endpoint, how.Options)
	secrets := endpoint.Secrets() // only now are a login's tokens among them
	if errors.Is(err, oauth.ErrNeedsLogin) {
		// It reads the same whichever request was the first to be refused.
		err = quote.Edit(err, func(text string) string {
			_, advice, _ := strings.Cut(text, oauth.ErrNeedsLogin.Error())
			return oauth.ErrNeedsLogin.Error() + advice
		})
	}
	if err != nil {
		return probe.Result{}, t.withEnvironmentHint(endpoint, quote.Edit(err, secrets.Mask))
	}
	if result.Warning != nil {
		result.Warning = quote.Edit(result.Warning, secrets.Mask)
	}
	if result.Unchecked != nil {
		result.Unchecked = quote.Edit(result.Unchecked, secrets.Mask)
	}
	sent := result.Catalog
	result.Catalog = secrets.Echoes().MaskCatalog(sent, pins)
	if err := secret.RefuseEchoes(result.Catalog, pins); err != nil {
		if names := echoedVariables(endpoint, sent, pins); len(names) > 0 {
			err = fmt.Errorf("%w; the server repeats what is in %s", err, strings.Join(names, " and "))
		}
		return result, quote.Edit(err, secrets.Mask) // a pinned name is not masked yet
	}
	return result, nil
}

// echoedVariables names the variables that hold a secret for which a catalog is refused.
func echoedVariables(endpoint transport.Endpoint, sent catalog.Catalog, pins *lock.Server) []string {
	var names []string
	for _, variable := range slices.Concat(endpoint.Env, endpoint.Inherited.Added, os.Environ()) {
		name, _, _ := strings.Cut(variable, "=")
		masked := secret.Collect([]string{variable}, nil).Echoes().MaskCatalog(sent, pins)
		if secret.RefuseEchoes(masked, pins) != nil && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
