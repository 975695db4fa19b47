package review

import (
	"fmt"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/quote"
)

// noteOnForgotten tells of an entry that still names a server once that is forgotten. Forgetting stops no server.
func (p *RevokePlan) noteOnForgotten(e *coverage.Entry) string {
	effect := "its tools run unchecked"
	switch {
	case e.Guarded && e.Policy != guard.Warn:
		effect = "its guard starts it, hides its tools and refuses their calls"
	case e.Protection == coverage.HookOnly && e.Hook.Strict:
		effect = "the hook refuses its calls"
	}
	command := "`mcptack pin --server " + quote.ForShell(e.Name) + p.flags + "`"
	if folder := e.Elsewhere(); folder != "" {
		command += " in " + folder
	}
	return fmt.Sprintf("%s still has %s, so %s. Remove the entry from %s, or approve it afresh with %s.",
		agent.Of(e.Agent).Title, e.Name, effect, e.File, command)
}

// noteOnUnguarded tells of an entry whose agent is still shown what is switched off.
func noteOnUnguarded(e *coverage.Entry) string {
	calls := "and can call it"
	if e.Protection == coverage.HookOnly {
		calls = "though the hook refuses calls to such a tool"
	}
	return fmt.Sprintf("%s has no guard on %s, so it is still shown what is switched off, %s. "+
		"`mcptack status` says why it has none.", agent.Of(e.Agent).Title, e.Name, calls)
}
