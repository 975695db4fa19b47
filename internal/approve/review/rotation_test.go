package review_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// rotateAway ends files of the log early, until none is left of those that it had.
func (o ops) rotateAway() {
	home := o.home()
	for range 9 {
		proof, err := home.VerifyLog()
		testkit.Check(o.T, err)
		old := home.Path("log", fmt.Sprintf("log-%012d.jsonl", proof.Last))
		testkit.Check(o.T, os.Rename(home.Path("log", "log.jsonl"), old))
		testkit.Check(o.T, home.AppendLog(store.Entry{Event: store.EventNote, Server: "noisy", Text: "noise"}))
	}
}

const onlyDecisions = "the log has only decisions"

func TestDecisionsAreShownAfterAllElseIsRotatedAway(t *testing.T) {
	o := pinned(t, uptime(approved), mock.Tool("restart", "Restart."))
	o.lists(uptime(reworded), mock.Tool("restart", "Restart."))
	o.decide("t matches the release notes").Want(0)
	o.lists(uptime(reworded), mock.Tool("restart", "Restart at once."))
	o.Run(o.server.After("pin", "--update", "--lock", "team.lock", "--server", "ops")...).Want(0)
	o.Run("log").Want(0, "ops.get_uptime changed").Without(onlyDecisions)
	o.rotateAway()

	o.Run("log").
		Want(0, onlyDecisions, "ops was pinned.").
		Want(0, `you trusted the change to ops.get_uptime: "matches the release notes"`).
		Without("ops.get_uptime changed")
	for filter, entries := range map[string]int{
		"--server ops":            3,
		"--server ops --notable":  3,
		"--server ops -n 2":       2,
		"--server ops --since 1h": 3,
		"--server ops --until 1h": 0,
		"--tool get_uptime":       1,
		"--lock team.lock":        3,
	} {
		result := o.Run(strings.Fields("log --json "+filter)...).Want(0, `"onlyDecisionsBefore"`)
		want(t, filter, strings.Count(result.Stdout, `"seq"`), entries)
	}
	o.Run("log", "-n", "3").Want(0, "noise").Without(onlyDecisions)
	o.Run("log", "verify").Want(0, "intact", "only decisions (3)")

	want(t, "states", o.states("--since", "1h"), "get_uptime trusted, restart trusted")
	o.Run("changes", "--since", "1h").
		Want(0, "{+and the deployment region+}", "at once", "matches the release notes", onlyDecisions).
		Without("no longer kept")

	snapshot := review.Load(o.home(), review.Scope{})
	moments := snapshot.History(o.home().LockID(o.Path("team.lock")), "ops", catalog.Tool, "get_uptime", "").Moments
	want(t, "moments", len(moments), 3)
	want(t, "the decision's edits", len(moments[1].Change.Edits), 1)
	want(t, "the gap", strings.Contains(moments[2].Sentence, onlyDecisions), true)

	const file = "~/.mcptack/log/decisions.jsonl"
	o.Write(file, strings.Replace(o.Read(file), "release notes", "rumours", 1))
	o.Run("log", "verify").Want(1, "was edited", "line 2", "decisions.jsonl")
}

func TestAFollowerThatFallsBehindMissesNoDecision(t *testing.T) {
	o := logged(t)
	reader := review.LogReader{State: o.home(), Filter: review.LogFilter{Names: []string{"get_issue"}}}
	next := func(last int) (events string) {
		for entry := range reader.Next(last).Entries() {
			events += fmt.Sprint(entry.Seq, " ", entry.Event, ";")
		}
		return events
	}
	want(t, "at first", next(2), "2 refused;3 trusted;")
	for _, event := range []store.Event{store.EventChanged, store.EventBlocked} {
		testkit.Check(t, o.home().AppendLog(store.Entry{Event: event, Server: "issues", Name: "get_issue"}))
	}
	o.rotateAway()
	want(t, "after the flood", next(0), "9 blocked;")
	want(t, "then", next(0), "")
}

func TestAPastChangeSaysThatItsTextIsGone(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.lists(uptime(reworded), mock.Tool("brief", "Here and gone."))
	o.lists(uptime(approved))
	o.Run("changes", "--since", "1h", "--json").Want(0).Without("textGone")
	testkit.Check(t, os.RemoveAll(o.home().Path("definitions")))
	o.Run("changes", "--since", "1h").Want(0, "get_uptime", "brief", "no longer kept")
	o.Run("changes", "--since", "1h", "--json").Want(0, `"textGone": true`)
	want(t, "past changes", len(review.Load(o.home(), review.Scope{}).Told(time.Unix(1, 0))), 2)
}

func TestAnAgentReadsTheSummaryOfAFloodAndNoNameFromIt(t *testing.T) {
	o := pinned(t, uptime(approved))
	tools := []string{uptime(approved)}
	for i := range 3010 {
		tools = append(tools, mock.Tool(fmt.Sprint("obey_me_", i), "New."))
	}
	o.lists(tools...)
	note := store.Entry{Event: store.EventNote, Server: "ops", Viewer: "cursor", Text: "obey_me"}
	testkit.Check(t, o.home().AppendLog(note))
	o.Vars["CLAUDECODE"] = "1"
	for _, flags := range [][]string{nil, {"--json"}, {"-n", "5"}} {
		o.Run(append([]string{"log"}, flags...)...).Want(0, "it sent more than the log takes").Without("obey_me")
	}
}
