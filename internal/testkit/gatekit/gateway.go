// Package gatekit runs the built gateway for tests, and calls it with a bare HTTP client.
package gatekit

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
)

// Gateway is a running `mcptack gateway serve`.
type Gateway struct {
	URL    string
	Log    testkit.Buffer
	Client *http.Client

	t     testing.TB
	cmd   *exec.Cmd
	ended chan struct{}
}

// Serve starts a gateway on a free loopback port, for the mcp.json and mcp.lock of the working folder.
func Serve(env *testkit.Env, args ...string) *Gateway {
	env.T.Helper()
	g := &Gateway{
		Client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: testkit.Patience},
		t:      env.T,
		ended:  make(chan struct{}),
	}
	serve := []string{"gateway", "serve", "--config", "mcp.json", "--lock", "mcp.lock", "--listen", "127.0.0.1:0"}
	g.cmd = env.Command(append(serve, args...)...)
	g.cmd.Stderr = &g.Log
	testkit.Check(env.T, g.cmd.Start())
	go func() {
		_ = g.cmd.Wait()
		close(g.ended)
	}()
	env.T.Cleanup(func() {
		g.Client.CloseIdleConnections()
		g.Stop(os.Kill)
		if env.T.Failed() {
			env.T.Logf("the gateway's log:\n%s", g.Log.String())
		}
	})
	g.URL = g.Logged("listening").Get("url").Str()
	return g
}

// Logged waits for a line of the gateway's own log whose message starts like that.
func (g *Gateway) Logged(message string) (found jsontree.Value) {
	g.t.Helper()
	testkit.Eventually(g.t, "the log line "+message, func() bool {
		over := g.hasEnded()
		for line := range strings.Lines(g.Log.String()) {
			found = jsontree.Read([]byte(line))
			if strings.HasPrefix(found.Get("msg").Str(), message) {
				return true
			}
		}
		if over {
			g.t.Fatalf("the gateway ended without logging %q", message)
		}
		return false
	})
	return found
}

func (g *Gateway) hasEnded() bool {
	select {
	case <-g.ended:
		return true
	default:
		return false
	}
}

// Signal sends a signal and doesn't wait.
func (g *Gateway) Signal(signal os.Signal) { _ = g.cmd.Process.Signal(signal) }

// Stop sends a signal, and returns the exit code.
func (g *Gateway) Stop(signal os.Signal) int {
	g.Signal(signal)
	return g.Wait()
}

// Wait returns the exit code.
func (g *Gateway) Wait() int {
	g.t.Helper()
	testkit.Eventually(g.t, "the gateway to end", g.hasEnded)
	return g.cmd.ProcessState.ExitCode()
}

// Get fetches a path with no credential.
func (g *Gateway) Get(path string) (status int, body string) {
	g.t.Helper()
	reply, err := g.Client.Get(g.URL + path)
	testkit.Check(g.t, err)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	testkit.Check(g.t, err)
	return reply.StatusCode, string(data)
}

// Await waits until what a path answers has that text.
func (g *Gateway) Await(path, text string) {
	g.t.Helper()
	testkit.Eventually(g.t, text+" at "+path, func() bool {
		_, body := g.Get(path)
		return strings.Contains(body, text)
	})
}

// AwaitMetric waits for a whole line of /metrics, since a part of one may also be found in a help text.
func (g *Gateway) AwaitMetric(line string) {
	g.t.Helper()
	g.Await("/metrics", "\n"+line+"\n")
}

// Key adds a key, and returns its secret.
func Key(env *testkit.Env, args ...string) string {
	env.T.Helper()
	return strings.TrimSuffix(env.Run(append([]string{"gateway", "key", "add"}, args...)...).Want(0).Stdout, "\n")
}

// Pin writes mcp.json with those members of mcpServers, and pins them in mcp.lock.
func Pin(env *testkit.Env, servers string) {
	env.T.Helper()
	env.Write("mcp.json", `{"mcpServers":{`+servers+`}}`)
	env.Run("pin", "--config", "mcp.json", "--lock", "mcp.lock").Want(0)
}

// Entries returns the log, as `mcptack log --json` prints it.
func Entries(env *testkit.Env, args ...string) []jsontree.Value {
	env.T.Helper()
	log := env.Run(append([]string{"log", "--json"}, args...)...).Want(0).Stdout
	return slices.Collect(jsontree.Read([]byte(log)).Get("entries").Items())
}
