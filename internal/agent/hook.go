package agent

import (
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// Hook is how an agent lets a program check a tool call before it runs.
type Hook struct {
	// userFile and projectFile hold its settings; the second is "" if a project can have none.
	userFile    func(*Machine) string
	projectFile string
	// handlers are what install adds to that file. The first is the one that checks calls.
	handlers func(HookCommand, *Machine) []handler
	// script is the whole file instead, for an agent whose hooks are plugins.
	script func(HookCommand) string
	// versioned files need "version": 1.
	versioned bool
	// obstacle says why the agent would not run a hook that is in place, or "".
	obstacle func(*search, *InstalledHook) string
	// misses, if set, says why no call to a server would reach the hook, or "".
	misses func(*Machine, *Server) string

	// Skills is nil for an agent whose changed skills are only detected.
	Skills *SkillHook

	// read makes out the call from the hook's input, of which it sees only the callFields.
	read func(input jsontree.Value) Call
	// mayBeMCP, if set, judges input that cannot be read to its end. Partial is what read made of its start.
	// It must not hold for a call to one of the agent's own tools.
	mayBeMCP func(input []byte, partial Call) bool
	// Naming is how the agent names a server's tool to the hook. It is nil if the agent gives both names as they are.
	Naming *Naming
	// RunsFor says which calls reach the hook, and so whether refusing one that cannot be read blocks other tools.
	RunsFor Trigger
	// BuiltInServers are the servers that the agent has without any settings.
	BuiltInServers []string

	// Pass is the reply that leaves the agent's own permission checks in force.
	Pass Reply
	// Deny refuses a call, and Notice shows the person a line at the start of a conversation.
	// Notice is nil if the agent shows nothing of that hook's output.
	Deny, Notice func(message string) Reply
}

// Misses says why no call to a server would reach the hook, however that is installed. It is "" if calls would, or if
// the hook is nil.
func (h *Hook) Misses(m *Machine, server *Server) string {
	if h == nil || h.misses == nil {
		return ""
	}
	return h.misses(m, server)
}

// PassFor is Pass in the words of the agent that sent the call, which may be a guest.
func (h *Hook) PassFor(call Call) Reply {
	if call.Guest != "" {
		return Of(call.Guest).Hook.Pass
	}
	return h.Pass
}

// Trigger is the kind of call for which an agent runs its hook.
type Trigger int

const (
	// EveryTool includes the agent's built-in tools.
	EveryTool Trigger = iota
	// MCPTools means that nothing but a call to an MCP server reaches the hook.
	MCPTools
	// MCPToolsUnlessShared is MCPTools, except that another agent may run the same hook for every tool,
	// as VS Code does with Claude Code's.
	MCPToolsUnlessShared
)

// Call is what an agent tells its hook.
type Call struct {
	Start bool   // a conversation begins; no tool is called
	Other bool   // neither that nor a call to a tool
	Dir   string // where the agent works, if it says

	// Event is the agent's name for the occasion, and Session its id for the conversation.
	Event, Session string
	// Source says how a conversation starts: "startup", "resume", "clear", "compact" or "fork".
	Source string
	// IsCommand is set for a prompt that starts with a slash, and MentionsFile for one that has an "@".
	IsCommand, MentionsFile bool
	// Transcript is the file in which the agent keeps the conversation.
	Transcript string
	// Guest is set to the agent that sent the input, if that is another which runs this one's hooks.
	Guest string

	// Name is the agent's own name for the tool. Server and Tool are the real names, where the agent gives them.
	Name, Server, Tool string
	ServerAlias        string // what Server means if no server has that name
	Scope              Scope  // of the server, if the agent says
	// From is set if the call came from another agent, one that runs this one's hooks.
	From string
	// MCP is set if this is surely a call to an MCP server. If not, only a known server's name can make it one.
	MCP bool
	// Bare is set if Name may be the real name of any server's tool. It is the call as read that way.
	Bare *Call

	input []byte
}

// readEvent reads the input that Claude Code introduced and others copied.
func readEvent(input jsontree.Value) Call {
	call := Call{Dir: input.Get("cwd").Str(), Name: input.Get("tool_name").Str()}
	call.Event, call.Session = input.Get("hook_event_name").Str(), input.Get("session_id").Str()
	call.Start = strings.EqualFold(call.Event, "SessionStart")
	call.Source, call.Transcript = input.Get("source").Str(), input.Get("transcript_path").Str()
	call.MCP = strings.HasPrefix(call.Name, "mcp_")
	return call
}

// Reply is a hook's answer.
type Reply struct {
	Code           int
	Stdout, Stderr string
}

// denyByExit works in every agent that copied Claude Code's hooks, provided that there is text.
func denyByExit(message string) Reply { return Reply{Code: 2, Stderr: message + "\n"} }

// jsonReply prints a template with the message in place of each MESSAGE.
func jsonReply(template, message string) Reply {
	return Reply{Stdout: strings.ReplaceAll(template, "MESSAGE", string(jsontree.Quote(message))) + "\n"}
}

// systemMessage is shown to the person and not to the model.
func systemMessage(message string) Reply { return jsonReply(`{"systemMessage":MESSAGE}`, message) }

func plainNotice(message string) Reply { return Reply{Stdout: message + "\n"} }

// hookTimeout is in seconds. The hook takes milliseconds, but a busy machine must not fail a call.
const hookTimeout = 60

// handler is one entry that install adds to a list in an agent's hook settings.
type handler struct {
	list    []string
	fields  tree.Fields
	grouped bool   // it stands in a group of its own, as {"matcher": ..., "hooks": [handler]}
	matcher string // of that group
	// skillsOnly is set for one that a SkillHook adds.
	skillsOnly bool
}

func (h handler) value() tree.Value {
	if !h.grouped {
		return h.fields
	}
	var group tree.Fields
	if h.matcher != "" {
		group = group.With("matcher", h.matcher)
	}
	return group.With("hooks", []tree.Value{h.fields})
}

// groupedHandlers are the handlers for agents that copied the shape of Claude Code's settings.
func groupedHandlers(event, matcher string, check, start tree.Fields) []handler {
	return []handler{
		{list: []string{"hooks", event}, fields: check, grouped: true, matcher: matcher},
		{list: []string{"hooks", "SessionStart"}, fields: start, grouped: true},
	}
}

func commandFields(line string, timeout int) tree.Fields {
	return tree.Fields{}.With("type", "command").With("command", line).With("timeout", timeout)
}
