package review

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

var effectLabels = []struct {
	Restored
	text string
}{
	{ApprovedAgain, "Approved again"},
	{EarlierVersion, "Back on what was approved before"},
	{Unapproved, "No longer approved"},
	{Unblocked, "No longer marked as kept blocked"},
	{BlockedAgain, "Kept blocked again"},
	{Unheld, "No longer on hold"},
	{HeldAgain, "On hold again"},
	{OnAgain, "No longer switched off"},
	{OffAgain, "Switched off again"},
	{Recalled, "No longer forgotten"},
	{PutBack, "Put back as it was"},
}

// slotTitle is not escaped.
func slotTitle(slot lock.Slot) string {
	switch {
	case slot.Field == "":
		return Title(slot.Server, slot.Kind, slot.Name)
	case slot.Server == "":
		return "the lock's " + slot.Field
	}
	return "the " + slot.Field + " of " + slot.Server
}

// Confirm shows a person the decision, and every word that undoing it would approve, and asks them.
func (p *UndoPlan) Confirm(person *term.Person, style report.Style, me string) bool {
	p.writeDecision(person.Out, style, me)
	fmt.Fprintln(person.Out)
	if len(p.Changes) > 0 && p.showsTexts() {
		fmt.Fprintln(person.Out, "Undoing it puts this back:")
		report.WriteChanges(person.Out, style, p.Changes)
	}
	for _, step := range p.reversal {
		isTold := p.tellsOfRelease(step.Slot) && !store.HasSignature(p.Lock)
		if value := step.Before[step.Field]; value != nil && string(value) != "null" && !isTold {
			fmt.Fprintln(person.Out, escape.Line("It sets "+slotTitle(step.Slot)+" back to "+string(value)))
		}
	}
	named := len(p.Effects)
	if !p.showsTexts() {
		named = fewNames
	}
	writeLines(person.Out, p.effectLines(named))
	return person.Confirm("Undo this in " + escape.Line(p.Lock) + "?")
}

func (p *UndoPlan) writeDecision(w io.Writer, style report.Style, me string) {
	const maxTold = 5
	fmt.Fprintln(w, style.Bold(fmt.Sprintf("Decision %d, made %s:", p.ID, Ago(p.Entries[0].Time, time.Now()))))
	narrator := &Narrator{Me: me, Alone: true}
	lines := slices.Collect(narrator.Lines(slices.Values(p.Entries)))
	for _, line := range lines[:min(len(lines), maxTold)] {
		fmt.Fprintln(w, "  "+escape.Line(line.Sentence))
	}
	if more := len(lines) - maxTold; more > 0 {
		fmt.Fprintf(w, "  and %s more.\n", report.Number(more))
	}
}

// effectLines has a sentence for each sort of effect, which names at most so many slots.
func (p *UndoPlan) effectLines(maxNamed int) (lines []string) {
	if len(p.Effects) == 0 {
		return []string{"It only repeated an earlier decision, so the lock stays as it is."}
	}
	for _, change := range p.Releases {
		lines = append(lines, change.sentence())
	}
	titles := map[Restored][]string{}
	for _, effect := range p.Effects {
		title := slotTitle(effect.Slot)
		isApproval := slices.Contains([]Restored{ApprovedAgain, EarlierVersion, Unapproved}, effect.Effect)
		if effect.Kind == catalog.File && isApproval && p.Entries[0].Event != store.EventRevoked {
			title, effect.Effect = "the files of "+effect.Server, EarlierVersion
		}
		if !p.tellsOfRelease(effect.Slot) {
			titles[effect.Effect] = append(titles[effect.Effect], title)
		}
	}
	for _, label := range effectLabels {
		if named := titles[label.Restored]; len(named) > 0 {
			lines = append(lines, label.text+": "+shortList(slices.Compact(named), maxNamed)+".")
		}
	}
	unpinsServer := func(e UndoEffect) bool {
		return e.IsServer() && e.Effect == Unapproved && !lock.Key(e.Server).IsAddon()
	}
	if slices.ContainsFunc(p.Effects, unpinsServer) {
		lines = append(lines, "The guard refuses every call to a server with no pins. The hook alone lets them pass, "+
			"unless it is strict.")
	}
	return lines
}

// Summary says in a few sentences what the undo does. They are not escaped.
func (p *UndoPlan) Summary() []string { return p.effectLines(fewNames) }

// Sentences says what the undo did, what waits again, and which agents need a restart. They are not escaped.
func (u *Undone) Sentences() []string { return append(u.Summary(), u.consequences()...) }

func (u *Undone) consequences() (sentences []string) {
	if u.Waiting == 1 {
		sentences = append(sentences, "1 change waits for review again.")
	} else if u.Waiting > 1 {
		sentences = append(sentences, report.Count(u.Waiting, "change")+" wait for review again.")
	}
	if u.Restarts != "" {
		sentences = append(sentences, u.Restarts)
	}
	return sentences
}

// WriteText prints what the undo did. Shown is set if a person has just read the plan.
func (u *Undone) WriteText(w io.Writer, style report.Style, me string, shown bool) {
	sentences := u.consequences()
	if !shown {
		sentences = u.Sentences()
		u.writeDecision(w, style, me)
		fmt.Fprintln(w)
	}
	if !shown && u.showsTexts() {
		report.WriteChanges(w, style, u.Changes)
	}
	fmt.Fprintf(w, "Undid decision %d in %s.\n", u.ID, escape.Line(u.Lock))
	writeLines(w, sentences)
	if u.Waiting > 0 {
		fmt.Fprintln(w, escape.Line("To decide again, run "+Command(u.state, u.lockID, "decide")))
	}
}

func writeLines(w io.Writer, lines []string) {
	for _, line := range lines {
		fmt.Fprintln(w, escape.Line(line))
	}
}
