package proxy

import (
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// mirroring is a connection that repeats some of a call's arguments in headers.
type mirroring interface {
	MirrorParams(lookup func(tool string) []mirror.Param)
}

// shownParams goes by the approved schema, so that a server cannot move an argument into a header unreviewed.
func (r *Relay) shownParams(tool string) []mirror.Param {
	r.mu.Lock()
	shown := r.session.ShownTool(tool)
	r.mu.Unlock()
	return mirror.ToolParams(shown)
}

// interrupted makes the next call wait for a fresh list. Calls that were already allowed are written
// before it returns, so the transport knows that they were judged by the session that is gone.
func (r *Relay) interrupted(interruption *transport.Interruption) {
	r.step(&r.server, func(s *guard.Session) {
		if interruption.Handshake != nil {
			s.Reopened(interruption.Handshake)
		} else {
			s.Invalidate()
		}
	})
}

// PinnedParams returns, for a listener, the parameters whose headers a client must send with a call:
// those that every approved form of the tool marks. Under Warn the client may have seen any form, so there are none.
func PinnedParams(policy guard.Policy, readPins func() (*lock.Server, error)) func(tool string) []mirror.Param {
	return func(tool string) []mirror.Param {
		pins, _ := readPins() // without pins the call is refused anyway
		pin := pins.Pin(catalog.Tool, tool)
		if pin == nil || policy == guard.Warn {
			return nil
		}
		params := mirror.ToolParams(pin.Approved())
		for i := 1; i < len(pin.Variants) && len(params) > 0; i++ {
			params = sharedParams(params, mirror.ToolParams(&pin.Variants[i]))
		}
		return params
	}
}

// sharedParams removes from params those that others lacks.
func sharedParams(params, others []mirror.Param) []mirror.Param {
	return slices.DeleteFunc(params, func(p mirror.Param) bool {
		same := func(other mirror.Param) bool { return other.Name == p.Name && slices.Equal(other.Path, p.Path) }
		return !slices.ContainsFunc(others, same)
	})
}
