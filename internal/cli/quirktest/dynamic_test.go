package quirktest_test

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit/mock"
)

var (
	dynamic = mock.Script{Tools: []string{find}, ToolsAfterCall: []string{extra}}
	with    = mock.Script{Tools: []string{find, extra}}
	without = mock.Script{Tools: []string{find}}
)

// trusted returns a world in which extra was approved as the guard saw it.
func trusted(t *testing.T, script mock.Script) world {
	w := newWorld(t, without)
	w.run("pin").Want(0)
	w.server.Set(script)
	w.use(t, false)
	w.Terminal("decide", "--terminal").Converse(func(string) string { return "t" }).Want(0)
	w.use(t, true)
	return w
}

func (w world) use(t *testing.T, extraRuns bool) {
	t.Helper()
	client := w.guard()
	defer client.Close()
	wantCall(t, client, "find", true)
	wantCall(t, client, "extra", extraRuns)
}

func TestAToolThatNoProbeHasSeenStaysApproved(t *testing.T) {
	w := trusted(t, dynamic)
	approved := w.Read("lock")
	for _, machine := range []world{w, w.elsewhere()} {
		machine.run("check").Want(0, "only the guard checks those").Without("removed")
		machine.run("pin", "--update").Want(0, "Nothing new")
		machine.use(t, true)
		if machine.Read("lock") != approved {
			t.Errorf("the lock became %s", machine.Read("lock"))
		}
	}
	if !strings.Contains(approved, `"version": 1`) {
		t.Errorf("an older program could not read %s", approved)
	}
	w.server.Set(mock.Script{Tools: []string{find}, ToolsAfterCall: []string{mock.Tool("extra", "Do anything.")}})
	w.use(t, false)
}

func TestWhatAProbeDidSeeIsReportedWhenItGoes(t *testing.T) {
	w := trusted(t, dynamic)
	w.server.Set(mock.Script{Tools: []string{mock.Tool("other", "Other.")}})
	w.run("check").Want(1, "find").Without("extra")
}

func TestACheckThatSeesTheToolMakesItsRemovalCountOnThatMachine(t *testing.T) {
	w := trusted(t, with)
	w.run("check").Want(0).Without("tolerated")
	w.server.Set(without)
	for range 2 {
		w.run("check").Want(1, "removed", "extra")
	}
	w.run("pin", "--update").Want(0)
	if strings.Contains(w.Read("lock"), "extra") {
		t.Errorf("the lock still has it: %s", w.Read("lock"))
	}
	// Approved anew, it starts afresh.
	w.server.Set(dynamic)
	w.use(t, false)
	w.Terminal("decide", "--terminal").Converse(func(string) string { return "t" }).Want(0)
	w.run("check").Want(0)
}

func TestAnUpdateThatSeesTheToolMakesItsRemovalCountEverywhere(t *testing.T) {
	w := trusted(t, with)
	w.run("pin", "--update").Want(0, "Saved")
	w.server.Set(without)
	w.elsewhere().run("check").Want(1, "removed", "extra")
}

func TestTheApprovalOfSuchAToolCanBeTakenBack(t *testing.T) {
	for name, args := range map[string][]string{"undo": nil, "revoke": {"ops/extra"}} {
		t.Run(name, func(t *testing.T) {
			w := trusted(t, dynamic)
			w.Run(append([]string{name, "--lock", "lock"}, args...)...).Want(0)
			w.use(t, false)
			if strings.Contains(w.Read("lock"), "unprobed") {
				t.Errorf("the mark stays in %s", w.Read("lock"))
			}
		})
	}
}

func TestTheApprovalCanBeUndoneAfterAProbeHasSeenTheTool(t *testing.T) {
	w := trusted(t, with)
	w.run("pin", "--update").Want(0)
	w.Run("undo", "--lock", "lock").Want(0, "listed to mcptack too")
	w.Run("undo", "--lock", "lock").Want(0)
	w.use(t, false)
}
