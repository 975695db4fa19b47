//go:build unix

package store

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

// A limit on file size cuts a write short just as a full disk does.
func TestAWriteThatDoesNotFitLeavesTheLogWhole(t *testing.T) {
	home := Home{Dir: t.TempDir()}
	output, _ := logWriter(home, "a", 100, "sh", "-c", `ulimit -f 20 && exec "$@"`, "sh").Output()
	if !strings.Contains(string(output), "cannot write the log") {
		t.Fatalf("the writer never ran out of room:\n%s", output)
	}
	finished := strings.Count(string(output), "\n") - 1
	if proof := wantChain(t, home, ""); proof.Torn || finished == 0 || proof.Entries != int64(2*finished) {
		t.Errorf("got %+v after %d finished writes", proof, finished)
	}
	testkit.Check(t, home.AppendLog(Entry{Event: EventNote}))
	wantChain(t, home, "")
}
