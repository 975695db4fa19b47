package source

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// ScopeFor returns the scope to store with the launch of some entries, or "" if there are none.
// A personal lock serves many projects, so there it names the folder; a shared lock must name no local path.
func ScopeFor(entries []*agent.Server, personal bool) string {
	if len(entries) == 0 {
		return ""
	}
	return scopeOf(ownFirst(entries)[0], personal)
}

func scopeOf(e *agent.Server, withFolder bool) string {
	if withFolder && e.Project != "" {
		return string(e.Scope) + ":" + e.Project
	}
	return string(e.Scope)
}

// IsIn reports whether an entry is configured in a scope, as a lock stores that.
func IsIn(e *agent.Server, scope string) bool {
	return scope == scopeOf(e, false) || scope == scopeOf(e, true)
}

// Borrows reports whether an entry that others may have written is held to a server of the person's own.
func Borrows(e *agent.Server, pins *lock.Server) bool {
	return pins != nil && !e.Scope.IsOwn() && isOwn(pins.Scope)
}

// isOwn reports whether a stored scope is one of the person's own settings.
func isOwn(scope string) bool {
	kind, _, _ := strings.Cut(scope, ":")
	return agent.Scope(kind).IsOwn()
}

func (t *Target) configuredIn(scope string) bool {
	return slices.ContainsFunc(t.Entries, func(e *agent.Server) bool { return IsIn(e, scope) })
}
