// Package hook is the check that an agent runs before a tool call.
//
// It is the second line, for servers that the guard is not in front of: by the time of a call
// the model has read the definition, so a hook can stop the call but not the text. It starts no
// server, and judges by the lock and the latest sighting.
//
// For skills and plugins it is the first line: see check.go.
package hook

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// Hook answers one agent.
type Hook struct {
	Agent   *agent.Agent
	Machine *agent.Machine
	Home    store.Home
	Lock    string // "" is the personal lock
	// HomeFlag is the --home that a person's commands need in order to find Home, or "".
	HomeFlag string
	// Strict refuses the tools of a server that is not pinned.
	Strict bool
	// SkillsOnly is set for the handlers that check skills and plugins, and judge no call.
	SkillsOnly bool
	// Policy can only relax the hook to guard.Warn. Hold needs the guard, which shows the model the approved text.
	Policy guard.Policy
	// Notice returns the line for the start of a conversation, or "".
	Notice func(Hook) string
	// Desktop shows that line where the agent would not.
	Desktop func(line string)
	// Broken is why the fields above could not be filled in, if so.
	Broken error
}

// Run reads the agent's input and returns the reply. Whatever goes wrong, an MCP call is denied,
// and a call that is seen to be another is not.
func (h Hook) Run(stdin io.Reader) (reply agent.Reply) {
	dialect := h.Agent.Hook
	input, err := textfile.ReadAll(stdin)
	input = bytes.TrimLeft(input, "\uFEFF") // a pipe in PowerShell may add a second byte order mark
	if h.SkillsOnly {
		return h.runForSkills(input, err)
	}
	if err != nil {
		return dialect.Deny(h.cannotCheck(err)) // nothing shows that it is no MCP call
	}
	call, err := dialect.Read(input)
	if err != nil {
		call.MCP = call.MCP || dialect.RunsFor != agent.EveryTool || bytes.Contains(input, []byte(`"mcp_`))
		return h.failed(call, err)
	}
	namesNoTool := !call.Start && call.Name == "" && call.Tool == ""
	switch {
	case call.Other:
		return dialect.Pass
	case namesNoTool && dialect.RunsFor == agent.MCPTools:
		return dialect.Deny(h.cannotCheck(errors.New("the agent's input to the hook names no tool")))
	case h.Broken != nil:
		return h.failed(call, h.Broken)
	}
	defer func() {
		if recover() != nil {
			reply = h.failed(call, errors.New("an internal error"))
		}
	}()
	return h.answer(call)
}

// answer replies to input that could be read.
func (h Hook) answer(call agent.Call) agent.Reply {
	dialect := h.Agent.Hook
	if call.Start {
		return h.forCall(call).start(call)
	}
	// Where a name alone doesn't tell a server's tool from the agent's own, the settings and the lock must.
	mayBeMCP := call.MCP || call.Name != "" && dialect.Naming != nil && dialect.Naming.Bare
	refusal := ""
	if mayBeMCP {
		refusal = h.forCall(call).judge(call)
	}
	if refusal == "" && call.Bare != nil {
		refusal = h.forCall(call).judge(*call.Bare)
	}
	if refusal != "" {
		return dialect.Deny(refusal)
	}
	return dialect.PassFor(call)
}

// announce shows a line at the start of a conversation, unless it is "".
func (h Hook) announce(line string) agent.Reply {
	dialect := h.Agent.Hook
	switch {
	case line == "":
		return dialect.Pass
	case dialect.Notice != nil:
		return dialect.Notice(line)
	}
	h.Desktop(line)
	return agent.Reply{Stdout: dialect.Pass.Stdout, Stderr: line + "\n"}
}

// forCall returns the hook as set in the folder that the call came from, and for the agent that made it.
func (h Hook) forCall(call agent.Call) Hook {
	h.Machine = h.Agent.Working(h.Machine, call)
	h.Lock = agent.FindUpwards(h.Machine.Dir, h.Lock)
	h.Home.Signers = agent.FindUpwards(h.Machine.Dir, h.Home.Signers)
	if call.From != "" {
		h.Agent = agent.Of(call.From)
	}
	return h
}

func (h Hook) failed(call agent.Call, cause error) agent.Reply {
	if !call.MCP {
		return h.Agent.Hook.PassFor(call)
	}
	return h.Agent.Hook.Deny(h.cannotCheck(cause))
}

func (h Hook) lockPath() string { return cmp.Or(h.Lock, h.Home.PersonalLock()) }

func (h Hook) lockID() string { return h.Home.LockID(h.lockPath()) }
