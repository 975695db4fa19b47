package review

import (
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// Choice is what a person can decide about a change.
type Choice string

const (
	Block     Choice = "block" // keep blocking, and don't ask again until it changes again
	Trust     Choice = "trust"
	TrustBoth Choice = "both"
	Hold      Choice = "hold" // keep using the approved version
	SwitchOff Choice = "off"  // withdraw the approved version too, and never ask again
)

// Choices lists them in the order in which they are offered.
var Choices = []Choice{Block, Trust, TrustBoth, Hold, SwitchOff}

// Label is the choice as a person is offered it.
func (c Choice) Label() string {
	return map[Choice]string{
		Block:     "Keep blocking",
		Trust:     "Trust this change",
		TrustBoth: "Trust both versions",
		Hold:      "Keep using the approved version",
		SwitchOff: "Switch it off",
	}[c]
}

// Trusts reports whether the choice lets the model read the new text.
func (c Choice) Trusts() bool { return c == Trust || c == TrustBoth }

// WhyNot says why a choice is not open for the item, or is "" if it is.
func (i *Item) WhyNot(choice Choice) string {
	switch {
	case i.Kind == catalog.File && choice != Trust && choice != Block:
		return "An update of files is trusted or kept blocked, as a whole."
	case choice == SwitchOff && i.Kind == catalog.Launch:
		return "A launch cannot be switched off. Keep it blocked, and the guard will not start it."
	case choice == SwitchOff && i.Ambiguity == secret.Echoed && strings.Contains(i.Name, secret.Mask):
		return "Its name holds a secret, so the lock cannot name it."
	case choice == Block, choice == SwitchOff, choice == Hold && i.Holdable():
		return ""
	case i.Ambiguity != "":
		return "It cannot be approved: " + i.Ambiguity + "."
	case choice == Trust:
		return ""
	case i.Type == drift.Added:
		return "It is new, so there is no approved version."
	case choice == Hold:
		return "The change could alter what a call does, so calls cannot run on the approved version."
	}
	return ""
}

// Decision returns the choice for exactly the items given.
func (c Choice) Decision(items []*Item, by, reason string) Decision {
	return Decision{Choice: c, Lock: items[0].Lock, Shown: basesOf(items), By: by, Reason: reason}
}

func basesOf(items []*Item) []catalog.Digest {
	bases := make([]catalog.Digest, len(items))
	for i, item := range items {
		bases[i] = item.Basis
	}
	return bases
}

// step is what a decision does about one item.
type step struct {
	item   *Item
	choice Choice
}

// steps never gives an item a choice that was not made. One that the choice is not open for is untouched, unless it
// can never be trusted: a decision to trust leaves that one out, as if the person had.
func (d Decision) steps(items []*Item) (steps []step, untouched []*Item) {
	leftOut := setOf(d.LeftOut)
	for _, item := range items {
		isLeftOut := leftOut[item.Basis] || d.Choice.Trusts() && item.Ambiguity != ""
		switch {
		case isLeftOut && item.Standing == Waiting:
			steps = append(steps, step{item, Block})
		case isLeftOut || item.WhyNot(d.Choice) != "":
			untouched = append(untouched, item)
		default:
			steps = append(steps, step{item, d.Choice})
		}
	}
	return steps, untouched
}

func setOf(digests []catalog.Digest) map[catalog.Digest]bool {
	set := make(map[catalog.Digest]bool, len(digests))
	for _, digest := range digests {
		set[digest] = true
	}
	return set
}
