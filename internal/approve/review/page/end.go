package page

import "net/http"

// An ending lets an open page tell that the review is over, which a call that fails cannot tell it.
type ending struct {
	over chan struct{}
	// last is how the review stood. It is set before over is closed.
	last stampView
}

func (p *Page) done(*http.Request) (any, error) {
	defer p.finished()
	return p.stampNow(), nil
}

// awaitEnd answers when the review ends.
func (p *Page) awaitEnd(w http.ResponseWriter, r *http.Request) {
	if p.gate.admits(r) {
		select {
		case <-p.ending.over:
		case <-r.Context().Done():
			return
		}
	}
	if !p.gate.admits(r) { // a new code may have been made meanwhile
		reply(w, http.StatusUnauthorized, failure{needsCode})
		return
	}
	reply(w, http.StatusOK, p.ending.last)
}

// announceEnd waits for a decision that is being saved.
func (p *Page) announceEnd() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ending.last = p.stampNow()
	close(p.ending.over)
}
