package proxy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
)

// exitNotStarted is mcptack's own code for trouble, since there is no server whose code to pass on.
const exitNotStarted = 2

// Guard is one run of `mcptack guard`: a server, what it is held to, and how its clients reach it.
type Guard struct {
	Server   string             // its key in the lock
	Endpoint transport.Endpoint // as its entry has it

	Home   store.Home
	Lock   string // the lock's path
	Policy guard.Policy
	Fresh  time.Duration
	Advice guard.Advice
	// IsLaunchBlocked, if set, reports whether the pins keep the way in which this guard was started blocked.
	IsLaunchBlocked func(pins *lock.Server) bool

	// Prepare decides whether the server may start, and returns what to start. Done is called when that has ended.
	Prepare func(ctx context.Context, readPins func() (*lock.Server, error), run *guard.Run) (
		endpoint transport.Endpoint, done func(), err error)

	// Client is the agent that started the guard. It is not used if Listen is set.
	Client transport.Conn
	// Listen is a loopback address at which to serve clients, and Origins are the Origin headers allowed there.
	Listen  string
	Origins []string

	// Stderr is written to in the path of messages, so it must not block: see transport.Stderr.
	Stderr *transport.Stderr
	// Notify, if set, is told of each change the first time that it is recorded.
	Notify func(lockID, server string)

	serverOptions transport.Options // set by Run
}

// Run guards the server until the client leaves, the server ends or ctx does. It returns a local server's exit code.
// By then all that the server started has ended, and all that happened is recorded.
//
// Run calls releaseSignals before it tidies up, so that a signal can still end a guard whose disk is stuck.
func (g Guard) Run(ctx context.Context, releaseSignals func()) (exitCode int, err error) {
	pins := &store.PinReader{Home: g.Home, Lock: g.Lock, Key: g.Server}
	go func() { _, _ = pins.Pins() }() // it says whether the server may start, so it is read at once

	queue := &homeQueue{
		home:   g.Home,
		lockID: g.Home.LockID(g.Lock),
		server: g.Server,
		pins:   pins.Pins,
		stderr: g.Stderr,
		notify: g.Notify,
	}
	defer queue.flush()
	unmark := g.markRunning(queue.lockID)
	defer unmark()
	killOrphans := transport.AdoptOrphans()
	defer killOrphans()
	defer releaseSignals()

	g.serverOptions = transport.Options{Stderr: g.Stderr}
	if g.Endpoint.URL == "" {
		g.serverOptions.Stderr = g.Stderr.ForServers()
	}
	config := g.sessionConfig(pins, queue)
	if g.Listen != "" {
		return 0, g.serveHTTP(ctx, config)
	}
	return g.serveClient(ctx, config)
}

// markRunning tells the hook that this guard judges the server's calls. It works in the background, and may
// fail: without the mark, the hook judges the calls too.
func (g Guard) markRunning(lockID string) (unmark func()) {
	marked := make(chan func(), 1)
	go func() {
		release, _ := g.Home.MarkRunning(lockID, g.Server)
		marked <- release
	}()
	return func() {
		release := <-marked
		release()
	}
}

// notStarted is the error of a server that may not start. The model may read it.
type notStarted struct{ error }

func (n notStarted) Unwrap() error { return n.error }

// relay is the only place where a guard starts a server, or connects to one. It returns a local server's exit code.
func (g Guard) relay(ctx context.Context, shared guard.Config, client transport.Conn) (exitCode int, err error) {
	config := ForRun(shared)
	endpoint, done, err := g.Prepare(ctx, config.Pins, config.Run)
	if err != nil {
		return 0, notStarted{g.Advice.NotStarted(g.Server, err)}
	}
	defer done()
	server, err := transport.Open(ctx, endpoint, g.serverOptions)
	if err != nil {
		return 0, err
	}
	NewRelay(config, client, server).Run(ctx)
	if process, local := server.(*transport.Process); local {
		return process.ExitCode(), nil
	}
	return 0, nil
}

func (g Guard) serveClient(ctx context.Context, config guard.Config) (exitCode int, err error) {
	exitCode, err = g.relay(ctx, config, g.Client)
	if _, isRefusal := errors.AsType[notStarted](err); isRefusal {
		config.Recorder.Noted(err.Error())
		turnAway(ctx, config, g.Client, err)
		return exitNotStarted, nil
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", g.Server, err)
	}
	return exitCode, nil
}
