package status

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Lock is the status of a lock that some guard or hook reads, or that cannot be read.
type Lock struct {
	File   string `json:"file"`
	Signed bool   `json:"signed"`
	Signer string `json:"signer,omitzero"`
	// Enforced is set if its readers accept it only with a signature.
	Enforced bool   `json:"signatureRequired"`
	Problem  string `json:"problem,omitzero"`
	// Advice says what to do about Problem.
	Advice string `json:"advice,omitzero"`

	read    *coverage.Lock
	changes review.ChangeCounter
}

// lockFor adds a lock to the result, once.
func (s *survey) lockFor(read *coverage.Lock) *Lock {
	if i := slices.IndexFunc(s.Locks, func(l *Lock) bool { return l.read == read }); i >= 0 {
		return s.Locks[i]
	}
	l := &Lock{File: read.File, Enforced: read.Home.RequiresSignature(), read: read}
	l.changes.State = read.Home
	s.Locks = append(s.Locks, l)
	if err := read.Problem(); err != nil {
		l.Problem = err.Error()
		s.fail(report.Problem{Message: l.Problem})
	}
	if read.Exists && s.History && store.HasSignature(l.File) {
		signature, err := read.Home.LockSignature(l.File)
		l.Signed = err == nil
		l.Signer = signature.Principal
	}
	return l
}

func (s *survey) adviseOnLocks() {
	for _, l := range s.Locks {
		if l.Problem != "" {
			l.Advice = s.wayOut(l)
		}
	}
}

// wayOut is "" where the problem's own words say all that can be done, as for a lock of a newer mcptack.
func (s *survey) wayOut(l *Lock) string {
	advice := s.adviserFor(l.read, nil)
	const restore = "restore it from version control or a backup"
	stray := s.coverage.StrayIn(l.read)
	switch err := l.read.Err; {
	case errors.Is(err, store.ErrNoLock) && s.coverage.FindsElsewhere(l.File):
		return "the settings are from another machine; " + run(advice.inOwnHome("install"))
	case stray != "":
		return "only " + s.machine.Short(stray) + " asks for it, so correct or remove the mcptack command there"
	case errors.Is(err, store.ErrNoLock):
		return restore + ", or approve its servers again: " + run(s.pinsAgain(l)...)
	case errors.Is(err, store.ErrDamaged):
		commands := append([]string{advice.setLockAside()}, s.pinsAgain(l)...)
		return restore + ", or set it aside and approve its servers again: " + run(commands...)
	case errors.Is(err, store.ErrNotTrusted) && isMissing(l.read.Home.Signers):
		return "put its signers file back, or name another with `mcptack install --signers FILE`"
	case errors.Is(err, store.ErrNotTrusted):
		return "restore it with its signature, or read it and sign it again, with the file of your SSH key as KEY: " +
			run(advice.sign())
	}
	return ""
}

func isMissing(file string) bool {
	_, err := os.Stat(file)
	return file != "" && errors.Is(err, fs.ErrNotExist)
}

// pinsAgain returns a pin command for each folder that has servers of the lock. It names them, so that a team's lock
// doesn't gain a person's own servers.
func (s *survey) pinsAgain(l *Lock) []string {
	var first []*coverage.Entry // of each folder
	inFolder := map[string][]*Server{}
	for _, server := range s.Servers {
		e := server.entry
		if server.lock != l || e.Disabled || !e.Guarded && l.read.ID != "" && server.New {
			continue
		}
		if inFolder[e.Elsewhere()] == nil {
			first = append(first, e)
		}
		inFolder[e.Elsewhere()] = append(inFolder[e.Elsewhere()], server)
	}
	var commands []string
	for _, e := range first {
		commands = append(commands, s.adviserFor(l.read, e).pinAfresh(inFolder[e.Elsewhere()]))
	}
	if len(commands) == 0 && s.isInUse(l) {
		commands = []string{s.adviserFor(l.read, nil).pin()}
	}
	return commands
}

func (s *survey) isInUse(l *Lock) bool { return slices.Contains(s.coverage.Locks, l.read) }
