package agent

import (
	"cmp"
	"fmt"
	"slices"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

// A guard changes several keys of an entry, and another layer may replace some of them alone. A project's "args" would
// become the arguments of mcptack, and its "url" would stand beside the guard's "command". So the layers are merged
// with their guards and without, and a guard may stand only where both give the same server.

// LayersAgainst says why a guard must not be written into the entry, or is "". It judges one that is there too.
func (s *Server) LayersAgainst(w Wrapper) string {
	if len(s.stack.layers) == 0 || s.Override != nil || s.Base != nil {
		return ""
	}
	if s.Clash != "" {
		return s.Clash
	}
	owner := s.stack.owner()
	guarded := owner.entry
	if !s.Guarded {
		if !owner.hasCommandOrURL() {
			return "it is put together from this file and " + s.stack.otherFiles(s.readOn, owner)
		}
		guarded = s.stack.edited(owner, func(alone *Server) ([]tree.Edit, error) { return alone.Wrap(w) })
		if guarded == owner.entry {
			return "" // Wrap will say why
		}
		if merged := s.stack.replacing(owner, guarded).read(); merged != nil && !merged.Guarded {
			return "its command is replaced by " + s.stack.otherFiles(s.readOn, owner)
		}
	}
	for _, k := range s.stacksElsewhere() {
		if s.Guarded { // a checkout that the agent ignores is no reason to take a guard out
			k = k.where(func(l layer) bool { return !l.untrusted })
		}
		for _, profile := range append(k.profiles(), "") {
			variant := k.withProfile(profile)
			if !slices.ContainsFunc(variant.layers, func(l layer) bool { return l.file == owner.file }) {
				continue
			}
			if clash := variant.replacing(owner, guarded).clash(s.readOn); clash != "" {
				return clash
			}
		}
	}
	return ""
}

// GuardFault says why the guard that the entry has must go, or is "".
func (s *Server) GuardFault() string {
	if !s.Guarded || s.Base != nil {
		return ""
	}
	return cmp.Or(s.LayersAgainst(*s.Guard), s.PolicyAgainst(*s.Guard))
}

// stacksElsewhere returns the entry's stack in the working folder, and in each project where the agent is known to run.
func (s *Server) stacksElsewhere() (stacks []stack) {
	a := Of(s.Agent)
	folders := []string{s.readOn.Dir}
	if s.Scope != Project {
		folders = append(folders, s.readOn.Projects...)
	}
	if s.Scope != Project && a.layering.projects != nil {
		folders = append(folders, a.layering.projects(newSearch(s.readOn))...)
	}
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		for _, k := range s.readOn.stacksOf(a, folder) {
			if k.name == s.stack.name {
				stacks = append(stacks, k)
			}
		}
	}
	return stacks
}

type agentInFolder struct {
	agent  *Agent
	folder string
}

// stacksOf reads a folder once, however many entries ask about it. The machine must be from ParsingOnce.
func (m *Machine) stacksOf(a *Agent, folder string) []stack {
	key := agentInFolder{a, folder}
	if _, isKnown := m.stacksIn[key]; !isKnown {
		there := *m
		there.Dir = folder
		s := newSearch(&there)
		s.agent = a
		m.stacksIn[key] = s.stacks()
	}
	return m.stacksIn[key]
}

// clash says which guard does not survive the merging of the layers, or is "".
func (k stack) clash(m *Machine) string {
	if len(k.layers) < 2 {
		return ""
	}
	withGuard, hasGuard := k.top(k.isGuarded)
	if !hasGuard {
		return ""
	}
	meant, got := k.unguarded().read(), k.read()
	if meant == nil || got != nil && got.SameAs(meant) && (!got.Guarded || got.BeyondGuard() == "") {
		return ""
	}
	clash := fmt.Sprintf("%s merges the entry in %s with the one in %s, key by key",
		k.agent.Title, m.Short(withGuard.file), k.otherFiles(m, withGuard))
	if k.isRejected(k.merged()) {
		clash += ", and with a guard it then does not start at all"
	}
	return clash
}

// read returns the server that the layers make, or nil if the agent could not use it.
func (k stack) read() *Server {
	server := &Server{Name: k.name, Agent: k.agent.ID, Entry: k.merged()}
	if _, err := server.read(k.agent); err != nil || k.isRejected(server.Entry) {
		return nil
	}
	return server
}

func (k stack) isRejected(entry *tree.Node) bool {
	rejects := k.agent.layering.rejects
	return rejects != nil && rejects(entry)
}

func (k stack) isGuarded(l layer) bool {
	alone := stack{agent: k.agent, name: k.name, layers: []layer{l}}.read()
	return alone != nil && alone.Guarded
}

// unguarded returns the layers as they would be after an uninstall.
func (k stack) unguarded() stack {
	for _, l := range k.layers {
		if k.isGuarded(l) {
			k = k.replacing(l, k.edited(l, func(alone *Server) ([]tree.Edit, error) { return alone.Unwrap(nil), nil }))
		}
	}
	return k
}

func (k stack) replacing(old layer, entry *tree.Node) stack {
	k.layers = slices.Clone(k.layers)
	for i, l := range k.layers {
		if l.file == old.file {
			k.layers[i].entry = entry
		}
	}
	return k
}

// edited returns what an edit would make of one layer's entry, or that entry itself if the edit fails.
func (k stack) edited(l layer, edit func(alone *Server) ([]tree.Edit, error)) *tree.Node {
	return (&Server{Name: k.name, Agent: k.agent.ID, Entry: l.entry}).editedCopy(edit).Entry
}
