package hook

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/catalog"
	"github.com/mcptack/mcptack/internal/guard"
	"github.com/mcptack/mcptack/internal/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// suspect is a server that the call may be for.
type suspect struct {
	entry
	key       string
	pins      *lock.Server // nil if it is not pinned
	sightings []store.Sighting
	guarded   bool // by a guard that is running
}

// ruling is the verdict on one tool that the call may be for.
type ruling struct {
	server *suspect
	tool   string
	digest catalog.Digest
	status guard.Status
	runs   bool
}

// judge returns the refusal for a call, or "" if it may run.
func (h Hook) judge(call agent.Call) (refusal string) {
	entries := h.entries()
	if call.ServerAlias != "" && !slices.ContainsFunc(entries, func(e entry) bool { return e.name == call.Server }) {
		call.Server = call.ServerAlias
	}
	namings := h.Agent.Hook.Namings(call.Name)
	owns := func(server string) bool {
		if call.Server != "" || call.Name == "" {
			return call.Server == "" || call.Server == server
		}
		return slices.ContainsFunc(namings, func(n *agent.Naming) bool { return n.Owns(server, call.Name) })
	}
	suspects, err := h.suspects(entries, call, owns)
	// With no name to go by, any server that has such a tool is a candidate, and no other is.
	guessing := call.Server == "" && call.Name == ""
	if err == nil && len(suspects) == 0 && call.MCP && h.Agent.Hook.Naming.IsServerChosen() {
		suspects, err = h.suspects(entries, call, func(string) bool { return true })
		guessing = true
	}
	switch {
	case !call.MCP && len(suspects) == 0:
		return ""
	case err != nil && h.Policy != guard.Warn:
		return cannotCheck(err)
	}
	var rulings []ruling
	for _, s := range suspects {
		for _, tool := range s.toolsCalled(call, namings, guessing) {
			rulings = append(rulings, s.rule(tool))
		}
	}
	if len(rulings) == 0 && !guessing {
		rulings = h.ruleOnStranger(suspects, call)
	}
	if len(rulings) == 0 {
		rulings = []ruling{{server: &suspect{key: call.Server}, tool: cmp.Or(call.Tool, call.Name), status: guard.Unchecked}}
	}
	return h.conclude(rulings)
}

// suspects loads the servers whose names own the call. Beside an error, it still names those in the settings.
func (h Hook) suspects(entries []entry, call agent.Call, owns func(server string) bool) ([]*suspect, error) {
	var names []string
	for _, e := range entries {
		if owns(e.name) && !slices.Contains(names, e.name) {
			names = append(names, e.name)
		}
	}
	view, err := h.Home.ViewLock(h.lockPath(), func(key string) bool { return owns(key) || owns(nameOf(key)) })
	if errors.Is(err, store.ErrNoLock) && h.Lock == "" && !h.Home.WasUsed() {
		err = nil // nothing was ever pinned, so nothing has gone missing
	}
	for _, key := range view.Keys {
		if name := nameOf(key); owns(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	lockID := h.Home.LockID(h.lockPath())
	var suspects []*suspect
	for _, name := range names {
		s := &suspect{}
		s.entry, s.key = h.identify(entries, view, name, call.Scope)
		s.pins, s.guarded = view.Servers[s.key], h.isGuarded(s, lockID)
		if s.pins != nil && !s.guarded {
			var unreadable error
			s.sightings, unreadable = h.Home.Sightings(lockID, s.key)
			err = cmp.Or(err, unreadable)
		}
		suspects = append(suspects, s)
	}
	if len(suspects) > 0 && !slices.ContainsFunc(suspects, func(s *suspect) bool { return !s.guarded }) {
		err = nil // each guard answers for its own lock
	}
	return suspects, err
}

// isGuarded reports whether this call will pass through a guard. One that merely stands in the
// settings is not enough: the conversation may be older than the entry.
func (h Hook) isGuarded(s *suspect, lockID string) bool {
	if s.scope == "" {
		return h.Home.GuardIsRunning(lockID, s.key)
	}
	if s.guardKey == "" {
		return false
	}
	guardLock := h.Home.LockID(cmp.Or(s.guardLock, h.Home.PersonalLock()))
	if h.Strict && s.scope == agent.Project && (guardLock != lockID || s.guardKey != s.key) {
		return false // a checkout cannot approve its own servers
	}
	return h.Home.GuardIsRunning(guardLock, s.guardKey)
}

// toolsCalled maps the server's known tools forward, and returns those that the call's name could mean.
func (s *suspect) toolsCalled(call agent.Call, namings []*agent.Naming, guessing bool) []string {
	var called []string
	consider := func(tool string) {
		matches := call.Tool == tool || call.Tool == "" && slices.ContainsFunc(namings, func(n *agent.Naming) bool {
			return n.Is(s.name, tool, call.Name) && (guessing || call.Server != "" || n.Owns(s.name, call.Name))
		})
		if matches && !slices.Contains(called, tool) {
			called = append(called, tool)
		}
	}
	for _, tool := range s.pins.Names(catalog.Tool) {
		consider(tool)
	}
	for _, sighting := range s.sightings {
		for _, tool := range sighting.Catalog[catalog.Tool] {
			if s.pins.Pin(catalog.Tool, tool.Name) == nil {
				consider(tool.Name)
			}
		}
	}
	return called
}

// rule judges a tool by the latest sighting that lists it. Viewers are shown different tools, so a later one's silence says nothing.
func (s *suspect) rule(tool string) ruling {
	var live *catalog.Definition
	var latest *store.Sighting
	for i, sighting := range s.sightings {
		listed := sighting.Catalog.Find(catalog.Tool, tool)
		if listed != nil && (latest == nil || sighting.SeenAt[catalog.Tool].After(latest.SeenAt[catalog.Tool])) {
			live, latest = listed, &s.sightings[i]
		}
	}
	if live == nil {
		return ruling{server: s, tool: tool, status: guard.Pinned, runs: true} // not seen to have changed
	}
	verdict := guard.Decide(s.pins, guard.Block, catalog.Tool, tool, live)
	if verdict.Status == guard.Held { // with no guard to show the pin, the model has read the new text
		verdict.Status, verdict.Runs = guard.Changed, false
	}
	return ruling{s, tool, live.Digest, verdict.Status, verdict.Runs}
}

// ruleOnStranger judges a tool that no pin or sighting has. If every server that could own it is pinned, it has appeared since.
func (h Hook) ruleOnStranger(suspects []*suspect, call agent.Call) []ruling {
	tool := cmp.Or(call.Tool, call.Name)
	for _, s := range suspects {
		if s.guarded || s.pins == nil {
			return []ruling{{server: s, tool: tool, status: guard.Unchecked}}
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	return []ruling{{server: suspects[0], tool: tool, status: guard.Unknown}}
}

// conclude lets the call run only if every candidate may, and logs what no guard will.
func (h Hook) conclude(rulings []ruling) (refusal string) {
	ambiguous := len(rulings) > 1
	rulings = slices.DeleteFunc(rulings, func(r ruling) bool { return r.server.guarded })
	for i := range rulings {
		if rulings[i].status == guard.Unchecked {
			rulings[i].runs = !h.Strict
		}
	}
	if i := slices.IndexFunc(rulings, func(r ruling) bool { return !r.runs }); i >= 0 && h.Policy != guard.Warn {
		rulings = rulings[i : i+1]
		if refusal = notPinned; rulings[0].status != guard.Unchecked {
			refusal = guard.Refusal(rulings[0].server.key, catalog.Tool, rulings[0].tool, rulings[0].status)
		}
		if ambiguous {
			refusal += " (The name that was called is ambiguous: it stands for more than one tool, and each must be approved.)"
		}
	}
	var entries []store.Entry
	for _, r := range rulings {
		entry := store.Entry{
			Event: store.EventAllowed, Lock: h.Home.LockID(h.lockPath()), Server: r.server.key, Kind: catalog.Tool, Name: r.tool,
			Viewer: h.Agent.Clients[0], Digest: r.digest, Status: string(r.status),
		}
		if refusal != "" {
			entry.Event = store.EventRefused
		}
		if ambiguous {
			entry.Text = "the agent's name for it is ambiguous"
		}
		entries = append(entries, entry)
	}
	_ = h.Home.AppendLog(entries...) // a full disk must not take a person's tools away
	return refusal
}
