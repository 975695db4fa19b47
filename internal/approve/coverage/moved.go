package coverage

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
)

// carriedOver returns where a file is now that copied settings name in the home folder of another machine.
// Any other path stays as it is, whether or not there is a file.
func (s *Survey) carriedOver(path string) string {
	if path == "" || Exists(path) {
		return path
	}
	for old := filepath.Dir(path); old != filepath.Dir(old); old = filepath.Dir(old) {
		if here := s.Machine.Home + path[len(old):]; Exists(here) && s.wasHome(old) {
			return here
		}
	}
	return path
}

// FindsElsewhere reports whether install would follow a file that is missing to its place on this machine.
func (c *Map) FindsElsewhere(path string) bool { return c.surveys[0].carriedOver(path) != path }

// wasHome reports whether a folder is where systems keep a home, or had the mcptack that some settings run.
func (s *Survey) wasHome(dir string) bool {
	if dir == "/root" || slices.Contains([]string{"home", "Users"}, filepath.Base(filepath.Dir(dir))) {
		return true
	}
	isInside := func(binary string) bool { return agent.Within(binary, filepath.Join(dir, ".mcptack")) }
	for _, a := range agent.All() {
		for _, hook := range s.InstalledHooks(a) {
			if isInside(hook.Binary) {
				return true
			}
		}
	}
	return slices.ContainsFunc(s.Servers, func(e *agent.Server) bool { return e.Guarded && isInside(e.Guard.Binary) })
}

// IsDead reports whether an entry's guard names a program that is gone or too old, or a file that has moved.
func (s *Survey) IsDead(entry *agent.Server) bool {
	w, terms := entry.Guard, s.TermsOfGuard(entry)
	hasMoved := func(written, now string) bool { return filepath.IsAbs(written) && written != now }
	return w.Binary != PortableBinary && (!Exists(w.Binary) || s.HasOldGuard(entry)) ||
		hasMoved(w.Lock, terms.Lock) || hasMoved(w.Home, terms.Home) || hasMoved(w.Signers, terms.Signers)
}

// livingHome drops a --home that is not on this machine, as in settings that were copied from another.
func livingHome(dir string) string {
	if !Exists(dir) {
		return ""
	}
	return dir
}

// Exists is false only for a file that is surely missing, and not for one that cannot be looked at.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, os.ErrNotExist)
}
