package remotetest

import (
	"context"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

// listening starts a guard, and returns its URL and how to end it.
func listening(env *testkit.Env, args []string) (url string, stop func()) {
	var stderr testkit.Buffer
	cmd := env.Command(append([]string{args[0], "--listen", "127.0.0.1:0", "--fresh", "0"}, args[1:]...)...)
	cmd.Stderr = &stderr
	testkit.Check(env.T, cmd.Start())
	testkit.Eventually(env.T, "the guard's URL", func() bool {
		url = regexp.MustCompile(`http://\S+/mcp`).FindString(stderr.String())
		return url != ""
	})
	return url, func() {
		if runtime.GOOS != "windows" {
			testkit.Check(env.T, cmd.Process.Signal(syscall.SIGTERM))
			testkit.Check(env.T, cmd.Wait())
		}
	}
}

// useWithSDK has two clients of the official SDK call the tool, before and after it changes.
func useWithSDK(t *testing.T, url string, change func(mock.Script)) {
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	var sessions []*mcp.ClientSession
	for range 2 {
		client := mcp.NewClient(&mcp.Implementation{Name: "sdk", Version: "1"}, nil)
		session, err := client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: url}, nil)
		testkit.Check(t, err)
		t.Cleanup(func() { _ = session.Close() })
		sessions = append(sessions, session)
	}
	for _, want := range []string{"ran uptime", "changed since it was approved"} {
		for _, session := range sessions {
			listed, err := session.ListTools(ctx, nil)
			testkit.Check(t, err)
			result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "uptime"})
			testkit.Check(t, err)
			text := result.Content[0].(*mcp.TextContent).Text
			if !strings.Contains(text, want) || listed.Tools[0].Description != "Return the uptime." {
				t.Errorf("listed %q, and the call gave %q", listed.Tools[0].Description, text)
			}
		}
		change(mock.Script{Tools: []string{mock.Tool("uptime", unapproved)}})
	}
}

func TestListenBeforeARemoteServer(t *testing.T) {
	eachMode(t, func(t *testing.T, mode mockweb.Mode) {
		s := pinned(t, mode, uptime)
		url, stop := listening(s.Env, s.args("guard"))
		useWithSDK(t, url, s.server.Set)
		stop()
		testkit.Eventually(t, "the streams to close", func() bool { return s.server.Streams() == 0 })
	})
}

func TestListenBeforeALocalServer(t *testing.T) {
	for _, era := range mock.Eras {
		env := testkit.New(t)
		server := env.Server(mock.Script{Era: era, Tools: uptime.Tools})
		env.Run(server.After("pin", "--lock", "lock.json", "--server", "ops")...).Want(0)
		url, stop := listening(env, server.After("guard", "--lock", "lock.json", "--server", "ops"))
		useWithSDK(t, url, func(script mock.Script) {
			script.Era = era
			server.Set(script)
		})
		stop()
		if len(server.Calls()) != 2 {
			t.Errorf("%s: the server received %v", era, server.Calls())
		}
	}
}

func TestListenRefusesOtherInterfaces(t *testing.T) {
	s := newSetup(t, sessionMode, uptime)
	s.run("guard", "--listen", "0.0.0.0:0").Want(2, "loopback", "gateway")
	s.run("guard", "--listen", s.server.Web.Listener.Addr().String()).Want(2, "free address")
}
