//go:build e2e

package tough_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

// inMountNamespace returns a wrapper that runs a command after changing mounts that only it sees.
func inMountNamespace(setup string) []string {
	return []string{"unshare", "--map-root-user", "--mount", "--", "sh", "-ec", setup + `; "$@"`, "sh"}
}

func TestAHomeThatIsFullOrReadOnly(t *testing.T) {
	for cause, setup := range map[string]string{
		"no space left": `rm -rf kept; cp -a "$HOME" kept; mount -t tmpfs -o size=256k tmpfs "$HOME"; ` +
			`cp -a kept/. "$HOME"; cat /dev/zero > "$HOME/filler" 2>/dev/null || true`,
		"read-only": `mount --bind "$HOME" "$HOME"; mount -o remount,bind,ro "$HOME"`,
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			s, wrapper := newScene(t), inMountNamespace(setup)
			s.wantGuarded(wrapper...).Want(0, cause)
			s.Finish(s.Program(slices.Concat(wrapper, s.argv("check"))...), "").Want(1, "warning", cause)

			update := shellWords(s.argv("pin", "--update")) +
				` || echo "exit $?"; cat "$HOME/mcp.lock"; ls -A "$HOME" | sed "s/^/left /"`
			s.Finish(s.Program(append(wrapper, "sh", "-c", update)...), "").
				Want(0, "exit 2", cause, s.Read("~/mcp.lock")).
				Without("left .mcp.lock")
		})
	}
}

// TestAKillAtEachWrite has strace kill mcptack on entering its nth call of each kind that changes a file.
// Between them, pin and the guard write the lock, its cache, sightings, kept definitions and the log.
func TestAKillAtEachWrite(t *testing.T) {
	for _, command := range [][]string{{"pin", "--update"}, {"guard"}} {
		for _, call := range []string{"write", "pwrite64", "fsync", "renameat"} {
			t.Run(command[0]+"/"+call, func(t *testing.T) {
				t.Parallel()
				for n := 1; killAt(t, command, call, n); n++ {
					if n > 60 {
						t.Fatal("it never ran to its end")
					}
				}
			})
		}
	}
}

// killerAt returns a wrapper that kills a command as one of its threads enters a system call for the nth time.
func killerAt(call string, n int) []string {
	inject := fmt.Sprintf("inject=%s:signal=KILL:when=%d", call, n)
	return []string{"strace", "-o", "/dev/null", "-f", "-b", "execve", "-e", "trace=" + call, "-e", inject}
}

func killAt(t *testing.T, command []string, call string, n int) (killed bool) {
	s := newScene(t)
	before := s.Read("~/mcp.lock")
	argv := slices.Concat(killerAt(call, n), s.argv(command[0], command[1:]...))
	killed = s.Finish(s.Program(argv...), conversation).Code != 0
	if n == 1 && !killed {
		t.Fatalf("%s makes no call of %s", command[0], call)
	}

	if s.Read("~/mcp.lock") == before {
		s.wantGuarded()
		s.Run("changes").Want(1, "fickle")
	} else {
		s.Finish(s.Program(s.argv("check")...), "").Want(0)
		s.Finish(s.Program(s.argv("guard")...), conversation).Want(0, "ran steady", "ran fickle")
	}
	s.Run("log", "verify").Want(0)
	return killed
}

func TestFiftyProcessesOnOneHome(t *testing.T) {
	const guards, pins, checks = 30, 10, 10
	s := newScene(t)
	s.Write("tools.json", "["+steady+"]")
	var commands [][]string
	for i := range guards + pins + checks {
		switch {
		case i < guards:
			commands = append(commands, s.argv("guard"))
		case i < guards+pins:
			commands = append(commands, []string{
				testkit.Binary(t), "pin", "--lock", s.Path("~/mcp.lock"),
				"--tools-file", "tools.json", "--server", fmt.Sprint("s", i),
			})
		default:
			commands = append(commands, s.argv("check"))
		}
	}
	results := make([]testkit.Result, len(commands))
	var group sync.WaitGroup
	for i, argv := range commands {
		group.Go(func() { results[i] = s.Finish(s.Program(argv...), conversation) })
	}
	group.Wait()

	for i, result := range results {
		result.Without("cannot")
		switch {
		case i < guards:
			result.Want(0, "ran steady", "changed since it was approved").Without(unapproved)
		case i < guards+pins:
			result.Want(0, "Pinned")
		default:
			result.Want(1, unapproved)
		}
	}
	log := s.Run("log", "verify").Want(0).Stdout + s.Read("~/.mcptack/log/log.jsonl")
	allowed, refused := strings.Count(log, `"event":"allowed"`), strings.Count(log, `"event":"refused"`)
	pinned := strings.Count(s.Read("~/mcp.lock"), `"tools"`)
	if allowed != guards || refused != guards || pinned != pins+1 {
		t.Errorf("the log has %d allowed and %d refused calls, and the lock %d servers", allowed, refused, pinned)
	}
}
