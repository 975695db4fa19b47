package review

import (
	"cmp"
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
	for i, card := range update.Cards {
		for _, item := range card.Items {
			t.numbers[item.Basis] = i + 1
		}
		t.showChanges(card, t.labelOf(card)+" ")
	}
	t.say("\n%s", t.Style.Dim(escape.Line(story(update.Items(), t.Me, time.Now()))))
	t.sayOnce(update.Cards, t.Style.Dim, (*Card).Effect)
	t.sayOnce(update.Cards, t.Style.Yellow, func(card *Card) string { return card.Precedent(t.Me) })
	t.sayOnce(update.Cards, t.Style.Yellow, (*Card).Advice)
}

// sayOnce puts each remark after the labels of all the cards that it is true of.
func (t *Terminal) sayOnce(cards []*Card, paint func(string) string, remarkOn func(*Card) string) {
	for _, alike := range groupBy(cards, remarkOn) {
		var labels []string
		for _, card := range alike {
			labels = append(labels, t.labelOf(card))
		}
		if remark := remarkOn(alike[0]); remark != "" {
			t.say("%s", paint(strings.Join(labels, " ")+" "+escape.Line(remark)))
		}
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
	for _, note := range []string{card.Precedent(t.Me), card.Advice()} {
		if note != "" {
			t.say("  %s", t.Style.Yellow(escape.Line(note)))
		}
	}
}

func (t *Terminal) showChanges(card *Card, label string) {
	t.say("")
	heading := label + strings.Join(card.Servers, ", ")
	if card.Items[0].Files != nil {
		t.showFiles(card, heading)
		return
	}
	report.WriteChangesUnder(t.Person.Out, t.Style, heading, card.Changes)
}

// showFullText takes what was typed after the answer, which may name a file.
func (t *Terminal) showFullText(cards []*Card, pattern string) {
	if cards[0].Items[0].Files != nil {
		t.showAllFiles(cards[0], pattern)
		return
	}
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
	for _, ofLock := range groupBy(waiting, func(item *Item) string { return item.Lock }) {
		for _, cohort := range cohortsOf(ofLock) {
			var names []string
			for _, same := range cohort.Changes {
				names = append(names, cmp.Or(countFiles(same[0].Files), same[0].Name))
			}
			t.say("  %s", escape.Line(list(cohort.Servers)+": "+listSome(slices.Compact(names))))
		}
	}
}
