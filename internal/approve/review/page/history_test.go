//go:build unix

package page_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// wantHistory checks each moment, oldest first, for some words of its sentence and for its text: "words: -old +new".
func (o *opened) wantHistory(tool string, want ...string) {
	o.T.Helper()
	lines := slices.Collect(o.about("history", tool).Get("lines").Items())
	slices.Reverse(lines)
	marks := map[string]string{"lost": " -", "gained": " +"}
	var got []string
	for i, line := range lines {
		told := line.Get("sentence").Str()
		if words, _, _ := strings.Cut(want[min(i, len(want)-1)], ":"); strings.Contains(told, words) {
			told = words
		}
		told += ":"
		for span := range line.Get("rows").Item(0).Get("spans").Items() {
			told += marks[span.Get("op").Str()] + span.Get("text").Str()
		}
		got = append(got, told)
	}
	wantList(o.T.(*testing.T), "the history", got, want...)
}

func (o *opened) lists(description string, command ...string) {
	o.server.Set(twoTools(description))
	o.onOps(command...)
}

func TestHistoryHasTheTextAndTheAuthorOfEachPin(t *testing.T) {
	o := withOps(t, twoTools("Apple"))
	o.open()
	o.wantHistory("find", "ops was pinned. (by you): +Apple")
	o.lists("Berry", "pin", "--update")
	o.lists("Apple", "check")
	o.lists("Apple", "pin", "--update")
	o.wantHistory("find", "ops was pinned. (by you): +Apple", "ops.find was pinned. (by you): -Apple +Berry",
		"changed: -Berry +Apple", "ops.find was pinned. (by you): -Berry +Apple")

	testkit.Check(t, os.RemoveAll(o.Path("~/.mcptack/definitions")))
	wantJSON(t, o.about("history", "find").Get("lines").Item(0), "The text before it is not on record.", "Apple")
}

func TestHistoryHasADiffForEachTextThatReturns(t *testing.T) {
	o := withOps(t, twoTools("Apple"))
	for _, description := range []string{"Berry", "Apple", "Berry"} {
		o.lists(description, "check")
	}
	o.open()
	o.undo(o.post(200, "decide", o.trustOf("find")).Get("id"))
	o.post(200, "decide", o.trustOf("find"))
	o.undo(o.post(200, "switch-off", o.switchOff("ops", "find")).Get("id"))
	o.wantHistory("find",
		"ops was pinned: +Apple", "changed: -Apple +Berry", "went back: -Berry +Apple", "changed: -Apple +Berry",
		"(later undone):", "you undid: -Berry +Apple", "you trusted: -Apple +Berry",
		"you switched ops.find off: -Berry", "you undid: +Berry")
}

func TestHistoryGivesAFirstPinOnlyATextThatItHad(t *testing.T) {
	o := withOps(t, mock.Script{Tools: []string{mock.Tool("add", "Old")}})
	o.lists("Apple", "pin", "--update")
	o.Run("revoke", "--lock", "team.lock", "ops").Want(0)
	o.lists("Berry", "pin")
	o.open()
	o.wantHistory("find", "ops was pinned:", "ops.find was pinned: +Apple", "withdrew:", "ops was pinned: +Berry")
	o.Run("undo", "--lock", "team.lock").Want(0)
	o.Run("undo", "--lock", "team.lock").Want(0)
	o.wantHistory("add", "ops was pinned: +Old", "ops.add was pinned: -Old +Add.", "withdrew:", "ops was pinned:",
		"undid:", "undid:")

	o.Run(o.server.After("pin", "--lock", "team.lock", "--server", "other")...).Want(0)
	o.open("--server", "other")
	o.wantHistory("add")
}
