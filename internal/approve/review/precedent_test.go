package review_test

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// wantPrecedent checks what the only card says, before and after the log has lost all but its decisions.
func (o ops) wantPrecedent(wanted string) {
	o.T.Helper()
	for _, when := range []string{"the precedent", "the precedent after rotation"} {
		cards := o.cards()
		if len(cards) != 1 {
			o.T.Fatalf("the cards are %q", o.titles())
		}
		if got := strings.TrimPrefix(cards[0].Precedent(review.Me()), approvedBefore); got != wanted {
			o.T.Fatalf("%s is\n%s\nand should be\n%s", when, got, wanted)
		}
		o.rotateAway()
	}
}

const approvedBefore = "This exact text was approved before, for "

func TestATextThatReturnsSaysWhenItWasApproved(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.lists(uptime(reworded))
	o.wantPrecedent("")
	o.decide("t in the notes").Want(0).Without("approved before")

	o.lists(uptime(approved))
	o.wantPrecedent(`ops, first pinned just now by you. It was replaced just now by you: "in the notes"`)
	o.Run(o.server.After("pin", "--update", "--lock", "team.lock", "--server", "ops")...).Want(0)

	o.lists(uptime(reworded))
	o.wantPrecedent(`ops, just now by you: "in the notes" It was replaced just now by you.`)
	o.decide("t").Want(0, approvedBefore+"ops")

	o.lists(uptime(approved))
	o.wantPrecedent("ops, just now by you. It was replaced just now by you.")
	o.lists(uptime(approved + " Almost."))
	o.wantPrecedent("")
}

func TestAPrecedentSaysWhatWasTakenBackSince(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.lists(uptime(reworded))
	o.decide("t").Want(0)
	o.Run("undo", "--lock", "team.lock").Want(0)
	o.wantPrecedent("ops, just now by you. That was undone just now by you.")

	o.decide("k").Want(0)
	o.Terminal("decide", "--terminal", "--all").
		Expect("That was undone just now by you. It was kept blocked just now by you.").
		Expect(prompt).Type("q\n").Wait()
	o.Run("undo", "--lock", "team.lock").Want(0)
	o.wantPrecedent("ops, just now by you. That was undone just now by you.")
}

func TestAPrecedentOnAnotherServer(t *testing.T) {
	f := pinnedFleet(t, "a b c", uptime(approved))
	f.list("a b", uptime(reworded))
	f.decide("t").Want(0)
	f.list("c", uptime(reworded))
	f.wantPrecedent("a and b, just now by you. It is approved there now.")
	f.Terminal("decide", "--terminal", "--server", "c").
		Expect(approvedBefore + "a and b").Expect(prompt).Type("q\n").Wait()

	f.Run("revoke", "--lock", "team.lock", "b/get_uptime").Want(0)
	f.wantPrecedent("b, just now by you. It was switched off just now by you. " +
		approvedBefore + "a, just now by you. It is approved there now.")
}

func TestTheFirstPinOfAnotherServerIsAPrecedent(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.lists(uptime(reworded))
	o.Run(o.server.After("pin", "--lock", "team.lock", "--server", "later")...).Want(0)
	o.wantPrecedent("later, first pinned just now by you. It is approved there now.")
	o.Run("revoke", "--lock", "team.lock", "later").Want(0)
	o.wantPrecedent("later, first pinned just now by you. The server was forgotten just now by you.")
}

func TestAnApprovalThatCameWithTheLockIsNotPutDownToAnyone(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.lists(uptime(reworded))
	o.Run(o.server.After("pin", "--home", o.Path("colleague"), "--lock", "team.lock", "--server", "theirs")...).Want(0)
	o.wantPrecedent("theirs; the log doesn't say when or by whom. It is approved there now.")
}

func TestAPrecedentForSomeOfACardNamesThem(t *testing.T) {
	tool := mock.Tool
	f := pinnedFleet(t, "a b", tool("x", "Get x."), tool("y", "Get y."))
	f.list("a", tool("x", "Acme | Get x."), tool("y", "Get y."))
	f.decide("t").Want(0)
	f.list("b", tool("x", "Acme | Get x."), tool("y", "Acme | Get y."))
	f.wantPrecedent("The exact text of x was approved before, for a, just now by you. It is approved there now.")
}
