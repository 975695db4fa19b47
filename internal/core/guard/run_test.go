package guard

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// pinsAt reads a state of the lock. "b1" is the release b at step 1, which has only the tool b. "b" is that tool with
// no release, and "-" is a server that was forgotten.
func pinsAt(t *testing.T, state string) *lock.Server {
	if state == "-" {
		return nil
	}
	pins := &lock.Server{}
	tool, err := catalog.Parse(catalog.Tool, []byte(`{"name":"`+state[:1]+`"}`))
	if err != nil || pins.Approve(tool) != nil {
		t.Fatal(err)
	}
	if len(state) > 1 {
		pins.Releases = []*lock.Release{{Version: state[:1], Step: int(state[1] - '0')}}
	}
	return pins
}

func firstRelease(pins *lock.Server) *lock.Release {
	if !pins.IsFrozen() {
		return nil
	}
	return pins.Releases[0]
}

func TestARunFollowsTheLock(t *testing.T) {
	for _, c := range []struct {
		story, states string
		standing      Standing
		tools         string
	}{
		{"an update", "a0 b1", LeftBehind, "a"},
		{"two updates", "a0 b1 c2", LeftBehind, "a"},
		{"the second of two is undone", "a0 b1 c2 b1", LeftBehind, "a"},
		{"the update is undone", "a0 b1 a0", Current, "a"},
		{"its own release is undone", "b1 a0", Withdrawn, "a"},
		{"and accepted again", "b1 a0 b1", Current, "b"},
		{"and others are accepted", "b1 a0 c1 d2", Withdrawn, "d"},
		{"another branch", "b1 c1", Withdrawn, "c"},
		{"it was gone back to, and that is undone", "a0 b1 a2 b1", Withdrawn, "b"},
		{"frozen while it floats", "a b0", LeftBehind, "a b"},
		{"and updated", "a b0 c1", LeftBehind, "a b"},
		{"pinned and frozen at once", "- b0", LeftBehind, "b"},
		{"the freeze is undone", "a b0 a", Current, "a"},
		{"unfrozen", "a0 b", Current, "b"},
		{"updated and unfrozen", "a0 b1 b", LeftBehind, "a"},
		{"withdrawn and unfrozen", "b1 a0 a", Withdrawn, "a"},
		{"forgotten, which leaves nothing to review", "a0 -", LeftBehind, ""},
		{"and brought back", "a0 - a0", Current, "a"},
		{"updated and forgotten", "a0 b1 -", LeftBehind, ""},
		{"and that is undone", "a0 b1 - b1", LeftBehind, "a"},
		{"forgotten and pinned afresh", "a0 b1 - b", Current, "b"},
		{"forgotten and frozen afresh", "a b0 - c0", LeftBehind, "c"},
	} {
		states := strings.Fields(c.states)
		var run Run
		run.Begin(pinsAt(t, states[0]), firstRelease)
		for _, state := range states[1:] {
			pins := pinsAt(t, state)
			if first := run.Follow(pins); run.Follow(pins) != first {
				t.Errorf("%s: one state of the lock has two views", c.story)
			}
		}
		view := run.Last()
		if tools := strings.Join(view.Pins.Names(catalog.Tool), " "); view.Standing != c.standing || tools != c.tools {
			t.Errorf("%s: standing %d with %q, and want %d with %q", c.story, view.Standing, tools, c.standing, c.tools)
		}
	}
}

func TestARunThatIsLeftBehindLosesWhatIsTurnedDown(t *testing.T) {
	var run Run
	before, after := pinsAt(t, "a0"), pinsAt(t, "b1")
	run.Begin(before, firstRelease)
	after.Reject(*before.Pin(catalog.Tool, "a").Approved())
	if run.Follow(after).Pins.Pin(catalog.Tool, "a") != nil {
		t.Error("a text that a person blocked is still approved")
	}
	run.End()
	if view := run.Follow(after); view.Pins != after || view.Standing != Current {
		t.Errorf("the next start is not held to the lock as it is: %+v", view)
	}
}
