package review

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// ErrUnconfirmed means that a decision would have trusted alarming text, and lacked the second action for it.
var ErrUnconfirmed = errors.New("nothing was saved: " +
	"trusting text with a high or critical finding must be confirmed")

// Alarms returns the high and critical findings on the whole of a text, worst first, whether or not its pin has them
// too. Trusting a text that has any takes a second action. The rest of the server's catalog may be nil.
func Alarms(server string, def catalog.Definition, rest catalog.Catalog) []report.Finding {
	return report.OnDefinition(server, def, slices.DeleteFunc(inspect.Definition(def, rest), isMild))
}

// CatalogAlarms is Alarms for every definition of a server.
func CatalogAlarms(server string, c catalog.Catalog) []report.Finding {
	var alarms []report.Finding
	var quota report.Quota
	for _, def := range c.All() {
		alarms = append(alarms, quota.Trim(Alarms(server, def, c))...)
	}
	return alarms
}

// Alarms is the function of that name, for the item's new text. If it has any, Trust and TrustBoth need
// Decision.Confirmed.
func (i *Item) Alarms() (alarms []report.Finding) {
	if i.Files == nil {
		return Alarms(i.Server, *i.New, nil)
	}
	var quota report.Quota
	for _, c := range i.Files {
		alarms = append(alarms, quota.Trim(AlarmsOnChange(c))...)
	}
	report.SortFindings(alarms)
	return alarms
}

// AlarmsOnChange is Alarms for the text that a change brings, if any. Of a file, only the findings that are new count,
// since a long one is seldom free of any.
func AlarmsOnChange(c drift.Change) []report.Finding {
	switch {
	case c.New == nil:
		return nil
	case c.Kind != catalog.File:
		return Alarms(c.Server, *c.New, nil)
	}
	return report.OnDefinition(c.Server, *c.New, slices.DeleteFunc(inspect.Gained(c.Before(), c.New, nil), isMild))
}

func isMild(hit inspect.Hit) bool { return hit.Severity < inspect.High }

// alarmsOn judges each text once. However many findings there are, the worst of each text is among those returned.
func alarmsOn(items []*Item) []report.Finding {
	var alarms []report.Finding
	var quota report.Quota
	judged := map[text]bool{}
	for _, item := range items {
		if !judged[item.text()] {
			judged[item.text()] = true
			alarms = append(alarms, quota.Trim(item.Alarms())...)
		}
	}
	report.SortFindings(alarms)
	return alarms
}

// unconfirmed returns the alarms on the items that the decision would trust without a confirmation.
func (d Decision) unconfirmed(steps []step) []report.Finding {
	confirmed := setOf(d.Confirmed)
	var items []*Item
	for _, step := range steps {
		if step.choice.Trusts() && !confirmed[step.item.Basis] {
			items = append(items, step.item)
		}
	}
	return alarmsOn(items)
}

// confirmWord is no answer to any other question, so that habit cannot type it.
const confirmWord = "confirm"

// ConfirmAlarms is the second action at a terminal: it repeats the findings, and asks for a word. With no alarms it
// asks nothing, and returns true.
func ConfirmAlarms(person *term.Person, style report.Style, alarms []report.Finding) bool {
	return ConfirmFindings(person, style, "This would let the model read text", alarms)
}

// ConfirmFindings is ConfirmAlarms for findings on more than text. Effect starts the heading.
func ConfirmFindings(person *term.Person, style report.Style, effect string, alarms []report.Finding) bool {
	if len(alarms) == 0 {
		return true
	}
	report.SortFindings(alarms)
	heading := effect + " with " + report.Tally(alarms) + ":"
	fmt.Fprintf(person.Out, "\n%s\n", style.Bold(style.Red(heading)))
	title := ""
	for i, alarm := range alarms {
		if next := Title(alarm.Server, alarm.Kind, alarm.Name); next != title {
			title = next
			fmt.Fprintf(person.Out, "  %s\n", style.Bold(escape.Line(title)))
		}
		report.WriteFindingNotes(person.Out, style, "    ", alarms[i:i+1])
	}
	question := fmt.Sprintf("To trust it anyway, type the word %q. Anything else does not:", confirmWord)
	return person.ConfirmByWord(question, confirmWord)
}
