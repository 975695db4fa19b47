package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A Process is a running program.
type Process struct {
	// ID differs from that of an earlier process with the same number.
	ID      string
	Started time.Time

	pid     int
	program string
}

// Caller returns the nearest process above this one that is no shell. For a hook, that is the agent.
// Where the system doesn't tell, it is the parent, as if that had just started.
func Caller() Process {
	shells := []string{"sh", "dash", "ash", "bash", "zsh", "ksh", "fish", "nu", "cmd", "powershell", "pwsh"}
	for pid := os.Getppid(); pid > 0; pid = parentOf(pid) {
		process, isKnown := describeProcess(pid)
		if !isKnown {
			break
		}
		if !slices.Contains(shells, strings.TrimSuffix(strings.ToLower(filepath.Base(process.program)), ".exe")) {
			process.pid = pid
			return process
		}
	}
	return Process{ID: fmt.Sprint(os.Getppid()), Started: time.Now()}
}

// Print writes a line to the process's standard error, and reports whether it could. That takes Linux, and a
// terminal or a pipe: in a file, the process would write over it.
func (p Process) Print(line string) bool {
	path := fmt.Sprintf("/proc/%d/fd/2", p.pid)
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
		return false
	}
	stderr, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return false
	}
	defer stderr.Close()
	_, err = fmt.Fprintln(stderr, line)
	return err == nil
}
