//go:build e2e

package tough_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/mcptack/mcptack/internal/testkit"
)

// A decision is a command that changes one file, and adds one entry to the log.
type decision struct {
	file, event string
	// prepare returns the command line.
	prepare func(s scene) []string
}

func (s scene) mcptack(args ...string) []string {
	return append([]string{testkit.Binary(s.T)}, args...)
}

func (s scene) signFlags() []string {
	key, _ := s.SSHKey("ada")
	return []string{"--lock", s.Path("~/mcp.lock"), "--key", key}
}

var decisions = map[string]decision{
	"pin": {"~/mcp.lock", "pinned", func(s scene) []string { return s.argv("pin", "--update") }},
	"decide": {"~/mcp.lock", "trusted", func(s scene) []string {
		s.wantGuarded()
		return s.mcptack("decide", "--terminal")
	}},
	"sign": {"~/mcp.lock", "signed", func(s scene) []string { return append(s.mcptack("sign"), s.signFlags()...) }},
	"signed pin": {"~/mcp.lock", "pinned", func(s scene) []string {
		flags := s.signFlags()
		s.Run(append([]string{"sign"}, flags...)...).Want(0)
		return s.argv("pin", append(flags, "--update")...)
	}},
	"key": {"~/.mcptack/gateway/access.json", "key-added", func(s scene) []string {
		s.Run("gateway", "key", "add", "ada").Want(0)
		return s.mcptack("gateway", "key", "add", "bob")
	}},
}

// logged counts the entries of one event that a reader of the log is shown.
func (s scene) logged(event string) int {
	return strings.Count(s.Run("log", "--json").Want(0).Stdout, `"event": "`+event+`"`)
}

// atTerminal runs a command, trusts a change if it is asked, and reports whether it succeeded.
func (s scene) atTerminal(argv []string) bool {
	cmd := s.Program(argv...)
	tty, err := pty.Start(cmd)
	testkit.Check(s.T, err)
	defer tty.Close()
	var screen []byte
	for part := make([]byte, 4096); err == nil; {
		var n int
		n, err = tty.Read(part) // it fails when the program ends
		screen = append(screen, part[:n]...)
		if bytes.Contains(screen, []byte("Your choice")) {
			screen = nil
			_, _ = tty.WriteString("t\n")
		}
	}
	return cmd.Wait() == nil
}

func TestADecisionIsLoggedIfAndOnlyIfItIsSaved(t *testing.T) {
	for name, d := range decisions {
		for _, call := range []string{"pwrite64", "fsync", "renameat", "unlinkat"} {
			t.Run(name+"/"+call, func(t *testing.T) {
				t.Parallel()
				for n := 1; killDecision(t, d, call, n); n++ {
				}
			})
		}
	}
}

func killDecision(t *testing.T, d decision, call string, n int) (killed bool) {
	s := newScene(t)
	argv := d.prepare(s)
	before, want := s.Read(d.file), s.logged(d.event)
	killed = !s.atTerminal(slices.Concat(killerAt(call, n), argv))
	if killed && n > 60 || !killed && n == 1 {
		t.Fatalf("at call %d, killed is %t", n, killed)
	}
	if s.Read(d.file) != before || !killed {
		want++
	}
	// Those who come to settle it are killed too, each a little later.
	for _, call := range []string{"renameat", "pwrite64", "fsync", "unlinkat"} {
		if len(s.pending()) > 0 {
			s.Finish(s.Program(slices.Concat(killerAt(call, 1), s.mcptack("log"))...), "")
		}
	}
	if got := s.logged(d.event); got != want || len(s.pending()) > 0 {
		t.Errorf("after a kill at call %d the log has %d entries, want %d; %q wait", n, got, want, s.pending())
	}
	s.Run("log", "verify").Want(0)
	return killed
}

func (s scene) pending() []string {
	intents, _ := filepath.Glob(s.Path("~/.mcptack/pending/*.json"))
	return intents
}

func TestAnApprovalIsLoggedWhenThereIsRoomAgain(t *testing.T) {
	s := newScene(t)
	const fill = `log="$HOME/.mcptack/log"; mv "$log" kept; mkdir "$log"; mount -t tmpfs -o size=64k tmpfs "$log"; ` +
		`cat /dev/zero > "$log/filler" 2>/dev/null || true`
	addKey := shellWords(s.mcptack("gateway", "key", "add", "ada"))
	script := shellWords(s.argv("pin", "--update")) + " && " + addKey
	s.Finish(s.Program(append(inMountNamespace(fill), "sh", "-c", script)...), "").
		Want(0, "the approval is not in the log", "the change is in force", "no space left", "will be logged").
		Want(0, "mcptack_") // the key is still shown
	testkit.Check(t, os.Remove(s.Path("~/.mcptack/log")))
	testkit.Check(t, os.Rename(s.Path("kept"), s.Path("~/.mcptack/log")))

	if got := fmt.Sprint(s.logged("pinned"), s.logged("key-added")); got != "2 1" {
		t.Errorf("the log has %s approvals and keys", got)
	}
	s.Run("log", "verify").Want(0)
}

func TestAProjectLockChangesThoughTheHomeIsReadOnly(t *testing.T) {
	s := newScene(t)
	const setup = `mount --bind "$HOME/.mcptack" "$HOME/.mcptack"; mount -o remount,bind,ro "$HOME/.mcptack"`
	s.Finish(s.Program(slices.Concat(inMountNamespace(setup), s.argv("pin", "--update"))...), "").
		Want(0, "the approval is not in the log", "read-only", "will not be logged")
	s.Finish(s.Program(s.argv("check")...), "").Want(0)
}
