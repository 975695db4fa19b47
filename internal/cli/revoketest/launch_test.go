package revoketest

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

// widen gives the entry in a file one more argument, and returns the file as it was.
func (w world) widen(file string) string {
	before, last := w.Read(file), w.server.Argv[len(w.server.Argv)-1]+`"`
	w.Write(file, strings.Replace(before, last, last+`,"/"`, 1))
	return before
}

func (w world) widenedGuard(era mock.Era, flags ...string) *testkit.Client {
	return w.Connect(era, append(w.guardArgs(flags...), "/")...)
}

func TestALaunchThatWasKeptBlockedIsNotStarted(t *testing.T) {
	w := newWorld(t, tools(read))
	w.Write("~/.cursor/mcp.json", servers(w.server.Entry()))
	w.run("install", "--yes").Want(0)
	w.widen(settings)
	undecided := w.widenedGuard(mock.Handshake, "--on-change", "warn")
	undecided.Open()
	wantRuns(t, undecided, "read")

	decideAll(w.Env, review.Block)
	wantIn(t, refusalOf(t, undecided, "read"), "kept blocked")
	text, _ := testkit.Outcome(undecided.Request("resources/read", `{"uri":"file:///etc"}`))
	wantIn(t, text, "kept blocked")
	undecided.Close()

	started := len(w.server.PIDs())
	for _, era := range mock.Eras {
		client := w.widenedGuard(era)
		text, _ = testkit.Outcome(client.Open())
		wantIn(t, text, "it was not started")
		if code := client.Close(); code != 2 {
			t.Errorf("the guard exited with %d", code)
		}
		wantIn(t, client.Stderr.String(), "mcptack decide --all")
	}
	if len(w.server.PIDs()) != started {
		t.Fatal("the server was started")
	}
	wantRuns(t, w.guard(), "read") // as Cursor starts it

	w.Terminal(append(advised(text), "--terminal")...).Expect("Your choice").Type("b\n").Wait().Want(0)
	trusted := w.widenedGuard(mock.Handshake)
	trusted.Open()
	wantRuns(t, trusted, "read")
}

func TestTheHookRefusesCallsToALaunchThatWasKeptBlocked(t *testing.T) {
	w := newWorld(t, tools(read))
	before := w.widen(settings)
	if refusal := w.hook("read"); refusal != "" {
		t.Fatalf("an undecided launch is refused: %s", refusal)
	}
	decideAll(w.Env, review.Block)
	wantIn(t, w.hook("read"), "kept blocked")
	wantIn(t, w.hook("never_seen", "--on-change", "warn"), "kept blocked")
	w.Write(settings, before)
	if refusal := w.hook("read"); refusal != "" {
		t.Fatalf("the approved launch is refused: %s", refusal)
	}
}

func TestAGuardThatWasTypedByHandDialsNoURLThatWasKeptBlocked(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	remote := mockweb.New(t, mockweb.Modes[0], tools(read))
	env.Run("pin", "--lock", lockFile, "--config", env.Write("any.json", servers(`{"url":"`+remote.URL+`"}`))).Want(0)
	wider := remote.URL + "?toolsets=all"
	env.Run("check", "--lock", lockFile, "--config", env.Write("any.json", servers(`{"url":"`+wider+`"}`))).Want(1)
	decideAll(env, review.Block)
	opened := len(remote.Received("initialize"))

	var stderr testkit.Buffer
	cmd := env.Command("guard", "--server", "ops", "--lock", lockFile, "--listen", "127.0.0.1:0", "--url", wider)
	cmd.Stderr = &stderr
	testkit.Check(t, cmd.Start())
	var url string
	testkit.Eventually(t, "the guard's URL", func() bool {
		url = regexp.MustCompile(`http://\S+/mcp`).FindString(stderr.String())
		return url != ""
	})
	client := env.Connect(mock.Handshake, "guard", "--server", "outer", "--on-change", "warn", "--url", url)
	text, _ := testkit.Outcome(client.Open())
	wantIn(t, text, "it was not started")
	if len(remote.Received("initialize")) != opened {
		t.Error("the server was dialled")
	}
	client.Close()
	testkit.Check(t, cmd.Process.Kill())
	_ = cmd.Wait()
	wantSomethingToDecide(env, text)
}

func TestTheGatewayStartsNoLaunchThatWasKeptBlocked(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	w := world{env, env.Server(tools(read))}
	gatekit.Pin(env, `"ops":`+w.server.Entry())
	w.widen("mcp.json")
	key := gatekit.Key(env, "alice")
	gateway := gatekit.Serve(env, "--start-changed")
	decideAll(env, review.Block)
	started := len(w.server.PIDs())
	reply := gateway.Caller(mock.Handshake, "ops", key).Open()
	if reply.Status != http.StatusServiceUnavailable || len(w.server.PIDs()) != started {
		t.Fatalf("got %d: %s", reply.Status, reply.Message.Raw)
	}
	wantSomethingToDecide(env, string(reply.Message.Raw))
}
