package update

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

const (
	// longestBody is in bytes. GitHub takes 65,536 characters, and whoever opens the pull request may add some.
	longestBody = 60_000
	// mostCards leaves each card room for what deserves attention.
	mostCards = 25
	// noteRoom is kept free in each part of the body, to say what was left out of it.
	noteRoom = 300

	seeAll = "`mcptack update --dry-run` shows everything, with the lock as it was before the update."
)

// WriteMarkdown writes the report as the body of a pull request. If not all fits, no card takes room from another.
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
	head := "## MCP server updates\n\n" + r.markdownSummary(cards) + "\n"
	needsAttention := func(c *Card) int { return min(c.Count(Attention), 1) }
	slices.SortStableFunc(cards, func(a, b *Card) int { return needsAttention(b) - needsAttention(a) })

	var parts []*bodyPart
	for _, card := range cards[:min(len(cards), mostCards)] {
		parts = append(parts, card.markdown())
	}
	if len(cards) > mostCards {
		parts = append(parts, markdownOfOthers(cards[mostCards:]))
	}
	parts = append(parts,
		markdownOfAdvisories(r.Advisories),
		markdownOfProblems("Not checked", r.Errors),
		markdownOfProblems("Notes", r.Notes))
	shareRoom(parts, longestBody-len(head))
	body := head
	for _, p := range parts {
		body += p.String()
	}
	_, err := io.WriteString(w, body)
	return err
}

func (r *Report) markdownSummary(cards []*Card) string {
	var sentences []string
	if len(cards) > 0 {
		sentences = append(sentences, report.Count(len(cards), "update")+".")
	} else if len(r.Errors) == 0 {
		sentences = append(sentences, "No updates.")
	}
	if len(r.Current) > 0 && len(cards)+len(r.Errors) > 0 {
		sentences = append(sentences, "No update for "+escape.Markdown(listSome(r.Current))+".")
	}
	if len(r.Advisories) > 0 {
		sentences = append(sentences, "**There are advisories that no update fixes.**")
	}
	points := 0
	for _, card := range cards {
		points += card.Count(Attention)
	}
	if points > 0 {
		sentences = append(sentences, "**"+report.Count(points, "point")+" to look at**, marked ⚠️.")
	}
	if len(r.Errors) > 0 {
		sentences = append(sentences, "Not everything could be checked: "+report.Count(len(r.Errors), "error")+".")
	}
	return strings.Join(sentences, " ")
}

func (c *Card) markdown() *bodyPart {
	p := &bodyPart{}
	p.add(headingRank, "\n### %s: %s\n", escape.Markdown(c.Server), escape.Markdown(c.Step))
	for _, section := range c.Sections {
		p.add(headingRank, "\n**%s**\n\n", section.Title)
		for _, line := range section.Lines {
			line.addTo(p)
		}
	}
	if !c.hasDiff() {
		return p
	}
	p.add(headingRank, "\n**Changes**\n\n")
	for _, block := range report.Blocks(c.Changes) {
		var text capped
		block.WriteMarkdown(&text)
		p.items = append(p.items, text.asItem())
	}
	return p
}

func (l Line) addTo(p *bodyPart) {
	text, quote := escape.Markdown(l.Text), ""
	if l.Quote != "" {
		quote = "  - <code>" + escape.Markdown(l.Quote) + "</code>\n"
	}
	switch l.Weight {
	case Attention:
		p.add(markedRank, "- ⚠️ <b>%s</b>\n%s", text, quote)
	case Gap:
		p.add(markedRank, "- ❔ %s\n%s", text, quote)
	default:
		p.add(lineRank, "- %s\n%s", text, quote)
	}
}

func markdownOfOthers(cards []*Card) *bodyPart {
	p := &bodyPart{}
	p.add(headingRank, "\n### %s\n\n", report.Count(len(cards), "more update"))
	p.add(headingRank, "Their cards do not fit here. %s\n\n", seeAll)
	for _, card := range cards {
		line := Ordinary.line("Update of %s: %s", card.Server, card.Step)
		if card.Count(Attention) > 0 {
			line.Weight = Attention
		}
		line.addTo(p)
	}
	return p
}

func markdownOfAdvisories(advisories []report.Finding) *bodyPart {
	p := &bodyPart{}
	if len(advisories) > 0 {
		p.add(headingRank, "\n### Advisories\n\n")
	}
	for _, f := range advisories {
		against("the approved release of "+shortName(f.Server), []report.Finding{f})[0].addTo(p)
	}
	return p
}

func markdownOfProblems(heading string, problems []report.Problem) *bodyPart {
	p := &bodyPart{}
	if len(problems) > 0 {
		p.add(headingRank, "\n### %s\n\n", heading)
	}
	for _, problem := range problems {
		where, message := shortName(problem.Where()), escape.Cut(problem.Message, 2*longestQuote)
		p.add(lineRank, "- <b>%s</b>%s\n", escape.Markdown(where), escape.Markdown(message))
	}
	return p
}

// A bodyPart is a stretch of the body, made of items that are each shown whole or not at all.
type bodyPart struct {
	items []bodyItem
	room  int
}

type bodyItem struct {
	rank rank
	// text is "" if it could never fit.
	text string
}

// A rank says which items get room first.
type rank int

const (
	headingRank rank = iota
	markedRank
	lineRank
	changeRank
)

func (p *bodyPart) add(rank rank, format string, args ...any) {
	p.items = append(p.items, bodyItem{rank, fmt.Sprintf(format, args...)})
}

func (p *bodyPart) size() int {
	size := noteRoom
	for _, item := range p.items {
		size += len(item.text)
	}
	return size
}

// shareRoom gives the parts equal room, and what a short one leaves over to the longer ones.
func shareRoom(parts []*bodyPart, room int) {
	shortestFirst := slices.SortedStableFunc(slices.Values(parts), func(a, b *bodyPart) int {
		return cmp.Compare(a.size(), b.size())
	})
	for i, p := range shortestFirst {
		p.room = min(p.size(), room/(len(parts)-i))
		room -= p.room
	}
}

// String returns what fits, and says what does not.
func (p *bodyPart) String() string {
	room := p.room - noteRoom
	fits := make([]bool, len(p.items))
	var missing [changeRank + 1]int
	for rank := range changeRank + 1 {
		for i, item := range p.items {
			switch {
			case item.rank != rank:
			case item.text == "" || len(item.text) > room:
				missing[rank]++
			default:
				fits[i] = true
				room -= len(item.text)
			}
		}
	}
	var out strings.Builder
	for i, item := range p.items {
		if fits[i] {
			out.WriteString(item.text)
		}
	}
	var leftOut []string
	for rank, noun := range [...]string{markedRank: "marked line", lineRank: "other line", changeRank: "change"} {
		if noun != "" && missing[rank] > 0 {
			leftOut = append(leftOut, report.Count(missing[rank], noun))
		}
	}
	if len(leftOut) > 0 {
		fmt.Fprintf(&out, "\n**Left out, for lack of room: %s.** %s\n", strings.Join(leftOut, ", "), seeAll)
	}
	return out.String()
}

// capped keeps no more than could be shown.
type capped struct {
	text      bytes.Buffer
	overflows bool
}

func (c *capped) Write(p []byte) (int, error) {
	c.overflows = c.overflows || c.text.Len()+len(p) > longestBody
	if !c.overflows {
		c.text.Write(p)
	}
	return len(p), nil
}

func (c *capped) asItem() bodyItem {
	if c.overflows {
		return bodyItem{rank: changeRank}
	}
	return bodyItem{changeRank, c.text.String()}
}
