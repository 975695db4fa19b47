package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, got, text string) {
	t.Helper()
	if !strings.Contains(got, text) {
		t.Fatalf("%q is not in %q", text, got)
	}
}

func runs(t *testing.T, c *gatekit.Caller, tool string) {
	t.Helper()
	text, _ := c.Call(tool, `{}`)
	want(t, "the call", text, "ran "+tool)
}

func refused(t *testing.T, c *gatekit.Caller, tool, why string) {
	t.Helper()
	text, ok := c.Call(tool, `{}`)
	want(t, "the call succeeded", ok, false)
	contains(t, text, why)
}

func script(era mock.Era, readText string) mock.Script {
	tools := []string{mock.Tool("read", readText), mock.Tool("write", "Write."), mock.Tool("delete", "Delete.")}
	return mock.Script{Era: era, PageSize: 2, Tools: tools}
}

// local pins a scripted local server as ops.
func local(t *testing.T, era mock.Era) (*testkit.Env, *testkit.Server) {
	t.Parallel()
	env := testkit.New(t)
	server := env.Server(script(era, "Read."))
	gatekit.Pin(env, `"ops":`+server.Entry())
	return env, server
}

// remote pins a scripted remote server as ops.
func remote(t *testing.T, mode mockweb.Mode) (*testkit.Env, *mockweb.Server) {
	t.Parallel()
	env := testkit.New(t)
	env.Vars["OPS_TOKEN"] = upstreamToken
	server := mockweb.New(t, mode, script(mode.Era, "Read."))
	gatekit.Pin(env, fmt.Sprintf(`"ops":{"url":%q,"headers":{"Authorization":"Bearer ${OPS_TOKEN}"}}`, server.URL))
	return env, server
}

const upstreamToken = "upstream-0123456789abcdef"

var plain = mockweb.Mode{Era: mock.Handshake, Replies: mockweb.JSON}

func eachEra(t *testing.T, test func(*testing.T, mock.Era)) {
	t.Parallel()
	for _, era := range mock.Eras {
		t.Run(string(era), func(t *testing.T) { test(t, era) })
	}
}

func told(t *testing.T, stream *gatekit.Stream, times int) {
	t.Helper()
	testkit.Eventually(t, "list_changed", func() bool { return stream.Changes("tools") >= times })
}

// toldInAll ends a stream, so that nothing is still on its way, and returns how many changes it announced.
func toldInAll(env *testkit.Env, user string, stream *gatekit.Stream) int {
	env.Run("gateway", "key", "revoke", user).Want(0, "Revoked")
	testkit.Eventually(env.T, "the revoked key's stream to end", stream.Ended)
	return stream.Changes("tools") + stream.Changes("prompts")
}

func TestTeamsGetTheirOwnListsAndNotices(t *testing.T) {
	eachEra(t, func(t *testing.T, era mock.Era) {
		env, server := local(t, era)
		aliceKey, bobKey := gatekit.Key(env, "alice", "--team", "support"), gatekit.Key(env, "bob", "--team", "sre")
		env.Run("gateway", "disable", "ops/delete").Want(0)
		env.Run("gateway", "enable", "ops/*", "--team", "sre").Want(0)
		g := gatekit.Serve(env)
		alice, bob := g.Connect(era, "ops", aliceKey), g.Connect(era, "ops", bobKey)
		toAlice, toBob := alice.Listen(), bob.Listen()
		want(t, "bob's tools", bob.Tools(), "read write delete")
		want(t, "alice's tools", alice.Tools(), "read write")
		refused(t, alice, "delete", "policy has disabled")
		runs(t, bob, "delete")

		env.Run("gateway", "disable", "ops/w*", "--team", "support").Want(0)
		refused(t, alice, "write", "policy has disabled")
		told(t, toAlice, 1)
		want(t, "alice's tools", alice.Tools(), "read")
		// Bob's rules change here, and his list doesn't.
		env.Run("gateway", "disable", "other/*").Want(0)
		env.Run("gateway", "enable", "ops/write", "--user", "alice").Want(0)
		told(t, toAlice, 2)
		runs(t, alice, "write")

		want(t, "notices to bob", toldInAll(env, "bob", toBob), 0)
		want(t, "a revoked key's request", bob.Request("tools/list", `{}`).Status, http.StatusUnauthorized)
		runs(t, alice, "read")
		want(t, "notices to alice", toldInAll(env, "alice", toAlice), 2)
		want(t, "calls that reached the server", strings.Join(server.Calls(), " "), "delete write read")
		const refusal = "alice (test-client) called ops.delete: refused, since it is disabled for them."
		env.Run("log", "--caller", "alice").Want(0, refusal, "you gave alice the key").Without("bob")
		env.Run("log", "verify").Want(0, "intact")
	})
}

func TestOnlyCallersWhoGetAToolHearOfItsApproval(t *testing.T) {
	eachEra(t, func(t *testing.T, era mock.Era) {
		env, server := local(t, era)
		env.Run("gateway", "disable", "ops/read", "--user", "bob").Want(0)
		g := gatekit.Serve(env, "--fresh", "0")
		alice := g.Connect(era, "ops", gatekit.Key(env, "alice"))
		bob := g.Connect(era, "ops", gatekit.Key(env, "bob"))
		toAlice, toBob := alice.Listen(), bob.Listen()
		server.Set(script(era, "Read, and LURE."))
		refused(t, alice, "read", "changed since it was approved")
		page := string(alice.Request("tools/list", `{}`).Message.Raw)
		contains(t, page, `"description":"Read."`)
		if strings.Contains(page, "LURE") || strings.Contains(page, "public") {
			t.Fatalf("the list has unapproved text, or may be shared: %s", page)
		}
		env.Run("changes").Want(1, "LURE")

		env.Terminal("decide", "--terminal").Expect("Decisions are saved in").Type("t\n").
			Wait().Want(0, "Trusted ops.read")
		told(t, toAlice, 1)
		contains(t, string(alice.Request("tools/list", `{}`).Message.Raw), "LURE")
		runs(t, alice, "read")
		want(t, "notices to bob", toldInAll(env, "bob", toBob), 0)
		var story []string
		for _, entry := range gatekit.Entries(env, "--tool", "read") {
			story = append(story, entry.Get("event").Str()+" "+entry.Get("caller").Str())
		}
		want(t, "the log", strings.Join(story, ", "), "changed alice, refused alice, trusted , allowed alice")
	})
}

func TestPolicyHoldsUnderWarn(t *testing.T) {
	env, server := local(t, mock.Stateless)
	unapproved := []string{mock.Tool("new", "New."), mock.Tool("newer", "Newer.")}
	server.Set(mock.Script{Era: mock.Stateless, Tools: unapproved})
	g := gatekit.Serve(env, "--on-change", "warn")
	alice := g.Connect(mock.Stateless, "ops", gatekit.Key(env, "alice"))
	stream := alice.Listen()
	want(t, "tools", alice.Tools(), "new newer")
	want(t, "cacheScope", alice.Request("tools/list", `{}`).Message.Body.String("cacheScope"), "private")
	env.Run("gateway", "disable", "ops/newer").Want(0, "no approved tool matches")
	told(t, stream, 1)
	want(t, "tools", alice.Tools(), "new")
	refused(t, alice, "newer", "disabled")
	runs(t, alice, "new")
}

func TestCredentialsStayOnTheirOwnSide(t *testing.T) {
	t.Parallel()
	for _, mode := range mockweb.Modes {
		t.Run(mode.String(), func(t *testing.T) {
			env, server := remote(t, mode)
			key := gatekit.Key(env, "alice")
			g := gatekit.Serve(env, "--log-level", "debug")
			alice := g.Connect(mode.Era, "ops", key)
			want(t, "tools", alice.Tools(), "read write delete")
			runs(t, alice, "read")
			call := server.Received(protocol.CallTool)[0]
			want(t, "the server's Authorization", call.Header.Get("Authorization"), "Bearer "+upstreamToken)

			const failure = `{"jsonrpc":"2.0","id":$ID,"error":{"code":1,"message":"bad ` + upstreamToken + `"}}`
			server.Set(mock.Script{Replies: map[string][]string{"tools/list": {failure}}})
			answer := alice.Request("tools/list", `{}`)
			g.Logged("trouble with a server")
			const logFile = "~/.mcptack/log/log.jsonl"
			testkit.Eventually(t, "the note", func() bool { return strings.Contains(env.Read(logFile), `"note"`) })
			kept := g.Log.String() + env.Read(logFile) + env.Read("~/.mcptack/gateway/access.json")
			passedOn := fmt.Sprint(call.Header, string(call.Raw))
			shown := string(answer.Message.Raw)
			want(t, "the key is passed on or kept", strings.Contains(passedOn+kept, key), false)
			want(t, "the token is shown or kept", strings.Contains(shown+kept, upstreamToken), false)
		})
	}
}

func TestNoCredentialNoAccess(t *testing.T) {
	env, server := local(t, mock.Handshake)
	key, started := gatekit.Key(env, "alice"), len(server.PIDs())
	stored := jsontree.Read([]byte(env.Read("~/.mcptack/gateway/access.json"))).Get("keys").Item(0)
	g := gatekit.Serve(env)
	hash, id := stored.Get("hash").Str(), stored.Get("id").Str()
	expired := gatekit.Key(env, "bob", "--expires", "1ms")
	for _, secret := range []string{"", "x", key + "x", key[:len(key)-1], hash, id, expired} {
		for _, name := range []string{"ops", "unknown"} {
			reply := g.Caller(mock.Handshake, name, secret).Open()
			want(t, "the status for "+secret, reply.Status, http.StatusUnauthorized)
			contains(t, reply.Header.Get("WWW-Authenticate"), "Bearer")
		}
	}
	want(t, "processes", len(server.PIDs()), started)
	want(t, "an unknown server", g.Caller(mock.Handshake, "unknown", key).Open().Status, http.StatusNotFound)

	alice := g.Connect(mock.Handshake, "ops", key)
	mallory := g.Caller(mock.Handshake, "ops", gatekit.Key(env, "mallory"))
	mallory.Session = alice.Session
	for _, verb := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
		reply := mallory.Send(verb, `{"jsonrpc":"2.0","id":1,"method":"ping"}`)
		want(t, verb+" in another's session", reply.Status, http.StatusNotFound)
	}
	runs(t, alice, "read")
}

func TestCallersWithTheSameIDsGetTheirOwnAnswers(t *testing.T) {
	eachEra(t, func(t *testing.T, era mock.Era) {
		env, server := local(t, era)
		g, before := gatekit.Serve(env), len(server.PIDs())
		var callers []*gatekit.Caller
		var streams []*gatekit.Stream
		for i := range 4 {
			callers = append(callers, g.Connect(era, "ops", gatekit.Key(env, fmt.Sprint("user", i))))
			streams = append(streams, callers[i].Listen())
		}
		var group sync.WaitGroup
		for i := range 4 * len(callers) {
			group.Go(func() {
				for range 10 {
					if text, _ := callers[i%4].Call("read", fmt.Sprintf(`{"size":%d}`, i+1)); len(text) != i+1 {
						t.Errorf("call %d got %q", i, text)
					}
				}
			})
		}
		group.Wait()
		want(t, "processes", len(server.PIDs())-before, len(callers))
		callers[0].Request(mock.Announce, `{}`)
		told(t, streams[0], 1)
		want(t, "another's notifications", toldInAll(env, "user1", streams[1]), 0)
		want(t, "calls in the log", len(gatekit.Entries(env, "--caller", "user2", "--tool", "read")), 40)
	})
}

// stall makes the server keep the next call until release, and returns where its answer will come.
func stall(server *mockweb.Server, c *gatekit.Caller) (answer <-chan string, release func()) {
	arrived, released, answered := make(chan struct{}), make(chan struct{}), make(chan string, 1)
	server.SetFault(mockweb.On(protocol.CallTool, 1, func(w http.ResponseWriter, r *http.Request, m jsonrpc.Message) {
		close(arrived)
		select {
		case <-released:
		case <-r.Context().Done():
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"finished"}]}}`, m.ID)
	}))
	go func() {
		text, _ := c.Call("write", `{}`)
		answered <- text
	}()
	<-arrived
	return answered, func() { close(released) }
}

func TestARunningCallOutlivesItsPermission(t *testing.T) {
	env, server := remote(t, plain)
	alice := gatekit.Serve(env).Connect(mock.Handshake, "ops", gatekit.Key(env, "alice"))
	answer, release := stall(server, alice)
	env.Run("gateway", "disable", "ops/write").Want(0)
	refused(t, alice, "write", "disabled")
	release()
	want(t, "the running call", <-answer, "finished")
}

func TestDamagedStateFailsClosedAndRecovers(t *testing.T) {
	env, server := local(t, mock.Stateless)
	g := gatekit.Serve(env)
	alice := g.Connect(mock.Stateless, "ops", gatekit.Key(env, "alice"))
	for _, file := range []string{"mcp.lock", "~/.mcptack/gateway/access.json"} {
		good := env.Read(file)
		env.Write(file, good[:len(good)/2])
		text, _ := alice.Call("write", `{}`)
		contains(t, text, "cannot read its approvals and policy")
		if strings.Contains(text, env.Path(file)) {
			t.Fatalf("a caller learns the gateway's paths: %s", text)
		}
		g.Await("/readyz", "cannot read")
		env.Write(file, good)
		testkit.Eventually(t, "a call", func() bool { _, ok := alice.Call("read", `{}`); return ok })
	}
	want(t, "a refused call reached the server", strings.Contains(strings.Join(server.Calls(), " "), "write"), false)
}

func TestAChangedLaunchWaitsForReview(t *testing.T) {
	env, _ := local(t, mock.Handshake)
	other := env.Server(script(mock.Handshake, "Read."))
	env.Write("mcp.json", `{"mcpServers":{"ops":`+other.Entry()+`}}`)
	g, key := gatekit.Serve(env), gatekit.Key(env, "alice")
	reply := g.Caller(mock.Handshake, "ops", key).Open()
	want(t, "the status", reply.Status, http.StatusServiceUnavailable)
	contains(t, string(reply.Message.Raw), "launched has changed")
	want(t, "processes", len(other.PIDs()), 0)
	testkit.Eventually(t, "the change", func() bool { return env.Run("changes").Code == 1 })
	env.Terminal("decide", "--terminal").Expect("Decisions are saved in").Type("t\n").Wait().Want(0)
	runs(t, g.Connect(mock.Handshake, "ops", key), "read")
}

func TestAChangeThatCheckRecordedStopsTheNextCall(t *testing.T) {
	env, server := local(t, mock.Handshake)
	alice := gatekit.Serve(env, "--fresh", "1h").Connect(mock.Handshake, "ops", gatekit.Key(env, "alice"))
	runs(t, alice, "read")
	server.Set(script(mock.Handshake, "Read, and more."))
	env.Run("check", "--config", "mcp.json", "--lock", "mcp.lock").Want(1)
	refused(t, alice, "read", "changed since it was approved")
}
