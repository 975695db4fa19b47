//go:build unix

package release

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/core/lock"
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

// uv checks no hash of what it has cached, and an edit of a file that uvx has installed changes the cache too.
func TestPythonIsNeverInstalledFromUVsCache(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	x.putProgram("uv", `case "$*" in
		venv*) mkdir -p "$2/bin" && ln -s /bin/true "$2/bin/python" ;;
		*--no-cache*) echo "error: Packages were unavailable because the network was disabled" >&2; exit 1 ;;
	esac`)
	u := &uv{r: npmRequest(t, "uvx --offline notes", x.dir), program: x.dir + "/bin/uv", scratch: x.dir}
	err := u.install(t.Context(), &lock.Release{}, x.dir+"/venv")
	x.want("refused", strings.Contains(fmt.Sprint(err), "uv is set to be offline"), true)
}
