package review

import (
	"slices"

	"github.com/mcptack/mcptack/internal/ui/report"
)

// Update is all of a server's cards of one standing, which one decision can settle. Servers that share a card share
// the update, so a changed launch comes with the tools that its guard has seen since, in every entry that has them.
type Update struct {
	Lock    string
	Servers []string // sorted
	Cards   []*Card  // in the order in which they were given

	first    *Card
	standing Standing
}

// Updates puts each card into one update. They come in the order of their first cards.
func Updates(cards []*Card) []*Update {
	var updates []*Update
	for left := slices.Clone(cards); len(left) > 0; {
		update := updateOf(left[0], left)
		updates = append(updates, update)
		left = slices.DeleteFunc(left, update.covers)
	}
	return updates
}

// updateOf starts with the servers of one of the cards, and takes in others until no card brings a further server.
func updateOf(card *Card, cards []*Card) *Update {
	u := &Update{Lock: card.Items[0].Lock, Servers: card.Servers, first: card, standing: card.Items[0].Standing}
	for {
		u.Cards = slices.DeleteFunc(slices.Clone(cards), func(other *Card) bool { return !u.covers(other) })
		servers := serversOf(u.Items())
		if len(servers) == len(u.Servers) {
			return u
		}
		u.Servers = servers
	}
}

func (u *Update) covers(card *Card) bool {
	return card.Items[0].Standing == u.standing && u.sharesServer(card)
}

func (u *Update) sharesServer(card *Card) bool {
	if card.Items[0].Files != nil { // it is a whole update already
		return card == u.first
	}
	isOurs := func(server string) bool { return slices.Contains(u.Servers, server) }
	return card.Items[0].Lock == u.Lock && slices.ContainsFunc(card.Servers, isOurs)
}

// Items returns those of all of its cards.
func (u *Update) Items() []*Item { return ItemsOf(u.Cards) }

// Title counts each change once, however many of the servers have it. It is not escaped.
func (u *Update) Title() string {
	return report.Count(countTexts(u.Items()), "change") + " of " + list(u.Servers)
}

func serversOf(items []*Item) []string {
	servers := make([]string, len(items))
	for i, item := range items {
		servers[i] = item.Server
	}
	slices.Sort(servers)
	return slices.Compact(servers)
}

func countTexts(items []*Item) int {
	texts := map[text]bool{}
	for _, item := range items {
		texts[item.text()] = true
	}
	return len(texts)
}
