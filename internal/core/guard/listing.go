package guard

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

const (
	// pageTimeout is how long an idle server may take over a page that we asked for.
	pageTimeout = 20 * time.Second
	// startAllowance is added to that until the server has said anything: a stateless client may call while it starts.
	startAllowance = 40 * time.Second
	// busyPageTimeout applies while calls are running, since some servers do one thing at a time.
	busyPageTimeout = 10 * time.Minute
	// followUpInterval keeps a server that announces a change after every list from holding us in a loop.
	followUpInterval = time.Second
	// maxAttempts is how often we list again for waiting calls, if changes are announced meanwhile.
	maxAttempts = 3
	// maxPaused bounds the walks that a client has begun and not finished.
	maxPaused = 8
)

// listing is what we know of one of the server's lists.
type listing struct {
	protocol.List

	sighting catalog.Catalog // the latest whole one; nil before the first
	pages    []*page         // that it was made from
	seenAt   time.Time
	seenBy   int  // the number of the walk that saw it
	current  bool // nothing has cast doubt on it since
	epoch    int  // counts those doubts
	verdicts map[string]knownVerdict

	walks    int              // how many were started
	own      *walk            // ours, if one is under way
	paused   map[string]*walk // the client's, by the cursor that continues each
	waiting  []heldCall
	meta     jsonrpc.Fields // the latest caller's _meta
	wanted   bool           // a follow-up is due
	followed time.Time

	listedToClient bool
	mayAnnounce    bool // as far as we know, the server announces changes
}

// walk is one pass through the pages of a list.
type walk struct {
	listing *listing
	number  int
	epoch   int
	started time.Time
	// partial is set when the client starts at a cursor that we didn't see given out.
	partial bool

	collected catalog.Pages
	pages     []*page
	shown     map[string]bool // names on the earlier pages

	// Of our own walks only.
	attempt int
	request jsonrpc.ID
	askedAt time.Time
	idleAt  time.Time
}

func (l *listing) invalidate() {
	l.current = false
	l.epoch++
}

// setCaller remembers whose _meta to list with. The progress token belongs to the caller's own request.
func (l *listing) setCaller(m *jsonrpc.Message) {
	l.meta = jsonrpc.ParseFields(bytes.Clone(m.Body.Get("_meta"))).With("progressToken", nil)
}

func (s *Session) newWalk(l *listing) *walk {
	l.walks++
	s.subscribe(l)
	return &walk{listing: l, number: l.walks, epoch: l.epoch, started: s.config.Now()}
}

// clientWalk returns the walk that a client's list request starts or continues.
func (s *Session) clientWalk(l *listing, m *jsonrpc.Message) *walk {
	l.setCaller(m)
	cursor := protocol.Cursor(m.Body.Get("cursor"), protocol.IsStateless(l.meta))
	if w := l.paused[cursor]; w != nil {
		delete(l.paused, cursor)
		return w
	}
	w := s.newWalk(l)
	w.partial = cursor != ""
	return w
}

func (l *listing) pause(w *walk, cursor string) {
	if l.paused == nil || len(l.paused) >= maxPaused {
		l.paused = map[string]*walk{}
	}
	l.paused[cursor] = w
}

// advance adds a page to a walk. A page that disagrees with the sighting puts it in doubt at once.
func (s *Session) advance(w *walk, result jsonrpc.Fields) (p *page, next string, err error) {
	l := w.listing
	var previous *page
	if len(w.pages) < len(l.pages) {
		previous = l.pages[len(w.pages)]
	}
	if p, err = readPage(l.Kind, result, previous, s.config.Pages); err != nil {
		return nil, "", err
	}
	if p != previous && l.sighting != nil && slices.ContainsFunc(p.definitions, l.contradicts) {
		if w.epoch == l.epoch {
			w.epoch++
		}
		l.invalidate()
	}
	next = protocol.NextCursor(result)
	w.pages = append(w.pages, p)
	if err := w.collected.Add(p.definitions, next); err != nil {
		return nil, "", err
	}
	if next == "" && !w.partial {
		s.adopt(w)
	}
	return p, next, nil
}

func (l *listing) contradicts(def catalog.Definition) bool {
	known := l.sighting.Find(l.Kind, def.Name)
	return known == nil || known.Digest != def.Digest && known.Ambiguity == ""
}

// adopt makes a finished walk the sighting, unless a later one finished first.
func (s *Session) adopt(w *walk) {
	l := w.listing
	if w.number < l.seenBy && w.epoch != l.epoch {
		return
	}
	if l.sighting == nil || !slices.Equal(w.pages, l.pages) {
		l.sighting = catalog.Catalog{}
		l.sighting.Set(l.Kind, w.collected.Definitions)
	}
	l.pages, l.seenAt, l.seenBy, l.current = w.pages, w.started, w.number, w.epoch == l.epoch
	l.wanted = l.wanted && !l.current
	s.config.Recorder.Saw(s.client, l.sighting)
}

// followUp lists in the background, so that a change is on record even if the client never looks or calls.
func (s *Session) followUp(l *listing) {
	if now := s.config.Now(); l.wanted && l.own == nil && s.serverErr == nil && now.Sub(l.followed) >= followUpInterval {
		l.wanted, l.followed = false, now
		s.startOwnWalk(l, 1)
	}
}

func (s *Session) startOwnWalk(l *listing, attempt int) {
	l.own = s.newWalk(l)
	l.own.attempt = attempt
	s.askForPage(l.own, nil)
}

func (s *Session) askForPage(w *walk, params jsonrpc.Fields) {
	if len(w.listing.meta) > 0 {
		params = params.With("_meta", w.listing.meta.JSON())
	}
	w.request, w.askedAt = s.newID(), s.config.Now()
	w.idleAt = w.askedAt
	s.pending[w.request] = request{role: ownPage, walk: w}
	s.out.ToServer(jsonrpc.Request(w.request, w.listing.Method, append(jsonrpc.Fields{}, params...)))
}

func (s *Session) ownPage(w *walk, m *jsonrpc.Message) {
	l, result := w.listing, m.Body
	if failure := m.Err(); failure != nil {
		if failure.Code != jsonrpc.CodeMethodNotFound || len(w.pages) > 0 {
			s.config.Recorder.Noted(l.Method + " failed: " + failure.Error())
			s.ownWalkFailed(w, fmt.Errorf("it answered %s with error %d", l.Method, failure.Code))
			return
		}
		result = jsonrpc.Fields{}.With(l.Kind.Field(), []byte("[]"))
	}
	_, next, err := s.advance(w, result)
	switch {
	case err != nil:
		s.ownWalkFailed(w, err)
	case next != "":
		s.askForPage(w, jsonrpc.Fields{}.With("cursor", result.Get("nextCursor")))
	case !l.current && len(l.waiting) > 0 && w.attempt < maxAttempts:
		s.startOwnWalk(l, w.attempt+1)
	case !l.current && w.number < l.seenBy:
		s.ownWalkFailed(w, errors.New("its list keeps changing"))
	default:
		l.own = nil
		s.release(w, nil)
	}
}

func (s *Session) ownWalkFailed(w *walk, cause error) {
	w.listing.own = nil
	w.listing.invalidate()
	s.release(w, cause)
}

func (s *Session) expireOwnWalk(l *listing) {
	w, now := l.own, s.config.Now()
	if w == nil {
		return
	}
	if s.count(passed) > 0 {
		w.idleAt = now
	} else if !s.heard {
		w.idleAt = w.askedAt.Add(startAllowance)
	}
	if now.Sub(w.idleAt) >= pageTimeout || now.Sub(w.askedAt) >= busyPageTimeout {
		s.out.ToServer(jsonrpc.Notification(protocol.Cancelled, jsonrpc.Fields{}.With("requestId", []byte(w.request))))
		s.Fail(w.request, fmt.Errorf("it did not answer %s in time", l.Method))
	}
}
