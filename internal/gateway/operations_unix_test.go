//go:build unix

package gateway_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

func newest(server *testkit.Server) int { return server.PIDs()[len(server.PIDs())-1] }

func awaitEnd(t *testing.T, pid int) {
	t.Helper()
	testkit.Eventually(t, "the process to end", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestACrashedServerIsStartedAgainAndCheckedAfresh(t *testing.T) {
	eachEra(t, func(t *testing.T, era mock.Era) {
		env, server := local(t, era)
		g := gatekit.Serve(env)
		alice := g.Connect(era, "ops", gatekit.Key(env, "alice"))
		stream := alice.Listen()
		runs(t, alice, "read")
		answer := make(chan string)
		go func() { text, _ := alice.Call("write", `{"hang":true}`); answer <- text }()
		testkit.Eventually(t, "the call", func() bool { return len(server.Calls()) == 2 })

		server.Set(script(era, "Read, and more."))
		testkit.Check(t, syscall.Kill(newest(server), syscall.SIGKILL))
		contains(t, <-answer, "exited with code 137")
		refused(t, alice, "read", "changed since it was approved")
		runs(t, alice, "delete")
		alice.Request(mock.Announce, `{}`)
		told(t, stream, 1)
		want(t, "calls", strings.Join(server.Calls(), " "), "read write delete")
		if era == mock.Handshake { // the pin's, the client's and the repeated one
			want(t, "handshakes", len(server.Received(protocol.Initialized)), 3)
		}
		g.AwaitMetric(`mcptack_process_failures_total{server="ops"} 1`)
	})
}

func TestAServerThatKeepsFailingBacksOffForItsCallerAlone(t *testing.T) {
	env, server := local(t, mock.Handshake)
	failing := script(mock.Handshake, "Read.")
	failing.ExitOn = protocol.Initialize
	server.Set(failing)
	g, key := gatekit.Serve(env), gatekit.Key(env, "alice")
	testkit.Eventually(t, "the back-off", func() bool {
		return strings.Contains(string(g.Caller(mock.Handshake, "ops", key).Open().Message.Raw), "keeps failing")
	})
	server.Set(script(mock.Handshake, "Read."))
	runs(t, g.Connect(mock.Handshake, "ops", gatekit.Key(env, "bob")), "read")
	testkit.Eventually(t, "a start", func() bool {
		return !g.Caller(mock.Handshake, "ops", key).Open().Message.IsError
	})
}

func TestAnIdleProcessEndsAndItsSessionGoesOn(t *testing.T) {
	eachEra(t, func(t *testing.T, era mock.Era) {
		env, server := local(t, era)
		alice := gatekit.Serve(env, "--idle", "1s").Connect(era, "ops", gatekit.Key(env, "alice"))
		stream := alice.Listen()
		runs(t, alice, "read")
		awaitEnd(t, newest(server))
		runs(t, alice, "read")
		want(t, "the stream ended", stream.Ended(), false)
	})
}

func TestProcessesAreCapped(t *testing.T) {
	env, server := local(t, mock.Handshake)
	g, key := gatekit.Serve(env, "--max-processes", "1"), gatekit.Key(env, "alice")
	first := g.Connect(mock.Handshake, "ops", key)
	pid := newest(server)
	second := g.Connect(mock.Handshake, "ops", key)
	want(t, "the first process is there", syscall.Kill(pid, 0) == nil, false)
	runs(t, first, "read")
	runs(t, second, "read")

	go second.Call("write", `{"hang":true}`)
	testkit.Eventually(t, "the call", func() bool { return len(server.Calls()) == 3 })
	pid = newest(server)
	toBob := g.Caller(mock.Handshake, "ops", gatekit.Key(env, "bob")).Open()
	contains(t, string(toBob.Message.Raw), "as many local servers as it may")
	want(t, "the newest process", newest(server), pid)
	g.Signal(syscall.SIGKILL)
	awaitEnd(t, pid)
}

func TestLimitsAreEachUsersOwn(t *testing.T) {
	env, server := remote(t, plain)
	g := gatekit.Serve(env, "--rate", "0.001", "--burst", "5", "--max-request-size", "1KiB")
	alice := g.Connect(mock.Handshake, "ops", gatekit.Key(env, "alice"))
	bob := g.Connect(mock.Handshake, "ops", gatekit.Key(env, "bob"))
	large := `{"name":"read","arguments":{"a":"` + strings.Repeat("a", 1024) + `"}}`
	want(t, "a large request", alice.Request(protocol.CallTool, large).Status, http.StatusRequestEntityTooLarge)
	var batch []string
	for _, id := range []string{"11", "12", "13", "14", "15"} {
		batch = append(batch, `{"jsonrpc":"2.0","id":`+id+`,"method":"tools/call","params":{"name":"write"}}`)
	}
	toBatch := alice.Send(http.MethodPost, "["+strings.Join(batch, ",")+"]")
	want(t, "a batch over the limit", toBatch.Status, http.StatusTooManyRequests)
	for range 4 {
		runs(t, alice, "read")
	}
	reply := g.Caller(mock.Handshake, "ops", gatekit.Key(env, "alice")).Open()
	want(t, "her other key", reply.Status, http.StatusTooManyRequests)
	want(t, "Retry-After", reply.Header.Get("Retry-After"), "1")
	runs(t, bob, "read")
	want(t, "calls", len(server.Calls()), 5)
	for _, line := range []string{
		`mcptack_calls_total{server="ops",decision="allowed",status="pinned"} 5`,
		`mcptack_denied_total{reason="rate"} 2`,
		`mcptack_requests_total{server="ops",code="413"} 1`,
		`mcptack_request_duration_seconds_bucket{server="ops",le="+Inf"} 12`,
		"mcptack_sessions 2",
	} {
		g.AwaitMetric(line)
	}
}

func TestSIGTERMDrains(t *testing.T) {
	env, server := remote(t, plain)
	g := gatekit.Serve(env, "--drain", "10m")
	alice := g.Connect(mock.Handshake, "ops", gatekit.Key(env, "alice"))
	stream := alice.Listen()
	g.Await("/readyz", "ready")
	answer, release := stall(server, alice)
	g.Signal(syscall.SIGTERM)
	g.Await("/readyz", "draining")
	g.Await("/healthz", "ok")
	testkit.Eventually(t, "a refusal", func() bool {
		return alice.Request("ping", `{}`).Status == http.StatusServiceUnavailable
	})
	release()
	want(t, "the running call", <-answer, "finished")
	want(t, "the exit code", g.Wait(), 0)
	testkit.Eventually(t, "the stream to end", stream.Ended)
	env.Run("log").Want(0, "called ops.write: allowed")
}

func TestTheDrainHasAnEndAndLeavesNoProcess(t *testing.T) {
	env, server := local(t, mock.Handshake)
	g := gatekit.Serve(env, "--drain", "100ms")
	alice := g.Connect(mock.Handshake, "ops", gatekit.Key(env, "alice"))
	go alice.Call("write", `{"hang":true}`)
	testkit.Eventually(t, "the call", func() bool { return len(server.Calls()) == 1 })
	want(t, "the exit code", g.Stop(syscall.SIGTERM), 0)
	want(t, "the process is there", syscall.Kill(newest(server), 0) == nil, false)
}

func TestNoAnswerLeavesBeforeItsCallIsLogged(t *testing.T) {
	env, server := remote(t, plain)
	g := gatekit.Serve(env)
	alice := g.Connect(mock.Handshake, "ops", gatekit.Key(env, "alice"))
	runs(t, alice, "read")
	head := env.Path("~/.mcptack/log/head")
	testkit.Check(t, os.Remove(head))
	testkit.Check(t, os.Mkdir(head, 0o700))

	answer := make(chan string, 1)
	go func() { text, _ := alice.Call("write", `{}`); answer <- text }()
	g.Await("/readyz", "the log cannot be written")
	refused(t, alice, "delete", "cannot write its log")
	want(t, "answers", len(answer), 0)
	testkit.Check(t, os.Remove(head))
	want(t, "the answer", <-answer, "ran write")
	g.Stop(syscall.SIGKILL)
	want(t, "entries", len(gatekit.Entries(env, "--tool", "write")), 1)
	want(t, "calls", strings.Join(server.Calls(), " "), "read write")
}

func TestTLSAndSeparateMetrics(t *testing.T) {
	env, _ := local(t, mock.Handshake)
	donor := mockweb.NewTLS(t, plain, mock.Script{}).Web
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	testkit.Check(t, err)
	env.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	env.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	g := gatekit.Serve(env, "--tls-cert", "cert.pem", "--tls-key", "key.pem", "--metrics-listen", "127.0.0.1:0")
	contains(t, g.URL, "https://")
	transport := donor.Client().Transport.(*http.Transport).Clone()
	transport.ForceAttemptHTTP2, transport.TLSClientConfig.NextProtos = true, nil
	g.Client.Transport = transport
	alice := g.Connect(mock.Handshake, "ops", gatekit.Key(env, "alice"))
	stream := alice.Listen()
	runs(t, alice, "read")
	want(t, "notices", toldInAll(env, "alice", stream), 0)
	status, _ := g.Get("/metrics")
	want(t, "/metrics on the callers' port", status, http.StatusNotFound)
	g.URL = strings.TrimSuffix(g.Logged("listening").Get("metrics").Str(), "/metrics")
	g.AwaitMetric("mcptack_ready 1")
}
