// Package remotetest runs the built program against remote servers.
package remotetest

import (
	"encoding/pem"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && strings.HasPrefix(os.Args[1], "http://127.0.0.1:") {
		// Started as $BROWSER.
		if reply, err := http.Get(os.Args[1]); err == nil {
			_ = reply.Body.Close()
		}
		return
	}
	testkit.Main(m)
}

var (
	uptime        = mock.Script{Tools: []string{mock.Tool("uptime", "Return the uptime.")}}
	sessionMode   = mockweb.Mode{Era: mock.Handshake, Replies: mockweb.Events}
	statelessMode = mockweb.Mode{Era: mock.Stateless, Replies: mockweb.JSON}
)

// A setup is one remote server called ops, and a place to run mcptack on it.
type setup struct {
	*testkit.Env
	era    mock.Era
	server *mockweb.Server
}

func newSetup(t *testing.T, mode mockweb.Mode, script mock.Script) *setup {
	s := &setup{testkit.New(t), mode.Era, mockweb.New(t, mode, script)}
	self, err := os.Executable()
	testkit.Check(t, err)
	s.Vars["BROWSER"] = self
	return s
}

func pinned(t *testing.T, mode mockweb.Mode, script mock.Script) *setup {
	s := newSetup(t, mode, script)
	s.run("pin").Want(0)
	return s
}

func (s *setup) args(command string, more ...string) []string {
	return slices.Concat([]string{command, "--lock", "lock.json", "--server", "ops", "--url", s.server.URL}, more)
}

func (s *setup) run(command string, more ...string) testkit.Result {
	return s.Run(s.args(command, more...)...)
}

// guard starts a guard, and opens and lists as an agent would.
func (s *setup) guard(more ...string) *testkit.Client {
	s.T.Helper()
	client := s.Connect(s.era, s.args("guard", more...)...)
	if answer := client.Open(); answer.IsError {
		s.T.Fatalf("%s", answer.Raw)
	}
	client.List(protocol.Lists[0].Method)
	return client
}

func (s *setup) wantCall(client *testkit.Client, runs bool, text string) {
	s.T.Helper()
	if got, ok := client.Call("uptime"); ok != runs || !strings.Contains(got, text) {
		s.T.Fatalf("the call gave %q, want %q\n%s", got, text, client.Stderr.String())
	}
}

// writeAuthority saves the certificate of a TLS server, and returns the file.
func writeAuthority(env *testkit.Env, server *mockweb.Server) string {
	block := &pem.Block{Type: "CERTIFICATE", Bytes: server.Web.Certificate().Raw}
	return env.Write("ca.pem", string(pem.EncodeToMemory(block)))
}

func eachMode(t *testing.T, test func(*testing.T, mockweb.Mode)) {
	for _, mode := range mockweb.Modes {
		t.Run(mode.String(), func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

// log returns the log of a guard that has ended.
func (s *setup) log() string {
	s.T.Helper()
	text := s.Read("~/.mcptack/log/log.jsonl")
	if text == "" {
		s.T.Fatal("nothing was logged")
	}
	return text
}
