package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// flags is the wrapper's part of the command line, after the binary.
func (w Wrapper) flags() []string {
	shared := sharedFlags(w.Lock, w.Home, w.Signers, w.OnChange)
	return w.quoted(slices.Concat([]string{"guard", "--server", w.Key}, shared, w.Extra)...)
}

// sharedFlags writes the flags that the guard and the hook both take, leaving out those that are empty.
func sharedFlags(lock, home, signers, onChange string) []string {
	var flags []string
	add := func(name, value string) {
		if value != "" {
			flags = append(flags, name, value)
		}
	}
	add("--lock", lock)
	add("--home", home)
	add("--signers", signers)
	add("--on-change", onChange)
	return flags
}

// Equal reports whether two wrappers would write the same command line.
func (w Wrapper) Equal(other Wrapper) bool {
	return w.Binary == other.Binary && slices.Equal(w.flags(), other.flags())
}

// slot is the part of an entry that holds its command or URL.
type slot struct {
	node *tree.Node
	path []string
}

func (s *Server) slot() slot {
	node, nested := settings(s.Entry)
	return slot{node, slices.Concat(s.Path, nested)}
}

func (s slot) at(keys ...string) []string { return slices.Concat(s.path, keys) }

// commandSlot returns the object that holds the command, and the command's key in it.
func (s *Server) commandSlot() (slot, string) {
	entry := s.slot()
	key, command := find(entry.node, commandKeys...)
	if command.Is(tree.Object) {
		return slot{command, entry.at(key)}, "path"
	}
	return entry, key
}

// Wrap returns the edits that put the guard in front of an entry that has none.
// The error says, for a person, why this entry is better left as it is.
func (s *Server) Wrap(w Wrapper) ([]tree.Edit, error) {
	a := Of(s.Agent)
	if key, value := find(s.Entry, a.unwrappable...); key != "" && !value.False() {
		return nil, fmt.Errorf("its setting %q would not work through the guard", key)
	}
	for _, word := range append(w.flags(), w.Binary) {
		if text := strings.TrimPrefix(word, a.WorkspaceVariable); a.expands.occurIn(text) {
			return nil, fmt.Errorf("%s would take %q for a placeholder", a.Title, word)
		}
	}
	if s.Transport != transport.Stdio {
		return s.wrapRemote(a, w)
	}
	entry, key := s.commandSlot()
	command := entry.node.Get(key)
	prefix := tree.Values(append(w.flags(), "--")...)
	if command.Kind == tree.List {
		return []tree.Edit{tree.Insert(entry.at(key), 0, append(tree.Values(w.Binary), prefix...)...)}, nil
	}
	words := s.written[:len(s.written)-len(entry.node.Get("args").Elements())]
	switch {
	case len(words) == 1 && words[0] == command.Text:
		prefix = append(prefix, command) // quoted as it was
	case strings.Contains(words[0], "=") || slices.ContainsFunc(words, isShellOperator):
		return nil, errors.New(`its "command" is a line for a shell; ` +
			`write it as "sh" with the arguments "-c" and the line`)
	case !slices.Equal(w.quoted(words[1:]...), words[1:]):
		return nil, errors.New(`its "command" holds an argument in quotes; move the arguments to "args"`)
	default:
		prefix = append(prefix, tree.Values(w.quoted(words...)...)...)
	}
	return []tree.Edit{tree.Set(entry.at(key), w.Binary, ""), insertArgs(entry, key, prefix)}, nil
}

func insertArgs(entry slot, commandKey string, values []tree.Value) tree.Edit {
	if entry.node.Get("args").Absent() {
		return tree.Set(entry.at("args"), values, commandKey)
	}
	return tree.Insert(entry.at("args"), 0, values...)
}

// Unwrap returns the edits that take the guard out of an entry and leave all else.
// If the entry as it was before wrapping is known, its spelling comes back too.
func (s *Server) Unwrap(before *Server) []tree.Edit {
	if before != nil && (before.Guarded || (before.Transport == transport.Stdio) != (s.Transport == transport.Stdio)) {
		before = nil
	}
	if s.Transport != transport.Stdio {
		return s.unwrapRemote(Of(s.Agent), before)
	}
	entry, key := s.commandSlot()
	cut := slices.Index(s.written, "--") + 1
	inner := s.written[cut:]
	args := entry.node.Get("args").Elements()
	switch {
	case entry.node.Get(key).Kind == tree.List:
		return []tree.Edit{tree.Remove(entry.at(key), 0, cut)}
	case len(args) != len(s.written)-1: // someone wrote the guard into a whole command line
		return []tree.Edit{
			tree.Set(entry.at(key), inner[0], ""),
			tree.Set(entry.at("args"), tree.Values(inner[1:]...), key),
		}
	}
	command := args[cut-1]
	kept := len(inner) - 1 // how many of the last arguments stay
	hadArgs := false
	if before != nil {
		old, oldKey := before.commandSlot()
		hadArgs = old.node.Get("args") != nil
		if slices.Equal(before.written, inner) && old.node.Get(oldKey).Is(tree.String) {
			command = old.node.Get(oldKey)
			kept = len(old.node.Get("args").Elements())
		}
	}
	edits := []tree.Edit{tree.Set(entry.at(key), command, ""), tree.Remove(entry.at("args"), 0, len(args)-kept)}
	if !hadArgs {
		edits = append(edits, tree.DeleteIfEmpty(entry.at("args")))
	}
	return edits
}

// SameAs reports whether two entries reach the same server in the same way, guarded or not.
func (s *Server) SameAs(other *Server) bool {
	if s.Transport != transport.Stdio {
		isSameKind := s.Transport == other.Transport || !s.transportSaid && !other.transportSaid
		return isSameKind && s.URL == other.URL && maps.Equal(s.Headers, other.Headers)
	}
	return slices.Equal(s.shell, other.shell) && s.Command == other.Command && slices.Equal(s.Args, other.Args) &&
		maps.Equal(s.Env, other.Env) && s.EnvFile == other.EnvFile &&
		s.Cwd == other.Cwd && s.StartTimeout == other.StartTimeout
}

// format is how an agent spells an entry. Empty fields mean the usual spelling.
type format struct {
	command, env, url, headers string // keys
	stdio, http, sse           string // values of "type"
	commandIsList              bool
	// passEnv is the key that lists the variables to hand on, in an agent that hands on few by itself.
	passEnv string
	// remoteOnly are settings that the agent rejects in a local entry, and that the guard does without.
	remoteOnly []string
}

func (f format) withDefaults() format {
	f.command, f.env = cmp.Or(f.command, "command"), cmp.Or(f.env, "env")
	f.url, f.headers = cmp.Or(f.url, "url"), cmp.Or(f.headers, "headers")
	f.stdio, f.http, f.sse = cmp.Or(f.stdio, "stdio"), cmp.Or(f.http, "http"), cmp.Or(f.sse, "sse")
	return f
}

// Reread returns the entries that stand where these servers did in an edited document, or nil for one that is gone.
func Reread(root *tree.Node, servers ...*Server) []*Server {
	again := make([]*Server, len(servers))
	for i, s := range servers {
		fresh := s.blank(root.Get(s.Path...))
		if fresh.Entry == nil {
			continue
		}
		if _, err := fresh.read(Of(s.Agent)); err == nil {
			again[i] = fresh
		}
	}
	return again
}

// blank returns an entry that stands where s does, and has yet to be read.
func (s *Server) blank(entry *tree.Node) *Server {
	return &Server{
		Name: s.Name, Agent: s.Agent, Scope: s.Scope, Project: s.Project, File: s.File, Line: s.Line,
		Entry: entry, Path: s.Path, variables: s.variables, workspace: s.workspace, home: s.home, readOn: s.readOn,
	}
}
