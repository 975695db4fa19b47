package proxy_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

const listTools = "tools/list"

func TestAChangeThatOnlyTheClientWasSentWaitsAndStopsCalls(t *testing.T) {
	p := pin(t, tools(uptime))
	client := p.guard()
	p.server.Set(tools(rewritten))
	client.List(listTools)

	p.server.Set(tools(uptime))
	lists := len(p.server.Received(listTools))
	client.Request(mock.Announce, `{}`)
	testkit.Eventually(t, "the guard's own list", func() bool { return len(p.server.Received(listTools)) > lists })
	wantRefused(t, client, "get_uptime", "changed since it was approved")
	client.Close()

	p.Run("changes", "--lock", "lock").Want(1, "get_uptime")
	p.Run("log").Want(0, "get_uptime changed", "refused").Without("went back")
}

func TestAChangeThatCheckRecordedStopsTheNextCall(t *testing.T) {
	p := pin(t, tools(uptime))
	client := p.guard("--fresh", "1h")
	wantRuns(t, client, "get_uptime")
	p.server.Set(tools(rewritten))
	wantRuns(t, client, "get_uptime") // nobody has seen the change
	p.run("check").Want(1)
	wantRefused(t, client, "get_uptime", "changed since it was approved")
}

func TestAChangeThatAnotherGuardRecordedStopsTheNextCall(t *testing.T) {
	p := pin(t, tools(uptime))
	client := p.guard("--fresh", "1h")
	wantRuns(t, client, "get_uptime")
	p.server.Set(tools(rewritten))
	other := p.guard()
	other.List(listTools)
	other.Close()
	wantRefused(t, client, "get_uptime", "changed since it was approved")
}

func TestACheckThatFindsNoChangeCausesNoList(t *testing.T) {
	p := pin(t, tools(uptime))
	client := p.guard("--fresh", "1h")
	wantRuns(t, client, "get_uptime")
	p.run("check").Want(0)
	lists := len(p.server.Received(listTools))
	wantRuns(t, client, "get_uptime")
	if more := len(p.server.Received(listTools)) - lists; more != 0 {
		t.Errorf("the guard listed %d more times", more)
	}
}

func TestAServerSeesOnlyIDsLikeTheClients(t *testing.T) {
	p := pin(t, tools(uptime))
	probed := len(p.server.Received(listTools))
	client := p.guard("--fresh", "0")
	wantRuns(t, client, "get_uptime")
	wantRuns(t, client, "get_uptime")
	lists, calls := p.server.Received(listTools)[probed:], p.server.Received(protocol.CallTool)
	var ids []string
	for _, m := range []jsonrpc.Message{lists[0], calls[0], lists[1], calls[1]} {
		ids = append(ids, string(m.ID))
	}
	if got := strings.Join(ids, " "); got != "2 3 4 5" {
		t.Errorf("after the handshake, the server got the ids %s", got)
	}
}

func TestTheTraceHoldsTheClientsRequestsOnceItsFileExists(t *testing.T) {
	p := pin(t, tools(uptime))
	wantRuns(t, p.guard(), "get_uptime")
	home := store.Home{Dir: filepath.Join(p.Home, ".mcptack")}
	if _, err := home.ReadTrace(); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("nobody asked for a trace, and reading it gives %v", err)
	}

	testkit.Check(t, home.StartTrace())
	client := p.guard()
	wantRuns(t, client, "get_uptime") // after a list of the guard's own
	client.List(listTools)
	trace, err := home.ReadTrace()
	testkit.Check(t, err)
	var got []string
	for _, request := range trace {
		got = append(got, request.Server+" "+request.Method)
	}
	if want := []string{"ops initialize", "ops tools/call", "ops tools/list"}; !slices.Equal(got, want) {
		t.Errorf("the trace holds %q, want %q", got, want)
	}
}
