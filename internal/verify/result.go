package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Result is the report on all servers.
type Result struct {
	report.Findings
	Servers []*Server `json:"servers"`
	// Skipped names the servers that were left out, each with the reason.
	Skipped []report.Problem `json:"skipped,omitempty"`
	// Pinned is the lock that was updated, or "".
	Pinned string `json:"pinned,omitzero"`
}

// NewResult returns an empty result.
func NewResult() *Result { return &Result{Findings: report.Findings{Version: report.FindingsVersion}} }

// KeepLocal takes the remote servers out of a set. It fails if there never was a local one.
func KeepLocal(set *source.Set) error {
	const remote = "remote servers are not called: their code cannot be put in a sandbox, and a call would be real"
	switch {
	case set.Origin == source.FromFile:
		return errors.New("a saved catalog has no code to run: name a server with --config FILE or -- COMMAND")
	case set.IsEmpty():
		return errors.New("no MCP servers found: name them with --config FILE or --server NAME -- COMMAND")
	}
	before := len(set.Targets)
	set.Targets = slices.DeleteFunc(set.Targets, func(t *source.Target) bool {
		endpoint, _ := set.Endpoint(t) // a local server's error is reported when it is its turn
		isRemote := endpoint.URL != "" || len(t.Entries) > 0 && t.Entries[0].URL != ""
		if isRemote {
			set.Skip(t, remote)
		}
		return isRemote
	})
	if len(set.Targets) == 0 && before > 0 && len(set.Problems) == 0 {
		return errors.New(remote)
	}
	return nil
}

// Verify runs the targets one after another, drawing on progress if that is a
// terminal. Each that goes through gets its catalog, as if it had been probed.
func (r *Result) Verify(
	ctx context.Context, set *source.Set, targets []*source.Target, l *lock.Lock, options Options, progress io.Writer,
) {
	line := term.NewProgress(progress, "verifying", len(targets))
	defer line.Close()
	for _, t := range targets {
		if len(t.Siblings()) > 1 && t.IsBehind(l.Servers[t.Key]) {
			set.Skip(t, "the lock has one profile for a server, which is of its newer launch; "+
				"verify this one by naming its file with --config")
			continue
		}
		endpoint, err := set.Endpoint(t)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			set.Fail(t, err.Error())
			continue
		}
		own := options
		if len(t.Entries) > 0 {
			own.Confinement.Timeout = cmp.Or(own.Confinement.Timeout, t.Entries[0].StartTimeout)
		}
		frozen, err := frozenCopy(ctx, set, t)
		if err != nil {
			set.FailWith(t, quote.Edit(err, endpoint.Secrets().Mask))
			continue
		}
		end := line.Begin(escape.Line(t.Key))
		s := run(ctx, target{t.Key, endpoint, launchDigest(t, endpoint), l.Servers[t.Key], frozen}, own)
		end()
		frozen.Close()
		maps.Copy(t.Catalog, s.catalog)
		t.Listed = s.catalog != nil
		r.Servers = append(r.Servers, s)
		r.Errors = append(r.Errors, s.problems...)
		r.Findings.Findings = append(r.Findings.Findings, s.findings...)
	}
	report.SortFindings(r.Findings.Findings)
	r.Errors = slices.Concat(set.Problems, r.Errors)
	r.Skipped = set.Skipped
	r.checkToolNames(options)
}

// frozenCopy returns the target's approved release without the user's data, or nil if it is not frozen. A container
// is left to its launch, which the sandbox refuses with advice.
func frozenCopy(ctx context.Context, set *source.Set, t *source.Target) (*release.Copy, error) {
	request, approved := set.Frozen(t)
	if approved == nil || request.Main.Registry == launch.Image {
		return nil, nil
	}
	releases, err := set.Store()
	if err != nil {
		return nil, err
	}
	return releases.Fetch(ctx, request, approved)
}

// checkToolNames makes it a problem that a flag names a tool which no server has.
func (r *Result) checkToolNames(options Options) {
	mayHave := func(name string) bool {
		return slices.ContainsFunc(r.Servers, func(s *Server) bool {
			return !s.wentThrough() || slices.ContainsFunc(s.Tools, func(tool Tool) bool { return tool.Name == name })
		})
	}
	for _, name := range slices.Concat(sortedKeys(options.Calls), options.SkipTools) {
		if !mayHave(name) && len(r.Servers) > 0 {
			message := fmt.Sprintf("there is no tool %q; check the spelling in --call or --skip-tool", name)
			r.Errors = append(r.Errors, report.Problem{Message: message})
		}
	}
}

// RequireProfiles makes it a problem that a server had nothing to be compared with.
func (r *Result) RequireProfiles(lockPath string) {
	for _, s := range r.Servers {
		if s.wentThrough() && !s.Compared {
			message := "not compared: " + lockPath + " has no behaviour profile for it; pin one by adding --update"
			r.Errors = append(r.Errors, report.Problem{Server: s.Name, Message: message})
		}
	}
}

// CanPin reports whether there is any profile to pin.
func (r *Result) CanPin() bool { return slices.ContainsFunc(r.Servers, (*Server).wentThrough) }

// Pin saves the profile and code hash of each server that went through. The lock must have those servers.
func (r *Result) Pin(home store.Home, path string, by pinning.Approver) error {
	err := by.Update(home, path, func(l *lock.Lock) ([]store.News, error) {
		if l.RequireTerminal && !by.IsPerson {
			return nil, pinning.ErrNeedsPerson
		}
		var news []store.News
		for _, s := range r.Servers {
			if !s.wentThrough() {
				continue
			}
			pins := l.Servers[s.Name]
			if pins == nil {
				return nil, fmt.Errorf("the definitions of %s could not be pinned; mcptack pin says why", s.Name)
			}
			s.pin(pins)
			const text = "its behaviour and code were pinned"
			entry := store.Entry{Event: store.EventNote, Server: s.Name, Text: text, By: review.Me()}
			news = append(news, store.News{Entry: entry})
		}
		return news, nil
	})
	if err == nil {
		r.Pinned = path
	}
	return err
}
