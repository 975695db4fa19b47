package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/mcp/oauth"
	"github.com/mcptack/mcptack/internal/mcp/probe"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/ui/escape"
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

// Endpoint says how to reach the target itself, past any guard.
func (s *Set) Endpoint(t *Target) (transport.Endpoint, error) {
	access := s.Access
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
	progress := term.NewProgress(how.Progress, "listing", len(targets))
	defer progress.Close()
	results := make([]probe.Result, len(targets))
	failures := make([]string, len(targets))
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for i, t := range targets {
		group.Go(func() error {
			defer progress.Begin(escape.Line(t.Key))()
			results[i], failures[i] = s.probeOne(ctx, t, how)
			return nil
		})
	}
	_ = group.Wait()
	for i, t := range targets {
		if failures[i] != "" {
			s.Fail(t, failures[i])
			continue
		}
		maps.Copy(t.Catalog, results[i].Catalog)
		t.Listed = true
		if results[i].Warning != "" {
			s.Warnings = append(s.Warnings, report.Problem{Server: t.Key, Message: results[i].Warning})
		}
	}
}

// probeOne masks the server's secrets in all that it returns.
func (s *Set) probeOne(ctx context.Context, t *Target, how Probing) (result probe.Result, failure string) {
	endpoint, err := s.Endpoint(t)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return result, err.Error()
	}
	timeout := how.Timeout
	if timeout == 0 && t.typed == nil {
		timeout = t.entry().StartTimeout
	}
	if endpoint.URL != "" && s.Access.SignIn != nil {
		timeout = cmp.Or(timeout, probe.DefaultTimeout) + oauth.SignInTimeout
	}
	secrets := endpoint.Secrets()
	result, err = probe.Probe(ctx, endpoint, how.Options, timeout)
	if err == nil {
		err = checkForEchoes(result.Catalog, secrets)
	}
	if errors.Is(err, oauth.ErrNeedsLogin) {
		// It reads the same whichever request was the first to be refused.
		_, advice, _ := strings.Cut(err.Error(), oauth.ErrNeedsLogin.Error())
		err = fmt.Errorf("%w%s", oauth.ErrNeedsLogin, advice)
	}
	if err != nil {
		return result, secrets.Mask(err.Error())
	}
	result.Warning = secrets.Mask(result.Warning)
	return result, ""
}

// checkForEchoes stops a catalog that would carry a secret into a lock. A masked pin would match nothing.
func checkForEchoes(c catalog.Catalog, secrets secret.Known) error {
	// Shorter values are mostly stand-ins, such as "your-api-key", which a description may well mention.
	const shortest = 16
	for _, def := range c.All() {
		for _, value := range secrets {
			if len(value) >= shortest && bytes.Contains(def.JSON, []byte(value)) {
				return fmt.Errorf("its %s %q repeats a secret that the server was given, which must not be stored",
					report.KindName(def.Kind), def.Name)
			}
		}
	}
	return nil
}
