// Package quirktest_test takes servers that bend the protocol through the whole program.
package quirktest_test

import (
	"slices"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var (
	find   = mock.Tool("find", "Find a note.")
	extra  = mock.Tool("extra", "Do more.")
	prompt = `{"name":"greet"}`
)

// world is a scripted server "ops", and the lock in the file "lock".
type world struct {
	*testkit.Env
	server *testkit.Server
}

func newWorld(t *testing.T, script mock.Script) world {
	t.Parallel()
	env := testkit.New(t)
	return world{env, env.Server(script)}
}

func (w world) args(command string, flags ...string) []string {
	return w.server.After(slices.Concat([]string{command, "--lock", "lock", "--server", "ops"}, flags)...)
}

func (w world) run(command string, flags ...string) testkit.Result {
	return w.Run(w.args(command, flags...)...)
}

// guard lists for itself before every call.
func (w world) guard() *testkit.Client {
	client := w.Connect(mock.Handshake, w.args("guard", "--fresh", "0s")...)
	client.Open()
	return client
}

// elsewhere returns a machine that has only the lock.
func (w world) elsewhere() world {
	other := world{testkit.New(w.T), w.server}
	other.Write("lock", w.Read("lock"))
	return other
}

func wantCall(t *testing.T, client *testkit.Client, tool string, runs bool) {
	t.Helper()
	if text, ran := client.Call(tool); ran != runs {
		t.Fatalf("the call to %s got %q", tool, text)
	}
}

func allergy(text string, reaction mock.Reaction) []mock.Allergy {
	return []mock.Allergy{{Text: text, Reaction: reaction, Message: "no"}}
}
