package firstrun_test

import (
	"strings"
	"testing"
)

func TestAServerWhoseFindingIsNotConfirmedIsLeftOutAlone(t *testing.T) {
	e, _, _ := newcomer(t)
	e.Terminal().Expect("Start them?").Type("y\n").Expect(freezeQuestion).Type("n\n").
		Expect("Approve them").Type("y\nconfirm\n").
		Expect("notes.find_note").Expect("type the word").Type("y\n").Expect("notes is not approved").
		Expect("Pinned 1 server").Expect("Use hold?").Type("n\n").
		Expect("Make these changes?").Type("n\n").Wait()
	if lock := e.Read("~/.mcptack/lock.json"); strings.Contains(lock, "find_note") {
		t.Errorf("the lock is %s", lock)
	}
}
