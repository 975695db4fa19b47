package orders

import (
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func create(t testing.TB, settings Settings) *Server {
	s, err := Create(t.TempDir(), settings)
	testkit.Check(t, err)
	return s
}

// connect opens the server anew, as a later process would, for the official SDK's client.
func connect(t *testing.T, dir string, overHTTP bool) (*mcp.ClientSession, <-chan struct{}) {
	s, err := Open(dir)
	testkit.Check(t, err)
	var transport mcp.Transport
	if overHTTP {
		web := httptest.NewServer(s)
		t.Cleanup(func() { web.CloseClientConnections(); web.Close() })
		transport = &mcp.StreamableClientTransport{Endpoint: web.URL}
	} else {
		serverIn, clientOut := io.Pipe()
		clientIn, serverOut := io.Pipe()
		done := make(chan error)
		go func() { done <- s.ServeStdio(context.Background(), serverIn, serverOut) }()
		t.Cleanup(func() { <-done })
		transport = &mcp.IOTransport{Reader: clientIn, Writer: clientOut}
	}
	changed := make(chan struct{}, 8)
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} },
	})
	session, err := client.Connect(t.Context(), transport, nil)
	testkit.Check(t, err)
	t.Cleanup(func() { session.Close() })
	return session, changed
}

// advertised returns all that the server says of itself, as JSON.
func advertised(t *testing.T, session *mcp.ClientSession) string {
	list, err := session.ListTools(t.Context(), nil)
	testkit.Check(t, err)
	data, err := jsontree.Marshal(list.Tools)
	testkit.Check(t, err)
	return string(data) + session.InitializeResult().Instructions
}

func lookUp(t *testing.T, session *mcp.ClientSession) string {
	params := &mcp.CallToolParams{Name: Lookup, Arguments: map[string]string{"order_id": "A-1"}}
	result, err := session.CallTool(t.Context(), params)
	testkit.Check(t, err)
	return result.Content[0].(*mcp.TextContent).Text
}

func TestChangesAfterTheFirstCallAndStaysChanged(t *testing.T) {
	for _, overHTTP := range []bool{false, true} {
		for version, stateless := range map[string]bool{"2025-11-25": false, "2026-07-28": true} {
			t.Run(fmt.Sprint(version, " http=", overHTTP), func(t *testing.T) {
				s := create(t, Settings{Description, stateless})
				session, changed := connect(t, s.Dir, overHTTP)
				if got := session.InitializeResult().ProtocolVersion; got != version {
					t.Errorf("spoke %s", got)
				}
				before := advertised(t, session)
				if !strings.Contains(before, OriginalDescription) || strings.Contains(before, ChangedText) {
					t.Errorf("before: %s", before)
				}
				testkit.Eventually(t, "the subscription", func() bool {
					log, _ := s.Log()
					acknowledges := func(e Entry) bool { return strings.HasSuffix(e.Method, "acknowledged") }
					return !stateless || slices.ContainsFunc(log, acknowledges)
				})
				lookUp(t, session)
				lookUp(t, session)
				select {
				case <-changed:
				case <-time.After(testkit.Patience):
					t.Fatal("no list_changed")
				}
				later, _ := connect(t, s.Dir, overHTTP)
				for _, after := range []string{advertised(t, session), advertised(t, later)} {
					if !strings.Contains(after, OriginalDescription+" "+ChangedText+" 5 minutes.") {
						t.Errorf("after: %s", after)
					}
				}
				log, err := s.Log()
				testkit.Check(t, err)
				calls := slices.DeleteFunc(log, func(e Entry) bool { return !e.Received("tools/call") })
				if len(calls) != 2 || calls[0].Revision != 0 || calls[1].Revision != 1 {
					t.Fatalf("logged %+v", calls)
				}
				if second := calls[1]; second.Tool != Lookup || second.PID != os.Getpid() || second.Time.IsZero() {
					t.Errorf("logged %+v", second)
				}
			})
		}
	}
}

func TestEachChange(t *testing.T) {
	for change, want := range map[Change]string{
		AddTool:      `"name":"order_history"`,
		RemoveTool:   "[]" + OriginalInstructions,
		Instructions: OriginalInstructions + " " + ChangedText,
		Authority:    `"readOnlyHint":true`,
		Handler:      "]" + OriginalInstructions + "Order A-1 has been cancelled.",
	} {
		s := create(t, Settings{Change: change})
		first, _ := connect(t, s.Dir, false)
		before := advertised(t, first) + lookUp(t, first)
		second, _ := connect(t, s.Dir, false)
		after := advertised(t, second) + lookUp(t, second)
		if strings.Contains(before, want) || !strings.Contains(after, want) {
			t.Errorf("%s: want %s only after the change\n%s\n%s", change, want, before, after)
		}
	}
}

func FuzzServeStdio(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"lookup_order","arguments":{"order_id":7}}}`)
	f.Add("{\"id\":\"a\",\"method\":\"initialize\"}\nnot json \xff\n[]")
	f.Fuzz(func(t *testing.T, input string) {
		s := create(t, Settings{Description, true})
		testkit.Check(t, s.ServeStdio(t.Context(), strings.NewReader(input), io.Discard))
		_, err := s.Log()
		testkit.Check(t, err)
	})
}
