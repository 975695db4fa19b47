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
}

// Updates puts each card into one update. They come in the order of their first cards.
func Updates(cards []*Card) []*Update {
	type member struct {
		serverKey
		standing Standing
	}
	memberOf := func(item *Item) member { return member{serverKey{item.Lock, item.Server}, item.Standing} }
	joinedTo := map[member]member{}
	leaderOf := func(item *Item) member {
		leader := memberOf(item)
		for {
			next, joined := joinedTo[leader]
			if !joined {
				return leader
			}
			leader = next
		}
	}
	for _, card := range cards {
		leader := leaderOf(card.Items[0])
		for _, item := range card.Texts[0] {
			if other := leaderOf(item); other != leader {
				joinedTo[other] = leader
			}
		}
	}

	var updates []*Update
	byLeader := map[member]*Update{}
	for _, card := range cards {
		leader := leaderOf(card.Items[0])
		if byLeader[leader] == nil {
			byLeader[leader] = &Update{Lock: leader.lock}
			updates = append(updates, byLeader[leader])
		}
		byLeader[leader].Cards = append(byLeader[leader].Cards, card)
	}
	for _, update := range updates {
		update.Servers = serversOf(update.Items())
	}
	return updates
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
