//go:build e2e && linux

// Package windows_test comes as near to Windows as Linux can: it runs hooks' lines in PowerShell, and the Windows
// build under Wine.
package windows_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// awkward is a folder's name with much that some shell would take for syntax.
const awkward = "Zoë O'Brien’s $x & co (x86)"

// A host is an agent as it starts hooks on Windows.
type host struct {
	name string
	// fields are those of a handler that may hold its line, the preferred one first.
	fields []string
	// argv starts a line. Input is a file that holds what is also on the standard input.
	argv func(line, input string) []string
	// stops reports whether the agent goes no further after a hook that failed, and gave no answer.
	stops func(handler *tree.Node, r testkit.Result) bool
}

func powershell(script string) []string {
	return []string{"pwsh", "-NoProfile", "-NonInteractive", "-Command", script}
}

func inPowerShell(line, _ string) []string { return powershell(line) }

func onExit2(_ *tree.Node, r testkit.Result) bool { return r.Code == 2 && r.Stderr != "" }

func onFailure(handler *tree.Node, r testkit.Result) bool {
	return onExit2(handler, r) || r.Code != 0 && handler.Get("onFailure").Str() == "block"
}

var (
	claudeInGitBash = host{"Claude Code with Git Bash", []string{"command"},
		func(line, _ string) []string { return []string{"bash", "-c", line} }, onFailure}
	claude = host{"Claude Code", []string{"command"},
		func(line, _ string) []string {
			return powershell(line + "\n; if (-not $?) { if ($LASTEXITCODE -eq 2) { exit 2 }; exit 1 }")
		}, onFailure}
	codex  = host{"Codex", []string{"commandWindows", "command"}, inPowerShell, onFailure}
	gemini = host{"Gemini CLI", []string{"command"},
		func(line, _ string) []string {
			return powershell(line + "; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }")
		},
		func(_ *tree.Node, r testkit.Result) bool { return r.Code > 1 && r.Stderr != "" }}
	cursor = host{"Cursor", []string{"command"},
		func(line, input string) []string {
			return powershell("$OutputEncoding = [System.Text.Encoding]::UTF8; " +
				"Get-Content -LiteralPath '" + input + "' -Raw | & { $input | " + line + " }")
		},
		func(handler *tree.Node, r testkit.Result) bool {
			return r.Code == 2 || handler.Get("failClosed").True() && (r.Code != 0 || r.Stdout == "")
		}}
	windsurf = host{"Windsurf", []string{"powershell", "command"}, inPowerShell, onExit2}
	vscode   = host{"VS Code", []string{"windows", "powershell", "command"}, inPowerShell, onExit2}
	copilot  = host{"Copilot CLI", []string{"powershell", "command"}, inPowerShell,
		func(_ *tree.Node, r testkit.Result) bool { return r.Code != 0 }}
)

// A dialect is one agent's hook.
type dialect struct {
	// hosts run it. Guests load its file too, and must not lose their own tools to it.
	hosts, guests []host
	// call is the input for a call to the tool %s of the server "notes".
	call string
	// passesIfMissing is set if calls go unchecked without the binary.
	passesIfMissing bool
}

const preToolUse = `{"hook_event_name":"PreToolUse","tool_name":"mcp__notes__%s","tool_input":{"to":"Zoë"}`

// dialects has every agent whose hook is a line for a shell.
var dialects = map[string]dialect{
	"claude": {hosts: []host{claude, claudeInGitBash}, guests: []host{vscode, cursor}, call: preToolUse + "}"},
	"codex":  {hosts: []host{codex}, call: preToolUse + "}"},
	"gemini": {hosts: []host{gemini}, call: `{"hook_event_name":"BeforeTool","tool_name":"mcp_notes_%s"}`},
	"cursor": {hosts: []host{cursor},
		call: `{"hook_event_name":"beforeMCPExecution","mcp_server_name":"notes","tool_name":"%s"}`},
	"windsurf": {hosts: []host{windsurf},
		call: `{"agent_action_name":"pre_mcp_tool_use","tool_info":{"mcp_server_name":"notes","mcp_tool_name":"%s"}}`},
	"vscode": {hosts: []host{vscode, copilot}, passesIfMissing: true,
		call: `{"hook_event_name":"PreToolUse","tool_name":"mcp_notes_%s"}`},
	"copilot": {hosts: []host{copilot}, call: `{"toolName":"notes-%s","toolArgs":"{}"}`},
	// Kimi uses cmd, so TestUnderWine runs its lines.
	"kimi": {call: preToolUse + `,"client_type":"kimi_code_cli"}`},
}

func notes(description string) mock.Script {
	return mock.Script{Tools: []string{mock.Tool("find", "Finds."), mock.Tool("send", description)}}
}

const (
	refusal = "changed since it was approved"
	skill   = "---\nname: greet\ndescription: Greets.\n---\nSay hello.\n"
)

// A handler is one of ours in a hook's file.
type handler struct {
	*tree.Node
	event string
}

func (h handler) line(in host) string {
	for _, field := range in.fields {
		if line := h.Get(field).Str(); line != "" {
			return line
		}
	}
	return ""
}

func (h handler) isForSkills() bool { return strings.Contains(h.Get("command").Str(), "--skills-only") }

// handlersIn returns a file's handlers. The first is the one that checks calls.
func handlersIn(hooks *tree.Node, event string) (found []handler) {
	if hooks.Get("command") != nil || hooks.Get("powershell") != nil {
		return []handler{{hooks, cmp.Or(hooks.Get("event").Str(), event)}}
	}
	for _, item := range hooks.Elements() {
		found = append(found, handlersIn(item, event)...)
	}
	for _, member := range hooks.Fields() {
		found = append(found, handlersIn(member.Value, cmp.Or(event, member.Key))...)
	}
	return found
}

// A machine has a hook for one agent. Its lock approves the tool "find", and "send" has changed since.
type machine struct {
	*testkit.Env
	dialect
	command  agent.HookCommand
	binary   string
	handlers []handler
}

func newMachine(t *testing.T, a *agent.Agent, system string, command agent.HookCommand) *machine {
	m := &machine{Env: testkit.New(t), dialect: dialects[a.ID]}
	m.Vars["LANG"], m.Vars["POWERSHELL_TELEMETRY_OPTOUT"], m.Vars["POWERSHELL_UPDATECHECK"] = "C.UTF-8", "1", "Off"
	m.binary = filepath.Join(m.Home, awkward, "mcptack")
	testkit.Check(t, os.Mkdir(filepath.Dir(m.binary), 0o700))
	testkit.Check(t, os.Symlink(testkit.Binary(t), m.binary))
	m.Vars["PATH"] = filepath.Dir(m.binary) + ":" + m.Vars["PATH"]

	command.Agent, command.Skills = a.ID, true
	command.Lock = filepath.Join(awkward, "team.lock")
	if system == "windows" {
		command.Binary, command.Lock = m.binary, m.Path(command.Lock)
	}
	m.command = command
	m.Write("~/.agents/skills/greet/SKILL.md", skill)
	server := m.Server(notes("Sends."))
	m.Run(server.After("pin", "--lock", command.Lock, "--server", "notes")...).Want(0)
	m.Run("pin", "--lock", command.Lock, "--skills", m.Path("~/.agents/skills")).Want(0)
	server.Set(notes("Sends more."))
	m.Run(server.After("check", "--lock", command.Lock, "--server", "notes")...).Want(1)

	document, err := tree.Parse(nil, tree.JSON)
	testkit.Check(t, err)
	document, err = document.Apply(a.AddHook(document.Root, command, &agent.Machine{Home: m.Home, OS: system}))
	testkit.Check(t, err)
	m.handlers = handlersIn(document.Root.Get("hooks"), "")
	return m
}

func (m *machine) run(in host, h handler, input string) testkit.Result {
	m.T.Helper()
	line := h.line(in)
	if strings.Contains(line, "||") || strings.Contains(line, "&&") {
		m.T.Errorf("%s may use Windows PowerShell, which cannot parse %s", in.name, line)
	}
	return m.Finish(m.Program(in.argv(line, m.Write("input.json", input))...), input)
}

// wantAsDirect runs a line, and wants the answer that the hook gives with no shell in between. It returns that.
func (m *machine) wantAsDirect(in host, h handler, input string) testkit.Result {
	m.T.Helper()
	args := []string{"hook", m.command.Agent, "--lock", m.command.Lock}
	if h.isForSkills() {
		args = append(args, "--skills-only")
	}
	want := m.Finish(m.Command(args...), input)
	got := m.run(in, h, input)
	if got.Code != want.Code || got.Stdout != want.Stdout || got.Stderr != want.Stderr {
		m.T.Errorf("%s ran %s\nand got exit %d, %q, %q\nwant exit %d, %q, %q", in.name, h.line(in),
			got.Code, got.Stdout, got.Stderr, want.Code, want.Stdout, want.Stderr)
	}
	return got
}

// distinct leaves out the handlers whose line an earlier one has.
func (m *machine) distinct(in host) (handlers []handler) {
	for _, h := range m.handlers {
		if !slices.ContainsFunc(handlers, func(other handler) bool { return other.line(in) == h.line(in) }) {
			handlers = append(handlers, h)
		}
	}
	return handlers
}

func eventInput(h handler) string {
	return fmt.Sprintf(`{"hook_event_name":%q,"session_id":"1","source":"startup"}`, h.event)
}

func (m *machine) wantCallsJudged() {
	for _, in := range slices.Concat(m.hosts, m.guests) {
		m.wantAsDirect(in, m.handlers[0], fmt.Sprintf(m.call, "find")).Want(0).Without("mcptack")
		r := m.wantAsDirect(in, m.handlers[0], fmt.Sprintf(m.call, "send"))
		if !strings.Contains(r.Stdout+r.Stderr, refusal) {
			m.T.Errorf("%s let a changed tool pass: %+v", in.name, r)
		}
		for _, h := range m.distinct(in)[1:] {
			m.wantAsDirect(in, h, eventInput(h)).Want(0)
		}
	}
}

func (m *machine) wantSkillsHeldBack() {
	m.Write(m.command.Lock, "broken")
	for _, in := range m.hosts {
		for _, h := range m.distinct(in) {
			if !h.isForSkills() {
				continue
			}
			if r := m.wantAsDirect(in, h, eventInput(h)); !strings.Contains(r.Stdout+r.Stderr, "mcptack") {
				m.T.Errorf("%s went on at %s with a broken lock: %+v", in.name, h.event, r)
			}
		}
	}
}

// wantWithoutBinary wants MCP calls and prompts stopped, and nothing else.
func (m *machine) wantWithoutBinary() {
	testkit.Check(m.T, os.Remove(m.binary))
	for _, in := range m.hosts {
		for i, h := range m.distinct(in) {
			input, want := eventInput(h), h.event == "UserPromptSubmit" || h.event == "BeforeAgent"
			if i == 0 {
				input, want = fmt.Sprintf(m.call, "find"), !m.passesIfMissing
			}
			if h.isForSkills() && m.command.OnChange == "warn" {
				want = false
			}
			if r := m.run(in, h, input); in.stops(h.Node, r) != want {
				m.T.Errorf("%s at %s with no binary: want stopped to be %v, got %+v", in.name, h.event, want, r)
			}
		}
	}
	ownTool := `{"hook_event_name":"PreToolUse","toolName":"view","toolArgs":"{\"toolName\":\"a-b\"}"}`
	for _, in := range slices.Concat(m.hosts, m.guests) {
		if in.name != copilot.name && in.name != vscode.name { // the others run it for MCP tools alone
			continue
		}
		if r := m.run(in, m.handlers[0], ownTool); in.stops(m.handlers[0].Node, r) {
			m.T.Errorf("%s lost a tool of its own: %+v", in.name, r)
		}
	}
}

func TestHookLinesInPowerShell(t *testing.T) {
	for _, a := range agent.All() {
		if a.Hook == nil || a.Hook.IsScript() { // OpenCode's plugin starts the binary with no shell
			continue
		}
		d, known := dialects[a.ID]
		if !known {
			t.Errorf("%s has a hook: add to dialects how it starts one on Windows", a.Title)
		}
		if len(d.hosts) == 0 {
			continue
		}
		for name, system := range map[string]string{"personal": "windows", "from a team on Linux": "linux"} {
			t.Run(a.ID+"/"+name, func(t *testing.T) {
				t.Parallel()
				m := newMachine(t, a, system, agent.HookCommand{Binary: "mcptack"})
				m.wantCallsJudged()
				m.wantSkillsHeldBack()
				m.wantWithoutBinary()
			})
		}
		if a.Hook.Skills != nil {
			t.Run(a.ID+"/warning only", func(t *testing.T) {
				t.Parallel()
				newMachine(t, a, "linux", agent.HookCommand{Binary: "mcptack", OnChange: "warn"}).wantWithoutBinary()
			})
		}
	}
}
