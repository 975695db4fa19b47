//go:build e2e && linux

// Package install_test runs real agents from npm before and after an install.
package install_test

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/lab/scripted"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// client is an agent with a local server "notes" and a remote one "wiki", whose token comes from a variable.
// In settings and env, MODEL, WIKI, COMMAND and ARGS stand for the test's own.
type client struct {
	program, file, settings string
	env, args               []string
	// npm is its package, if it is not among the four that are installed together. More holds further settings files.
	npm  string
	more map[string]string
	// servers and tools count what it has after addOthersServers.
	servers, tools int
}

var clients = map[string]client{
	"claude": {
		program: "@anthropic-ai/claude-code-linux-ARCH/claude", file: "~/.claude.json",
		settings: `{"mcpServers": {"notes": {"command": COMMAND, "args": [ARGS]},
			"wiki": {"type": "http", "url": "WIKI", "headers": {"Authorization": "Bearer ${WIKI_TOKEN}"}}}}`,
		env: []string{
			"ANTHROPIC_BASE_URL=MODEL", "ANTHROPIC_API_KEY=placeholder", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"ENABLE_TOOL_SEARCH=false", "MCP_CONNECTION_NONBLOCKING=false",
		},
		args:    []string{"-p", "go", "--permission-mode", "default", "--allowedTools", "mcp__notes,mcp__playwright"},
		servers: 5, tools: 7,
	},
	"codex": {
		program: ".bin/codex", file: "~/.codex/config.toml",
		settings: `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.scripted = { name = "scripted", base_url = "MODEL/v1", env_key = "MODEL_KEY", wire_api = "responses" }

[mcp_servers.notes]
command = COMMAND
args = [ARGS]
required = true
default_tools_approval_mode = "approve"

[mcp_servers.wiki]
url = "WIKI"
bearer_token_env_var = "WIKI_TOKEN"
required = true
`,
		env: []string{"MODEL_KEY=placeholder"},
		// The flag stands in for the person who would trust the hook, which is the only one in the test's home.
		args:    []string{"exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "go"},
		servers: 4, tools: 5,
	},
	"gemini": {
		program: ".bin/gemini", file: "~/.gemini/settings.json",
		settings: `{"security": {"auth": {"selectedType": "gemini-api-key"}},
			"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false},
			"mcpServers": {"notes": {"command": COMMAND, "args": [ARGS], "trust": true},
				"wiki": {"httpUrl": "WIKI", "headers": {"Authorization": "Bearer $WIKI_TOKEN"}, "trust": true}}}`,
		env: []string{
			"GOOGLE_GEMINI_BASE_URL=MODEL", "GEMINI_API_KEY=placeholder",
			"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true",
		},
		args:    []string{"-m", "gemini-2.5-flash", "-p", "go"},
		servers: 4, tools: 5,
	},
	"opencode": {
		program: "opencode-linux-ARCH/bin/opencode", file: "~/.config/opencode/opencode.json",
		settings: `{"$schema": "https://opencode.ai/config.json", "model": "scripted/m", "share": "disabled",
			"provider": {"scripted": {"npm": "@ai-sdk/openai-compatible",
				"options": {"baseURL": "MODEL/v1", "apiKey": "placeholder"}, "models": {"m": {}}}},
			"mcp": {"notes": {"type": "local", "command": [COMMAND, ARGS]},
				"wiki": {"type": "remote", "url": "WIKI",
					"headers": {"Authorization": "Bearer {env:WIKI_TOKEN}"}, "oauth": false}}}`,
		env: []string{
			"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true",
		},
		args:    []string{"run", "--title", "t", "go"},
		servers: 3, tools: 5,
	},
	"copilot": {
		npm:     "@github/copilot-linux-ARCH@1.0.102",
		program: "@github/copilot-linux-ARCH/copilot", file: "~/.copilot/mcp-config.json",
		settings: `{"mcpServers": {"notes": {"type": "local", "command": COMMAND, "args": [ARGS], "tools": ["*"]},
			"wiki": {"type": "http", "url": "WIKI", "headers": {"Authorization": "Bearer $WIKI_TOKEN"}}}}`,
		env:     []string{"COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL=MODEL/v1", "COPILOT_MODEL=scripted"},
		args:    []string{"-p", "go", "--trust-folder", "--allow-all-tools"},
		servers: 2, tools: 3,
	},
	"kimi": {
		npm:     "@moonshot-ai/kimi-code@2.1.0",
		program: ".bin/kimi", file: "~/.kimi-code/mcp.json",
		settings: `{"mcpServers": {"notes": {"command": COMMAND, "args": [ARGS]},
			"wiki": {"transport": "http", "url": "WIKI", "headers": {"Authorization": "Bearer the-wiki-token"}}}}`,
		env: []string{
			"KIMI_MODEL_PROVIDER_TYPE=openai", "KIMI_MODEL_BASE_URL=MODEL/v1", "KIMI_MODEL_API_KEY=placeholder",
			"KIMI_MODEL_NAME=scripted", "KIMI_CODE_NO_AUTO_UPDATE=1", "KIMI_DISABLE_TELEMETRY=1",
		},
		args:    []string{"-p", "go"},
		servers: 2, tools: 3,
	},
	"cline": {
		npm:     "@cline/cli-linux-ARCH@3.0.76",
		program: "@cline/cli-linux-ARCH/bin/cline", file: "~/.cline/data/settings/cline_mcp_settings.json",
		settings: `{"mcpServers": {"notes": {"command": COMMAND, "args": [ARGS]},
			"wiki": {"transport": {"type": "streamableHttp", "url": "WIKI",
				"headers": {"Authorization": "Bearer the-wiki-token"}}}}}`,
		more: map[string]string{"~/.cline/data/settings/providers.json": `{"version": 1,
			"lastUsedProvider": "openai-compatible", "providers": {"openai-compatible": {
				"updatedAt": "2026-01-01T00:00:00Z", "settings": {
					"provider": "openai-compatible", "baseUrl": "MODEL/v1", "apiKey": "placeholder", "model": "m"}}}}`},
		env:     []string{"CLINE_SESSION_BACKEND_MODE=local", "CLINE_NO_AUTO_UPDATE=1"},
		args:    []string{"--act", "--auto-approve", "true", "go on"},
		servers: 2, tools: 3,
	},
}

// trial is one agent in a home of its own, with a scripted model.
type trial struct {
	*testkit.Env
	client
	binary string
	notes  *testkit.Server
	wiki   *mockweb.Server

	mu      sync.Mutex
	offered []string
	calls   []string        // tools for the model to call once each
	sent    strings.Builder // the requests of the last conversation
}

// notesScript returns the local server's script, with that description for notes_find.
func notesScript(find string) mock.Script {
	return mock.Script{Tools: []string{mock.Tool("notes_find", find), mock.Tool("notes_add", "Add a note.")}}
}

func modulesOf(t *testing.T, id string) string {
	if npm := clients[id].npm; npm != "" {
		return testkit.NPM(t, withArch(npm))
	}
	return testkit.Agents(t)
}

func withArch(name string) string {
	return strings.Replace(name, "ARCH", strings.Replace(runtime.GOARCH, "amd64", "x64", 1), 1)
}

func newTrial(e *testkit.Env, id, modules string) *trial {
	r := &trial{Env: e, client: clients[id]}
	r.program = filepath.Join(modules, withArch(r.program))
	return r
}

func (r *trial) useModel(url string) {
	for _, variable := range r.env {
		name, value, _ := strings.Cut(variable, "=")
		r.Vars[name] = strings.Replace(value, "MODEL", url, 1)
	}
}

func withAgent(t *testing.T, id string, test func(*trial)) {
	testkit.Isolated(t, func() []string {
		return []string{testkit.Binary(t), modulesOf(t, id)}
	}, func(paths []string) {
		r := newTrial(testkit.New(t), id, paths[1])
		r.binary = paths[0]
		r.notes = r.Server(notesScript("Find a note."))
		r.wiki = mockweb.New(t, mockweb.Modes[0], mock.Script{Tools: []string{mock.Tool("wiki_read", "Read a page.")}})
		r.wiki.SetFault(func(_ http.ResponseWriter, request *http.Request, _ jsonrpc.Message) bool {
			// Gemini CLI leaves out a header that the mock insists on.
			if id == "gemini" && request.Header.Get("Mcp-Session-Id") != "" {
				request.Header.Set("MCP-Protocol-Version", "2025-11-25")
			}
			return false
		})
		model := httptest.NewServer(&scripted.Model{Script: r.answer})
		defer model.Close()
		fill := strings.NewReplacer(
			`"MODEL/`, `"`+model.URL+"/",
			`"WIKI"`, `"`+r.wiki.URL+`"`,
			"COMMAND", fmt.Sprintf("%q", r.notes.Argv[0]),
			"ARGS", fmt.Sprintf("%q, %q", r.notes.Argv[1], r.notes.Argv[2]))
		r.Write(r.file, fill.Replace(r.settings))
		for file, text := range r.more {
			r.Write(file, fill.Replace(text))
		}
		r.Vars["WIKI_TOKEN"] = "the-wiki-token"
		r.useModel(model.URL)
		r.mcptack("pin", "--config", r.Path(r.file), "--lock", "lock.json").Want(0)
		test(r)
	})
}

func (r *trial) mcptack(args ...string) testkit.Result {
	return r.Finish(r.Program(append([]string{r.binary}, args...)...), "")
}

// serversTool tells the servers' tools from the agent's own.
var serversTool = regexp.MustCompile(`notes_|wiki_|plug_|team_(find|drop)|playwright.*browser_`)

func (r *trial) answer(request scripted.Request) scripted.Reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent.Write(request.Body)
	for _, tool := range request.Tools {
		if name := tool.Namespace + tool.Name; serversTool.MatchString(name) {
			r.offered = append(r.offered, name)
		}
		if len(r.calls) > 0 && strings.HasSuffix(tool.Name, r.calls[0]) {
			r.calls = r.calls[1:]
			return scripted.Reply{Calls: []scripted.Call{{Tool: tool, Input: "{}"}}}
		}
	}
	return scripted.Reply{Text: "done"}
}

// converse runs the agent once, and returns the servers' tools that the model was offered.
func (r *trial) converse(calls ...string) []string {
	r.mu.Lock()
	r.offered, r.calls = nil, calls
	r.sent.Reset()
	r.mu.Unlock()
	r.Finish(r.Program(append([]string{r.program}, r.args...)...), "").Want(0)
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(r.offered)))
}

func TestAgentsListTheSameToolsThroughTheGuard(t *testing.T) {
	for id := range clients {
		t.Run(id, func(t *testing.T) {
			withAgent(t, id, func(r *trial) {
				others := r.addOthersServers(id)
				before := r.converse()
				original := r.Read(r.file)
				r.mcptack("install", "--lock", "lock.json", "--on-change", "hold", "--yes").Want(0)
				// Under hold, a reworded tool runs only if the hook sees that the agent's own guard is running.
				r.notes.Set(notesScript("Reworded."))
				calls := []string{"notes_find"}
				for _, server := range others {
					server.describe("Reworded.")
					calls = append(calls, server.name+"_find")
				}
				if after := r.converse(calls...); len(before) != clients[id].tools || !slices.Equal(before, after) {
					t.Errorf("the model was offered %q, and after the install %q", before, after)
				}
				if strings.Contains(r.sent.String(), "Reworded.") {
					t.Error("the model read a changed description")
				}
				for _, server := range others {
					if calls := server.Calls(); len(calls) != 1 {
						t.Errorf("the server %s got the calls %q", server.name, calls)
					}
				}
				if calls := r.notes.Calls(); len(calls) != 1 {
					t.Errorf("the server got the calls %q; the log has\n%s", calls, r.Read("~/.mcptack/log/log.jsonl"))
				}
				home := store.Home{Dir: r.Path("~/.mcptack")}
				byAgent := func(s store.Sighting) bool { return s.Viewer == agent.Of(id).Clients[0] }
				for _, server := range []string{"notes", "wiki"} {
					sightings, err := home.Sightings(home.LockID(r.Path("lock.json")), server)
					if err != nil || !slices.ContainsFunc(sightings, byAgent) {
						t.Errorf("no guard saw the agent list %s: %v", server, err)
					}
				}
				for _, request := range r.wiki.Received("tools/list") {
					if got := request.Header.Get("Authorization"); got != "Bearer the-wiki-token" {
						t.Errorf("the remote server was sent %q", got)
					}
				}
				r.mcptack("status").Want(1,
					fmt.Sprintf("%d guarded; ", clients[id].servers), report.Count(len(calls), "change")+" waiting")
				r.mcptack("uninstall", "--yes").Want(0)
				// Claude Code rewrites its file at every run.
				if got := r.Read(r.file); strings.Contains(got, `"guard"`) || id != "claude" && got != original {
					t.Errorf("after the uninstall:\n%s", got)
				}
			})
		})
	}
}

func TestAgentsDenyWhenTheBinaryIsMissing(t *testing.T) {
	for _, id := range []string{"claude", "copilot", "kimi"} {
		t.Run(id, func(t *testing.T) {
			withAgent(t, id, func(r *trial) {
				r.mcptack("install", "--lock", "lock.json", "--hook-only", "--yes").Want(0)
				r.converse("notes_find")
				testkit.Check(t, os.Remove(r.Path("~/.mcptack/bin/mcptack")))
				r.converse("notes_add")
				if calls := r.notes.Calls(); !slices.Equal(calls, []string{"notes_find"}) || len(r.calls) > 0 {
					t.Errorf("the server got the calls %q, and the model had yet to make %q", calls, r.calls)
				}
			})
		})
	}
}

// Status works out for itself whether Codex trusts the hook, so its digest must be the one that Codex computes.
func TestStatusFollowsCodexsTrust(t *testing.T) {
	withAgent(t, "codex", func(r *trial) {
		r.mcptack("install", "--lock", "lock.json", "--hook-only", "--yes").Want(0, "Codex hasn't trusted the hook yet")
		r.mcptack("status").Want(1, "2 unprotected")
		hook := r.codexHook()
		if got := hook.Get("trustStatus").Str(); got != "untrusted" {
			t.Fatalf("after the install, Codex calls the hook %s", got)
		}
		key, hash := hook.Get("key").Str(), hook.Get("currentHash").Str()
		r.Write(r.file, r.Read(r.file)+fmt.Sprintf("\n[hooks.state.%q]\ntrusted_hash = %q\n", key, hash))
		r.mcptack("status").Want(1, "2 hook only", "nothing is looking")
		r.mcptack("install", "--lock", "lock.json", "--hook-only", "--strict", "--yes").Want(0)
		r.mcptack("status").Want(1, "the hook changed since Codex trusted it")
	})
}

// codexHook asks Codex itself about the hook that checks calls.
func (r *trial) codexHook() jsontree.Value {
	cmd := r.Program(r.program, "app-server")
	stdin, err := cmd.StdinPipe()
	testkit.Check(r.T, err)
	stdout, err := cmd.StdoutPipe()
	testkit.Check(r.T, err)
	testkit.Check(r.T, cmd.Start())
	defer func() {
		_ = stdin.Close()
		_ = cmd.Wait()
	}()
	fmt.Fprintln(stdin, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}`)
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		switch answer, _ := jsontree.Parse(lines.Bytes()); answer.Get("id").Text() {
		case "1":
			fmt.Fprintf(stdin, `{"method":"initialized"}`+"\n"+
				`{"id":2,"method":"hooks/list","params":{"cwds":[%q]}}`+"\n", r.Dir)
		case "2":
			return answer.Get("result").Get("data").Item(0).Get("hooks").Item(0)
		}
	}
	r.T.Fatal("Codex ended without listing its hooks")
	return jsontree.Value{}
}
