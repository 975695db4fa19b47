package page

import (
	"fmt"
	"net/http"
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store/signing"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// stampView is how the review stands. An open page asks for it every few seconds.
type stampView struct {
	// Stamp changes when there is something else to review, or when a lock is lost or found.
	Stamp    catalog.Digest `json:"stamp"`
	Waiting  int            `json:"waiting"`
	Problems []string       `json:"problems"`
	// Unread tells of the settings in which a changed launch would go unseen.
	Unread []string `json:"unread"`
	// Gone names the locks that have sightings and no longer exist.
	Gone   []string `json:"gone"`
	NoLock bool     `json:"noLock"`
	// Offered counts the updates, which don't wait.
	Offered   int  `json:"offered"`
	HasFrozen bool `json:"hasFrozen"`

	offers []offer
}

// stampOf takes the snapshot's open items.
func (p *Page) stampOf(snapshot *review.Snapshot, items []*review.Item) stampView {
	view := stampView{
		Problems: problemViews(snapshot.Problems),
		Unread:   problemViews(snapshot.UnreadSettings()),
		NoLock:   snapshot.HasNoLock,
	}
	for _, id := range snapshot.Gone {
		view.Gone = append(view.Gone, p.lockTitle(id))
	}
	all := fmt.Append(nil, view.Problems, view.Unread, view.Gone, view.NoLock)
	found := p.offers(snapshot)
	view.offers, view.Offered, view.HasFrozen = found.offers, len(found.offers)+found.withoutCard, found.hasFrozen
	for _, o := range view.offers {
		all = fmt.Append(all, o.digest())
	}
	for _, item := range items {
		all = fmt.Append(all, item.Basis, item.Standing, item.Uses())
		if item.Standing == review.Waiting {
			view.Waiting++
		}
	}
	view.Stamp = catalog.Sum(all)
	return view
}

func (p *Page) stampNow() stampView {
	snapshot := p.load()
	return p.stampOf(snapshot, snapshot.Open())
}

func (p *Page) stamp(*http.Request) (any, error) { return p.stampNow(), nil }

type reviewView struct {
	stampView `json:",inline"`
	Cards     report.Lazy[cardView] `json:"cards"`
	Updates   []updateView          `json:"updates"`
	Locks     map[string]lockView   `json:"locks"`
}

type updateView struct {
	Title string `json:"title"`
}

type lockView struct {
	Title    string `json:"title"`
	SignedBy string `json:"signedBy,omitzero"`
	Problem  string `json:"problem,omitzero"`
}

func (p *Page) review(*http.Request) (any, error) {
	snapshot := p.load()
	items := snapshot.Told(time.Time{})
	cards := p.deck.Cards(snapshot, items)
	view := reviewView{stampView: p.stampOf(snapshot, items), Locks: map[string]lockView{}}
	updateOf := map[*review.Card]int{}
	for i, update := range review.Updates(cards) {
		view.Updates = append(view.Updates, updateView{escape.Line(update.Title())})
		if _, known := view.Locks[update.Lock]; !known {
			view.Locks[update.Lock] = p.lockViewOf(update.Lock)
		}
		for _, card := range update.Cards {
			updateOf[card] = i
		}
	}
	view.Cards = func(yield func(cardView) bool) {
		var screen screen
		for _, card := range cards {
			shown := cardViewOf(card, p.Me, &screen)
			shown.Update = updateOf[card]
			if !yield(shown) {
				return
			}
		}
	}
	return view, nil
}

func (p *Page) lockViewOf(id string) lockView {
	view := lockView{Title: p.lockTitle(id)}
	if key, err := review.SigningKey(p.State, id); err != nil {
		view.Problem = escape.Line(err.Error())
	} else if key != nil {
		view.SignedBy = signing.Fingerprint(key.Public)
	}
	return view
}
