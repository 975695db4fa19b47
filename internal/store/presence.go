package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// A running guard holds a lock on an empty file, which the system lets go of however the guard ends.
// The file's name has the guard's process id, its parent's and its grandparent's, so that a hook
// can tell the guard of its own conversation from that of another.

func (h Home) presenceDir(lockID, server string) string {
	return h.Path("running", FileName(lockID+"\x00"+server))
}

// MarkRunning shows that this process guards a server, until it calls release or ends.
func (h Home) MarkRunning(lockID, server string) (release func(), err error) {
	dir := h.presenceDir(lockID, server)
	path := filepath.Join(dir, fmt.Sprintf("%d-%d-%d", os.Getpid(), os.Getppid(), parentOf(os.Getppid())))
	mark := flock.New(path)
	err = Exclusively(dir, func() error {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			other := filepath.Join(dir, entry.Name())
			if entry.Name()[0] != '.' && !IsLocked(other) {
				_ = os.Remove(other) // left by a guard that was killed
			}
		}
		return mark.Lock()
	})
	return func() {
		_ = mark.Close()
		_ = os.Remove(path)
	}, err
}

// GuardIsRunning reports whether a guard for that server runs under the program that started this process.
// Editors start servers and hooks from different helper processes, so a common grandparent counts.
func (h Home) GuardIsRunning(lockID, server string) bool {
	dir := h.presenceDir(lockID, server)
	entries, _ := os.ReadDir(dir)
	var ours []int
	for _, entry := range entries {
		var guard, parent, grandparent int
		if _, err := fmt.Sscanf(entry.Name(), "%d-%d-%d", &guard, &parent, &grandparent); err != nil {
			continue
		}
		if ours == nil {
			ours = ancestry()
		}
		related := slices.Contains(ours, parent) || grandparent > 1 && slices.Contains(ours, grandparent)
		if related && IsLocked(filepath.Join(dir, entry.Name())) {
			return true
		}
	}
	return false
}

// IsMarkedRunning reports whether any process has that mark now.
func (h Home) IsMarkedRunning(lockID, server string) bool {
	return !h.GuardedSince(lockID, server).IsZero()
}

// GuardedSince returns when the oldest of a server's running guards started, or zero if none runs.
func (h Home) GuardedSince(lockID, server string) (since time.Time) {
	dir := h.presenceDir(lockID, server)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || entry.Name()[0] == '.' || !IsLocked(filepath.Join(dir, entry.Name())) {
			continue
		}
		if since.IsZero() || info.ModTime().Before(since) {
			since = info.ModTime()
		}
	}
	return since
}

// ancestry lists the nearest processes above this one: enough for a shell or two, a helper and the agent.
func ancestry() []int {
	const generations = 4
	pids := []int{os.Getppid()}
	for len(pids) < generations {
		parent := parentOf(pids[len(pids)-1])
		if parent <= 1 {
			break
		}
		pids = append(pids, parent)
	}
	return pids
}

// IsLocked reports whether some process has a lock on the file.
func IsLocked(path string) bool {
	mark := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer mark.Close()
	free, err := mark.TryRLock()
	return err == nil && !free
}
