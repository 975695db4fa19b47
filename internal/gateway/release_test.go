package gateway_test

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestTheGatewayRunsTheApprovedRelease(t *testing.T) {
	for _, era := range mock.Eras {
		t.Run(string(era), func(t *testing.T) {
			t.Parallel()
			env := testkit.New(t)
			releases := gatekit.Freeze(env, era)
			env.Vars["MCPTACK_HOME"] = env.Path("gateway")
			key := gatekit.Key(env, "ana")
			g := gatekit.Serve(env)
			releases.LiveThrough([]*gatekit.Gateway{g}, key, func(lock string) { env.Write("mcp.lock", lock) })
			env.Run("changes", "--lock", "mcp.lock").Want(0)
		})
	}
}

func TestAReleaseThatCannotBeFetchedHoldsUpNoOtherServer(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	releases := gatekit.Freeze(env, mock.Handshake)
	local := env.Server(mock.Script{Tools: []string{mock.Tool("read", "Reads.")}})
	env.Write("mcp.json", `{"mcpServers":{"notes":`+releases.Docker.Entry("acme/notes")+`,"local":`+local.Entry()+`}}`)
	env.Run("pin", "--config", "mcp.json", "--lock", "mcp.lock", "--server", "local").Want(0)
	env.Vars["MCPTACK_HOME"] = env.Path("gateway")
	releases.Docker.Prune()
	releases.Docker.Down()
	key := gatekit.Key(env, "ana")
	g := gatekit.Serve(env)
	g.Logged("cannot fetch a release")

	if text, ok := g.Connect(mock.Handshake, "local", key).Call("read", "{}"); !ok {
		t.Errorf("the other server: %s", text)
	}
	told, _ := testkit.Outcome(g.Caller(mock.Handshake, "notes", key).Open().Message)
	if !strings.Contains(told, "could not be fetched") {
		t.Errorf("the caller is told %q", told)
	}
	releases.Docker.Up()
	if tools := g.Connect(mock.Handshake, "notes", key).Tools(); tools != "both first" {
		t.Errorf("with the registry back, the tools are %q", tools)
	}
}
