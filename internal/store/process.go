package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A Process is a running program.
type Process struct {
	// ID differs from that of an earlier process with the same number.
	ID      string
	Started time.Time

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
			return process
		}
	}
	return Process{ID: fmt.Sprint(os.Getppid()), Started: time.Now()}
}
