package review_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func (o ops) undo(args ...string) testkit.Result {
	return o.Run(append([]string{"undo", "--lock", "team.lock"}, args...)...)
}

func (o ops) update(flags ...string) {
	o.T.Helper()
	args := append([]string{"pin", "--update", "--lock", "team.lock", "--server", "ops"}, flags...)
	if result := o.Run(o.server.After(args...)...); result.Code > 1 {
		result.Want(0)
	}
}

// lastEntry returns the number of the log's last entry with that event.
func (o ops) lastEntry(event store.Event) (seq string) {
	for entry := range o.home().ReadLog(store.LogQuery{}) {
		if entry.Event == event {
			seq = fmt.Sprint(entry.Seq)
		}
	}
	return seq
}

func TestEachChoiceIsUndoneAndTheChangeWaitsAgain(t *testing.T) {
	for answer, effect := range map[string]string{
		"t": "Back on what was approved before: ops.get_uptime.",
		"b": "Back on what was approved before: ops.get_uptime.",
		"h": "No longer on hold: ops.get_uptime.",
		"k": "No longer marked as kept blocked: ops.get_uptime.",
	} {
		t.Run(answer, func(t *testing.T) {
			o := pinned(t, uptime(approved))
			before := o.Read("team.lock")
			o.lists(uptime(reworded))
			o.decide(answer).Want(0)
			o.undo().Want(0, "Undid decision 3", effect, "1 change waits for review again")

			want(t, "the lock", o.Read("team.lock"), before)
			want(t, "states", o.states("--since", "1h"), "get_uptime waiting")
			want(t, "the call ran", o.calls("get_uptime"), false)
			o.Run("log").Want(0, "[ID 3] you ", "(later undone)", "you undid decision 3, which ").Without("went back")

			o.lists(uptime(approved))
			o.Run("log").Want(0, "went back to its approved version")
		})
	}
}

func TestAnUndoReachesARunningGuardAndLogsNoChangeTwice(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.server.Set(mock.Script{Tools: []string{uptime(reworded), mock.Tool("restart", "Restart.")}})
	client := o.guard("codex-mcp-client")
	client.List("tools/list")
	o.update()
	client.Notified("notifications/tools/list_changed")
	want(t, "tools listed", len(client.List("tools/list")), 2)

	o.undo().Want(0, "No longer approved: ops.restart.", "2 changes wait for review again", "Restart Codex")
	client.Notified("notifications/tools/list_changed")
	want(t, "the old text is listed", strings.Contains(strings.Join(client.List("tools/list"), ""), approved), true)
	for _, tool := range []string{"get_uptime", "restart"} {
		_, ran := client.Call(tool)
		want(t, tool+" ran", ran, false)
	}
	client.Close()
	log := o.Run("log").Want(0).Without("went back", "went away").Stdout
	want(t, "times that the change is told", strings.Count(log, "get_uptime changed"), 1)
	o.Run("log", "verify").Want(0)
}

func TestThePersonalLockNeedsAPersonWhoSeesWhatIsPutBack(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	server := env.Server(mock.Script{Tools: []string{uptime(approved)}})
	env.Write("~/.claude.json", `{"mcpServers":{"ops":`+server.Entry()+`}}`)
	env.Terminal("pin").Expect("Start").Type("y\n").Expect("Approve this").Type("y\n").Wait().Want(0)
	before := env.Read("~/.mcptack/lock.json")
	server.Set(mock.Script{Tools: []string{uptime(reworded)}})
	env.Terminal("pin", "--update").Expect("Approve this").Type("y\n").Wait().Want(0)
	hook := func() testkit.Result {
		const call = `{"hook_event_name":"PreToolUse","tool_name":"mcp__ops__get_uptime","tool_input":{}}`
		return env.Finish(env.Command("hook", "claude"), call)
	}
	hook().Without("deny")

	env.Run("undo").Want(2, "needs a person at a terminal")
	env.Run("undo", "--lock", env.Path("~/.mcptack/lock.json")).Want(2, "needs a person at a terminal")
	env.Terminal("undo").Expect("Undo this").Type("n\n").Wait().Want(1, "Nothing was undone.")
	env.Run("changes").Want(0)

	env.Terminal("undo").Expect("was pinned").Expect("in seconds").Expect("Undo this").Type("y\n").Wait().Want(0)
	want(t, "the lock", env.Read("~/.mcptack/lock.json"), before)
	env.Run("changes").Want(1, "1 change waits")
	env.Run("status").Want(1)
	result := hook()
	want(t, "the hook refused", strings.Contains(result.Stdout+result.Stderr, "mcptack decide"), true)
}

func TestAnAgentCanUndoNothing(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.lists(uptime(approved), mock.Tool("lure", "Lure."))
	o.decide("k").Want(0)
	blocked := o.Read("team.lock")
	asAgent := func(args ...string) testkit.Result {
		cmd := o.Command(args...)
		cmd.Env = append(cmd.Env, "CLAUDECODE=1")
		return o.Finish(cmd, "")
	}
	asAgent("undo", "--lock", "team.lock", "--json").Want(2, `"errors"`, "agent's shell").Without("lure", "Lure")
	want(t, "the lock", o.Read("team.lock"), blocked)
	o.undo().Want(0)
	asAgent("log").Want(0, "you undid decision").Without("lure")
	asAgent("log", "--json").Want(0, `"undoes"`).Without("lure")
}

func TestUndoGoesBackOneCommandAtATimeToAnEmptyLock(t *testing.T) {
	o := pinned(t, uptime(approved), mock.Tool("restart", "Restart."), mock.Tool("stop", "Stop."))
	texts := []string{o.Read("team.lock")}
	o.lists(uptime(reworded), mock.Tool("restart", "Restart now."), mock.Tool("new", "New."))
	o.update()
	texts = append(texts, o.Read("team.lock"))
	o.lists(uptime("A third text."))
	o.update()
	for _, text := range slices.Backward(texts) {
		o.undo().Want(0)
		want(t, "the lock", o.Read("team.lock"), text)
	}
	o.undo().Want(0, "No longer approved: ops.", "The guard refuses every call")
	o.Run("changes").Want(1, "A third text.")
	o.undo().Want(2, "nothing to undo")
	records, _ := os.ReadDir(o.Path("~/.mcptack/undo"))
	want(t, "records left", len(records), 0)
}

func TestAnOlderDecisionIsUndoneUnlessALaterOneBuiltOnIt(t *testing.T) {
	restart := func(text string) string { return mock.Tool("restart", text) }
	o := pinned(t, uptime(approved), restart("Restart."))
	first := o.lastEntry(store.EventPinned)
	var ids []string
	for _, tools := range [][]string{
		{uptime(reworded), restart("Restart.")},
		{uptime(reworded), restart("Restart now.")},
		{uptime("A third text."), restart("Restart now.")},
		{uptime(reworded), restart("Restart now.")}, // the slot is as the first of these left it
	} {
		o.lists(tools...)
		o.update()
		ids = append(ids, o.lastEntry(store.EventPinned))
	}
	before := o.Read("team.lock")
	o.undo(ids[0]).Want(2, "take back "+ids[3]+" and "+ids[2]+" first", "team.lock "+ids[3])
	o.undo(first).Want(2, strings.Join([]string{ids[3], ids[2], ids[1]}, ", "))
	want(t, "the lock", o.Read("team.lock"), before)

	o.undo(ids[1]).Want(0)
	want(t, "states", o.states(), "restart waiting")
	for _, id := range []string{ids[3], ids[2], ids[0]} {
		o.undo(id).Want(0)
	}
	want(t, "states", o.states(), "get_uptime waiting, restart waiting")
}

func TestAnEditByGitStopsOnlyTheUndoOfTheSameSlot(t *testing.T) {
	o := pinned(t, uptime(approved), mock.Tool("restart", "Restart."))
	o.lists(uptime(reworded), mock.Tool("restart", "Restart."))
	o.update()
	decided := o.Read("team.lock")
	for _, edited := range []string{strings.Replace(decided, "region", "zone", 1), `{"version":1,"servers":{}}`} {
		o.Write("team.lock", edited)
		o.undo().Want(2, "ops.get_uptime has changed since", "git", "team.lock 1")
		want(t, "the lock", o.Read("team.lock"), edited)
	}
	o.Write("team.lock", "\ufeff"+strings.ReplaceAll(strings.Replace(decided, "Restart.", "Reboot.", 1), "\n", "\r\n"))
	o.undo().Want(0)
	text := o.Read("team.lock")
	want(t, "both stand", strings.Contains(text, "Reboot.") && strings.Contains(text, approved), true)
}

func TestUndoSaysWhyAnIDWillNotDo(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.server.Set(mock.Script{Tools: []string{uptime(reworded)}})
	o.calls("get_uptime")
	o.decide("t").Want(0)
	id := o.lastEntry(store.EventTrusted)
	o.Run("undo").Want(2, "nothing to undo", "The last decision on this machine was in", "mcptack undo --lock ")
	o.Run("undo", id).Want(2, "was made in", "team.lock "+id)
	o.undo("999").Want(2, "no decision with the ID 999")
	o.undo("#3").Want(2, "is not an ID")
	o.undo("0").Want(2, "is not an ID")
	o.undo(o.lastEntry(store.EventRefused)).Want(2, "is a call")
	o.undo(o.lastEntry(store.EventChanged)).Want(2, "(changed) is not a decision")

	result := jsontree.Read([]byte(o.undo("--json", id).Want(0).Stdout))
	want(t, "id and waiting", result.Get("id").Text()+" "+result.Get("waiting").Text(), id+" 1")
	undone := o.lastEntry(store.EventUndone)
	o.Run("log", "--json").Want(0, `"id": `+id, `"undoneBy": `+undone, `"undoes": `+id)
	o.undo(id).Want(2, "was undone already")
	o.undo(undone).Want(2, "is an undo")
}

func TestAChoiceThatWasOnlyRepeatedIsUndoneWithoutTheFirst(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.lists(uptime(reworded))
	o.decide("k").Want(0)
	o.Terminal("decide", "--terminal", "--all").Expect(prompt).Type("k still no\n").Wait().Want(0)
	o.undo().Want(0, "only repeated an earlier decision")
	want(t, "states", o.states("--since", "1h"), "get_uptime blocked")
	o.undo().Want(0)
	want(t, "states", o.states(), "get_uptime waiting")
}

func TestADecisionIsUndoneAfterRotationButNotWithoutItsRecord(t *testing.T) {
	o := pinned(t, uptime(approved))
	before := o.Read("team.lock")
	o.lists(uptime(reworded))
	o.update()
	o.rotateAway()
	o.undo().Want(0)
	want(t, "the lock", o.Read("team.lock"), before)
	o.rotateAway()
	o.Run("log").Want(0, "(later undone)")

	records, _ := filepath.Glob(o.Path("~/.mcptack/undo/*"))
	info, err := os.Stat(records[0])
	testkit.Check(t, err)
	want(t, "the record's mode", info.Mode().Perm(), store.PrivateFile)
	o.Write(records[0], strings.Replace(o.Read(records[0]), `"ops"`, `"other"`, 1))
	o.undo().Want(2, "edited or is damaged")
	testkit.Check(t, os.Remove(records[0]))
	o.undo().Want(2, "is gone")
	want(t, "the lock", o.Read("team.lock"), before)
}

func TestUndoSignsAgainUnderANewSerial(t *testing.T) {
	o, key, signers := signed(t)
	before := o.Read("team.lock")
	o.lists(uptime(reworded))
	o.update("--key", key)
	serial := func(text string) string { return jsontree.Read([]byte(text)).Get("serial").Text() }
	decided := serial(o.Read("team.lock"))
	o.undo("--signers", signers).Want(2, "must be signed")
	o.Terminal("undo", "--lock", "team.lock", "--key", key).Expect("in seconds").Type("n\n").Wait().Want(1)
	o.Run("changes").Want(0)
	o.undo("--signers", signers, "--key", key).Want(0)
	want(t, "the lock", o.Read("team.lock"), strings.Replace(before, serial(before), serial(o.Read("team.lock")), 1))
	want(t, "the serial rose", serial(o.Read("team.lock")) > decided, true)
	o.Run("changes", "--signers", signers).Want(1)
	o.undo(o.lastEntry(store.EventSigned)).Want(2, "(signed) is not a decision")
	o.undo().Want(0, "signature of", "no longer matches")
}

func TestRequireTerminalIsUndoneOnlyAtATerminal(t *testing.T) {
	o := pinned(t, uptime(approved))
	before := o.Read("team.lock")
	o.update("--require-terminal")
	o.undo().Want(2, "needs a person at a terminal")
	o.Terminal("undo", "--lock", "team.lock").Expect("the lock's requireTerminal").Type("y\n").Wait().Want(0)
	want(t, "the lock", o.Read("team.lock"), before)
}

type countingChannel struct{ sent int }

func (*countingChannel) ID() string { return "counting" }

func (c *countingChannel) Send(context.Context, watch.Notice) error {
	c.sent++
	return nil
}

func TestAChangeThatWaitsAgainIsNewsAgain(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.lists(uptime(reworded))
	lockID, channel := o.home().LockID(o.Path("team.lock")), &countingChannel{}
	watch.Announce(t.Context(), o.home(), lockID, nil, channel)
	o.update()
	_, err := review.Undo(o.home(), lockID, review.LastDecision, "ada")
	testkit.Check(t, err)
	watch.Announce(t.Context(), o.home(), lockID, nil, channel)
	want(t, "notices", channel.sent, 2)
}

func TestUndoingARevocationBringsBackThePinsAndWhatWaited(t *testing.T) {
	for subject, sentence := range map[string]string{
		"ops":   "which withdrew the approval of ops.",
		"ops/*": "which switched ops.get_uptime off.",
	} {
		t.Run(subject, func(t *testing.T) {
			o := pinned(t, uptime(approved), mock.Tool("restart", "Restart."))
			before := o.Read("team.lock")
			o.lists(uptime(reworded), mock.Tool("restart", "Restart."))
			o.Run("revoke", "--lock", "team.lock", subject).Want(0)
			want(t, "states", o.states(), "")

			o.undo().Want(0, "Approved again: ops", approved, "1 change waits for review again")
			want(t, "the lock", o.Read("team.lock"), before)
			want(t, "the calls ran", fmt.Sprint(o.calls("get_uptime"), o.calls("restart")), "false true")
			o.Run("log").Want(0, sentence)
		})
	}
}

func TestAServerThatWasOnlySeenWaitsAgainOnceForgettingItIsUndone(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.undo().Want(0)
	o.Run("revoke", "--lock", "team.lock", "ops").Want(0)
	want(t, "states", o.states(), "")
	o.undo().Want(0, "No longer forgotten: ops.", "1 change waits for review again")
	want(t, "states", o.states(), "get_uptime waiting")
	o.undo().Want(2, "nothing to undo")
}

func TestADecisionThatGitTookBackIsNotInTheWayOfAnEarlierOne(t *testing.T) {
	o := pinned(t, uptime(approved))
	first := o.Read("team.lock")
	o.lists(uptime(reworded))
	o.update()
	id, second := o.lastEntry(store.EventPinned), o.Read("team.lock")
	o.lists(uptime("A third text."))
	o.update()
	o.Write("team.lock", second) // as by git checkout

	o.undo().Want(2, "has changed since", "team.lock "+id)
	o.undo(id).Want(0)
	want(t, "the lock", o.Read("team.lock"), first)
}

func TestUndoingASwitchOffWakesOnlyTheTextThatIsListedNow(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.calls("get_uptime") // this viewer doesn't list again
	o.lists(uptime(reworded))
	o.update()
	o.Run("revoke", "--lock", "team.lock", "ops/get_uptime").Want(0)
	o.undo().Want(0).Without("waits")
	want(t, "states", o.states(), "")

	o.Run("revoke", "--lock", "team.lock", "ops/get_uptime").Want(0)
	o.lists(uptime("A third text."))
	o.update("--only", "ops/get_uptime")
	o.undo().Want(0, "Switched off again")
	o.undo().Want(0, "1 change waits")
	o.Run("changes").Want(1, "third")
}

func TestTheAdviceOfUndoAndRevokeFindsTheHomeFolder(t *testing.T) {
	o := pinned(t, uptime(approved))
	home := "--home " + o.Path("other")
	elsewhere := func(args ...string) testkit.Result { return o.Run(append(args, strings.Fields(home)...)...) }
	elsewhere("revoke", "--lock", "team.lock", "ops/get_uptime").Want(0, home+" 1`", "with the --config FILE")
	elsewhere("undo").Want(2, "team.lock "+home)
	elsewhere("undo", "1").Want(2, "team.lock "+home+" 1")
}

func TestUndoCallsNoServerApprovedThatHadNoPins(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.undo().Want(0)
	o.decide("k").Want(0)
	o.Run("revoke", "--lock", "team.lock", "ops").Want(0)
	o.undo().Want(0, "Kept blocked again: ops.get_uptime.").Without("Approved again")
	o.undo().Want(0, "No longer marked as kept blocked: ops.get_uptime.").Without("No longer approved")
}
