package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// LockFlags returns the flags with which another command finds the set's lock and home folder.
func (s *Set) LockFlags() quote.Flags {
	home, err := store.FindHome(s.Access.Home)
	l := cmp.Or(s.Releases, s.lock)
	switch {
	case l == nil:
		return quote.Flags{Lock: s.LockFile}
	case err != nil:
		return quote.Flags{Lock: l.File}
	}
	return home.FlagsFor(l.File)
}

// Command writes an mcptack command for one target of the set, to give as advice. Extra are further flags.
func (s *Set) Command(name string, t *Target, extra ...string) string {
	words := []string{"mcptack", name}
	if name == "update" && t.typed == nil {
		words = append(words, quote.ForShell(t.Key))
	} else {
		words = append(words, "--server", quote.ForShell(t.Key))
	}
	command := strings.Join(slices.Concat(words, extra), " ") + s.LockFlags().String()
	switch {
	case t.typed != nil:
		command += " --"
		for _, word := range slices.Concat([]string{t.typed.Command}, secret.Args(t.typed.Args)) {
			command += " " + quote.ForShell(word)
		}
	case s.Origin == FromConfigs && len(t.Entries) > 0:
		command += quote.Flag("--config", t.entry().File)
	}
	return command
}
