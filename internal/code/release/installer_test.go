package release

import (
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/testkit"
)

// A container client that reaches its engine by ssh may leave the connection open for the next command.
func TestAnInstallerMayLeaveAProcessBehind(t *testing.T) {
	t.Parallel()
	out, err := runInstaller(t.Context(), t.TempDir(), nil, "sh", "-c", "sleep 30 & echo $!")
	testkit.Check(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(out)))
	testkit.Check(t, err)
	testkit.Check(t, syscall.Kill(pid, syscall.SIGKILL))
}

func TestAPipeInAFilesPlaceIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	pipe := filepath.Join(t.TempDir(), "pipe")
	testkit.Check(t, syscall.Mkfifo(pipe, 0o600))
	done := make(chan string, 1)
	go func() {
		pipSettings([]string{"PIP_CONFIG_FILE=" + pipe})
		done <- storefile.Sum(pipe)
	}()
	testkit.Eventually(t, "an answer", func() bool { return len(done) > 0 })
	if sum := <-done; sum != "" {
		t.Errorf("a pipe has the sum %q", sum)
	}
}
