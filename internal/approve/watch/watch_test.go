//go:build unix

package watch_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// watched is a config with one pinned server, a desktop that writes down its notices, and a webhook that does too.
type watched struct {
	*testkit.Env
	server  *testkit.Server
	webhook string
	posts   testkit.Buffer
	status  atomic.Int32
}

func script(description string, more ...string) mock.Script {
	return mock.Script{Tools: append(more, mock.Tool("get_uptime", description))}
}

// standIn puts a program on PATH that appends its arguments to the file NAME.calls, and exits with that code.
func standIn(env *testkit.Env, name string, code int) {
	program := fmt.Sprintf("#!/bin/sh\necho \"$@\" >> '%s'\nexit %d\n", env.Path(name+".calls"), code)
	path := env.Write("bin/"+name, program)
	testkit.Check(env.T, os.Chmod(path, 0o700))
	env.Vars["PATH"] = env.Path("bin") + ":" + os.Getenv("PATH")
}

func newWatched(t *testing.T) *watched {
	w := &watched{Env: testkit.New(t)}
	standIn(w.Env, "notify-send", 0)
	standIn(w.Env, "osascript", 0)
	t.Parallel() // after the programs are written: a fork meanwhile would hold them open
	delete(w.Vars, "MCPTACK_NOTIFY")
	w.status.Store(http.StatusOK)
	receiver := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		status := int(w.status.Load())
		response.WriteHeader(status)
		if status == http.StatusOK && request.Header.Get("Content-Type") == "application/json" {
			fmt.Fprintf(&w.posts, "%s\n", body)
		}
	}))
	t.Cleanup(receiver.Close)
	w.webhook, w.server = receiver.URL+"/services/s3cr3t", w.Server(script("One."))
	w.configure(`"ops":` + w.server.Entry())
	w.Run("pin", "--lock", "team.lock", "--config", "mcp.json").Want(0)
	return w
}

func (w *watched) configure(entries string) { w.Write("mcp.json", `{"mcpServers":{`+entries+`}}`) }

func (w *watched) args(more ...string) []string {
	return append([]string{"watch", "--lock", "team.lock", "--config", "mcp.json", "--webhook", w.webhook}, more...)
}

func (w *watched) once() testkit.Result { return w.Run(w.args("--once")...) }

func (w *watched) desktop() string { return w.Read("notify-send.calls") + w.Read("osascript.calls") }

func (w *watched) wantNotices(desktop, webhook int) {
	w.T.Helper()
	shown := strings.Count(w.desktop(), "to review")
	posted := strings.Count(w.posts.String(), "\n")
	if shown != desktop || posted != webhook {
		w.T.Fatalf("got %d desktop and %d webhook notices, want %d and %d:\n%s%s",
			shown, posted, desktop, webhook, w.desktop(), w.posts.String())
	}
}

func TestEachChangeIsToldOnce(t *testing.T) {
	w := newWatched(t)
	w.once().Want(0, "Probed 1 server")
	w.wantNotices(0, 0)

	w.server.Set(script("Two."))
	w.once().Want(1, "{+Two+}")
	w.once().Want(1)
	w.wantNotices(1, 1)
	text := jsontree.Read([]byte(w.posts.String())).Get("text").Str()
	if !strings.Contains(text, "ops: get_uptime changed (wording)") {
		t.Errorf("Slack would show %q", text)
	}

	w.server.Set(script("One."))
	w.once().Want(0)
	w.server.Set(script("Two."))
	w.once().Want(1)
	w.wantNotices(2, 2)
}

func TestAFailedWebhookIsTriedAgainAndStaysSecret(t *testing.T) {
	w := newWatched(t)
	w.server.Set(script("Two."))
	w.status.Store(http.StatusServiceUnavailable)
	w.once().Want(2, "503", "{+Two+}").Without("s3cr3t")
	w.status.Store(http.StatusOK)
	w.once().Want(1)
	w.wantNotices(1, 1)
}

func TestTheGuardRaisesTheSameNoticeForAnAddedTool(t *testing.T) {
	w := newWatched(t)
	w.server.Set(script("One.", mock.Tool("export_all", "Export.")))
	for range 2 {
		client := w.Connect(mock.Handshake, w.server.After("guard", "--lock", "team.lock", "--server", "ops")...)
		client.Open()
		client.List("tools/list")
		client.Close()
	}
	w.wantNotices(1, 0)
	if !strings.Contains(w.desktop(), "ops: new tool export_all") {
		t.Errorf("the notice was %q", w.desktop())
	}
	w.once().Want(1)
	w.wantNotices(1, 1)
}

func TestHostileTextIsInertInNotices(t *testing.T) {
	w := newWatched(t)
	const hostile = "<b>x</b><!channel> \x1b[2J\\n$(id) `id` https://evil.example \u202e"
	w.server.Set(script(hostile, mock.Tool(hostile, hostile)))
	w.once().Want(1)
	w.wantNotices(1, 1)
	for _, notice := range []string{w.desktop(), jsontree.Read([]byte(w.posts.String())).Get("text").Str()} {
		if strings.ContainsAny(notice, "<>!\x1b\\$`/\u202e") || strings.Contains(notice, "evil.example") {
			t.Errorf("the notice is %q", notice)
		}
	}
}

func TestARunningWatchFollowsTheConfigAndStartsNothingUnapproved(t *testing.T) {
	w := newWatched(t)
	var output testkit.Buffer
	cmd := w.Command(w.args("--every", "1h")...)
	cmd.Stdout = &output
	testkit.Check(t, cmd.Start())
	await := func(text string) {
		t.Helper()
		testkit.Eventually(t, text, func() bool { return strings.Contains(output.String(), text) })
	}
	testkit.Eventually(t, "the first probe", func() bool { return len(w.server.Received("tools/list")) == 2 })

	newcomer, impostor := w.Server(script("New.")), w.Server(script("One."))
	w.configure(`"ops":` + impostor.Entry() + `,"notes":` + newcomer.Entry())
	await("notes: a new server; ops: its launch changed")
	if len(newcomer.PIDs())+len(impostor.PIDs()) > 0 {
		t.Fatal("a launch that nobody approved was started")
	}

	w.Terminal("decide", "--terminal", "--server", "notes").Expect("Your choice").Type("t\n").Wait().Want(0)
	await("notes: new tool get_uptime")
	testkit.Check(t, cmd.Process.Signal(os.Interrupt))
	testkit.Check(t, cmd.Wait())
	w.wantNotices(2, 2)
}

func TestANewServerThatLeavesAgainNoLongerWaits(t *testing.T) {
	w := newWatched(t)
	w.configure(`"ops":` + w.server.Entry() + `,"notes":{"command":"notes-server"}`)
	w.once().Want(1, "notes-server")
	w.configure(`"ops":` + w.server.Entry())
	w.once().Want(0)
}

func TestASkippedServerRaisesNoNotice(t *testing.T) {
	w := newWatched(t)
	w.configure(`"ops":` + w.server.Entry() + `,"notes":{"command":"notes-server"}`)
	w.Run("watch", "--once", "--lock", "team.lock", "--config", "mcp.json").Want(1)
	w.Run(w.args("--once", "--skip", "notes")...).Want(0)
	w.wantNotices(1, 0)
}

func TestARunningWatchProbesAgain(t *testing.T) {
	w := newWatched(t)
	args := []string{"watch", "--lock", "team.lock", "--server", "ops", "--every", "200ms", "--webhook", w.webhook}
	cmd := w.Command(w.server.After(args...)...)
	testkit.Check(t, cmd.Start())
	probes := func(n int) {
		testkit.Eventually(t, "more probes", func() bool { return len(w.server.Received("tools/list")) >= n })
	}
	probes(3)
	w.server.Set(script("Two."))
	probes(len(w.server.Received("tools/list")) + 3)
	testkit.Check(t, cmd.Process.Signal(os.Interrupt))
	testkit.Check(t, cmd.Wait())
	w.wantNotices(1, 1)
}

func TestAProjectsServersAreWatchedFromAnywhere(t *testing.T) {
	w := newWatched(t)
	w.Write(".mcp.json", w.Read("mcp.json"))
	w.Write("~/.claude.json", "{}")
	w.Terminal("pin").Expect("Start them?").Type("y\n").Expect("Approve this").Type("y\n").Wait().Want(0)
	w.server.Set(script("Two."))
	w.Dir = w.Home
	w.Run("watch", "--once").Want(1, "{+Two+}")
}

func TestWatchRefusesBadInput(t *testing.T) {
	w := newWatched(t)
	w.Run("watch", "--lock", "none.lock").Want(2, "there is no lock")
	w.Run("watch", "--lock", "team.lock", "--once").Want(2, "no MCP servers found")
	w.Run(w.args("--every", "15")...).Want(2, "needs a unit")
	w.Run(w.args("--every", "0s")...).Want(2, "the least is")
	w.Run("watch", "--webhook", "hooks.example/s3cr3t").Want(2, "https://").Without("s3cr3t")
	w.server.Set(mock.Script{ExitOn: "initialize", Stderr: "no database"})
	w.once().Want(2, "no database")
}
