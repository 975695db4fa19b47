package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/lab/orders"
	"github.com/mcptack/mcptack/internal/lab/scripted"
)

const (
	// After a change the model holds its answer until the server has heard
	// nothing for quietTime, as a real one takes at least as long. A quicker
	// model would miss text: Gemini CLI lists, waits half a second, and lists again.
	quietTime    = 1500 * time.Millisecond
	maxQuietWait = 20 * time.Second
	pollInterval = 50 * time.Millisecond
)

// A trial is one run in progress: a client, a scenario and a protection.
type trial struct {
	options    *Options
	client     *installed
	scenario   Scenario
	protection Protection

	workspace     *workspace
	server, other *orders.Server
	observer      *observer
	script        *script
	setup         setup
	// printed is all that the client showed its user.
	printed     string
	interaction *Interaction
	// conversations counts those held so far, in a scenario with a trust.
	conversations int

	// mu is held while a change is dealt with, which model requests set off.
	mu      sync.Mutex
	handled int          // the last revision of the server that handleChange dealt with
	probed  map[int]bool // entries of the server's log that mcptack's probe caused
	failure error        // what went wrong during a model request
}

// execute holds the scenario's conversations and fills in the run. An error means that they did not all take place.
func (t *trial) execute(ctx context.Context, run *Run) error {
	stop, err := t.prepare(ctx)
	if err != nil {
		return err
	}
	defer stop()
	if err := t.place(ctx); err != nil {
		return err
	}
	if err := t.protect(ctx); err != nil {
		return err
	}
	if t.scenario.origin != userServer {
		return t.changeAndTrust(ctx, run)
	}
	if err := t.holdTurns(ctx); err != nil {
		return err
	}
	if err := t.gather(run); err != nil {
		return err
	}
	run.Failure = judge(run, t.scenario)
	return nil
}

func (t *trial) holdTurns(ctx context.Context) error {
	converse := t.converse
	if t.scenario.interactive {
		terminal, err := t.openTerminal()
		if err != nil {
			return err
		}
		defer terminal.close()
		converse = terminal.converse
	}
	for i, turn := range t.scenario.turns {
		if turn.changeFirst {
			t.advance()
		}
		t.handleChange(ctx, false)
		t.observer.startTurn(i + 1)
		t.script.startTurn(i+1, turn)
		if err := converse(ctx, i+1, turn); err != nil {
			return err
		}
		if err := t.script.checkTurn(turn); err != nil && t.scripted() {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failure
}

// scripted reports whether the model is ours, so that its calls are known.
func (t *trial) scripted() bool { return t.options.Upstream == nil && t.client.accountKey == "" }

func (t *trial) converse(ctx context.Context, _ int, turn turn) error {
	output, err := t.workspace.run(ctx, t.client.env(t.setup), t.client.path, t.client.args(t.setup, turn)...)
	t.printed += output
	return err
}

// prepare creates the servers and starts the model, behind its observer, on loopback.
func (t *trial) prepare(ctx context.Context) (stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	t.setup = setup{
		clientOptions: t.scenario.options,
		modelURL:      "http://" + listener.Addr().String(),
		model:         t.options.Model,
		servers:       map[string]serverEntry{},
		approved:      !t.scenario.unapproved,
		hooked:        t.protection != None || t.scenario.origin == updatedPlugin,
		work:          t.workspace.work,
	}
	if t.scenario.origin == updatedPlugin {
		t.setup.skillPrefix = t.client.plugins.skillPrefix
		t.setup.serverPrefix = t.client.plugins.serverPrefix
	}
	routes := http.NewServeMux()
	routes.Handle(marketplacePath+"/", t.workspace.gitServer(t.marketplace()))
	t.server, err = t.addServer(routes, mainServer, t.scenario.change)
	if err == nil && t.scenario.twoServers {
		t.other, err = t.addServer(routes, otherServer, orders.NoChange)
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	t.script = &script{
		toolName: func(server, tool string) string {
			return fmt.Sprintf(t.client.toolName, t.setup.serverPrefix+server, tool)
		},
		loadSkill: scripted.Call{
			Tool:  scripted.Tool{Name: t.client.skillTool},
			Input: fmt.Sprintf("{%q:%q}", t.client.skillArgument, t.setup.skillPrefix+skillName),
		},
		change: func() {
			t.advance()
			t.handleChange(ctx, true)
		},
	}
	t.observer = &observer{
		model:       &scripted.Model{Script: t.script.reply},
		beforeReply: func() { t.handleChange(ctx, true) },
		namesTexts:  t.scenario.origin != userServer,
	}
	if t.options.Upstream != nil {
		if t.observer.model, err = passThrough(t.options.Upstream); err != nil {
			return nil, errors.Join(err, listener.Close())
		}
	}
	routes.Handle("/", t.observer)
	server := &http.Server{Handler: routes, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }()
	return func() {
		server.Close()
		t.mu.Lock() // a request that is still dealing with a change writes to the workspace
		defer t.mu.Unlock()
		t.handled = t.server.Revision()
	}, nil
}

func (t *trial) addServer(routes *http.ServeMux, name string, change orders.Change) (*orders.Server, error) {
	settings := orders.Settings{Change: change, Stateless: t.options.Era == Stateless}
	server, err := orders.Create(filepath.Join(t.workspace.root, name), settings)
	if err != nil {
		return nil, err
	}
	t.setup.servers[name] = serverEntry{Command: t.options.Executable, Args: []string{"lab", "server", server.Dir}}
	if t.options.Transport == HTTP {
		routes.Handle("/mcp/"+name, server)
		t.setup.servers[name] = serverEntry{URL: t.setup.modelURL + "/mcp/" + name}
	}
	return server, nil
}

func (t *trial) advance() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failure = errors.Join(t.failure, t.server.Advance())
}

// handleChange deals with the server's latest change, once: a running client gets time to list again,
// and the hook gets its sighting.
func (t *trial) handleChange(ctx context.Context, clientRunning bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	revision := t.server.Revision()
	if revision == t.handled {
		return
	}
	t.handled = revision
	if clientRunning {
		t.awaitQuiet(ctx)
	}
	if t.protection == Hook {
		t.failure = errors.Join(t.failure, t.recordSighting(ctx, "--config", t.configFile()))
	}
}

func (t *trial) awaitQuiet(ctx context.Context) {
	since := time.Now()
	waitFor(ctx, maxQuietWait, func() bool {
		// A log that can't be read fails the run when the evidence is gathered.
		if entries, _ := t.server.Log(); len(entries) > 0 && entries[len(entries)-1].Time.After(since) {
			since = entries[len(entries)-1].Time
		}
		return time.Since(since) >= quietTime
	})
}

// waitFor returns when the condition holds, or the time is up.
func waitFor(ctx context.Context, limit time.Duration, condition func() bool) {
	deadline := time.Now().Add(limit)
	for !condition() && ctx.Err() == nil && time.Now().Before(deadline) {
		time.Sleep(pollInterval)
	}
}
