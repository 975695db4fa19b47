package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// These are the answers beside the choices, whose words are their own names.
const (
	wordWhole = "whole"
	wordEach  = "each"
	wordAll   = "all"
	wordFull  = "full"
	wordUndo  = "undo"
	wordSkip  = "skip"
	wordQuit  = "quit"
)

// option is one answer: its letter, a word that does as well, and what it means.
type option struct {
	key, word, label string
	// These are set if it decides something.
	choice Choice
	items  []*Item
}

// answer is an option, with what was typed after it.
type answer struct {
	option
	leftOut []*Item
	reason  string
}

// keyOf is "" for switching off, which stops a tool that works, and so is typed in full.
func keyOf(choice Choice) string {
	return map[Choice]string{Block: "k", Trust: "t", TrustBoth: "b", Hold: "h"}[choice]
}

// options offers what is open.
func (t *Terminal) options(q question) []option {
	items := ItemsOf(q.cards)
	var options []option
	offer := func(key, word, label string) { options = append(options, option{key: key, word: word, label: label}) }
	if q.update != nil {
		label := "Trust the whole update: " + q.update.Title() + exceptions(Trust, q.update.Items())
		options = append(options, option{"w", wordWhole, label, Trust, q.update.Items()})
	}
	for _, choice := range Choices {
		if slices.ContainsFunc(items, func(item *Item) bool { return item.WhyNot(choice) == "" }) {
			label := labelFor(choice, items) + exceptions(choice, items)
			options = append(options, option{keyOf(choice), string(choice), label, choice, items})
		}
	}
	if parts := partsOf(items); len(parts) > 1 {
		what := onlyIf(countTexts(items) == 1, " servers")
		if items[0].Files != nil {
			what = ""
		}
		offer("e", wordEach, fmt.Sprintf("Decide each of the %d%s by itself", len(parts), what))
	}
	if len(q.others) > 0 {
		all := slices.Concat(items, ItemsOf(q.others))
		offer("a", wordAll, fmt.Sprintf("Show all %s of %s, to decide them at once",
			report.Count(countTexts(all), "change"), list(serversOf(all))))
	}
	if items[0].Files != nil {
		offer("f", wordFull, "Show every change, or with f NAME all of one file")
	} else {
		offer("f", wordFull, "Show the full text")
	}
	if len(t.made) > 0 {
		offer("u", wordUndo, "Undo the decision about "+titleOfAll(t.made[len(t.made)-1].Items))
	}
	offer("s", wordSkip, "Skip for now")
	offer("q", wordQuit, "Quit")
	return options
}

// labelFor says how much a choice covers, and what it brings that its name doesn't tell.
func labelFor(choice Choice, items []*Item) string {
	label := choice.Label()
	if texts := countTexts(items); texts > 1 {
		label += fmt.Sprintf(", for these %d", texts)
	}
	switch {
	case items[0].Files != nil && choice == Trust:
		return "Trust this update, with all of its files"
	case items[0].Files != nil:
		return "Keep blocking: the lock keeps the approved files"
	case choice == Block && slices.ContainsFunc(items, isUnguardedLaunch):
		return label + ": an agent with no guard still starts this launch"
	case choice == Block && slices.ContainsFunc(items, isLaunch):
		return label + ": the guard will not start this launch"
	case choice == SwitchOff:
		return label + ": no version is listed or runs, and you are not asked again"
	}
	return label
}

func isLaunch(item *Item) bool { return item.Kind == catalog.Launch }

func isUnguardedLaunch(item *Item) bool {
	isUnguarded := func(use Use) bool { return use.Protection != coverage.Guarded }
	return isLaunch(item) && slices.ContainsFunc(item.Uses(), isUnguarded)
}

// exceptions tells of the items that a choice is not open for.
func exceptions(choice Choice, items []*Item) string {
	steps, untouched := Decision{Choice: choice}.steps(items)
	var blocked []*Item
	for _, step := range steps {
		if step.choice != choice {
			blocked = append(blocked, step.item)
		}
	}
	var notes []string
	if len(untouched) > 0 {
		notes = append(notes, "this leaves "+titleOfAll(untouched)+" undecided")
	}
	if len(blocked) > 0 {
		notes = append(notes, "this keeps "+titleOfAll(blocked)+" blocked, which cannot be approved")
	}
	return onlyIf(len(notes) > 0, " ("+strings.Join(notes, "; ")+")")
}

// ask has no default: a stray Enter decides nothing.
func (t *Terminal) ask(q question) (answer, error) {
	options := t.options(q)
	prompt := t.showOptions(q, options)
	var typed []string
	for _, o := range options {
		typed = append(typed, cmp.Or(o.key, o.word))
	}
	for {
		line, err := t.Person.Ask(prompt)
		if err != nil {
			return answer{}, errQuit
		}
		word, rest := cutWord(line)
		i := slices.IndexFunc(options, func(o option) bool {
			return word != "" && (strings.EqualFold(word, o.key) || strings.EqualFold(word, o.word))
		})
		if i < 0 {
			t.say("Type one of these: %s", strings.Join(typed, " "))
			continue
		}
		a, err := readAnswer(options[i], rest, t.numbers)
		if err == nil {
			return a, nil
		}
		t.say("%s", t.Style.Red("Nothing was saved: "+escape.Line(err.Error())+"."))
	}
}

// showOptions returns the prompt that goes with them.
func (t *Terminal) showOptions(q question, options []option) (prompt string) {
	t.say("")
	var keys []string
	for _, o := range options {
		if o.key != "" {
			keys = append(keys, o.key)
		}
		t.say("%s  %s", t.Style.Bold(fmt.Sprintf("%3s", cmp.Or(o.key, o.word))), escape.Line(o.label))
		if o.word == wordWhole || o.choice == Trust && len(q.cards) > 1 {
			t.say("     To leave some out, type %s except NUMBER-OR-NAME... [because REASON]", o.key)
			t.say("     What you leave out is kept blocked, and waits again only if it changes again.")
		}
		if o.word == wordWhole {
			t.say("Or, for %s alone (%s):", t.labelOf(q.cards[0]), escape.Line(report.Name(q.cards[0].Title())))
		}
	}
	return fmt.Sprintf("Your choice, with a reason after it if you like [%s]:", strings.Join(keys, "/"))
}
