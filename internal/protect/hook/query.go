package hook

import (
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
)

// query is what a call says about its server and tool. Some agents give the real names, and some only join them
// into a name of their own, which loses characters. So known names are mapped to that form and compared.
type query struct {
	server, tool string // the real names, or ""
	scope        agent.Scope
	joined       string          // the agent's own name for the tool, or ""
	namings      []*agent.Naming // the ways in which it may have been joined
	// anyServer is set if the call doesn't say which server it is for, so that each with such a tool may be meant.
	anyServer bool
}

func newQuery(call agent.Call, dialect *agent.Hook, entries []*agent.Server) query {
	server := call.Server
	configured := slices.ContainsFunc(entries, func(entry *agent.Server) bool { return entry.Name == server })
	if call.ServerAlias != "" && !configured {
		server = call.ServerAlias
	}
	return query{
		server:    server,
		tool:      call.Tool,
		scope:     call.Scope,
		joined:    call.Name,
		namings:   dialect.Namings(call.Name),
		anyServer: server == "" && call.Name == "",
	}
}

// fitsServer reports whether the call could be for the server of that name.
func (q query) fitsServer(server string) bool {
	switch {
	case q.anyServer:
		return true
	case q.server != "":
		return q.server == server
	}
	return slices.ContainsFunc(q.namings, func(naming *agent.Naming) bool { return naming.Owns(server, q.joined) })
}

// fitsTool reports whether the call could be for that tool of a server that fits.
func (q query) fitsTool(server, tool string) bool {
	if q.tool != "" {
		return q.tool == tool
	}
	// If only the joined name tells the server, one and the same naming must explain both of its parts.
	toolPartSuffices := q.anyServer || q.server != ""
	return slices.ContainsFunc(q.namings, func(naming *agent.Naming) bool {
		return naming.Is(server, tool, q.joined) && (toolPartSuffices || naming.Owns(server, q.joined))
	})
}
