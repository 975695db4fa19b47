package agent

import (
	"slices"
	"strings"
	"unicode/utf8"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

var copilot = Agent{
	ID: "copilot", Title: "Copilot CLI",
	userFiles: func(m *Machine) []string {
		return []string{join(copilotHome(m), "mcp-config.json")}
	},
	projectFiles:    []string{".github/mcp.json"},
	sharedFiles:     []string{".mcp.json"},
	extend:          readCopilotRest,
	expands:         bracedVariable | bareVariable,
	ignoredSwitches: []string{"enabled"},
	unwrappable:     []string{"oauthGrantType", "oidc"}, // only Copilot can get those tokens
	Hook:            &copilotHook,
	Clients:         []string{"copilot-cli", "github-copilot-developer"},
	Relisting:       ListsAgain,
	signs:           func(m *Machine) []string { return []string{join(copilotHome(m), "config.json")} },
}

func copilotHome(m *Machine) string { return m.folder("COPILOT_HOME", ".copilot") }

func readCopilotRest(s *search) {
	readBareCopilotFiles(s)
	readCopilotPlugins(s)
	// A project's settings can add to this list, but count only once the person trusts the project.
	off := s.load(join(copilotHome(s.Machine), "settings.json")).Get("disabledMcpServers").Strings()
	for _, server := range s.own() {
		server.Disabled = server.Disabled || slices.Contains(off, server.Name)
	}
}

// readBareCopilotFiles reads a project's files that hold the entries with no "mcpServers" around them.
func readBareCopilotFiles(s *search) {
	if !s.agent.Present(s.Machine) {
		return
	}
	for _, folder := range s.projectFolders() {
		for _, name := range slices.Concat(s.agent.projectFiles, s.agent.sharedFiles) {
			from := origin{scope: Project, project: folder, file: join(folder, name)}
			root := s.load(from.file)
			if root.Get("mcpServers") == nil && slices.ContainsFunc(root.Fields(), isEntry) {
				s.readTable(root, nil, from)
			}
		}
	}
}

func readCopilotPlugins(s *search) {
	for _, p := range s.plugins() {
		from := origin{scope: Plugin, workspace: p.Path, cwd: p.Path, variables: map[string]string{
			"PLUGIN_ROOT": p.Path, "COPILOT_PLUGIN_ROOT": p.Path, "CLAUDE_PLUGIN_ROOT": p.Path,
		}}
		s.readPlugin(p.Path, from, "plugin.json", ".github/plugin/plugin.json", ".claude-plugin/plugin.json")
		s.readFiles(join(p.Path, "mcp.json"), from)
	}
}

// The hook is called for every tool, and any failure denies.
// So if mcptack cannot run, the shell fails for an MCP tool alone.
var copilotHook = Hook{
	userFile:       func(m *Machine) string { return join(copilotHome(m), "hooks/mcptack.json") },
	projectFile:    ".github/hooks/mcptack.json",
	versioned:      true,
	handlers:       copilotHandlers,
	read:           readCopilotCall,
	mayBeMCP:       func(input []byte, _ Call) bool { return copilotMCPName().Match(input) },
	Naming:         &copilotNaming,
	BuiltInServers: []string{"github-mcp-server", "githubiq"},
	Notice:         func(message string) Reply { return jsonReply(`{"type":"progress","message":MESSAGE}`, message) },
	Deny: func(message string) Reply {
		return jsonReply(`{"permissionDecision":"deny","permissionDecisionReason":MESSAGE}`, message)
	},
}

func copilotHandlers(command HookCommand, _ *Machine) []handler {
	posix, powershell := command.failingOpen()
	fields := func(bash, powershell string) tree.Fields {
		return tree.Fields{}.With("type", "command").
			With("bash", bash).
			With("powershell", powershell).
			With("timeoutSec", hookTimeout)
	}
	posixCheck := command.posix() + ` || ! grep -q '"toolName": *"[^"]*-'`
	powershellCheck := command.powershellFailingFor(`\x22toolName\x22: *\x22[^\x22]*-`)
	return []handler{
		{list: []string{"hooks", "preToolUse"}, fields: fields(posixCheck, powershellCheck)},
		{list: []string{"hooks", "sessionStart"}, fields: fields(posix, powershell)},
	}
}

// copilotMCPName finds the name of a server's tool in input that is broken, even if it is cut short within the name.
var copilotMCPName = lazy.Regexp(`"toolName"\s*:\s*"[^"]*-`)

func readCopilotCall(input jsontree.Value) Call {
	name := input.Get("toolName").Str()
	// Its own tools have no hyphen. A server's may have lost it where the name was cut.
	isServers := strings.Contains(name, "-") || len(name) == copilotLongest
	return Call{
		Start: name == "" && input.Get("source").Exists(),
		Dir:   input.Get("cwd").Str(),
		Name:  name,
		MCP:   isServers || strings.HasPrefix(name, "mcp_"),
	}
}

// copilotNaming is SERVER-TOOL, cut at 64 characters, with a number at the end if names collide.
var copilotNaming = Naming{
	Owns: func(server, name string) bool {
		prefix, _ := copilotName(server)
		return strings.HasPrefix(name, prefix+"-") || len(name) == copilotLongest && strings.HasPrefix(prefix, name)
	},
	Is: func(server, tool, name string) bool {
		serverPart, serverWhole := copilotName(server)
		toolPart, toolWhole := copilotName(tool)
		if !serverWhole {
			return strings.Contains(name, "-"+toolPart)
		}
		full := serverPart + "-" + toolPart
		return name == full || !toolWhole && strings.HasPrefix(name, full) ||
			len(name) == copilotLongest && strings.HasPrefix(full, strings.TrimRight(name, "0123456789"))
	},
}

const copilotLongest = 64

// copilotName returns a name's form, or only its beginning if it is not ASCII, which Copilot writes in Punycode.
func copilotName(name string) (form string, whole bool) {
	ascii := strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf {
			return -1
		}
		return r
	}, name)
	form = replaceOutside(ascii, "_", '-')
	if ascii != name {
		return "xn--" + form, false
	}
	return form, true
}
