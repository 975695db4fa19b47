package verify

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/mcp/probe"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
)

// scripted connects to a server that gives these results in turn, and returns the requests that it gets.
func scripted(t *testing.T, results ...string) (*probe.Client, <-chan string) {
	fromNear, toFar := io.Pipe()
	fromFar, toNear := io.Pipe()
	near, far := transport.NewLines(fromFar, toFar), transport.NewLines(fromNear, toNear)
	requests := make(chan string, len(results)+1)
	go func() {
		for _, result := range append([]string{`{"supportedVersions": ["2026-07-28"]}`}, results...) {
			line, _ := far.Read()
			request, _ := jsonrpc.Parse(line)
			requests <- string(line)
			_ = far.Write(jsonrpc.Result(request.ID, jsonrpc.ParseFields([]byte(result))))
		}
	}()
	client, err := probe.Connect(t.Context(), func(context.Context) (transport.Conn, error) { return near, nil })
	testkit.Check(t, err)
	t.Cleanup(func() { client.Close() })
	<-requests
	return client, requests
}

func TestCallIsSeenThrough(t *testing.T) {
	const done = `{"content":[{"text":"done","type":"text"}]}`
	for _, c := range []struct{ tool, first, next string }{
		{
			`{"name": "t"}`,
			`{"resultType": "input_required", "requestState": "s1", "inputRequests": {"sure": {"method": "elicitation/create", "params": ` +
				`{"requestedSchema": {"required": ["ok"], "properties": {"ok": {"type": "boolean"}}}}}}}`,
			`"arguments":{"a":1},"inputResponses":{"sure":{"action":"accept","content":{"ok":true}}},"requestState":"s1"`,
		},
		{
			`{"name": "t", "execution": {"taskSupport": "required"}}`,
			`{"task": {"taskId": "7"}}`,
			`"method":"tasks/result","params":{"taskId":"7"`,
		},
	} {
		tool, err := catalog.Parse(catalog.Tool, []byte(c.tool))
		testkit.Check(t, err)
		client, requests := scripted(t, c.first, done)
		said, err := callTool(t.Context(), client, tool, jsontext.Value(`{"a":1}`))
		if err != nil || said.failed || string(said.result.JSON()) != done {
			t.Fatalf("%s: got %s, %v", c.tool, said.result.JSON(), err)
		}
		<-requests
		if next := <-requests; !strings.Contains(next, c.next) {
			t.Errorf("the second request was %s", next)
		}
	}
}
