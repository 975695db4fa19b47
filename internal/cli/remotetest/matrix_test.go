package remotetest

import (
	"net/http"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/matrix"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

const unapproved = matrix.Unapproved

type matrixServer struct{ *mockweb.Server }

func (s matrixServer) After(args ...string) []string { return append(args, "--url", s.URL) }

// announce sends list_changed on the stream that is meant for it. The answer travels on another and could
// overtake that, so it is held back until the guard shows, by listing, that it has heard.
func (s matrixServer) announce(_ http.ResponseWriter, r *http.Request, m jsonrpc.Message) bool {
	if m.Method != mock.Announce {
		return false
	}
	await := func(done func() bool) {
		for !done() && r.Context().Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
	}
	await(func() bool { return s.Streams() > 0 })
	tools, prompts := protocol.Lists[0], protocol.Lists[1]
	lists := len(s.Received(tools.Method))
	s.Notify(prompts.Changed)
	s.Notify(tools.Changed)
	await(func() bool { return len(s.Received(tools.Method)) > lists })
	return false
}

func TestNoChangeReachesTheClientOrRuns(t *testing.T) {
	eachMode(t, func(t *testing.T, mode mockweb.Mode) {
		matrix.Run(t, mode.Era, func(env *testkit.Env, script mock.Script) matrix.Server {
			server := matrixServer{mockweb.New(env.T, mode, script)}
			server.SetFault(server.announce)
			return server
		})
	})
}

func TestCheckAndDumpSeeAChange(t *testing.T) {
	eachMode(t, func(t *testing.T, mode mockweb.Mode) {
		script := matrix.Approved(mode.Era)
		s := pinned(t, mode, script)
		s.run("check").Want(0)
		script = matrix.Approved(mode.Era)
		script.Tools[2] = mock.Tool("refund", unapproved)
		s.server.Set(script)
		s.run("check").Want(1, "refund", unapproved)
		s.run("dump").Want(0, unapproved, script.Instructions)
	})
}
