package page

import (
	"errors"
	"io"
	"net/http"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// maxRequest leaves room for a decision about every definition that a server may have.
const maxRequest = 8 << 20

const needsCode = "This page needs the code from the terminal."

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
			reply(w, http.StatusUnauthorized, failure{needsCode})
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
