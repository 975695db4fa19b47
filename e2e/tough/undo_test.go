//go:build e2e

package tough_test

import (
	"slices"
	"testing"
)

func (s scene) undo() []string { return s.mcptack("undo", "--lock", s.Path("~/mcp.lock")) }

// Wherever a decision or its undo is killed, the lock is as before or after it, and undo still leads back.
func TestNoKillKeepsAnUndoneChangeFromWaiting(t *testing.T) {
	for _, victim := range []string{"pin", "undo"} {
		for _, call := range []string{"fsync", "renameat"} {
			t.Run(victim+"/"+call, func(t *testing.T) {
				t.Parallel()
				for n := 1; killAndUndo(t, victim, call, n); n++ {
				}
			})
		}
	}
}

func killAndUndo(t *testing.T, victim, call string, n int) (killed bool) {
	s := newScene(t)
	s.Finish(s.Program(s.argv("check")...), "").Want(1)
	before, argv := s.Read("~/mcp.lock"), s.argv("pin", "--update")
	if victim == "undo" {
		s.Finish(s.Program(argv...), "").Want(0)
		argv = s.undo()
	}
	killed = !s.atTerminal(slices.Concat(killerAt(call, n), argv))
	if killed && n > 60 || !killed && n == 1 {
		t.Fatalf("at call %d, killed is %t", n, killed)
	}
	if s.Read("~/mcp.lock") != before {
		s.Run("changes").Want(0)
		s.Finish(s.Program(s.undo()...), "").Want(0)
	}
	if s.Read("~/mcp.lock") != before {
		t.Errorf("after a kill at call %d, undo did not bring the lock back", n)
	}
	s.Run("changes").Want(1)
	s.Run("log", "verify").Want(0)
	return killed
}
