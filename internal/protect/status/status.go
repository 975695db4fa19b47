// Package status says how each server on the machine is protected, from what is in the agents' settings now
// and not from what an install once did. It starts nothing and writes no settings.
package status

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// State is how a server is protected.
type State string

// The states.
const (
	Guarded     State = "guarded"
	HookOnly    State = "hook-only"
	Unprotected State = "unprotected"
	Disabled    State = "disabled"
)

// Result is the status of a machine.
type Result struct {
	Version int              `json:"version"`
	Servers []*Server        `json:"servers"`
	Hooks   []Hook           `json:"hooks"`
	Locks   []*Lock          `json:"locks"`
	Errors  []report.Problem `json:"errors"`

	machine *agent.Machine
}

// Server is the status of one entry of one agent.
type Server struct {
	Name  string      `json:"name"`
	Agent string      `json:"agent"`
	Scope agent.Scope `json:"scope"`
	File  string      `json:"file"`
	Key   string      `json:"key"`
	Lock  string      `json:"lock"`

	State  State  `json:"state"`
	Reason string `json:"reason,omitzero"` // why it is no better protected
	Policy string `json:"onChange,omitzero"`
	Pinned bool   `json:"pinned"`
	// Waiting counts the changes that wait for review, a changed launch among them.
	Waiting       int  `json:"waiting"`
	LaunchChanged bool `json:"launchChanged,omitzero"`
	// Floating is the package of a server whose code is not pinned.
	Floating     string     `json:"floating,omitzero"`
	TimesChanged int        `json:"timesChanged"`
	Sightings    []Sighting `json:"sightings"`
	// Lapsed is set if it is less protected than the last install left it, or came after that install.
	Lapsed bool `json:"lapsed,omitzero"`
	// New is set if no install has seen it.
	New bool `json:"-"`

	entry *agent.Server
	lock  *Lock
}

// Sighting says when a viewer last listed a server.
type Sighting struct {
	Viewer string    `json:"viewer"`
	SeenAt time.Time `json:"seenAt"`
}

// Hook is the status of one agent's hook.
type Hook struct {
	Agent  string `json:"agent"`
	File   string `json:"file,omitzero"`
	Active bool   `json:"active"`
	Strict bool   `json:"strict,omitzero"`
	Reason string `json:"reason,omitzero"` // why it is not active

	command agent.HookCommand
}

// Query says what to report on.
type Query struct {
	Agents []*agent.Agent // none means all
	// Lock is for the servers whose guard or hook names none; "" is the personal lock.
	Lock string
	// History also reads the log, for how often each server has changed.
	History bool
}

// survey holds what the servers of one report share.
type survey struct {
	*Result
	Query
	home    store.Home
	record  *install.Record
	entries []*agent.Server
}

// Read takes stock of the machine.
func Read(m *agent.Machine, home store.Home, query Query) *Result {
	found := m.Discover()
	result := &Result{Version: report.Version, machine: m}
	s := &survey{Result: result, Query: query, home: home, entries: found.Servers}
	var err error
	if s.record, err = install.ReadRecord(home); err != nil {
		s.Errors = append(s.Errors, report.Problem{Message: err.Error()})
	}
	wanted := func(id string) bool { return len(query.Agents) == 0 || slices.Contains(query.Agents, agent.Of(id)) }
	problems := slices.DeleteFunc(found.Problems, func(p agent.Problem) bool { return !wanted(p.Agent) })
	s.Errors = append(s.Errors, source.Problems(problems)...)
	var hooks []Hook
	for i, entry := range found.Servers {
		if !wanted(entry.Agent) {
			continue
		}
		if i == 0 || entry.Agent != found.Servers[i-1].Agent {
			hooks = s.readHooks(agent.Of(entry.Agent))
		}
		s.Servers = append(s.Servers, s.describe(entry, hooks))
	}
	return s.Result
}

// readHooks returns at least one Hook, which may say that there is none.
func (s *survey) readHooks(a *agent.Agent) []Hook {
	if a.Hook == nil {
		return []Hook{{Reason: "mcptack has no hook for " + a.Title}}
	}
	var hooks []Hook
	for _, installed := range s.machine.InstalledHooks(a) {
		hook := Hook{Agent: a.ID, File: installed.File, Strict: installed.Strict, command: installed.HookCommand}
		hook.Reason = cmp.Or(missingBinary(s.machine, installed.Binary), installed.Obstacle)
		if hook.Reason == "" && installed.OnChange == string(guard.Warn) {
			hook.Reason = "the hook only records changes (--on-change warn)"
		}
		hook.Active = hook.Reason == ""
		hooks = append(hooks, hook)
	}
	if len(hooks) == 0 {
		hooks = []Hook{{Agent: a.ID, Reason: "the hook is not installed"}}
	}
	s.Hooks = append(s.Hooks, hooks...)
	return hooks
}

func missingBinary(m *agent.Machine, binary string) string {
	if _, err := exec.LookPath(binary); err == nil {
		return ""
	}
	if binary == "mcptack" {
		return "mcptack is not on PATH, where these settings look for it"
	}
	return fmt.Sprintf("the binary moved: %s is missing; run `mcptack install`", m.Short(binary))
}

func (s *survey) describe(entry *agent.Server, hooks []Hook) *Server {
	server := &Server{Name: entry.Name, Agent: entry.Agent, Scope: entry.Scope, File: entry.File, entry: entry}
	whyLeftOut, seen := s.record.Entries[install.EntryID(entry)]
	wasGuarded := seen && whyLeftOut == ""
	server.New = !seen
	if entry.Guarded {
		s.judgeGuard(server)
	} else {
		s.judgeHook(server, hooks, wasGuarded)
	}
	if p := entry.Floating(); p != nil {
		server.Floating = p.String()
	}
	if entry.Disabled {
		server.State, server.Reason = Disabled, ""
		return server
	}
	server.lock.fill(server, s.History)
	lostItsGuard := wasGuarded && server.State != Guarded && server.Policy != string(guard.Warn)
	cameLater := server.New && server.State == Unprotected && len(s.record.Entries) > 0
	server.Lapsed = lostItsGuard || cameLater
	return server
}

func (s *survey) judgeGuard(server *Server) {
	entry, wrapper := server.entry, server.entry.Guard
	homeDir := entry.GuardPath(s.machine, wrapper.Home)
	signers := entry.GuardPath(s.machine, wrapper.Signers)
	server.place(s.lockAt(homeDir, entry.GuardLock(s.machine), signers))
	if server.Key != wrapper.Key {
		server.Key = wrapper.Key
		server.LaunchChanged = server.lock.launchDiffers(wrapper.Key, entry)
	}
	server.Pinned = server.lock.pins.Servers[server.Key] != nil
	server.State = Guarded
	server.Policy = cmp.Or(wrapper.OnChange, string(guard.Block))
	switch missing := missingBinary(s.machine, wrapper.Binary); {
	case missing != "":
		server.State, server.Reason = Unprotected, missing
	case server.Policy == string(guard.Warn):
		server.State, server.Reason = Unprotected, "its guard only records changes (--on-change warn)"
	case server.lock.Problem != "":
		server.Reason = "every call is refused, since its lock cannot be used"
	case !server.Pinned:
		server.Reason = "every call is refused, since it is not pinned; run `mcptack pin`"
	}
}

// judgeHook finds the best that any of the agent's hooks does for a server with no guard.
func (s *survey) judgeHook(server *Server, hooks []Hook, wasGuarded bool) {
	var hook Hook
	for i, candidate := range hooks {
		resolve := func(path string) string { return agent.FindUpwards(s.machine.Dir, path) }
		l := s.lockAt("", s.Lock, "")
		if candidate.File != "" {
			l = s.lockAt(candidate.command.Home, resolve(candidate.command.Lock), resolve(candidate.command.Signers))
		}
		protects := candidate.Active && l.standings[server.entry].Pinned
		alreadyProtected := hook.Active && server.Pinned
		if i == 0 || protects && !alreadyProtected {
			hook = candidate
			server.place(l)
		}
	}
	cause := s.whyNoGuard(server, wasGuarded)
	switch {
	case hook.Active && server.Pinned:
		server.State, server.Reason = HookOnly, cause
	case hook.Active && hook.Strict:
		server.State, server.Reason = Unprotected, cause+"; the hook refuses its calls, but the model reads its text"
	case server.Pinned:
		server.State, server.Reason = Unprotected, cause+"; and "+hook.Reason
	default:
		server.State, server.Reason = Unprotected, cause
	}
}

func (s *survey) whyNoGuard(server *Server, wasGuarded bool) string {
	later := ""
	if server.New && len(s.record.Entries) > 0 {
		later = "added after the last install, and "
	}
	switch {
	case !server.Pinned && server.New:
		return later + "not pinned; run `mcptack`"
	case !server.Pinned:
		return "not pinned; run `mcptack pin`, then `mcptack install`"
	case wasGuarded:
		return "its guard was taken out of the settings; run `mcptack install`"
	case server.New || s.record.Entries[install.EntryID(server.entry)] == install.NotPinned:
		return later + "not guarded yet; run `mcptack install`"
	}
	return s.record.Entries[install.EntryID(server.entry)]
}

// place says which lock the server is held to, and takes over how it stands there.
func (server *Server) place(l *Lock) {
	standing := l.standings[server.entry]
	server.lock = l
	server.Lock = l.File
	server.Key = standing.Key
	server.Pinned = standing.Pinned
	server.LaunchChanged = standing.LaunchChanged
}

// NeedsAttention reports whether anything is unprotected, or waits for a person.
func (r *Result) NeedsAttention() bool {
	return slices.ContainsFunc(r.Servers, func(s *Server) bool {
		return s.State == Unprotected || s.Waiting > 0 || s.State == Guarded && !s.Pinned
	})
}
