package agent

// On Windows, Cline's CLI joins an entry's command and arguments with spaces, and hands that to cmd. Its editor
// extension reads the same file, and starts the program with no shell. An entry must work in both. So the guard's
// program gets a name that needs no quotes, and its flags carry their own, which it takes off where cmd has not.

import (
	"errors"
	"slices"
	"strings"
)

// cmdSpecials end a word in cmd, or change its meaning.
const cmdSpecials = " \t&|<>^(),;="

// FitWrapper adapts a wrapper to the way in which the entry's agent starts it on that machine.
func (s *Server) FitWrapper(w Wrapper, m *Machine) (Wrapper, error) {
	if s.Agent != cline.ID || m.OS != "windows" {
		return w, nil
	}
	w.HasOwnQuotes = true
	if strings.ContainsAny(w.Binary, cmdSpecials) {
		w.Binary = shortPath(w.Binary)
	}
	if strings.ContainsAny(w.Binary, cmdSpecials) {
		return w, errors.New("a space or one of &^(),;= in mcptack's path keeps Cline's CLI from starting it; " +
			"move mcptack.exe to a plainer folder, and run `mcptack install` from there")
	}
	return w, nil
}

// quoted returns words as the wrapper writes them into an entry.
func (w Wrapper) quoted(words ...string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if w.HasOwnQuotes && strings.ContainsAny(word, " \t&|<>^") {
			words[i] = `"` + word + `"`
		}
	}
	return words
}

// UnquoteGuardArgs takes the quotes off a guard's flags and off its server's program. The server's arguments stay as
// they are, since it would have got them so.
func UnquoteGuardArgs(args []string) []string {
	if len(args) == 0 || args[0] != "guard" {
		return args
	}
	args = slices.Clone(args)
	for i, word := range args {
		if len(word) > 2 && word[0] == '"' && strings.IndexByte(word[1:], '"') == len(word)-2 {
			args[i] = word[1 : len(word)-1]
		}
		if i > 0 && args[i-1] == "--" {
			break
		}
	}
	return args
}
