package agent

import (
	"errors"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/store"
)

// Most agents take the whole entry from the file that ranks highest, so each file's entry is a server of its own.
// Codex and OpenCode lay their files over each other key by key, and the entry that they run may stand in no file.
//
// For those two, all that the files say about one name is a stack of layers. Some layers always count. The others count
// in one project or with one profile, and each such setting gives a variant of the entry. Discover lists the entry as
// it is everywhere, and each variant that has another launch. A variant that only has other settings, such as
// "enabled", is the same server.

// layering is how an agent merges its files.
type layering struct {
	// files returns those that it reads in the working folder, the lowest in rank first.
	files func(*search) []origin
	// part, if set, returns what counts of one file's entry.
	part func(l layer, isLowest bool) *tree.Node
	// projects, if set, returns the folders in which the person is known to use it.
	projects func(*search) []string
	// rejects, if set, reports whether it refuses to start at all with such an entry.
	rejects func(entry *tree.Node) bool
}

// A layer is what one file says about a server.
type layer struct {
	origin
	line  int
	path  []string
	entry *tree.Node
}

// isConditional reports whether the layer counts only in one project, or with one profile.
func (l layer) isConditional() bool { return l.scope == Project || l.profile != "" }

func (l layer) hasCommandOrURL() bool {
	key, _ := find(l.entry, slices.Concat(commandKeys, urlKeys)...)
	return key != ""
}

// changesLaunch reports whether an entry has a key that is part of a launch.
func changesLaunch(entry *tree.Node) bool {
	others := []string{"env_vars", "env_http_headers", "bearer_token_env_var", "http_headers_helper"}
	key, _ := find(entry, append(others, envKeys...)...)
	return key != "" || hasLaunch(entry)
}

// A stack is the layers of one server, the lowest in rank first.
type stack struct {
	agent  *Agent
	name   string
	layers []layer
}

func (k stack) where(counts func(layer) bool) stack {
	k.layers = slices.DeleteFunc(slices.Clone(k.layers), func(l layer) bool { return !counts(l) })
	return k
}

// everywhere leaves the layers that always count.
func (k stack) everywhere() stack { return k.where(func(l layer) bool { return !l.isConditional() }) }

// here leaves the layers that count in the working folder, with no profile.
func (k stack) here() stack {
	return k.where(func(l layer) bool { return l.profile == "" && !l.untrusted })
}

// withProfile leaves the layers that count with a profile, or with none if that is "".
func (k stack) withProfile(profile string) stack {
	return k.where(func(l layer) bool { return l.profile == "" || l.profile == profile })
}

func (k stack) outsideProjects() stack {
	return k.where(func(l layer) bool { return l.scope != Project })
}

func (k stack) profiles() (names []string) {
	for _, l := range k.layers {
		if l.profile != "" {
			names = append(names, l.profile)
		}
	}
	return names
}

func (k stack) hasSameLayers(other stack) bool {
	return slices.EqualFunc(k.layers, other.layers, func(a, b layer) bool {
		return a.file == b.file && a.entry == b.entry
	})
}

// top returns the highest layer that fits.
func (k stack) top(fits func(layer) bool) (layer, bool) {
	for _, l := range slices.Backward(k.layers) {
		if fits(l) {
			return l, true
		}
	}
	return layer{}, false
}

// owner returns the layer under which the merged entry is listed. That is the one with its command or URL, unless that
// one always counts and a project or a profile changes the launch.
func (k stack) owner() layer {
	holder, isHeld := k.top(layer.hasCommandOrURL)
	changer, isChanged := k.top(func(l layer) bool { return l.isConditional() && changesLaunch(l.entry) })
	switch {
	case isHeld && (holder.isConditional() || !isChanged):
		return holder
	case isChanged:
		return changer
	}
	return k.layers[len(k.layers)-1]
}

// merged returns the entry that the agent makes of the layers.
func (k stack) merged() (entry *tree.Node) {
	for i, l := range k.layers {
		part := l.entry
		if k.agent.layering.part != nil {
			part = k.agent.layering.part(l, i == 0)
		}
		entry = entry.Overlaid(part)
	}
	return entry
}

// stacks reads the agent's files. The stacks are in the order in which their names first occur.
func (s *search) stacks() []stack {
	var stacks []stack
	index := map[string]int{}
	seen := map[string]bool{} // as when the working folder is the home folder
	for _, from := range s.agent.layering.files(s) {
		root := s.loadOrigin(from)
		if root == nil {
			continue
		}
		file := store.RealPath(from.file)
		if seen[file] {
			continue
		}
		seen[file] = true
		for _, table := range s.agent.serverTables() {
			for _, item := range s.entriesAt(root, table, from) {
				if _, isKnown := index[item.name]; !isKnown {
					index[item.name] = len(stacks)
					stacks = append(stacks, stack{agent: s.agent, name: item.name})
				}
				k := &stacks[index[item.name]]
				k.layers = append(k.layers, item.layer)
			}
		}
	}
	return stacks
}

// readLayers reads the servers of an agent that merges its files.
func (s *search) readLayers() {
	first := len(s.Servers)
	for _, k := range s.stacks() {
		s.readStack(k)
	}
	// Reports go file by file, the person's own first.
	slices.SortStableFunc(s.Servers[first:], func(a, b *Server) int {
		if byScope := a.Scope.Rank() - b.Scope.Rank(); byScope != 0 {
			return byScope
		}
		return strings.Compare(a.File, b.File)
	})
}

// readStack lists one server and its variants.
func (s *search) readStack(k stack) {
	variants := []stack{k.here(), k.everywhere()}
	for _, profile := range k.profiles() {
		variants = append(variants, k.withProfile(profile).outsideProjects())
	}
	variants = append(variants, k.withProfile(""))               // as it will be once the person trusts the project
	variants = slices.CompactFunc(variants, stack.hasSameLayers) // most servers stand in one file

	var listed []*Server
	var faults []Problem
	for _, variant := range variants {
		if len(variant.layers) == 0 {
			continue
		}
		server, fault := s.readVariant(variant)
		if server == nil {
			faults = append(faults, fault...)
			continue
		}
		switch i := slices.IndexFunc(listed, func(other *Server) bool { return other.File == server.File }); {
		case i < 0:
			listed = append(listed, server)
		case len(variant.profiles()) > 0 && !server.Disabled: // any start may name that profile
			listed[i].Disabled = false
		}
	}
	for _, fault := range faults {
		// A part of an entry is no fault where another file completes it.
		isCompleted := slices.ContainsFunc(listed, func(server *Server) bool { return server.draws(fault.File) })
		if !isCompleted && !slices.Contains(s.Problems, fault) {
			s.Problems = append(s.Problems, fault)
		}
	}
	linkToBase(listed)
	s.Servers = append(s.Servers, listed...)
}

// readVariant returns the entry that some layers make, or else what is wrong with them, which may be nothing.
func (s *search) readVariant(k stack) (*Server, []Problem) {
	owner := k.owner()
	server := s.newServer(k.name, owner)
	clash := k.clash(s.Machine)
	server.Entry, server.stack = k.merged(), k
	if clash != "" {
		server.Entry = k.unguarded().merged() // what the person means to run
	}
	line, err := server.read(s.agent)
	if err == nil && len(k.layers) > 1 && k.isRejected(server.Entry) {
		line, err = owner.line, errors.New("together with "+k.otherFiles(s.Machine, owner)+
			" it is both a local and a remote server, so "+s.agent.Title+" does not start; remove one of them")
	}
	if err != nil {
		return nil, s.faultOf(server, line, err)
	}
	if clash != "" {
		alone := server.Alone()
		server.Clash, server.Guarded, server.Guard = clash, alone.Guarded, alone.Guard
	}
	return server, nil
}

func (k stack) otherFiles(m *Machine, except layer) string {
	var files []string
	for _, l := range k.layers {
		if l.file != except.file {
			files = append(files, m.Short(l.file))
		}
	}
	return strings.Join(files, " and ")
}

// draws reports whether the entry takes anything from a file.
func (s *Server) draws(file string) bool {
	return slices.ContainsFunc(s.stack.layers, func(l layer) bool { return l.file == file })
}

// linkToBase sets Base on the variants that keep the command line of another entry.
func linkToBase(listed []*Server) {
	for _, variant := range listed {
		holder, _ := variant.stack.top(layer.hasCommandOrURL)
		for _, base := range listed {
			hasSameLine := variant.URL == "" && base.URL == "" && slices.Equal(variant.written, base.written)
			if base != variant && base.File == holder.file && hasSameLine && variant.Clash == "" {
				variant.Base = base
			}
		}
	}
}

// MergedWith returns the other files that the agent takes a part of the entry from.
func (s *Server) MergedWith() (files []string) {
	for _, l := range s.stack.layers {
		if l.file != s.File {
			files = append(files, l.file)
		}
	}
	return files
}

// Alone returns the entry as its own file has it, which is what an edit works on. It has no launch if the file has only
// a part of one.
func (s *Server) Alone() *Server {
	if len(s.stack.layers) == 0 {
		return s
	}
	alone := s.blank(s.stack.owner().entry)
	_, _ = alone.read(Of(s.Agent))
	return alone
}
