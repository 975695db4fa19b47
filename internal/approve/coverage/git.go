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
	if agent.Within(m.Home, repository) { // a repository of dotfiles holds only what was added to it
		return askGit(m, file, "ls-files", "--error-unmatch") != 1
	}
	return askGit(m, file, "check-ignore", "--quiet") != 0
}

// IsTrackedInProject reports whether the repository of the working folder has a file, or any in a folder. One of
// dotfiles is no project's.
func IsTrackedInProject(m *agent.Machine, path string) bool {
	repository := agent.Repository(m.Dir)
	return agent.Within(path, repository) && !agent.Within(m.Home, repository) &&
		askGit(m, path, "ls-files", "--error-unmatch") == 0
}

// askGit runs a command about one path, and returns its exit code.
func askGit(m *agent.Machine, path string, args ...string) int {
	// A checkout's own configuration may name a monitor program, which git would run.
	args = append([]string{"-c", "core.fsmonitor=false"}, args...)
	cmd := exec.Command("git", append(args, "--", filepath.Base(path))...)
	cmd.Dir = filepath.Dir(path)
	cmd.Env = append([]string{}, m.Env...)
	_ = cmd.Run()
	return cmd.ProcessState.ExitCode()
}

// IsShared reports whether a project's file is shared through git. It asks git once about each.
func (s *Survey) IsShared(file string) bool {
	if _, known := s.shared[file]; !known {
		s.shared[file] = IsShared(s.Machine, file)
	}
	return s.shared[file]
}
