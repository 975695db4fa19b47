package coverage

import (
	"os/exec"
	"path/filepath"

	"github.com/mcptack/mcptack/internal/agent"
)

// IsShared reports whether a project's file is in git, or would be after "git add".
// Where git cannot say, the file counts as shared.
func IsShared(m *agent.Machine, file string) bool {
	repository := agent.Repository(filepath.Dir(file))
	if repository == "" {
		return false
	}
	git := func(args ...string) int {
		// A checkout's own configuration may name a monitor program, which git would run.
		args = append([]string{"-c", "core.fsmonitor=false"}, args...)
		cmd := exec.Command("git", append(args, "--", filepath.Base(file))...)
		cmd.Dir = filepath.Dir(file)
		cmd.Env = append([]string{}, m.Env...)
		_ = cmd.Run()
		return cmd.ProcessState.ExitCode()
	}
	if agent.Within(m.Home, repository) { // a repository of dotfiles holds only what was added to it
		return git("ls-files", "--error-unmatch") != 1
	}
	return git("check-ignore", "--quiet") != 0
}

// IsShared reports whether a project's file is shared through git. It asks git once about each.
func (s *Survey) IsShared(file string) bool {
	if _, known := s.shared[file]; !known {
		s.shared[file] = IsShared(s.Machine, file)
	}
	return s.shared[file]
}
