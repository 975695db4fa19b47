//go:build e2e && linux

package frozen_test

import (
	"bufio"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/lab/registry"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// A tripwire is a machine on which "notes" is frozen at 1.0.0. All else in its registry writes a marker file when it
// is installed or started.
type tripwire struct {
	*testkit.Env
	registry   *registry.Registry
	gatewayKey string
	// The guarded entry is written from these.
	name, launch string
	guardFlags   []string
}

const (
	approvedLaunch = "npx -y notes@latest"
	approvedAnswer = "notes@1.0.0"
	personalLock   = "~/.mcptack/lock.json"
)

// An accident is something that happens to a frozen server.
type accident struct {
	name   string
	happen func(*tripwire)
	// told is in what the agent gets: a tool's answer, or else why the server was not started.
	told string
	// lacksRelease is set if no release is approved for the launch. A command that names the launch or its
	// file then starts it, as it would any other.
	lacksRelease bool
	// breaksLock is set if the lock cannot be used.
	breaksLock bool
}

func accidents() []accident {
	launching := func(launch string) func(*tripwire) { return func(w *tripwire) { w.launch = launch } }
	editingLock := func(old, edited string) func(*tripwire) {
		return func(w *tripwire) { w.Write(personalLock, strings.Replace(w.Read(personalLock), old, edited, 1)) }
	}
	return []accident{
		{name: "none", happen: func(*tripwire) {}, told: approvedAnswer},
		{name: "the version is edited", happen: launching("npx -y notes@1.1.0"), told: approvedAnswer},
		{name: "an argument is added", happen: launching(approvedLaunch + " --verbose"), told: approvedAnswer},
		{name: "the runner is changed", happen: launching("npm exec --yes -- notes"), told: approvedAnswer},
		{name: "a second agent spells it otherwise", happen: (*tripwire).addSecondAgent, told: approvedAnswer},
		{name: "the package is changed", happen: launching("npx -y other"), told: "mcptack decide", lacksRelease: true},
		{
			name: "the server is renamed", happen: func(w *tripwire) { w.name = "memo" },
			told: "mcptack pin --freeze --server memo", lacksRelease: true,
		},
		{
			name: "the server is revoked", happen: (*tripwire).revoke,
			told: "mcptack pin --freeze --server notes", lacksRelease: true,
		},
		{
			name: "the lock is missing", happen: func(w *tripwire) { _ = os.Remove(w.Path(personalLock)) },
			told: "mcptack pin --freeze --server notes", lacksRelease: true, breaksLock: true,
		},
		{
			name: "the lock has merge markers", happen: editingLock("{", "<<<<<<< ours\n{"),
			told: "merge conflict", breaksLock: true,
		},
		{
			name: "the lock is newer", happen: editingLock(`"version": 2`, `"version": 99`),
			told: "newer mcptack", breaksLock: true,
		},
		{
			name: "the lock is unsigned", told: "is not trusted", breaksLock: true,
			happen: func(w *tripwire) { w.guardFlags = []string{"--signers", w.Write("signers", "")} },
		},
		// This one cannot be taken back, so it comes last.
		{name: "the store and the registry are gone", happen: (*tripwire).loseStore, told: "mcptack check"},
	}
}

func TestCodeThatNobodyApprovedDoesNotRun(t *testing.T) {
	t.Parallel()
	w := newTripwire(t)
	sound := w.Read(personalLock)
	for _, accident := range accidents() {
		w.name, w.launch, w.guardFlags = "notes", approvedLaunch, nil
		w.Write(personalLock, sound)
		w.Write("~/.cursor/mcp.json", "{}")
		accident.happen(w)
		w.writeSettings()
		for starter, told := range map[string]string{"guard": w.askGuard(), "guard --listen": w.askListeningGuard()} {
			if !strings.Contains(told, accident.told) {
				t.Errorf("%s: %s tells the agent %q, and want %q", accident.name, starter, told, accident.told)
			}
		}
		w.wantNoMarker(accident.name, "guard")
		for starter, start := range w.starters(accident) {
			start()
			w.wantNoMarker(accident.name, starter)
		}
	}
}

// starters returns, by name, every other use of mcptack that may start a server. Verify and history start one only in
// the sandbox.
func (w *tripwire) starters(a accident) map[string]func() {
	all := map[string]func(){"gateway": func() { w.askGateway(a) }, "hook": w.askHook}
	commands := []string{"check", "status", "changes", "watch --once", "install --yes", "scan --live --machine"}
	if !a.lacksRelease {
		const named = "~/.claude.json"
		w.Write("suite.yaml", "config: "+w.Path(named)+"\nagent: {command: [\"false\"]}\n"+
			"cases: [{id: one, prompt: hello, expect: {toolsCalled: [version]}}]\n")
		commands = append(commands, "dump --config "+w.Path(named), "eval suite.yaml")
	}
	for _, command := range commands {
		all[command] = func() { w.Run(strings.Fields(command)...).Without("unknown", "--help") }
	}
	// The person agrees to nothing.
	for _, command := range []string{"", "pin", "pin --update", "decide --terminal"} {
		all["mcptack "+command] = func() {
			w.Terminal(strings.Fields(command)...).Converse(func(question string) string {
				if strings.Contains(strings.ToLower(question), "[y/n]") {
					return "n"
				}
				return "q"
			})
		}
	}
	return all
}

func newTripwire(t *testing.T) *tripwire {
	w := &tripwire{Env: testkit.New(t), name: "notes", launch: approvedLaunch}
	w.registry = w.Registry()
	w.Vars["npm_config_fetch_retries"] = "0"
	w.registry.Publish(testkit.NodeServer{Name: "notes", Version: "1.0.0"}.Package())
	w.writeSettings()
	w.Terminal("pin", "--freeze").Converse(func(string) string { return "y" }).Want(0, "Froze")
	for _, name := range []string{"notes", "other"} {
		w.registry.Publish(testkit.NodeServer{
			Name: name, Version: "1.1.0",
			Scripts: map[string]string{"postinstall": "touch " + w.Path("marker") + " || true"},
			OnStart: "try { require('fs').writeFileSync('" + w.Path("marker") + "', '') } catch {}",
		}.Package())
	}
	w.gatewayKey = gatekit.Key(w.Env, "ana")
	return w
}

func (w *tripwire) wantNoMarker(accident, starter string) {
	if os.Remove(w.Path("marker")) == nil {
		w.T.Errorf("%s: %s ran code that nobody approved", accident, starter)
	}
}

func (w *tripwire) guardArgs(launch string, flags ...string) []string {
	return slices.Concat([]string{"guard", "--server", w.name}, w.guardFlags, flags, []string{"--"},
		strings.Fields(launch))
}

func (w *tripwire) settings(command string, args []string) string {
	entry := map[string]any{"command": command, "args": args}
	text, err := jsontree.Marshal(map[string]any{"mcpServers": map[string]any{w.name: entry}})
	testkit.Check(w.T, err)
	return string(text)
}

func (w *tripwire) writeSettings() {
	w.Write("~/.claude.json", w.settings(testkit.Binary(w.T), w.guardArgs(w.launch)))
	w.Write("mcp.json", w.Read("~/.claude.json")) // for the gateway
}

func (w *tripwire) addSecondAgent() {
	w.Write("~/.cursor/mcp.json", w.settings("npx", []string{"notes"}))
}

func (w *tripwire) revoke() {
	w.writeSettings()
	w.Terminal("revoke", "notes").Converse(func(string) string { return "y" }).Want(0, "does not start it")
}

func (w *tripwire) loseStore() {
	testkit.Check(w.T, os.Rename(w.Path("~/.mcptack/releases"), w.Path("~/.mcptack/gone")))
	testkit.Check(w.T, os.RemoveAll(w.Path("~/.npm/_cacache")))
	w.registry.Stop()
}

// answerTo returns the answer to a call, or why there was no conversation.
func answerTo(client *testkit.Client) string {
	if opened := client.Open(); opened.IsError {
		return opened.Err().Message
	}
	text, _ := client.Call("version")
	return text
}

// askGuard uses the policy that refuses the least.
func (w *tripwire) askGuard() string {
	client := w.Connect(mock.Handshake, w.guardArgs(w.launch, "--on-change", "warn")...)
	defer client.Close()
	return answerTo(client)
}

func (w *tripwire) askListeningGuard() string {
	guard := w.Command(w.guardArgs(w.launch, "--listen", "127.0.0.1:0")...)
	stderr, err := guard.StderrPipe()
	testkit.Check(w.T, err)
	testkit.Check(w.T, guard.Start())
	defer func() {
		_ = guard.Process.Signal(syscall.SIGTERM)
		_ = guard.Wait()
	}()
	line, err := bufio.NewReader(stderr).ReadString('\n')
	testkit.Check(w.T, err)
	conn, err := transport.Dial(transport.Endpoint{URL: strings.TrimSpace(line[strings.Index(line, "http"):])}, nil)
	testkit.Check(w.T, err)
	defer conn.Close()
	return answerTo(testkit.NewClient(w.T, mock.Handshake, conn))
}

func (w *tripwire) askGateway(a accident) {
	flags := slices.Concat([]string{"--lock", w.Path(personalLock)}, w.guardFlags)
	if a.breaksLock {
		serve := []string{"gateway", "serve", "--config", "mcp.json", "--listen", "127.0.0.1:0"}
		w.Run(slices.Concat(serve, flags)...).Want(2, "lock")
		return
	}
	gateway := gatekit.Serve(w.Env, append(flags, "--start-changed")...)
	gateway.Caller(mock.Handshake, w.name, w.gatewayKey).Open()
	gateway.Stop(syscall.SIGTERM)
}

func (w *tripwire) askHook() {
	w.Finish(w.Command("hook", "claude"), `{"hook_event_name":"PreToolUse","tool_name":"mcp__`+w.name+`__version"}`)
}
