package review

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Terminal is a review in the terminal, one card at a time.
type Terminal struct {
	State  State
	Scope  Scope
	Person *term.Person
	Style  report.Style
	Me     string
	// All includes the changes that were kept blocked or put on hold.
	All bool

	passed map[version]bool           // skipped or decided in this review
	stale  map[subject]catalog.Digest // what the last decision was about, if it failed

	destinations map[string]string // by lock; "" for one that cannot be saved
	unsaveable   error             // why those cannot be
	named        string            // the destination that was said last
}

// errQuit ends a review early.
var errQuit = errors.New("quit")

// Run asks about each change until none is left or the person quits. It looks afresh after every answer.
func (t *Terminal) Run() error {
	t.passed = map[version]bool{}
	t.destinations = map[string]string{}
	for {
		snapshot := Load(t.State, t.Scope)
		items := slices.DeleteFunc(snapshot.Told(time.Time{}), func(item *Item) bool {
			offered := item.Standing == Waiting || t.All
			return t.passed[item.version()] || !offered || !t.canSave(item.Lock)
		})
		if len(items) == 0 {
			return t.unsaveable
		}
		cards := snapshot.Cards(items)
		err := t.review(snapshot, t.next(cards), cards)
		if errors.Is(err, errQuit) {
			return t.unsaveable
		}
		if err != nil && !errors.Is(err, ErrStale) {
			return err
		}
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

// next is the riskiest card, or after a decision that came too late, the one with the newer text.
func (t *Terminal) next(cards []*Card) []*Card {
	i := slices.IndexFunc(cards, func(card *Card) bool {
		return slices.ContainsFunc(card.Items, func(item *Item) bool {
			shown, was := t.stale[item.subject()]
			return was && shown != item.New.Digest
		})
	})
	t.stale = nil
	return cards[max(i, 0):][:1]
}

func (t *Terminal) say(format string, args ...any) { fmt.Fprintf(t.Person.Out, format+"\n", args...) }

// review shows some cards of one server, and asks for one decision about them all.
func (t *Terminal) review(snapshot *Snapshot, cards, queue []*Card) error {
	items := ItemsOf(cards)
	if destination := t.destinations[items[0].Lock]; destination != t.named {
		t.named = destination
		t.say("Decisions are saved in %s.", escape.Line(destination))
	}
	if len(queue) > 0 {
		t.say("\n%s", t.Style.Dim("── "+report.Count(len(queue), "decision")+" left "+strings.Repeat("─", 40)))
	}
	for _, card := range cards {
		t.show(card)
	}
	sameServer := slices.DeleteFunc(slices.Clone(queue), func(c *Card) bool {
		return c.Items[0].Lock != items[0].Lock || c.Items[0].Server != items[0].Server
	})
	options := t.options(items, len(ItemsOf(sameServer))-len(items))
	for {
		key, reason, err := t.ask(options)
		if err != nil {
			return err
		}
		switch key {
		case "q":
			return errQuit
		case "s":
			t.pass(items)
			return nil
		case "f":
			t.showWhole(items)
		case "a":
			return t.review(snapshot, sameServer, nil)
		case "e":
			return t.reviewEach(snapshot, items)
		default:
			return t.decide(snapshot, choiceKeys()[key].Decision(items, t.Me, reason), items)
		}
	}
}

func (t *Terminal) reviewEach(snapshot *Snapshot, items []*Item) error {
	for _, item := range items {
		if err := t.review(snapshot, snapshot.Cards([]*Item{item}), nil); err != nil {
			return err
		}
	}
	return nil
}

func (t *Terminal) show(card *Card) {
	t.say("")
	report.WriteChanges(t.Person.Out, t.Style, card.Changes)
	t.say("  %s\n  %s", t.Style.Dim(escape.Line(card.Story(t.Me))), t.Style.Dim(card.Effect()))
	if advice := card.Advice(); advice != "" {
		t.say("  %s", t.Style.Yellow(escape.Line(advice)))
	}
}

func (t *Terminal) showWhole(items []*Item) {
	for _, item := range items {
		t.say("\n%s", t.Style.Bold(escape.Line(Title(item.Server, item.Kind, item.Name)+", as it is now")))
		report.WriteDetails(t.Person.Out, t.Style, "  ", report.Describe(item.New))
	}
}

// option is one answer: its letter, a word that does as well, and what it means.
type option struct{ key, word, label string }

func choiceKeys() map[string]Choice {
	return map[string]Choice{"k": Block, "t": Trust, "b": TrustBoth, "h": Hold}
}

// options offers what is open for these items. Others counts the server's further changes.
func (t *Terminal) options(items []*Item, others int) []option {
	var options []option
	for _, key := range []string{"k", "t", "b", "h"} {
		choice := choiceKeys()[key]
		if slices.ContainsFunc(items, func(item *Item) bool { return item.WhyNot(choice) == "" }) {
			options = append(options, option{key, string(choice), choice.Label()})
		}
	}
	if len(items) > 1 {
		options = append(options, option{"e", "each", fmt.Sprintf("Decide each of the %d by itself", len(items))})
	}
	if others > 0 {
		label := fmt.Sprintf("Show all %d changes of this server, to decide them at once", len(items)+others)
		options = append(options, option{"a", "all", label})
	}
	return append(options,
		option{"f", "full", "Show the full text"},
		option{"s", "skip", "Skip for now"},
		option{"q", "quit", "Quit"})
}

// ask has no default: a stray Enter decides nothing.
func (t *Terminal) ask(options []option) (key, reason string, err error) {
	t.say("")
	var keys []string
	for _, o := range options {
		t.say("  %s  %s", t.Style.Bold(o.key), o.label)
		keys = append(keys, o.key)
	}
	question := fmt.Sprintf("Your choice, with a reason after it if you like [%s]:", strings.Join(keys, "/"))
	for {
		answer, err := t.Person.Ask(question)
		if err != nil {
			return "", "", errQuit
		}
		word, reason, _ := strings.Cut(answer, " ")
		for _, o := range options {
			if strings.EqualFold(word, o.key) || strings.EqualFold(word, o.word) {
				return o.key, strings.TrimSpace(reason), nil
			}
		}
	}
}

func (t *Terminal) decide(snapshot *Snapshot, d Decision, items []*Item) error {
	steps, _ := d.steps(items)
	if !ConfirmAlarms(t.Person, t.Style, d.unconfirmed(steps)) {
		return nil
	}
	d.Confirmed = d.Shown
	outcome, err := Decide(t.State, d)
	if errors.Is(err, ErrStale) {
		t.say("%s", t.Style.Red("Nothing was saved: it changed again since it was shown. This is how it stands now."))
		t.stale = map[subject]catalog.Digest{}
		for _, item := range items {
			t.stale[item.subject()] = item.New.Digest
		}
	}
	if err != nil {
		return err
	}
	t.pass(outcome.Items)
	t.say("%s", t.Style.Green(escape.Line(outcome.Summary())))
	if restarts := snapshot.Restarts(outcome); restarts != "" {
		t.say("%s", escape.Line(restarts))
	}
	return nil
}

func (t *Terminal) pass(items []*Item) {
	for _, item := range items {
		t.passed[item.version()] = true
	}
}
