package review

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Terminal is a review in the terminal. It asks about the riskiest card that is left, and looks afresh after every
// answer. If that card is part of a larger update, the update is first shown whole, and one more answer trusts all
// of it. Every other answer is about the one card that the question names.
type Terminal struct {
	State  State
	Scope  Scope
	Person *term.Person
	Style  report.Style
	Me     string
	// All includes the changes that were kept blocked or put on hold.
	All bool

	passed  map[version]bool        // skipped or decided in this review
	known   map[catalog.Digest]bool // the Basis of each item that was there when an answer could be typed
	numbers map[catalog.Digest]int  // by Basis: the number of each item in the update that was shown last
	resume  func(*Item) bool        // if set, picks the card that comes next
	deck    Deck
	made    []Outcome // the decisions of this review that stand, the latest last

	destinations map[string]string // by lock; "" for one that cannot be saved
	unsaveable   error             // why those cannot be
	named        string            // the destination that was said last
}

var (
	errQuit      = errors.New("quit")
	errLookAgain = errors.New("what is left to decide has changed")
)

// Run asks about each change until none is left or the person quits, and then says what still waits.
func (t *Terminal) Run() error {
	t.passed = map[version]bool{}
	t.destinations = map[string]string{}
	for {
		snapshot := Load(t.State, t.Scope)
		items := slices.DeleteFunc(snapshot.Told(time.Time{}), func(item *Item) bool {
			offered := item.Standing == Waiting || t.All
			return t.passed[item.version()] || !offered || !t.canSave(item.Lock)
		})
		t.discardAnswersToOlderTexts(items)
		err := errQuit
		if len(items) > 0 {
			err = t.reviewNext(snapshot, t.deck.Cards(snapshot, items))
		}
		if errors.Is(err, errQuit) {
			t.showWaiting(Load(t.State, t.Scope).Waiting())
			return t.unsaveable
		}
		if err != nil && !errors.Is(err, errLookAgain) {
			return err
		}
	}
}

// discardAnswersToOlderTexts throws away what was typed ahead, if any of the items has come since the review began.
// Nobody can have meant it for that one.
func (t *Terminal) discardAnswersToOlderTexts(items []*Item) {
	if t.known == nil {
		t.known = setOf(basesOf(items))
	}
	if slices.ContainsFunc(items, func(item *Item) bool { return !t.known[item.Basis] }) {
		t.known = setOf(basesOf(items))
		_ = t.Person.DiscardTyped() // an alarming text is still confirmed, and that question fails closed
	}
}

// canSave keeps one lock that cannot be signed from holding up the review of the others.
func (t *Terminal) canSave(lockID string) bool {
	if _, known := t.destinations[lockID]; !known {
		destination, err := Destination(t.State, lockID)
		if err != nil {
			destination = ""
			t.unsaveable = errors.Join(t.unsaveable, err)
		}
		t.destinations[lockID] = destination
	}
	return t.destinations[lockID] != ""
}

// question is one prompt.
type question struct {
	// cards are what its choices decide.
	cards []*Card
	// update is set if they are only a part of it. All of it has been shown.
	update *Update
	// others are the further cards of the same servers.
	others []*Card
}

func (t *Terminal) reviewNext(snapshot *Snapshot, queue []*Card) error {
	card := t.next(queue)
	if destination := t.destinations[card.Items[0].Lock]; destination != t.named {
		t.named = destination
		t.say("Decisions are saved in %s.", escape.Line(destination))
	}
	t.rule(report.Count(len(queue), "decision") + " left")
	update := updateOf(card, queue)
	q := question{cards: []*Card{card}}
	q.others = slices.DeleteFunc(slices.Clone(queue), func(other *Card) bool {
		return other == card || !update.sharesServer(other)
	})
	if len(update.Cards) > 1 && card.Items[0].Standing == Waiting {
		q.update = update
	}
	isUnshown := func(item *Item) bool { return !t.isNumbered(item) }
	if q.update != nil && slices.ContainsFunc(update.Items(), isUnshown) {
		t.showUpdate(update)
		if card.alarm() == 0 { // otherwise it is worth repeating, since it may have scrolled away
			return t.review(snapshot, q)
		}
		t.rule("The riskiest of them, again")
	}
	t.show(card, q.update != nil)
	return t.review(snapshot, q)
}

// next is the card that the last answer has brought up, or else the riskiest. An update that was shown is finished
// first, so that its numbers keep their meaning.
func (t *Terminal) next(cards []*Card) *Card {
	resume := t.resume
	t.resume = nil
	if resume == nil {
		resume = t.isNumbered
	}
	i := slices.IndexFunc(cards, func(card *Card) bool { return slices.ContainsFunc(card.Items, resume) })
	return cards[max(i, 0)]
}

func (t *Terminal) isNumbered(item *Item) bool { return t.numbers[item.Basis] > 0 }

// review asks until the question is settled.
func (t *Terminal) review(snapshot *Snapshot, q question) error {
	items := ItemsOf(q.cards)
	for {
		answer, err := t.ask(q)
		if err != nil {
			return err
		}
		switch answer.word {
		case wordQuit:
			return errQuit
		case wordSkip:
			t.pass(items)
			return nil
		case wordFull:
			t.showFullText(q.cards, answer.reason)
		case wordAll:
			return t.reviewAll(snapshot, q)
		case wordEach:
			return t.reviewEach(snapshot, items)
		case wordUndo:
			if t.undo() {
				return errLookAgain
			}
		default:
			if err := t.decide(snapshot, answer); !errors.Is(err, ErrUnconfirmed) {
				return err
			}
		}
	}
}

func (t *Terminal) reviewAll(snapshot *Snapshot, q question) error {
	cards := slices.Concat(q.cards, q.others)
	sortByRisk(cards)
	t.showUpdate(&Update{Servers: serversOf(ItemsOf(cards)), Cards: cards})
	return t.review(snapshot, question{cards: cards})
}

// reviewEach asks about each definition, on all of its servers. If there is only one, it asks about each server.
func (t *Terminal) reviewEach(snapshot *Snapshot, items []*Item) error {
	for _, part := range partsOf(items) {
		for _, card := range snapshot.Cards(part) {
			t.show(card, false)
			if err := t.review(snapshot, question{cards: []*Card{card}}); err != nil {
				return err
			}
		}
	}
	return nil
}

func partsOf(items []*Item) [][]*Item {
	var parts [][]*Item
	for _, cohort := range cohortsOf(items) {
		parts = append(parts, cohort.Changes...)
	}
	if len(parts) == 1 {
		return slices.Collect(slices.Chunk(items, 1))
	}
	return parts
}

// decide returns ErrUnconfirmed if the person thought better of it.
func (t *Terminal) decide(snapshot *Snapshot, a answer) error {
	d := a.choice.Decision(a.items, t.Me, a.reason)
	d.LeftOut = basesOf(a.leftOut)
	steps, _ := d.steps(a.items)
	if !ConfirmAlarms(t.Person, t.Style, d.unconfirmed(steps)) {
		t.say("Nothing was saved.")
		return ErrUnconfirmed
	}
	d.Confirmed = d.Shown
	outcome, err := Decide(t.State, d)
	if errors.Is(err, ErrStale) {
		t.say("%s", t.Style.Red("Nothing was saved: it changed again since it was shown. This is how it stands now."))
		t.resume = isNewerThan(a.items)
		return errLookAgain
	}
	if err != nil {
		return err
	}
	t.pass(outcome.Items)
	t.say("%s", t.Style.Green(escape.Line(outcome.Summary())))
	if restarts := snapshot.Restarts(outcome); restarts != "" {
		t.say("%s", escape.Line(restarts))
	}
	if outcome.ID != 0 {
		t.made = append(t.made, outcome)
		t.say("%s", t.Style.Dim("To take it back: "+escape.Line(undoCommand(t.State, d.Lock, outcome.ID))))
	}
	return nil
}

// isNewerThan picks the texts that have come in place of those shown.
func isNewerThan(shown []*Item) func(*Item) bool {
	digests := map[subject]catalog.Digest{}
	for _, item := range shown {
		digests[item.subject()] = item.New.Digest
	}
	return func(item *Item) bool {
		digest, wasShown := digests[item.subject()]
		return wasShown && digest != item.New.Digest
	}
}

// undo takes back this review's latest decision, whatever was decided elsewhere since, and brings its card up again.
func (t *Terminal) undo() (done bool) {
	last := t.made[len(t.made)-1]
	undone, err := Undo(t.State, last.Items[0].Lock, last.ID, t.Me)
	if err != nil {
		t.say("%s", t.Style.Red(escape.Line(err.Error())))
		return false
	}
	t.made = t.made[:len(t.made)-1]
	reopened := map[version]bool{}
	for _, item := range last.Items {
		reopened[item.version()] = true
		delete(t.passed, item.version())
	}
	t.resume = func(item *Item) bool { return reopened[item.version()] }
	t.say("%s", t.Style.Green(escape.Line("Took back the decision about "+titleOfAll(last.Items)+".")))
	if undone.Restarts != "" {
		t.say("%s", escape.Line(undone.Restarts))
	}
	if undone.Unlogged != nil {
		t.say("The lock is saved, but the undo is not in the log: %s.", escape.Line(undone.Unlogged.Error()))
	}
	return true
}

func (t *Terminal) pass(items []*Item) {
	for _, item := range items {
		t.passed[item.version()] = true
	}
}

func (t *Terminal) say(format string, args ...any) { fmt.Fprintf(t.Person.Out, format+"\n", args...) }
