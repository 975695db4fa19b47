//go:build e2e && linux

package install_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

// A token is rotated with Claude Code's own commands, which write the entry anew.
func TestWatchPutsTheGuardBackAfterClaudeCodeDropsIt(t *testing.T) {
	withAgent(t, "claude", func(r *trial) {
		claude := func(args ...string) { r.Finish(r.Program(append([]string{r.program}, args...)...), "").Want(0) }
		rotate := func(token string) {
			claude("mcp", "remove", "--scope", "user", "notes")
			claude(r.notes.After("mcp", "add", "--scope", "user", "notes", "--env", "NOTES_TOKEN="+token)...)
			claude("mcp", "remove", "--scope", "user", "wiki")
			claude("mcp", "add", "--scope", "user", "--transport", "http", "wiki", r.wiki.URL,
				"--header", "Authorization: Bearer "+token)
		}
		guards := func() int { return strings.Count(r.Read(r.file), `"guard"`) }
		rotate("first-made-up-token")
		r.mcptack("pin", "--update", "--config", r.Path(r.file), "--lock", "lock.json").Want(0)
		r.mcptack("install", "--lock", "lock.json", "--on-change", "hold", "--yes").Want(0)

		rotate("second-made-up-token")
		r.mcptack("watch", "--once", "--lock", "lock.json").Want(0)
		r.mcptack("status").Want(1, "its guard was taken out")
		r.mcptack("watch", "--once", "--lock", "lock.json", "--reguard").Want(0, "watch put its guard back")
		r.mcptack("status").Want(0, "2 guarded.", "policy hold")

		watch := r.Program(r.binary, "watch", "--lock", "lock.json", "--reguard", "--every", "200ms")
		testkit.Check(t, watch.Start())
		rotate("third-made-up-token")
		testkit.Eventually(t, "both guards to be back", func() bool { return guards() == 2 })
		if offered := r.converse("notes_find"); len(offered) != 3 || len(r.notes.Calls()) != 1 {
			t.Errorf("the model was offered %q, and the server got the calls %q", offered, r.notes.Calls())
		}

		r.mcptack("uninstall", "--yes").Want(0)
		testkit.Check(t, watch.Process.Signal(syscall.SIGTERM))
		_ = watch.Wait()
		r.mcptack("watch", "--once", "--lock", "lock.json", "--reguard").Want(0)
		if got := r.Read(r.file); guards() > 0 || strings.Count(got, "third-made-up-token") != 2 {
			t.Errorf("after the uninstall:\n%s", got)
		}
	})
}

// Watch loses no update of Claude Code's only as long as both take the same mutex.
func TestClaudeCodeLocksItsSettingsWithAFolder(t *testing.T) {
	withAgent(t, "claude", func(r *trial) {
		events, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
		testkit.Check(t, err)
		defer syscall.Close(events)
		_, err = syscall.InotifyAddWatch(events, r.Home, syscall.IN_CREATE)
		testkit.Check(t, err)
		r.Finish(r.Program(r.program, "mcp", "remove", "--scope", "user", "notes"), "").Want(0)
		created := make([]byte, 64*os.Getpagesize())
		n, err := syscall.Read(events, created)
		testkit.Check(t, err)
		if !strings.Contains(string(created[:n]), ".claude.json.lock\x00") {
			t.Errorf("Claude Code made only %q", created[:n])
		}
	})
}
