//go:build e2e && linux

package remote

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcptack/mcptack/internal/testkit"
)

// behindGateway pins a remote server and serves it. The suite cannot send a key, so the URL that is returned
// is that of a proxy which adds one and changes nothing else.
func behindGateway(env *testkit.Env, mcptack, serverURL string) string {
	const address = "127.0.0.1:3005"
	run := func(args ...string) string {
		return env.Finish(env.Program(append([]string{mcptack}, args...)...), "").Want(0).Stdout
	}
	env.Write("mcp.json", fmt.Sprintf(`{"mcpServers":{"reference":{"url":%q}}}`, serverURL))
	run("pin", "--config", "mcp.json", "--lock", "gateway.lock")
	key := strings.TrimSpace(run("gateway", "key", "add", "suite"))
	serve(env, address,
		mcptack, "gateway", "serve", "--config", "mcp.json", "--lock", "gateway.lock", "--listen", address)
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", address
		r.Out.Header.Set("Authorization", "Bearer "+key)
		withWholeBody(r.Out)
	}})
	env.T.Cleanup(front.Close)
	return front.URL + "/mcp/reference"
}

// withWholeBody readies a request for a ReverseProxy. After a quick reply, net/http would close the body while it is
// still being forwarded, which cuts the reply's stream.
func withWholeBody(r *http.Request) *http.Request {
	if r.Body != nil {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	return r
}

type bearer string

func (key bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(r)
}

// A local server from npm, behind the gateway, for Claude Code and for the Go SDK's client.
func TestRealClientsThroughTheGateway(t *testing.T) {
	withClaude(t, func(paths []string) {
		const address, url = "127.0.0.1:3005", "http://127.0.0.1:3005/mcp/everything"
		env := testkit.New(t)
		run := func(args ...string) string {
			return env.Finish(env.Program(append([]string{paths[0]}, args...)...), "").Want(0).Stdout
		}
		entry := fmt.Sprintf(`{"command":"node","args":[%q,"stdio"]}`, paths[1])
		env.Write("mcp.json", `{"mcpServers":{"everything":`+entry+`}}`)
		run("pin", "--config", "mcp.json", "--lock", "mcp.lock")
		key := strings.TrimSpace(run("gateway", "key", "add", "alice"))
		serve(env, address,
			paths[0], "gateway", "serve", "--config", "mcp.json", "--lock", "mcp.lock", "--listen", address)

		add := env.Program(paths[2], "mcp", "add", "--transport", "http", "everything", url,
			"--header", "Authorization: Bearer "+key)
		env.Finish(add, "").Want(0)
		wantGuardedEcho(env, paths[2])

		ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
		defer cancel()
		var changes atomic.Int64
		//nolint:staticcheck // sampling is how a server of the handshake era asks something in the middle of a call
		client := mcp.NewClient(&mcp.Implementation{Name: "sdk", Version: "1"}, &mcp.ClientOptions{
			ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changes.Add(1) },
			CreateMessageHandler:   answerSampling,
		})
		transport := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearer(key)}}
		session, err := client.Connect(ctx, transport, nil)
		testkit.Check(t, err)
		defer session.Close()
		want := func(text string) {
			t.Helper()
			result, err := session.CallTool(ctx, triggerSampling())
			testkit.Check(t, err)
			if !strings.Contains(result.Content[0].(*mcp.TextContent).Text, text) {
				t.Fatalf("got %+v, want %q", result.Content[0], text)
			}
		}
		want("sampled words")
		before := changes.Load()
		run("gateway", "disable", "everything/trigger-*", "--user", "alice")
		testkit.Eventually(t, "list_changed", func() bool { return changes.Load() > before })
		want("disabled")
	})
}
