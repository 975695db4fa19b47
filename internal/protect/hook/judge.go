package hook

import (
	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/store"
)

// outcome is what the hook does with a call.
type outcome int

const (
	pass outcome = iota
	passAndLog
	refuseUncheckable
	refuseNotPinned
	refuseChanged
	refuseAsDecided
)

// facts is all that the outcome depends on, for one tool that a call may be for.
type facts struct {
	mcp         bool         // the agent says that the call is to an MCP server, or a known server's name shows it
	signIn      bool         // no pin or sighting has the tool, and the agent adds one like it for a sign-in
	uncheckable bool         // the lock or a sighting could not be read
	allGuarded  bool         // every server that the call may be for has its guard running
	guarded     bool         // this tool's server has its guard running
	status      guard.Status // how the tool stands to its pin; Unchecked if its server is not pinned

	strict bool // --strict
	warn   bool // --on-change warn
}

// decide is the table in docs/protect/hook.md, row for row.
func decide(f facts) outcome {
	switch {
	case !f.mcp:
		return pass
	case f.uncheckable && f.allGuarded:
		return pass // each guard answers for its own lock
	case (f.status == guard.Off || f.status == guard.LaunchBlocked) && !f.guarded:
		return refuseAsDecided
	case f.uncheckable && !f.warn:
		return refuseUncheckable
	case f.status == guard.Pinned, f.status == guard.Equivalent:
		return pass
	case f.signIn:
		return pass
	case f.guarded:
		return pass
	case f.warn:
		return passAndLog
	case f.status == guard.Unchecked && f.strict:
		return refuseNotPinned
	case f.status == guard.Unchecked:
		return passAndLog
	default:
		return refuseChanged
	}
}

// judge returns the refusal for a call, or "" if it may run.
// A name that stands for several tools passes only if each of them does.
func (h Hook) judge(call agent.Call) (refusal string) {
	found := h.findCandidates(call)
	tools := found.calledTools()
	var unchecked []calledTool
	for _, tool := range tools {
		switch decide(h.gather(call, found, tool)) {
		case pass:
			continue
		case passAndLog:
			unchecked = append(unchecked, tool)
			continue
		case refuseUncheckable:
			return h.cannotCheck(found.err)
		case refuseNotPinned:
			refusal = h.notPinned()
		case refuseChanged, refuseAsDecided:
			refusal = h.refusal(tool)
		}
		h.log(store.EventRefused, tool)
		if len(tools) > 1 {
			refusal += ambiguousName
		}
		return refusal
	}
	if len(unchecked) > 0 {
		h.log(store.EventAllowed, unchecked[0])
	}
	return ""
}

func (h Hook) gather(call agent.Call, found candidates, tool calledTool) facts {
	return facts{
		mcp:         call.MCP || tool.server != found.unlisted,
		signIn:      tool.status == guard.Unknown && found.isSignIn(h.Agent.SignInTools(call)),
		uncheckable: found.err != nil,
		allGuarded:  found.allGuarded(),
		guarded:     tool.server.guarded,
		status:      tool.status,
		strict:      h.Strict,
		warn:        h.Policy == guard.Warn,
	}
}

// log does its best: a full disk must not take a person's tools away.
func (h Hook) log(event store.Event, tool calledTool) {
	_ = h.Home.AppendLog(store.Entry{
		Event:  event,
		Lock:   h.lockID(),
		Server: tool.server.key,
		Kind:   catalog.Tool,
		Name:   tool.name,
		Viewer: h.Agent.Clients[0],
		Digest: tool.digest,
		Status: string(tool.status),
	})
}
