// Package hook is the check that an agent runs before a tool call.
//
// It is the second line, for servers that the guard is not in front of: by the time of a call
// the model has read the definition, so a hook can stop the call but not the text. It starts no
// server, and judges by the lock and the latest sighting.
package hook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/recall"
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
	// Strict refuses the tools of a server that is not pinned.
	Strict bool
	// Policy can only relax the hook to guard.Warn. Hold needs the guard, which shows the model the approved text.
	Policy guard.Policy
	// Notice returns the line for the start of a conversation, or "".
	Notice func(Hook) string
	// Desktop shows that line where the agent would not.
	Desktop func(line string)
	// Broken is why the fields above could not be filled in, if so.
	Broken error
}

// Run reads the agent's input and returns the reply. Whatever goes wrong, an MCP call is denied and no other is.
func (h Hook) Run(stdin io.Reader) (reply agent.Reply) {
	dialect := h.Agent.Hook
	input, readErr := textfile.ReadAll(stdin)
	question := recall.Ask(input)
	call, err := dialect.Read(input)
	switch err = cmp.Or(readErr, err); {
	case err != nil && (dialect.Selective || dialect.Matched || bytes.Contains(input, []byte(`"mcp_`))):
		return dialect.Deny(cannotCheck(err))
	case err != nil || call.Other:
		return dialect.Pass
	case !call.Start && call.Name+call.Tool == "" && dialect.Selective:
		return dialect.Deny(cannotCheck(errors.New("the agent's input to the hook names no tool")))
	case h.Broken != nil:
		return h.failed(call, h.Broken)
	}
	defer func() {
		if recover() != nil {
			reply = h.failed(call, errors.New("an internal error"))
		}
	}()
	c := h.prepare(call)
	switch {
	case call.Start:
		if line := h.Notice(c.Hook); line != "" && dialect.Notice != nil {
			return dialect.Notice(line)
		} else if line != "" {
			h.Desktop(line)
			return agent.Reply{Stdout: dialect.Pass.Stdout, Stderr: line + "\n"}
		}
		return dialect.Pass
	case call.MCP || call.Name != "" && dialect.Naming != nil && dialect.Naming.Bare:
		if refusal := c.judge(); refusal != "" {
			return dialect.Deny(refusal)
		}
	}
	if answer := question.Answer(dialect.Pass.Stdout, c.files); answer != nil && !c.fleeting && agent.Within(question.Path(), h.Home.Dir) {
		_ = store.WriteCache(question.Path(), answer) // without it, the next call is judged again
	}
	return dialect.Pass
}

// prepare sets the hook in the folder that the agent works in.
func (h Hook) prepare(call agent.Call) *check {
	c := &check{Hook: h, Call: call}
	c.Machine = h.Agent.Working(h.Machine, call)
	if h.Lock != "" {
		c.Lock, c.files = agent.FindUpwards(c.Machine.Dir, h.Lock), []string{filepath.Join(c.Machine.Dir, h.Lock)}
	}
	c.Home.Signers = agent.FindUpwards(c.Machine.Dir, h.Home.Signers)
	if call.From != "" {
		c.Agent = agent.Of(call.From)
	}
	return c
}

func (h Hook) failed(call agent.Call, cause error) agent.Reply {
	if !call.MCP {
		return h.Agent.Hook.Pass
	}
	return h.Agent.Hook.Deny(cannotCheck(cause))
}

func (h Hook) lockPath() string { return cmp.Or(h.Lock, h.Home.PersonalLock()) }

// cannotCheck is guard.CannotCheck for a call whose server is not known.
func cannotCheck(cause error) string {
	return fmt.Sprintf("mcptack refused this call, because it could not check it: %v. "+
		"Tell the user, who can run `mcptack status` in their own terminal.", cause)
}

const notPinned = "mcptack refused this call: its server has not been approved. " +
	"Tell the user, who can review it by running `mcptack` in their own terminal."
