package review

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func (t *Terminal) rule(title string) {
	t.say("\n%s", t.Style.Dim("── "+title+" "+strings.Repeat("─", 40)))
}

// showUpdate numbers the cards, so that an answer can leave some out. What several have in common is said once.
func (t *Terminal) showUpdate(update *Update) {
	t.say("\n%s", t.Style.Bold(escape.Line("The whole update, the riskiest first: "+update.Title())))
	t.numbers = map[catalog.Digest]int{}
	var notes, effects []string
	labels := map[string][]string{} // of cards, by note or effect
	remark := func(remarks *[]string, card *Card, text string) {
		if labels[text] == nil {
			*remarks = append(*remarks, text)
		}
		labels[text] = append(labels[text], t.labelOf(card))
	}
	for i, card := range update.Cards {
		for _, item := range card.Items {
			t.numbers[item.Basis] = i + 1
		}
		t.showChanges(card, t.labelOf(card)+" ")
		remark(&effects, card, card.Effect())
		for _, note := range t.notesOn(card) {
			remark(&notes, card, note)
		}
	}
	labelled := func(text string) string { return strings.Join(labels[text], " ") + " " + escape.Line(text) }
	t.say("\n%s", t.Style.Dim(escape.Line(story(update.Items(), t.Me, time.Now()))))
	for _, effect := range effects {
		t.say("%s", t.Style.Dim(labelled(effect)))
	}
	for _, note := range notes {
		t.say("%s", t.Style.Yellow(labelled(note)))
	}
}

// labelOf is for a card that has been shown in its update.
func (t *Terminal) labelOf(card *Card) string {
	return fmt.Sprintf("[%d]", t.numbers[card.Items[0].Basis])
}

func (t *Terminal) show(card *Card, numbered bool) {
	t.showChanges(card, onlyIf(numbered, t.labelOf(card)+" "))
	t.say("\n  %s", t.Style.Dim(escape.Line(card.Story(t.Me))))
	t.say("  %s", t.Style.Dim(escape.Line(card.Effect())))
	for _, note := range t.notesOn(card) {
		t.say("  %s", t.Style.Yellow(escape.Line(note)))
	}
}

func (t *Terminal) showChanges(card *Card, label string) {
	t.say("")
	report.WriteChangesUnder(t.Person.Out, t.Style, label+strings.Join(card.Servers, ", "), card.Changes)
}

func (t *Terminal) notesOn(card *Card) []string {
	notes := []string{card.Precedent(t.Me), card.Advice()}
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

func (t *Terminal) showFullText(cards []*Card) {
	for _, card := range cards {
		for _, same := range card.Texts {
			t.say("\n%s", t.Style.Bold(escape.Line(titleOfAll(same)+", as it is now")))
			report.WriteDetails(t.Person.Out, t.Style, "  ", report.Describe(same[0].New))
		}
	}
}

// showWaiting names what a review leaves undecided.
func (t *Terminal) showWaiting(waiting []*Item) {
	if len(waiting) == 0 {
		return
	}
	t.say("\nNot decided, until you run mcptack decide again:")
	for len(waiting) > 0 { // they are sorted by lock
		end := slices.IndexFunc(waiting, func(item *Item) bool { return item.Lock != waiting[0].Lock })
		if end < 0 {
			end = len(waiting)
		}
		for _, cohort := range cohortsOf(waiting[:end]) {
			var names []string
			for _, same := range cohort.Changes {
				names = append(names, same[0].Name)
			}
			t.say("  %s", escape.Line(list(cohort.Servers)+": "+listSome(slices.Compact(names))))
		}
		waiting = waiting[end:]
	}
}
