//go:build e2e

// Package stdio_test runs real servers from npm behind the guard, with the official Go SDK as the client.
package stdio_test

import (
	"context"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// server returns the command line of a reference server, which gets no network.
func server(t *testing.T, name, version string, args ...string) []string {
	pkg := "@modelcontextprotocol/server-" + name
	script := filepath.Join(testkit.NPM(t, pkg+"@"+version), pkg, "dist", "index.js")
	return testkit.Offline(append([]string{"node", script}, args...)...)
}

func mcptack(env *testkit.Env, command string, argv []string) []string {
	return slices.Concat([]string{testkit.Binary(env.T), command, "--lock", "lock", "--server", "real", "--"}, argv)
}

//nolint:staticcheck // sampling and roots are deprecated, and real servers still use them
func connect(t *testing.T, env *testkit.Env, argv []string) *mcp.ClientSession {
	client := mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "1"}, &mcp.ClientOptions{
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			content := &mcp.TextContent{Text: "a sampled answer"}
			return &mcp.CreateMessageResult{Role: "assistant", Model: "none", Content: content}, nil
		},
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
	})
	client.AddRoots(&mcp.Root{URI: "file://" + env.Dir})
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: env.Program(argv...)}, nil)
	testkit.Check(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

type call struct{ tool, arguments string }

func (c call) on(t *testing.T, session *mcp.ClientSession) *mcp.CallToolResult {
	var arguments any
	testkit.Check(t, jsontree.Unmarshal([]byte(c.arguments), &arguments))
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: c.tool, Arguments: arguments})
	testkit.Check(t, err)
	return result
}

// view is all that a client learns from a server.
type view struct {
	Instructions string
	Tools        []*mcp.Tool
	Prompts      []*mcp.Prompt
	Templates    []*mcp.ResourceTemplate
	Results      []*mcp.CallToolResult
}

func look(t *testing.T, session *mcp.ClientSession, calls []call) view {
	opening := session.InitializeResult()
	v := view{Instructions: opening.Instructions}
	for _, c := range calls {
		result := c.on(t, session)
		if result.IsError {
			t.Errorf("%s failed: %+v", c.tool, result.Content[0])
		}
		v.Results = append(v.Results, result)
	}
	tools, err := session.ListTools(t.Context(), nil)
	testkit.Check(t, err)
	v.Tools = tools.Tools
	if opening.Capabilities.Prompts != nil {
		prompts, err := session.ListPrompts(t.Context(), nil)
		testkit.Check(t, err)
		templates, err := session.ListResourceTemplates(t.Context(), nil)
		testkit.Check(t, err)
		v.Prompts, v.Templates = prompts.Prompts, templates.ResourceTemplates
	}
	testkit.Check(t, session.Close())
	return v
}

func TestRealServersWorkAsTheyDoWithoutTheGuard(t *testing.T) {
	for name, calls := range map[string][]call{
		"filesystem": {
			{"write_file", `{"path":"a.txt","content":"héllo"}`},
			{"read_text_file", `{"path":"a.txt"}`},
			{"list_allowed_directories", `{}`},
		},
		"memory": {
			{"create_entities", `{"entities":[{"name":"ops","entityType":"team","observations":["on call"]}]}`},
			{"read_graph", `{}`},
			{"delete_entities", `{"entityNames":["ops"]}`},
		},
		"everything": {
			{"echo", `{"message":"hi"}`},
			{"get-tiny-image", `{}`},
			{"get-structured-content", `{"location":"Chicago"}`},
			{"trigger-long-running-operation", `{"duration":0.2,"steps":2}`},
			{"trigger-sampling-request", `{"prompt":"hi"}`},
			{"trigger-elicitation-request", `{}`},
			{"get-roots-list", `{}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := testkit.New(t)
			env.Vars["MEMORY_FILE_PATH"] = env.Path("memory.jsonl")
			argv := server(t, name, "2026.8.31")
			if name == "filesystem" {
				argv = append(argv, env.Dir)
			}
			env.Finish(env.Program(mcptack(env, "pin", argv)...), "").Want(0)
			env.Finish(env.Program(mcptack(env, "check", argv)...), "").Want(0)
			direct := look(t, connect(t, env, argv), calls)
			guarded := look(t, connect(t, env, mcptack(env, "guard", argv)), calls)
			diff := cmp.Diff(direct, guarded, cmp.Exporter(func(reflect.Type) bool { return true }))
			if diff != "" || len(direct.Tools) < 9 {
				t.Errorf("%d tools; direct against guarded:\n%s", len(direct.Tools), diff)
			}
		})
	}
}

func TestOnlyTheToolThatChangedBetweenReleasesIsRefused(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	env.Write("a.txt", "one")
	approved := server(t, "filesystem", "2026.1.14", env.Dir)
	env.Finish(env.Program(mcptack(env, "pin", approved)...), "").Want(0, "14 tools")
	upgraded := server(t, "filesystem", "2026.7.4", env.Dir)
	env.Finish(env.Program(mcptack(env, "check", upgraded)...), "").Want(1, "move_file", "destructiveHint", "1 change")

	session := connect(t, env, mcptack(env, "guard", upgraded))
	const file, folder = `{"path":"a.txt"}`, `{"path":"."}`
	working := []call{
		{"read_file", file},
		{"read_text_file", file},
		{"read_media_file", `{"path":"b.png"}`},
		{"get_file_info", file},
		{"read_multiple_files", `{"paths":["a.txt"]}`},
		{"write_file", `{"path":"c.txt","content":"two"}`},
		{"edit_file", `{"path":"c.txt","edits":[{"oldText":"two","newText":"three"}]}`},
		{"create_directory", `{"path":"d"}`},
		{"list_directory", folder},
		{"list_directory_with_sizes", folder},
		{"directory_tree", folder},
		{"search_files", `{"path":".","pattern":"*.txt"}`},
		{"list_allowed_directories", `{}`},
	}
	env.Write("b.png", "an image")
	refusal := call{"move_file", `{"source":"a.txt","destination":"moved.txt"}`}.on(t, session)
	text := refusal.Content[0].(*mcp.TextContent).Text
	if !refusal.IsError || !strings.Contains(text, "changed since it was approved") || env.Read("a.txt") != "one" {
		t.Errorf("move_file gave %q", text)
	}
	if v := look(t, session, working); len(v.Tools) != 14 || len(v.Results) != 13 {
		t.Errorf("%d tools are listed, and %d were called", len(v.Tools), len(v.Results))
	}
}
