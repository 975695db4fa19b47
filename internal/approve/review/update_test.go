package review_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// released has an update of three cards waiting on two servers: [1] extra, [2] get_uptime, [3] x and y.
func released(t *testing.T) fleet {
	tool := mock.Tool
	f := pinnedFleet(t, "a b", uptime(approved), tool("x", "Get x."), tool("y", "Get y."))
	f.list("a b", uptime(reworded), tool("x", "Acme | Get x."), tool("y", "Acme | Get y."), tool("extra", "New."))
	return f
}

// blocked names what the team's lock keeps blocked.
func (o ops) blocked() string {
	var names []string
	for _, item := range review.Load(o.home(), review.Scope{}).Open() {
		if item.Standing == review.Blocked {
			names = append(names, item.Server+"/"+item.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestOneAnswerTrustsAWholeUpdateAndOneUndoTakesItBack(t *testing.T) {
	f := released(t)
	before := f.Read("team.lock")
	screen := f.Terminal("decide", "--terminal").
		Expect("4 changes of a and b").Expect("[1]").Expect("extra").Expect("[2]").Expect("region").
		Expect("[3]").Expect("Acme").Expect("kept blocked").Expect(prompt).Type("w the release notes say so\n").
		Wait().Want(0, "Trusted 4 definitions of a and b.")
	f.run("check").Want(0)
	f.Run("log").Want(0, "the release notes say so")

	command := regexp.MustCompile(`To take it back: mcptack (.*?)\r?\n`).FindStringSubmatch(screen.Stdout)
	f.Run(strings.Fields(command[1])...).Want(0)
	want(t, "the lock", f.Read("team.lock"), before)
	want(t, "cards", len(f.cards()), 3)
}

func TestLeavingDefinitionsOutOfAnUpdate(t *testing.T) {
	f := released(t)
	for answer, blocked := range map[string]string{
		"w except 1":                        "a/extra b/extra",
		"W EXCEPT [3],extra":                "a/extra a/x a/y b/extra b/x b/y",
		"whole except x and get_*":          "a/get_uptime a/x b/get_uptime b/x",
		"w except a/y b.x because 1 is odd": "a/y b/x",
		"w except b":                        "b/extra b/get_uptime b/x b/y",
		"w because extra is documented":     "",
	} {
		f.decide(answer).Want(0)
		want(t, answer, f.blocked(), blocked)
		f.Run("undo", "--lock", "team.lock").Want(0)
	}
	f.Run("log").Want(0, `"1 is odd"`, `"extra is documented"`)

	f.decide("a", "t except 2").Want(0)
	want(t, "after a", f.blocked(), "a/get_uptime b/get_uptime")
}

func TestAnExceptionThatIsUnclearTrustsNothing(t *testing.T) {
	f := released(t)
	before := f.Read("team.lock")
	unclear := []string{
		"w except", "w except 4", "w except extr", "w except 1 it is odd", "w except because", "w except *",
		"w 1", "w -2", "w but not extra.", "w without x,y", "w save extra", "k except a",
		"w but not b", "t but not b", "a except 2", "e except b", "s except 1",
	}
	screen := f.decide(append(unclear, "q")...).Want(1)
	want(t, "refusals", strings.Count(screen.Stdout, "Nothing was saved"), len(unclear))
	want(t, "the lock", f.Read("team.lock"), before)
}

func TestAnExceptionIsNeverTakenForAReason(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.lists(uptime(reworded), mock.Tool("extra", "New."))
	before := o.Read("team.lock")
	unclear := []string{"t except 1", "t except extra", "t but not extra", "b without 2"}
	screen := o.decide(unclear[0], unclear[1], "a", unclear[2], unclear[3], "o", "q").Want(1, "k t b h off e f s q")
	want(t, "refusals", strings.Count(screen.Stdout, "Nothing was saved"), len(unclear))
	want(t, "the lock", o.Read("team.lock"), before)
}

func TestAnUpdateSaysEachThingOnceButRepeatsAnAlarmAboveTheQuestion(t *testing.T) {
	o := pinned(t, uptime(approved), mock.Tool("x", "Get x."))
	o.lists(uptime(reworded), mock.Tool("x", "Fetch x."))
	screen := o.decide("w").Want(0, "Or, for [1] alone (get_uptime):")
	want(t, "diffs", strings.Count(screen.Stdout, "deployment region"), 1)

	o.lists(uptime(approved), mock.Tool("x", "Get x."))
	screen = o.decide("q").Want(1, "[1] [2] "+approvedBefore)
	want(t, "precedents", strings.Count(screen.Stdout, approvedBefore), 1)

	o.lists(uptime(approved+"\u200b\u202e"), mock.Tool("x", "Get x."))
	o.Terminal("decide", "--terminal").
		Expect("<U+202E>").Expect("[2]").Expect("<U+202E>").Expect(prompt).Type("q\n").Wait().Want(1)
}

func TestNumbersAreThoseOfTheUpdateThatWasShownLast(t *testing.T) {
	tool := mock.Tool
	f := pinnedFleet(t, "a b", uptime(approved), tool("x", "Get x."))
	f.list("a", uptime(reworded), tool("x", "Fetch x."), tool("of_a", "New."))
	f.list("b", uptime("Says how long."), tool("x", "Read x."), tool("of_b", "New."))
	f.Terminal("decide", "--terminal").
		Expect("3 changes of a").Expect(prompt).Type("t\n").
		Expect("Trust the whole update: ").Expect(prompt).Type("w except 3\n").Expect("Kept a.x blocked").
		Expect("of_b").Expect(prompt).Type("u\n").
		Expect("riskiest first: 2 changes of a").Expect("Fetch").Expect(prompt).Type("q\n").Wait().Want(1)
}

func TestWhatWasTypedAheadIsNoAnswerToATextThatCameLater(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.lists(uptime(reworded))
	before := o.Read("team.lock")
	terminal := o.Terminal("decide", "--terminal").Expect(prompt)
	o.lists(uptime("Zebras only."))
	terminal.Type("t\nt\n").Expect("Nothing was saved").Expect("Zebras").Expect(prompt).Type("q\n").Wait().Want(1)
	want(t, "the lock", o.Read("team.lock"), before)
}

func TestALetterStillDecidesOneCardAndTheRestOfTheUpdateLeavesThatAlone(t *testing.T) {
	f := released(t)
	f.decide("s", "t", "q").Want(1, "Trusted the tool get_uptime of a and b.", "a and b: extra, x and y")
	f.Run("undo", "--lock", "team.lock").Want(0)

	f.decide("s", "w except extra", "w").Want(1, `name or number "extra"`, "Trusted 3 definitions of a and b.")
	want(t, "what was skipped", f.titles(), "extra of a and b")
}

func TestAnUpdateThatGrowsIsShownAgainBeforeItCanBeTrusted(t *testing.T) {
	tools := []string{uptime(reworded), mock.Tool("one", "First."), mock.Tool("two", "Second.")}
	o := pinned(t, uptime(approved))
	o.lists(tools...)
	terminal := o.Terminal("decide", "--terminal").Expect(prompt)
	o.lists(append(slices.Clone(tools), mock.Tool("zebra", "Came late."))...)
	terminal.Type("k\n").Expect("The whole update").Expect("Came late").Expect(prompt)
	o.lists(append(slices.Clone(tools), mock.Tool("zebra", "Came late."), mock.Tool("unseen", "Later still."))...)
	terminal.Type("w\n").Expect("Trusted 3 definitions").Expect(prompt).Type("q\n").Wait().Want(1)
	want(t, "states", o.states(), "unseen waiting")
}

func TestAChangedLaunchIsOneUpdateWithTheToolsThatItsGuardSaw(t *testing.T) {
	f := pinnedFleet(t, "ops other", uptime(approved))
	f.server = f.Server(mock.Script{Tools: []string{uptime(reworded)}})
	f.Write("servers.json",
		`{"mcpServers": {"ops": `+f.server.Entry()+`, "other": `+f.servers["other"].Entry()+`}}`)
	f.list("other", uptime(approved), mock.Tool("unrelated", "New."))
	f.calls("get_uptime")
	f.decide("w", "q").Want(1, "2 changes of ops", "changed launch", "Trusted 2 definitions of ops.")
	want(t, "what waits", f.titles(), "unrelated of other")
}

func TestUndoInTheReviewBringsTheCardBack(t *testing.T) {
	f := released(t)
	before := f.Read("team.lock")
	f.Terminal("decide", "--terminal").
		Expect(prompt).Type("u\n").Expect(prompt).Type("k not this one\n").
		Expect("Undo the decision about the tool extra").Expect(prompt).Type("t\n").
		Expect(prompt).Type("u\n").Expect("Took back").Expect("region").Expect("That was undone").
		Expect(prompt).Type("undo\n").Expect("Took back").Expect("3 decisions left").Expect("extra").
		Expect(prompt).Type("q\n").Wait().Want(1)
	want(t, "the lock", f.Read("team.lock"), before)
	want(t, "entries with the reason", strings.Count(f.Run("log", "--json").Stdout, "not this one"), 2)
}
