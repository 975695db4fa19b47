//go:build e2e && linux

package remote

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcptack/mcptack/internal/lab/scripted"
	"github.com/mcptack/mcptack/internal/testkit"
)

const (
	everythingPackage = "@modelcontextprotocol/server-everything@2026.8.31"
	claudeVersion     = "2.1.358"
	everythingAddress = "127.0.0.1:3001"
)

func everythingScript(t *testing.T) string {
	modules := testkit.NPM(t, everythingPackage)
	return filepath.Join(modules, "@modelcontextprotocol", "server-everything", "dist", "index.js")
}

// answerSampling stands in for the model when the server asks for a sample.
//
//nolint:staticcheck // sampling is how a server of the handshake era asks something in the middle of a call
func answerSampling(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
	content := &mcp.TextContent{Text: "sampled words"}
	return &mcp.CreateMessageResult{Model: "none", Role: "assistant", Content: content}, nil
}

// triggerSampling returns a call that makes the server ask for a sample, and return it.
func triggerSampling() *mcp.CallToolParams {
	return &mcp.CallToolParams{Name: "trigger-sampling-request", Arguments: map[string]string{"prompt": "hi"}}
}

func TestServerEverythingSurvivesARestart(t *testing.T) {
	for mode, path := range map[string]string{"streamableHttp": "/mcp", "sse": "/sse"} {
		t.Run(mode, func(t *testing.T) {
			prepare := func() []string { return []string{testkit.Binary(t), everythingScript(t)} }
			testkit.Isolated(t, prepare, func(paths []string) {
				env, mcptack := testkit.New(t), paths[0]
				stop := serve(env, everythingAddress, "node", paths[1], mode)
				address := "http://" + everythingAddress + path
				source := []string{"--lock", "lock.json", "--server", "everything", "--url", address}
				env.Finish(env.Program(append([]string{mcptack, "pin"}, source...)...), "").Want(0)

				ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
				defer cancel()
				options := &mcp.ClientOptions{CreateMessageHandler: answerSampling} //nolint:staticcheck // sampling
				client := mcp.NewClient(&mcp.Implementation{Name: "sdk", Version: "1"}, options)
				guard := env.Program(append([]string{mcptack, "guard"}, source...)...)
				session, err := client.Connect(ctx, &mcp.CommandTransport{Command: guard}, nil)
				testkit.Check(t, err)
				defer session.Close()
				sample := func() string {
					result, err := session.CallTool(ctx, triggerSampling())
					if err != nil {
						return err.Error()
					}
					return result.Content[0].(*mcp.TextContent).Text
				}
				want := func(text string) {
					t.Helper()
					if got := sample(); !strings.Contains(got, text) {
						t.Fatalf("got %q, want %q", got, text)
					}
				}
				want("sampled words")
				stop()
				want("mcptack")
				serve(env, everythingAddress, "node", paths[1], mode)
				want("sampled words")
			})
		})
	}
}

func claudeBinary(t *testing.T) string {
	name := "@anthropic-ai/claude-code-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	return filepath.Join(testkit.NPM(t, name+"@"+claudeVersion), name, "claude")
}

// withClaude runs test with no network but loopback. Its paths are those of mcptack, the server and Claude Code.
func withClaude(t *testing.T, test func(paths []string)) {
	prepare := func() []string { return []string{testkit.Binary(t), everythingScript(t), claudeBinary(t)} }
	testkit.Isolated(t, prepare, test)
}

// claudeCallsEcho runs Claude Code against a scripted model, and returns what the model got back from the echo tool.
func claudeCallsEcho(env *testkit.Env, claude string) string {
	const echo = "mcp__everything__echo"
	var result atomic.Value
	result.Store("the model was never offered the tool")
	model := httptest.NewServer(&scripted.Model{Script: func(r scripted.Request) scripted.Reply {
		if len(r.Results) > 0 {
			result.Store(r.Results[0].Text)
		} else if i := slices.IndexFunc(r.Tools, func(tool scripted.Tool) bool { return tool.Name == echo }); i >= 0 {
			return scripted.Reply{Calls: []scripted.Call{{Tool: r.Tools[i], Input: `{"message":"over HTTP"}`}}}
		}
		return scripted.Reply{Text: "done"}
	}})
	defer model.Close()
	cmd := env.Program(claude, "-p", "go", "--permission-mode", "default", "--allowedTools", echo)
	cmd.Env = append(cmd.Env, "ANTHROPIC_BASE_URL="+model.URL, "ANTHROPIC_API_KEY=placeholder",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "ENABLE_TOOL_SEARCH=false", "MCP_CONNECTION_NONBLOCKING=false")
	env.Finish(cmd, "").Want(0)
	return result.Load().(string)
}

func wantGuardedEcho(env *testkit.Env, claude string) {
	env.T.Helper()
	if got := claudeCallsEcho(env, claude); !strings.Contains(got, "Echo: over HTTP") {
		env.T.Fatalf("the model got %q", got)
	}
	testkit.Eventually(env.T, "the call in the guard's log", func() bool {
		return slices.ContainsFunc(strings.Split(env.Read("~/.mcptack/log/log.jsonl"), "\n"), func(entry string) bool {
			return strings.Contains(entry, `"allowed"`) &&
				strings.Contains(entry, `"echo"`) &&
				strings.Contains(entry, `"claude-code"`)
		})
	})
}

func TestClaudeCodeAfterInstall(t *testing.T) {
	withClaude(t, func(paths []string) {
		env, mcptack := testkit.New(t), paths[0]
		serve(env, everythingAddress, "node", paths[1], "streamableHttp")
		// The server has no credentials of its own, so a proxy insists on the header from the config.
		env.Vars["API_KEY"] = "0123456789-hunter2"
		behind := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: everythingAddress})
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer 0123456789-hunter2" || r.UserAgent() != "mcptack" {
				t.Errorf("a request came from %q, with the header %q", r.UserAgent(), r.Header.Get("Authorization"))
			}
			behind.ServeHTTP(w, withWholeBody(r))
		}))
		defer front.Close()
		defer front.CloseClientConnections()
		config := env.Write("~/.claude.json", `{"mcpServers":{"everything":{"type":"http","url":"`+front.URL+`/mcp",`+
			`"headers":{"Authorization":"Bearer ${API_KEY}"}}}}`)
		lock := env.Path("lock.json")
		env.Finish(env.Program(mcptack, "pin", "--lock", lock, "--config", config), "").Want(0)
		env.Finish(env.Program(mcptack, "install", "--lock", lock, "--agent", "claude", "--yes"), "").Want(0)
		written := env.Read(config)
		if !strings.Contains(written, "--header-env") || strings.Contains(written, "hunter2") {
			t.Fatalf("install wrote:\n%s", written)
		}
		wantGuardedEcho(env, paths[2])
	})
}

func TestClaudeCodeThroughListen(t *testing.T) {
	withClaude(t, func(paths []string) {
		env, mcptack := testkit.New(t), paths[0]
		source := []string{"--lock", "lock.json", "--server", "everything", "--", "node", paths[1]}
		env.Finish(env.Program(append([]string{mcptack, "pin"}, source...)...), "").Want(0)
		serve(env, "127.0.0.1:3002", append([]string{mcptack, "guard", "--listen", "127.0.0.1:3002"}, source...)...)
		env.Write("~/.claude.json", `{"mcpServers":{"everything":{"type":"http","url":"http://127.0.0.1:3002/mcp"}}}`)
		wantGuardedEcho(env, paths[2])
	})
}
