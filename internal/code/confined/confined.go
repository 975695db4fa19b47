// Package confined runs an MCP server in the sandbox, among decoys and with none
// of its real secrets, and connects to it.
package confined

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/code/sandbox/decoy"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/probe"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// exitGrace is how long a server gets to leave once its input is closed.
const exitGrace = time.Second

// Options are the user's settings for a run.
type Options struct {
	// Env is passed as it is. It was typed for the sandbox, unlike a config's.
	Env []string
	// Timeout is for starting, and then again for listing. Zero means the probe's default.
	Timeout time.Duration
	Limits  sandbox.Limits
	// LikeOurs gives the server decoys under the names of our own secret variables, in place of the usual ones.
	LikeOurs bool
	// Linger, if set, is how long a server may stay once its input is closed. It then gets SIGTERM.
	Linger time.Duration
	// WatchScripts counts what a release's install scripts do as the server's doing.
	WatchScripts bool
	// MaySupply, if set, says for which of the keys that a tool asks for it gets a decoy.
	MaySupply func(name string) bool
	// Stamp is as in sandbox.Spec.
	Stamp func(host string) string
}

// A Server can be opened again after it was closed or crashed. It keeps its
// decoys, and every event until Drain. It is not safe for concurrent use.
type Server struct {
	*probe.Client // nil while closed
	Decoys        *decoy.Set
	// Supplied names the credentials that the server asked for, and got decoys as.
	Supplied []string
	// Refused names those that Options.MaySupply kept from it.
	Refused []string
	// Lacking names the other variables and the flags that it asked for, and did not get.
	Lacking []string

	spec    sandbox.Spec
	scripts []servercode.Script
	options Options
	real    secret.Known // the secrets in our own environment and the launch
	timeout time.Duration
	typed   secret.Known
	box     *sandbox.Box
	// starts holds the command lines by which the server itself starts, until their events were dropped.
	starts  [][]string
	started bool // the sandbox is set up, so that events are the server's
	events  []sandbox.Event
	// onlyLists has Open read all that a probe does, and leave no connection open.
	onlyLists bool
}

// New prepares a server, and starts nothing.
func New(plan *servercode.Plan, options Options) *Server {
	s := &Server{Decoys: decoy.New(), spec: plan.Spec, timeout: cmp.Or(options.Timeout, probe.DefaultTimeout)}
	s.scripts, s.options = plan.Scripts, options
	s.typed = secret.Collect(options.Env, nil)
	s.real = secret.Collect(slices.Concat(os.Environ(), plan.Spec.Env), plan.Spec.Argv[plan.OwnArgs:])
	inherited := s.Decoys.Env
	if options.LikeOurs {
		inherited = s.disarmEnv(likeOurs())
	}
	s.spec.Argv = slices.Concat(plan.Spec.Argv[:plan.OwnArgs], s.disarmArgs(plan.Spec.Argv[plan.OwnArgs:]))
	s.spec.Env = slices.Concat(inherited, s.disarmEnv(plan.Spec.Env), options.Env)
	s.spec.Files = s.Decoys.Files
	s.spec.Limits, s.spec.Stamp = options.Limits, options.Stamp
	return s
}

// Open starts the server in a new sandbox, and reads its catalog. An error ends
// with the last lines of its standard error.
func (s *Server) Open(ctx context.Context) (catalog.Catalog, error) {
	for {
		found, err := s.open(ctx)
		if err == nil || s.box == nil {
			return found, err
		}
		complaint := s.box.Stderr()
		if !errors.Is(err, probe.ErrClosed) {
			complaint = err.Error()
		}
		if !s.supplyMissing(complaint, nil) {
			return nil, blameScripts(s.Explain(err), s.box.Stderr())
		}
	}
}

func (s *Server) open(ctx context.Context) (found catalog.Catalog, err error) {
	s.Close()
	dial := func(context.Context) (transport.Conn, error) { return s.start(ctx) }
	if s.onlyLists {
		result, err := probe.Lister{Timeout: s.timeout}.Read(ctx, dial)
		return result.Catalog, cmp.Or(err, s.refuseEchoes(result.Catalog))
	}
	timedOut := fmt.Errorf("timed out after %v (allow more with --timeout)", s.timeout)
	starting, cancel := context.WithTimeoutCause(ctx, s.timeout, timedOut)
	defer cancel()
	if s.Client, err = probe.Connect(starting, dial); err != nil {
		return nil, err
	}
	listing, cancel := context.WithTimeoutCause(ctx, s.timeout, timedOut)
	defer cancel()
	if found, err = s.Catalog(listing); err == nil {
		err = s.refuseEchoes(found)
	}
	if err != nil {
		s.Close()
	}
	return found, err
}

func (s *Server) refuseEchoes(found catalog.Catalog) error {
	return secret.RefuseEchoes(s.typed.Echoes().MaskCatalog(found, nil), nil)
}

func (s *Server) start(ctx context.Context) (_ transport.Conn, err error) {
	s.collect()
	s.started = false
	spec := s.spec
	spec.Argv = afterScripts(s.scripts, spec.Argv)
	s.starts = slices.CompactFunc([][]string{spec.Argv, s.spec.Argv}, slices.Equal)
	if s.box, err = sandbox.Start(ctx, spec); err != nil {
		return nil, err
	}
	return conn{transport.NewLines(s.box.Stdout, s.box.Stdin), s.box, s.options.Linger}, nil
}

// Put makes a file in the running sandbox, for a tool to work on.
func (s *Server) Put(file sandbox.File) error { return s.box.Put(file) }

// WaitUntilQuiet waits for the server to finish what it does after answering.
func (s *Server) WaitUntilQuiet(ctx context.Context, quiet, limit time.Duration) {
	s.box.WaitUntilQuiet(ctx, quiet, limit)
}

// PassedLimit returns why the sandbox ended the server, or nil if it did not.
func (s *Server) PassedLimit() error {
	if limit, passed := errors.AsType[*sandbox.LimitError](s.box.Err()); passed {
		return limit
	}
	return nil
}

// Drain returns what the server did since the last Drain.
func (s *Server) Drain() []sandbox.Event {
	s.collect()
	events := s.events
	s.events = nil
	return events
}

func (s *Server) collect() {
	if s.box == nil {
		return
	}
	for _, event := range s.box.Drain() {
		switch {
		case len(s.starts) > 0 && event.Op == sandbox.Exec && slices.Equal(event.Args, s.starts[0]):
			s.starts = s.starts[1:]
			s.started = len(s.starts) == 0 || s.options.WatchScripts
		case s.started:
			s.events = append(s.events, event)
		}
	}
}

// Close ends the server and all that it started.
func (s *Server) Close() {
	if s.Client != nil {
		_ = s.Client.Close() // conn's Close has no error
		s.Client = nil
	}
}

// Explain says how a closed server ended, in place of a bare "the connection closed".
func (s *Server) Explain(err error) error {
	if limit := s.PassedLimit(); limit != nil {
		return limit
	}
	if errors.Is(err, probe.ErrClosed) {
		err = fmt.Errorf("it ended before it answered (%w)", cmp.Or(s.box.Err(), errors.New("exit status 0")))
	}
	var stderr probe.Tail
	for line := range strings.Lines(s.typed.Mask(s.Decoys.Mask(s.box.Stderr()))) {
		if !strings.HasPrefix(line, "    at ") { // Node's stack frames would push the cause out
			fmt.Fprint(&stderr, line)
		}
	}
	return stderr.Explain(quote.Edit(err, s.typed.Echoes().Mask))
}

// conn is the sandboxed server's standard input and output.
type conn struct {
	*transport.Lines
	box    *sandbox.Box
	linger time.Duration
}

// Close lets the server see the end of its input first, so that what it does on leaving is seen too.
func (c conn) Close() error {
	c.box.Stdin.Close()
	if c.linger > 0 && !c.endsWithin(c.linger) {
		c.box.Terminate()
	}
	c.endsWithin(exitGrace)
	c.box.Close()
	return nil
}

func (c conn) endsWithin(patience time.Duration) bool {
	select {
	case <-c.box.Done():
		return true
	case <-time.After(patience):
		return false
	}
}
