package page

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// maxRequest leaves room for a decision about every definition that a server may have.
const maxRequest = 8 << 20

type failure struct {
	Error string `json:"error"`
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := report.JSONLine(w, body); err != nil {
		panic(http.ErrAbortHandler) // so that the browser cannot take half an answer for all of it
	}
}

func readJSON(r *http.Request, into any) error {
	data, err := io.ReadAll(io.LimitReader(r.Body, maxRequest))
	if err != nil || jsontree.Unmarshal(data, into) != nil {
		return errors.New("the request could not be read")
	}
	return nil
}

func (p *Page) openSession(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Code string `json:"code"`
	}
	_ = readJSON(r, &request) // no code is a wrong one
	session := p.gate.redeem(request.Code)
	if session == "" {
		const wrongCode = "That code is wrong, or has been used. Press Enter in the terminal for a new one."
		reply(w, http.StatusUnauthorized, failure{wrongCode})
		return
	}
	p.say("The page is open, and the code is used up.")
	reply(w, http.StatusOK, struct {
		Session string `json:"session"`
	}{session})
}

func (p *Page) private(answer func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !p.gate.admits(r) {
			reply(w, http.StatusUnauthorized, failure{"This page needs the code from the terminal."})
			return
		}
		p.idle.Reset(idleLimit)
		p.mu.Lock()
		defer p.mu.Unlock()
		switch body, err := answer(r); {
		case err == nil:
			reply(w, http.StatusOK, body)
		case errors.Is(err, review.ErrStale):
			reply(w, http.StatusConflict, failure{err.Error()})
		default:
			reply(w, http.StatusBadRequest, failure{escape.Line(err.Error())})
		}
	}
}

func (p *Page) load() *review.Snapshot { return review.Load(p.State, p.Scope) }

func (p *Page) lockTitle(id string) string {
	if p.Short == nil {
		return escape.Line(p.State.LockPath(id))
	}
	return escape.Line(p.Short(p.State.LockPath(id)))
}

type stampView struct {
	Stamp   catalog.Digest `json:"stamp"`
	Waiting int            `json:"waiting"`
}

// stampOf changes when there is something else to review.
func stampOf(items []*review.Item) stampView {
	var all []byte
	waiting := 0
	for _, item := range items {
		all = fmt.Append(all, item.Basis, item.Standing)
		if item.Standing == review.Waiting {
			waiting++
		}
	}
	return stampView{catalog.Sum(all), waiting}
}

func (p *Page) stamp(*http.Request) (any, error) { return stampOf(p.load().Open()), nil }

type reviewView struct {
	stampView `json:",inline"`
	Cards     report.Lazy[cardView] `json:"cards"`
	Locks     map[string]lockView   `json:"locks"`
	Problems  []string              `json:"problems"`
}

type lockView struct {
	Title    string `json:"title"`
	SignedBy string `json:"signedBy,omitzero"`
	Problem  string `json:"problem,omitzero"`
}

func (p *Page) review(*http.Request) (any, error) {
	snapshot := p.load()
	items := snapshot.Told(time.Time{})
	view := reviewView{
		stampView: stampOf(items),
		Locks:     map[string]lockView{},
		Problems:  problemViews(snapshot.Problems),
	}
	cards := snapshot.Cards(items)
	view.Cards = func(yield func(cardView) bool) {
		var screen screen
		for _, card := range cards {
			if !yield(cardViewOf(card, p.Me, &screen)) {
				return
			}
		}
	}
	for _, card := range cards {
		if id := card.Items[0].Lock; view.Locks[id].Title == "" {
			view.Locks[id] = p.lockViewOf(id)
		}
	}
	return view, nil
}

type decideRequest struct {
	Choice review.Choice    `json:"choice"`
	Lock   string           `json:"lock"`
	Shown  []catalog.Digest `json:"shown"`
	Reason string           `json:"reason"`
}

func (p *Page) decide(r *http.Request) (any, error) {
	var request decideRequest
	if err := readJSON(r, &request); err != nil {
		return nil, err
	}
	snapshot := p.load()
	if snapshot.Locks[request.Lock] == nil {
		why := strings.Join(problemViews(snapshot.Problems), " ")
		return nil, fmt.Errorf("nothing was saved: the lock cannot be read, or is not part of this review. %s", why)
	}
	outcome, err := review.Decide(p.State, review.Decision{
		Choice: request.Choice,
		Lock:   request.Lock,
		Shown:  request.Shown,
		By:     p.Me,
		Reason: strings.TrimSpace(request.Reason),
	})
	if err != nil {
		return nil, err
	}
	result := struct {
		Summary  string `json:"summary"`
		Restarts string `json:"restarts"`
	}{escape.Line(outcome.Summary()), escape.Line(snapshot.Restarts(outcome))}
	// On the terminal too, so that a decision that the person did not make would be seen.
	p.say("%s %s", p.Style.Green(result.Summary), result.Restarts)
	return result, nil
}

func (p *Page) done(*http.Request) (any, error) {
	p.finished()
	return struct{}{}, nil
}
