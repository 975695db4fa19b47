package guard

import (
	"fmt"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
)

// The walks that the guard makes for itself. The overview in listing.go says when, and what depends on them.

const (
	// pageTimeout is how long an idle server may take over a page that we asked for.
	pageTimeout = 20 * time.Second
	// startAllowance is added to that until the server has said anything: a stateless client may call while it starts.
	startAllowance = 40 * time.Second
	// busyPageTimeout applies while calls are running, since some servers do one thing at a time.
	busyPageTimeout = 10 * time.Minute
	// followUpInterval keeps a server that announces a change after every list from holding us in a loop.
	followUpInterval = time.Second
)

// followUp lists in the background, so that a change is on record even if the client never looks or calls.
func (s *Session) followUp(l *listing) {
	if !l.followUpDue || l.own != nil || s.serverErr != nil {
		return
	}
	now := s.config.Now()
	if now.Sub(l.lastFollowUp) < followUpInterval {
		return // a later Tick starts it
	}
	l.followUpDue = false
	l.lastFollowUp = now
	s.startOwnWalk(l)
}

func (s *Session) startOwnWalk(l *listing) {
	l.own = s.newWalk(l)
	params := jsonrpc.Fields{}
	if l.omitsParams {
		params = nil
	}
	s.askForPage(l.own, params)
}

func (s *Session) askForPage(w *walk, params jsonrpc.Fields) {
	if len(w.listing.meta) > 0 {
		params = params.With("_meta", w.listing.meta.JSON())
	}
	w.request = s.ids.forGuard(w.listing.caller)
	w.askedAt = s.config.Now()
	w.idleSince = w.askedAt
	s.pending[w.request] = request{role: ownPage, walk: w}
	s.out.ToServer(jsonrpc.Request(w.request, w.listing.Method, params))
}

// ownPage takes the server's answer to askForPage.
func (s *Session) ownPage(w *walk, m *jsonrpc.Message) {
	l := w.listing
	if failure := m.Err(); failure != nil {
		hasNoSuchList := failure.Code == jsonrpc.CodeMethodNotFound && len(w.pages) == 0
		if !hasNoSuchList {
			s.config.Recorder.Noted(l.Method + " failed: " + failure.Error())
			s.ownWalkFailed(w, fmt.Errorf("it answered %s with error %d", l.Method, failure.Code))
			return
		}
		m = &jsonrpc.Message{Body: jsonrpc.Fields{}.With(l.Kind.Field(), []byte("[]"))}
	}
	s.refreshPins()
	_, next, err := s.advance(w, m)
	switch {
	case err != nil:
		s.ownWalkFailed(w, err)
	case next != "":
		s.askForPage(w, jsonrpc.Fields{}.With("cursor", m.Body.Get("nextCursor")))
	default:
		l.own = nil
		s.judgeQueue(w, nil)
	}
}

func (s *Session) ownWalkFailed(w *walk, cause error) {
	w.listing.own = nil
	w.listing.invalidate()
	s.refreshPins()
	s.reportEvidence(w.listing)
	s.judgeQueue(w, cause)
}

// expireOwnWalk fails our walk if the server has taken too long over its page.
func (s *Session) expireOwnWalk(l *listing) {
	w := l.own
	if w == nil {
		return
	}
	now := s.config.Now()
	switch {
	case s.count(passed, resourceRequest) > 0:
		w.idleSince = now
	case !s.serverSpoke:
		w.idleSince = w.askedAt.Add(startAllowance)
	}
	if now.Sub(w.idleSince) >= pageTimeout || now.Sub(w.askedAt) >= busyPageTimeout {
		s.cancelOwn(w.request)
		s.Fail(w.request, fmt.Errorf("it did not answer %s in time", l.Method))
	}
}
