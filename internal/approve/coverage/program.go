package coverage

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"

	"github.com/mcptack/mcptack/internal/agent"
)

// A program is judged by its bytes and is never run, since a checkout's settings may name it. Its version would not
// tell, since builds from source all have the same one.
const (
	// buildMark is in the build information that Go writes into every mcptack.
	buildMark = "path\tgithub.com/mcptack/mcptack/cmd/mcptack\n"

	maxProgramSize = 256 << 20
)

// readerMarks has, for each version of the lock after the first, a text that is in every build which reads it. Later
// builds must keep these as they are.
var readerMarks = map[int]string{
	2: "this mcptack reads version 2 of the lock",
	3: "this mcptack reads version 3 of the lock",
}

// IsOlderProgram reports whether a file is a build of mcptack that cannot read a version of the lock. It is false for a
// script that starts mcptack, whose age cannot be told.
func IsOlderProgram(path string, version int) bool {
	info, err := os.Stat(path)
	if version == 1 || err != nil || !info.Mode().IsRegular() || info.Size() > maxProgramSize || hasOwnSize(info) {
		return false
	}
	program, err := os.ReadFile(path)
	isMcptack := err == nil && bytes.Contains(program, []byte(buildMark))
	return isMcptack && !bytes.Contains(program, []byte(readerMarks[version]))
}

// hasOwnSize spares the usual case, which is this program or a copy of it, from being read.
func hasOwnSize(info os.FileInfo) bool {
	self, err := os.Executable()
	if err != nil {
		return false
	}
	own, err := os.Stat(self)
	return err == nil && own.Size() == info.Size()
}

// HasOldGuard reports whether an entry's guard is a program that is too old to read its lock.
func (s *Survey) HasOldGuard(entry *agent.Server) bool {
	if !entry.Guarded {
		return false
	}
	path, err := exec.LookPath(entry.Guard.Binary)
	return err == nil && s.isTooOld(path, s.openOn(s.TermsOfGuard(entry)))
}

func (s *Survey) isTooOld(path string, l *Lock) bool {
	asked := reader{path, l}
	if _, known := s.older[asked]; !known {
		s.older[asked] = IsOlderProgram(path, l.Pins.NeededVersion())
	}
	return s.older[asked]
}

// A reader is a program, and a lock that it is to read.
type reader struct {
	program string
	lock    *Lock
}

// faultOfProgram says why the mcptack that settings name cannot serve a lock, or is "".
func (s *Survey) faultOfProgram(binary string, l *Lock) string {
	const tooOld = "is too old to read the lock, so it refuses every call"
	path, err := exec.LookPath(binary)
	switch {
	case err != nil && binary == PortableBinary:
		return "mcptack is not on PATH, where these settings look for it; add its folder to your PATH"
	case err != nil:
		return fmt.Sprintf("the binary moved: %s is missing", s.Machine.Short(binary))
	case !s.isTooOld(path, l):
		return ""
	case binary == PortableBinary:
		return fmt.Sprintf("the mcptack on your PATH, %s, %s; upgrade it", s.Machine.Short(path), tooOld)
	}
	return s.Machine.Short(path) + " " + tooOld
}
