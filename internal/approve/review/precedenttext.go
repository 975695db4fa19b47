package review

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// mostPrecedents is how many a card tells of. It counts the others.
const mostPrecedents = 3

// Precedent says when the card's exact text was approved before, and what became of that, or is "".
func (c *Card) Precedent(me string) string {
	teller := precedentTeller{card: c, narrator: &Narrator{Me: me}, now: time.Now()}
	tales := teller.tales()
	var sentences []string
	for _, tale := range tales[:min(len(tales), mostPrecedents)] {
		sentences = append(sentences, teller.subject(tale.names)+" approved before, for "+list(tale.servers)+tale.rest)
	}
	if more := len(tales) - mostPrecedents; more > 0 {
		sentences = append(sentences, "mcptack log tells of "+report.Count(more, "more approval")+".")
	}
	return strings.Join(sentences, " ")
}

type precedentTeller struct {
	card     *Card
	narrator *Narrator
	now      time.Time
}

// tale is all the precedents of which the same is to be said.
type tale struct {
	names, servers []string
	rest           string // what follows the servers' names
}

// tales puts first what a person took back or turned down, and then what is approved now.
func (t precedentTeller) tales() []tale {
	precedents := slices.Clone(t.card.precedents)
	slices.SortStableFunc(precedents, func(a, b precedent) int { return cmp.Compare(b.weight(), a.weight()) })
	var tales []tale
	for _, alike := range groupBy(precedents, t.rest) {
		var names []string
		servers := map[string][]string{} // by name
		for _, p := range alike {
			if servers[p.name] == nil {
				names = append(names, p.name)
			}
			servers[p.name] = append(servers[p.name], p.server)
		}
		for _, names := range groupBy(names, func(name string) string { return strings.Join(servers[name], "\x00") }) {
			tales = append(tales, tale{names, servers[names[0]], t.rest(alike[0])})
		}
	}
	return tales
}

func (p precedent) weight() int {
	switch {
	case p.wasTakenBack():
		return 2
	case p.isApproved:
		return 1
	}
	return 0
}

func (t precedentTeller) subject(names []string) string {
	switch {
	case len(t.card.Texts) == 1:
		return "This exact text was"
	case len(names) == len(t.card.Texts):
		return "Each of these exact texts was"
	}
	return "The exact text of " + listSome(names) + " was"
}

func (t precedentTeller) rest(p precedent) string {
	var rest string
	if p.lock != t.card.Items[0].Lock {
		rest = " in " + p.lockPath
	}
	switch {
	case p.approval == nil:
		rest += "; the log doesn't say when or by whom."
	case pinsServer(*p.approval):
		rest += ", first pinned " + t.whenAndWho(*p.approval) + "."
	default:
		rest += ", " + t.whenAndWho(*p.approval) + because(p.approval.Reason)
	}
	switch {
	case p.isApproved:
		rest += " It is approved there now."
	case len(p.since) == 0 && p.lockIsRead:
		rest += " It is no longer approved there."
	}
	for _, e := range p.since {
		rest += " " + fateAfter(e) + " " + t.whenAndWho(e) + because(e.Reason)
	}
	return rest
}

func (t precedentTeller) whenAndWho(e store.Entry) string {
	if e.By == "" { // older releases did not say who pinned
		return Ago(e.Time, t.now)
	}
	return Ago(e.Time, t.now) + " by " + t.narrator.name(e.By)
}

func fateAfter(e store.Entry) string {
	switch {
	case e.Event == store.EventUndone:
		return "That was undone"
	case e.Event == store.EventBlocked:
		return "It was kept blocked"
	case forgetsServer(e):
		return "The server was forgotten"
	case e.Event == store.EventRevoked:
		return "It was switched off"
	case e.Digest == "":
		return "It was unpinned"
	}
	return "It was replaced"
}

// listSome is list for the first few names, and counts the others.
func listSome(names []string) string {
	const most = 5
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, report.Name(name))
	}
	if len(names) > most {
		shown = append(shown, report.Number(len(names)-most)+" more")
	}
	return list(shown)
}
