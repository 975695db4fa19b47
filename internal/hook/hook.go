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

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/guard"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/textfile"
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
	// Broken is why the fields above could not be filled in, if so.
	Broken error
}

// Run reads the agent's input and returns the reply. Whatever goes wrong, an MCP call is denied and no other is.
func (h Hook) Run(stdin io.Reader) (reply agent.Reply) {
	dialect := h.Agent.Hook
	input, err := textfile.ReadAll(stdin)
	var call agent.Call
	if err == nil {
		call, err = dialect.Read(input)
	}
	switch named := call.Name != "" || call.Tool != ""; {
	case err != nil && (dialect.Selective || h.Agent.ID == "claude" || bytes.Contains(input, []byte(`"mcp_`))):
		return dialect.Deny(cannotCheck(err))
	case call.Start || call.Other || err != nil:
	case !named && dialect.Selective:
		return dialect.Deny(cannotCheck(errors.New("the agent's input to the hook names no tool")))
	case !call.MCP && (dialect.Selective || !dialect.Naming.Bare):
		return dialect.Pass
	}
	defer func() {
		if failure := recover(); failure != nil {
			reply = h.failed(call, errors.New("an internal error"))
		}
	}()
	if h.Broken != nil {
		return h.failed(call, h.Broken)
	}
	h.Machine = h.Agent.Working(h.Machine, call)
	h.Lock, h.Home.Signers = agent.FindUpwards(h.Machine.Dir, h.Lock), agent.FindUpwards(h.Machine.Dir, h.Home.Signers)
	if call.Start {
		if line := h.Notice(h); line != "" {
			return dialect.Notice(line)
		}
	}
	if call.Name == "" && call.Tool == "" {
		return dialect.Pass
	}
	if call.Agent != "" {
		h.Agent = agent.Of(call.Agent)
	}
	if refusal := h.judge(call); refusal != "" {
		return dialect.Deny(refusal)
	}
	return dialect.Pass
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
