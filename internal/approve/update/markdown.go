package update

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/text/lazy"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

const (
	// longestBody is in bytes. GitHub takes 65,536 characters, and the summary needs some of them.
	longestBody = 55_000
	// leastRoom is enough for a card's first points.
	leastRoom = 2_000
)

// WriteMarkdown writes the report as the body of a pull request. If not all fits, no card takes another's share.
func (r *Report) WriteMarkdown(w io.Writer) error { return r.writeMarkdown(w, time.Now()) }

func (r *Report) writeMarkdown(w io.Writer, now time.Time) error {
	var cards []*Card
	for _, u := range r.Updates {
		card := u.Card(now)
		if u.Decision != "" {
			card.Step += " (" + string(u.Decision) + ")"
		}
		cards = append(cards, card)
	}
	slices.SortStableFunc(cards, func(a, b *Card) int { return len(b.Points()) - len(a.Points()) })

	var b body
	for i, card := range cards {
		b.takeShare(len(cards) - i + 1) // the last share is for what follows the cards
		b.addCard(card)
	}
	b.takeShare(1)
	b.addProblems("Not checked", r.Errors)
	if len(r.Advisories) > 0 {
		b.add("\n### Advisories\n\n")
	}
	for _, f := range r.Advisories {
		b.addLine(against("the approved release of "+shortName(f.Server), []report.Finding{f})[0])
	}
	b.addProblems("Notes", r.Notes)

	summary := r.markdownSummary(cards)
	if b.leftOut > 0 {
		summary += "\n\n**" + report.Count(b.leftOut, "item") + " left out, for lack of room.** " +
			"`mcptack update --dry-run` shows everything, with the lock as it was before the update."
	}
	_, err := fmt.Fprintf(w, "## MCP server updates\n\n%s\n%s", summary, b.text.String())
	return err
}

func (r *Report) markdownSummary(cards []*Card) string {
	var sentences []string
	if len(cards) > 0 {
		sentences = append(sentences, report.Count(len(cards), "update")+".")
	} else if len(r.Errors) == 0 {
		sentences = append(sentences, "No updates.")
	}
	points := 0
	for _, card := range cards {
		points += len(card.Points())
	}
	if points > 0 {
		sentences = append(sentences, "**"+report.Count(points, "point")+" to look at**, marked 🛑 or ⚠️.")
	}
	if len(r.Current) > 0 && len(cards)+len(r.Errors) > 0 {
		sentences = append(sentences, "No update for "+escape.Markdown(listSome(r.Current))+".")
	}
	if len(r.Advisories) > 0 {
		sentences = append(sentences, "**There are advisories against approved releases.**")
	}
	if len(r.Errors) > 0 {
		sentences = append(sentences, "Not everything could be checked: "+report.Count(len(r.Errors), "error")+".")
	}
	return strings.Join(sentences, " ")
}

// A body is Markdown of a bounded length. Each item is added whole, or counted as left out.
type body struct {
	text strings.Builder
	// room is how many bytes the part that is being written may still take.
	room    int
	leftOut int
}

// takeShare gives the next of so many parts its share of the room that is left.
func (b *body) takeShare(parts int) {
	left := longestBody - b.text.Len()
	b.room = min(left, max(left/parts, leastRoom))
}

func (b *body) add(item string) (fits bool) {
	if len(item) > b.room {
		b.leftOut++
		return false
	}
	b.room -= len(item)
	b.text.WriteString(item)
	return true
}

func (b *body) addCard(c *Card) {
	if !b.add("\n### " + escape.Markdown(c.Server+": "+c.Step) + "\n") {
		return
	}
	for _, section := range c.Sections {
		b.add("\n**" + section.Title + "**\n\n")
		for _, line := range section.Lines {
			b.addLine(line)
		}
	}
	if len(cohortsOf(c.Changes)) == 0 {
		return
	}
	b.add("\n**Changes**\n\n")
	for _, block := range report.Blocks(c.Changes) {
		var item strings.Builder
		block.WriteMarkdown(&item)
		b.add(item.String())
	}
}

func (b *body) addLine(l Line) {
	item := withAddressesAsCode(l.Text)
	switch l.Weight {
	case Alarm:
		item = "🛑 <b>" + item + "</b>"
	case Attention:
		item = "⚠️ " + item
	case Gap:
		item = "❔ " + item
	case Ordinary:
	}
	if l.Quote != "" {
		item += "\n  - <code>" + withAddressesAsCode(l.Quote) + "</code>"
	}
	b.add("- " + item + "\n")
}

var mailAddress = lazy.Regexp(`[\w.+-]+@[\w-]+(\.[\w-]+)+`)

// withAddressesAsCode escapes text, and leaves each mail address in one piece, so that a search of the file finds it.
func withAddressesAsCode(text string) string {
	var out strings.Builder
	end := 0
	for _, at := range mailAddress().FindAllStringIndex(text, -1) {
		out.WriteString(escape.Markdown(text[end:at[0]]) + "`" + text[at[0]:at[1]] + "`")
		end = at[1]
	}
	return out.String() + escape.Markdown(text[end:])
}

func (b *body) addProblems(heading string, problems []report.Problem) {
	if len(problems) > 0 {
		b.add("\n### " + heading + "\n\n")
	}
	for _, problem := range problems {
		where, message := shortName(problem.Where()), escape.Cut(problem.Message, 2*longestQuote)
		b.add("- <b>" + escape.Markdown(where) + "</b>" + escape.Markdown(message) + "\n")
	}
}
