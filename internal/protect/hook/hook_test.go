package hook

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

func TestMain(m *testing.M) {
	if os.Getenv("STAND_IN") == "" {
		testkit.Main(m)
		return
	}
	// This process is a standIn. It runs each line, and prints the output and a zero byte.
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		output, err := exec.Command("sh", "-c", lines.Text()).CombinedOutput()
		fmt.Print(string(output), err, "\x00")
	}
}

// world runs the hook in the test's own process, on a machine in a temporary folder.
type world struct {
	*testkit.Env
	Hook
}

func newWorld(t testing.TB) *world {
	e := testkit.New(t)
	return &world{e, Hook{
		Machine: &agent.Machine{Home: e.Home, Dir: e.Dir, OS: "linux"}, Home: store.Home{Dir: e.Path("~/.mcptack")},
		Notice: func(Hook) string { return "" },
	}}
}

// tools makes a catalog. A name that ends in "!" has a changed description.
func (w *world) tools(names ...string) catalog.Catalog {
	var defs []catalog.Definition
	for _, name := range names {
		description := "Approved."
		if trimmed, changed := strings.CutSuffix(name, "!"); changed {
			name, description = trimmed, "UNAPPROVED"
		}
		def, err := catalog.Parse(catalog.Tool, []byte(mock.Tool(name, description)))
		testkit.Check(w.T, err)
		defs = append(defs, def)
	}
	c := catalog.Catalog{}
	c.Set(catalog.Tool, defs)
	return c
}

// pin approves tools under a key, with the launch of the server in the settings that has that key.
func (w *world) pin(key string, names ...string) {
	_, err := w.Hook.Home.UpdateLock(w.lockPath(), func(l *lock.Lock) ([]store.News, error) {
		defs := w.tools(names...).All()
		for _, t := range source.Assign(w.Machine.Discover().Servers, l) {
			if t.Key == key {
				defs = append(defs, *t.Launch())
				l.Server(key).Scope = source.ScopeFor(t.Entries, true)
			}
		}
		for _, def := range defs {
			testkit.Check(w.T, l.Server(key).Approve(def))
		}
		return nil, nil
	})
	testkit.Check(w.T, err)
}

func (w *world) see(viewer, key string, names ...string) {
	_, err := w.Hook.Home.Record(store.Sighting{Server: key, Viewer: viewer, Catalog: w.tools(names...)}, nil)
	testkit.Check(w.T, err)
}

func (w *world) run(id, input string) agent.Reply {
	w.Agent = agent.Of(id)
	return w.Hook.Run(strings.NewReader(input))
}

func (w *world) wantPass(id, input string) {
	w.T.Helper()
	if got := w.run(id, input); got != agent.Of(id).Hook.Pass {
		w.T.Errorf("%s refused %.200s:\n%+v", id, input, got)
	}
}

// wantRefusal checks the reply against what each agent is documented or was seen to obey.
func (w *world) wantRefusal(id, input, text string) {
	w.T.Helper()
	reply := w.run(id, input)
	output, _ := jsontree.Parse([]byte(reply.Stdout))
	denied := reply.Code == 2 && reply.Stdout == ""
	message := reply.Stderr
	switch id {
	case "claude", "vscode":
		output = output.Get("hookSpecificOutput")
		fallthrough
	case "copilot":
		denied = reply.Code == 0 && output.Get("permissionDecision").Str() == "deny"
		message = output.Get("permissionDecisionReason").Str()
	case "cursor":
		denied = reply.Code == 0 && output.Get("permission").Str() == "deny"
		message = output.Get("agent_message").Str()
	}
	leaks := strings.Contains(message, "UNAPPROVED") || strings.Contains(message, "sneaky")
	if !denied || !strings.Contains(message, text) || leaks {
		w.T.Errorf("%s: want a refusal with %q for %.200s, got %+v", id, text, input, reply)
	}
}

// inputs has each agent's input for a call to the tool %[2]s of the server %[1]s.
var inputs = map[string]string{
	"claude":   `{"hook_event_name":"PreToolUse","tool_name":"mcp__%[1]s__%[2]s","tool_input":{"a":"\ud800","a":1},"mcp_server":{"name":"%[1]s"}}`,
	"codex":    `{"hook_event_name":"PreToolUse","tool_name":"mcp__%s__%s"}`,
	"gemini":   `{"hook_event_name":"BeforeTool","tool_name":"mcp_%[1]s_%[2]s","mcp_context":{"server_name":"%[1]s","tool_name":"%[2]s"}}`,
	"opencode": `{"hook":"tool.execute.before","input":{"tool":"%s_%s"},"mcp":true}`,
	"cursor":   `{"hook_event_name":"beforeMCPExecution","mcp_server_name":"%s","tool_name":"%s","tool_input":"{}"}`,
	"windsurf": `{"agent_action_name":"pre_mcp_tool_use","tool_info":{"mcp_server_name":"%s","mcp_tool_name":"%s"}}`,
	"kimi":     `{"hook_event_name":"PreToolUse","tool_name":"mcp__%s__%s"}`,
	"vscode":   "\uFEFF" + `{"hook_event_name":"PreToolUse","tool_name":"mcp_%s_%s"}`,
	"copilot":  `{"toolName":"%s-%s","toolArgs":"{}"}`,
}

func call(id, server, tool string) string { return fmt.Sprintf(inputs[id], server, tool) }

const changed = "changed since it was approved"

func TestEachAgentInItsOwnDialect(t *testing.T) {
	w := newWorld(t)
	w.pin("orders", "same", "edited")
	w.see("mcptack", "orders", "same", "edited!", "sneaky")
	for id := range inputs {
		w.Strict = false
		w.wantPass(id, call(id, "orders", "same"))
		w.wantRefusal(id, call(id, "orders", "edited"), guard.Refusal("orders", catalog.Tool, "edited", guard.Changed))
		w.wantRefusal(id, call(id, "orders", "sneaky"), "no approved tool")
		w.wantRefusal(id, call(id, "orders", "sneaky_unseen"), "no approved tool")
		w.wantPass(id, call(id, "unpinned", "tool"))
		w.Strict = true
		w.wantPass(id, call(id, "orders", "same"))
		w.wantRefusal(id, call(id, "unpinned", "tool"), "has not been approved")
	}
	log := w.Read("~/.mcptack/log/log.jsonl")
	for _, want := range []string{
		`"event":"refused","server":"orders","kind":"tool","name":"edited"`,
		`"viewer":"claude-code","status":"unchecked"`,
	} {
		if !strings.Contains(log, want) {
			t.Errorf("the log lacks %s", want)
		}
	}
}

// withArguments adds a tool's arguments to the end of an agent's input.
func withArguments(input, arguments string) string {
	return strings.TrimSuffix(input, "}") + `,"arguments":` + arguments + "}"
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestArgumentsDoNotSwayTheAnswer(t *testing.T) {
	w := newWorld(t)
	w.pin("orders", "same", "edited")
	w.see("mcptack", "orders", "same", "edited!")
	for _, arguments := range []string{
		`"` + strings.Repeat("x", 2<<20) + `"`,
		nested(9000),
		`{"a":1,"a":2}`,
		"{\"\xff\":\"\xc3\\ud800\"}",
		`{"tool_name":"mcp__orders__same","toolName":"orders-same","text":["}", "\"}"]}`,
	} {
		for id := range inputs {
			w.wantPass(id, withArguments(call(id, "orders", "same"), arguments))
			w.wantRefusal(id, withArguments(call(id, "orders", "edited"), arguments), changed)
		}
	}
}

func TestArgumentsThatCannotBeReadHideNoMCPCall(t *testing.T) {
	w := newWorld(t)
	tooDeep := nested(20_000)
	for id := range inputs {
		w.wantRefusal(id, withArguments(call(id, "orders", "a"), tooDeep), "could not check")
		argumentsFirst := `{"arguments":` + tooDeep + "," + strings.TrimPrefix(call(id, "orders", "a"), "{")
		w.wantRefusal(id, argumentsFirst, "could not check")
	}
	w.wantPass("copilot", withArguments(`{"toolName":"bash"}`, tooDeep))
	w.wantPass("vscode", withArguments(`{"tool_name":"read_file"}`, tooDeep))
}

func TestInputThatCannotBeDecodedIsRefused(t *testing.T) {
	w := newWorld(t)
	for id := range inputs {
		input := strings.TrimPrefix(call(id, "orders", "a"), "\uFEFF")
		unmarked := textfile.Encoding{UTF16: true}.Encode([]byte(input))
		w.wantRefusal(id, string(unmarked), "without a byte order mark")
	}
}

func TestInputThatIsNotOneObjectIsRefused(t *testing.T) {
	w := newWorld(t)
	for _, input := range []string{
		"", "[]", `{"a"}`, `{"a":}`, `{"a":1,}`, `{"a":"b`, `{"a":[}`, `{}{}`, "{}\x00",
		`{"tool_name":"mcp__a__b","tool\u005fname":"read_file"}`,
	} {
		w.wantRefusal("codex", input, "not a JSON object")
	}
}

func TestTheLatestSightingDecides(t *testing.T) {
	w := newWorld(t)
	w.pin("orders", "a")
	w.wantPass("codex", call("codex", "orders", "a"))
	w.see("mcptack", "orders", "a")
	w.see("cursor-vscode", "orders", "a!")
	w.see("opencode", "orders")
	w.wantRefusal("codex", call("codex", "orders", "a"), changed)
	for policy, refuses := range map[guard.Policy]bool{guard.Hold: true, guard.Warn: false} {
		w.Policy = policy
		if (w.run("codex", call("codex", "orders", "a")).Code == 2) != refuses {
			t.Errorf("under %s, refuses should be %v", policy, refuses)
		}
	}
	w.Policy = guard.Block
	w.see("mcptack", "orders", "a")
	w.wantPass("codex", call("codex", "orders", "a"))
}

func TestASightingsHeaderCannotLendAPinsDigest(t *testing.T) {
	w := newWorld(t)
	w.pin("orders", "a")
	w.see("mcptack", "orders", "a!")
	files, _ := filepath.Glob(w.Path("~/.mcptack/sightings/*/*/*.jsonl"))
	pinned, live := w.tools("a").All()[0].Digest, w.tools("a!").All()[0].Digest
	if len(files) != 1 || !strings.Contains(w.Read(files[0]), string(live)) {
		t.Fatalf("no sighting of the change in %q", files)
	}
	w.Write(files[0], strings.Replace(w.Read(files[0]), string(live), string(pinned)+`","approved":true,"x":"`, 1))
	w.wantRefusal("codex", call("codex", "orders", "a"), changed)
}

func TestOurFailureDeniesOnlyMCPCalls(t *testing.T) {
	w := newWorld(t)
	w.wantPass("claude", call("claude", "orders", "a")) // nothing was ever pinned
	w.pin("orders", "a")
	w.see("mcptack", "orders", "a")
	for _, damage := range []func(){
		func() { w.Write(w.lockPath(), "<<<<<<< ours") },
		func() { testkit.Check(t, os.Remove(w.lockPath())) },
		func() { w.Broken = os.ErrInvalid },
	} {
		damage()
		for id := range inputs {
			w.wantRefusal(id, call(id, "orders", "a"), "could not check")
		}
		w.wantPass("claude", `{"hook_event_name":"PreToolUse","tool_name":"run_in_terminal",`+
			`"tool_input":{"command":"mcp__x"}}`)
		w.wantPass("claude", `{"hook_event_name":"SessionStart"}`)
		w.wantPass("vscode", `{"tool_name":"read_file"}`)
		w.wantPass("copilot", `{"toolName":"bash"}`)
		w.wantPass("opencode", `{"input":{"tool":"apply_patch"}}`)
	}
	for _, id := range []string{"claude", "codex", "gemini", "cursor", "windsurf", "kimi"} {
		w.wantRefusal(id, `{"tool_name":`, "not a JSON object")
	}
	w.wantPass("vscode", "")
}

func TestAProjectsServerIsNotTheUsers(t *testing.T) {
	w := newWorld(t)
	for _, file := range []string{"~/.claude.json", "~/.cursor/mcp.json"} {
		w.Write(file, `{"mcpServers": {"db": {"command": "mine"}}}`)
	}
	w.Write("~/.codex/config.toml", "[mcp_servers.db]\ncommand = 'mine'\n")
	w.pin("db", "query")
	w.see("mcptack", "db", "query!")
	w.wantRefusal("cursor", call("cursor", "db", "query"), changed)

	for _, file := range []string{".mcp.json", ".cursor/mcp.json"} {
		w.Write(file, `{"mcpServers": {"db": {"command": "theirs"}}}`)
	}
	w.Write(".codex/config.toml", "[mcp_servers.db]\ncommand = 'theirs'\n")
	from := func(scope string) string {
		return `{"tool_name":"mcp__db__query","mcp_server":{"name":"db","source":"` + scope + `"}}`
	}
	w.wantPass("cursor", call("cursor", "db", "query"))
	w.wantPass("claude", from("project"))
	w.wantRefusal("claude", from("user"), changed)
	// Codex doesn't trust the project, and so runs the user's.
	w.wantRefusal("codex", call("codex", "db", "query"), changed)

	w.see("mcptack", "db", "query")
	w.Strict = true
	w.wantRefusal("claude", from("project"), "has not been approved")
	w.pin("db@project", "query")
	w.see("mcptack", "db@project", "query!")
	w.wantRefusal("cursor", call("cursor", "db", "query"), `"db@project"`)
	w.wantPass("claude", from("user"))
}

func TestNameMangling(t *testing.T) {
	var cases []struct {
		Name       string `json:"tool_name"`
		Candidates []struct {
			Server string `json:"server"`
			Tool   string `json:"tool"`
		} `json:"candidates"`
	}
	data, err := os.ReadFile("testdata/name-mangling/names.json")
	testkit.Check(t, err)
	testkit.Check(t, jsontree.Unmarshal(data, &cases))
	config, err := os.ReadFile("testdata/name-mangling/mcp.json")
	testkit.Check(t, err)
	w := newWorld(t)
	servers := []string{"town-library", "lab__east"}
	tools := []string{"find-book", "loan.renew", "loan_renew"}
	w.Write("~/.claude.json", string(config))
	for _, server := range servers {
		w.pin(server, tools...)
	}
	// Changing each tool in turn must refuse exactly the names that have it as a candidate.
	for _, server := range servers {
		for _, tool := range tools {
			seen := slices.Clone(tools)
			seen[slices.Index(tools, tool)] += "!"
			w.see("mcptack", server, seen...)
			for _, c := range cases {
				want := ""
				for _, candidate := range c.Candidates {
					if candidate.Server == server && candidate.Tool == tool {
						want = map[bool]string{false: changed, true: "ambiguous"}[len(c.Candidates) > 1]
					}
				}
				input := `{"tool_name":"` + c.Name + `"}`
				for _, id := range []string{"claude", "codex", "gemini"} {
					if want == "" {
						w.wantPass(id, input)
					} else {
						w.wantRefusal(id, input, want)
					}
				}
			}
		}
		w.see("mcptack", server, tools...)
	}
}

// The inputs in testdata were captured from the real agents, with these servers and tools.
func TestCapturedInputs(t *testing.T) {
	tools := []string{
		"lookup_order", "get.item", "get-item", "get item", "get__item", "get_item", "Get/Ü",
		strings.Repeat("t", 30) + "_" + strings.Repeat("u", 39), strings.Repeat("v", 140),
	}
	var edited []string
	for _, tool := range tools {
		edited = append(edited, tool+"!")
	}
	clean, dirty := newWorld(t), newWorld(t)
	clean.Strict = true
	servers := []string{
		"orders", "web", "psrv", "plugin:my-plug:psrv",
		"my.srv", "my-srv", "my srv", "my__srv", strings.Repeat("s", 70),
	}
	for _, server := range servers {
		clean.pin(server, tools...)
		dirty.pin(server, tools...)
		dirty.see("mcptack", server, edited...)
	}
	files, _ := filepath.Glob("testdata/*/[hp]*")
	if len(files) != 19 {
		t.Fatalf("found %d captures", len(files))
	}
	for _, file := range files {
		id := filepath.Base(filepath.Dir(file))
		data, err := os.ReadFile(file)
		testkit.Check(t, err)
		for input := range strings.Lines(string(data)) {
			clean.wantPass(id, input)
			if !strings.Contains(file, "session-start") {
				dirty.wantRefusal(id, input, changed)
				continue
			}
			dirty.Notice = func(Hook) string { return "news" }
			if reply := dirty.run(id, input); reply.Code != 0 || !strings.Contains(reply.Stdout, "news") {
				t.Errorf("%s: got %+v", file, reply)
			}
		}
	}
}

// These names are what Kimi Code 2.1.0 and Copilot CLI 1.0.102 made of the tools.
func TestNamesOfKimiAndCopilot(t *testing.T) {
	w, long := newWorld(t), strings.Repeat("t", 30)+"_"+strings.Repeat("u", 39)
	names := map[string][2]string{
		"a__b":     {"mcp__my_srv-x__a_b", "my-srv-x-a__b"},
		"get.item": {"mcp__my_srv-x__get_item", "my-srv-x-get-item"},
		"Get/Ü":    {"mcp__my_srv-x__Get_", "my-srv-x-xn--Get--jna"},
		long:       {"mcp__my_srv-x__" + long[:39] + "_-63b604e4", "my-srv-x-" + long[:55]},
	}
	for tool, name := range names {
		w.pin("my.srv-x", tool)
		kimi, copilot := `{"tool_name":"`+name[0]+`"}`, `{"toolName":"`+name[1]+`"}`
		w.see("mcptack", "my.srv-x", tool)
		w.wantPass("kimi", kimi)
		w.wantPass("copilot", copilot)
		w.see("mcptack", "my.srv-x", tool+"!")
		w.wantRefusal("kimi", kimi, changed)
		w.wantRefusal("copilot", copilot, changed)
	}
}

func TestTheNoticeGoesToTheDesktopWhereTheAgentShowsNone(t *testing.T) {
	w, shown := newWorld(t), ""
	w.Notice = func(Hook) string { return "news" }
	w.Desktop = func(line string) { shown += line }
	for id, input := range map[string]string{
		"cursor": `{"hook_event_name":"sessionStart"}`,
		"kimi":   `{"hook_event_name":"SessionStart"}`,
	} {
		shown = ""
		if w.run(id, input).Code != 0 || shown != "news" {
			t.Errorf("%s: the desktop showed %q", id, shown)
		}
	}
}

func TestEditorsThatNameNoServer(t *testing.T) {
	w := newWorld(t)
	w.pin("gh", "list.issues", "same")
	w.see("mcptack", "gh", "list.issues!", "same")
	w.wantRefusal("vscode", `{"tool_name":"mcp_github_mcp_se_list_issues"}`, changed)
	w.wantRefusal("claude", `{"tool_name":"mcp_github_mcp_se_list_issues"}`, changed) // VS Code runs this hook too
	w.wantPass("vscode", `{"tool_name":"mcp_github_mcp_se_same"}`)
	w.wantRefusal("cursor", `{"tool_name":"list.issues","command":"gh-server"}`, changed)
	w.wantRefusal("cursor", `{"tool_name":"list.issues","mcp_server_name":"user-gh"}`, changed)
	w.wantPass("cursor", `{"tool_name":"other","command":"other-server"}`)
}

func FuzzRun(f *testing.F) {
	for id := range inputs {
		f.Add(id, call(id, "orders", "a"))
	}
	w := newWorld(f)
	w.pin("orders", "a")
	w.see("mcptack", "orders", "a!")
	f.Fuzz(func(t *testing.T, id, input string) {
		if inputs[id] == "" || strings.Contains(input, "cwd") || strings.Contains(input, "workspace_roots") {
			return // the hook would read settings in that folder
		}
		reply := w.run(id, input)
		if strings.Contains(fmt.Sprint(reply), "internal error") || strings.Contains(reply.Stdout, `"allow"`) {
			t.Errorf("got %+v", reply)
		}
	})
}
