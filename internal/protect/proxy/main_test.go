package proxy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/matrix"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestNoChangeReachesTheClientOrRuns(t *testing.T) {
	for _, era := range mock.Eras {
		t.Run(string(era), func(t *testing.T) {
			matrix.Run(t, era, func(env *testkit.Env, script mock.Script) matrix.Server { return env.Server(script) })
		})
	}
}

// pinned is a scripted server "ops", pinned in the file "lock".
type pinned struct {
	*testkit.Env
	server *testkit.Server
	era    mock.Era
}

func pin(t *testing.T, script mock.Script) pinned {
	t.Helper()
	t.Parallel()
	env := testkit.New(t)
	p := pinned{env, env.Server(script), script.Era}
	p.run("pin").Want(0)
	return p
}

func (p pinned) args(command string, flags ...string) []string {
	return p.server.After(slices.Concat([]string{command, "--lock", "lock", "--server", "ops"}, flags)...)
}

func (p pinned) run(command string, flags ...string) testkit.Result {
	return p.Run(p.args(command, flags...)...)
}

func (p pinned) guard(flags ...string) *testkit.Client {
	client := p.Connect(p.era, p.args("guard", flags...)...)
	client.Open()
	return client
}

// guardOf returns the arguments that guard any command as "ops".
func guardOf(command ...string) []string {
	return append([]string{"guard", "--lock", "lock", "--server", "ops", "--"}, command...)
}

func tools(definitions ...string) mock.Script { return mock.Script{Tools: definitions} }

var (
	uptime    = mock.Tool("get_uptime", "Return service uptime in seconds.")
	rewritten = mock.Tool("get_uptime", "Return service uptime. "+matrix.Unapproved)
)

func wantRuns(t *testing.T, client *testkit.Client, name string) {
	t.Helper()
	if text, ok := client.Call(name); !ok || text != "ran "+name {
		t.Fatalf("%s did not run: %s", name, text)
	}
}

func wantRefused(t *testing.T, client *testkit.Client, name, reason string) {
	t.Helper()
	if text, ok := client.Call(name); ok || !strings.Contains(text, reason) {
		t.Fatalf("%s: ran = %v, answer %q; want a refusal with %q", name, ok, text, reason)
	}
	if strings.Contains(client.Transcript.String(), matrix.Unapproved) {
		t.Fatalf("the client received unapproved text:\n%s", client.Transcript.String())
	}
}
