package guard

import (
	"bytes"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// # Overview
//
// A call names a tool or a prompt, but does not carry its definition. To judge the call, the guard must know what the
// server lists under that name now, and the client may have listed long ago, or never. So a Session keeps a listing
// for each of the server's lists: tools, prompts and resource templates. This comment describes one listing.
//
// A walk is one pass through the pages of the list. The sighting is the whole list, as a finished walk saw it. Calls
// are judged by the sighting. A page that the client asked for is judged by its own content instead (see page.go).
//
// # States
//
//	unseen  No walk has finished, and there is no sighting.
//	valid   Nothing has suggested a change since the walk that made the sighting began.
//	stale   There is a sighting, but the server's list may differ from it.
//
// A valid sighting is also fresh until Config.Fresh has passed since its walk began.
//
// # What makes a list stale
//
// Each of these events calls invalidate, which also starts a new generation:
//
//   - The server announces that the list has changed.
//   - A page of any walk has a name that the sighting lacks, or another digest for a name. This takes effect at once,
//     since the walk may never finish. (The digest of a name that the sighting has as ambiguous is not compared.)
//   - A page cannot be read, passes a limit of catalog.Pages, or is lost (see Session.Fail).
//   - The server answers a walk of our own with an error, or not in time.
//   - The server may have been replaced (see Session.Invalidate).
//
// # What makes it valid
//
// A walk that goes from the first page to the last becomes the sighting, and is reported to the Recorder. The list is
// then valid if the walk is still of the current generation, and stale if not: its first pages may predate a change.
// A change that the walk found on its own pages does not count against it.
//
// Walks can overlap. One of an old generation is discarded if a walk that began after it made the present sighting.
//
// # Who starts a walk
//
// The client starts one with each list request, unless the request's cursor continues a walk that it began earlier.
// A walk that starts at any other cursor is partial. Its pages are judged, but it never becomes the sighting.
//
// The guard starts a walk of its own (see ownwalk.go), which the client does not see, for two reasons:
//
//   - A call is queued.
//   - A follow-up is due, to put a change on record even if the client never lists or calls again. One falls due when
//     the server announces a change to a list that is in use, when a lost session is reopened and the list is stale,
//     and when a client's page that needed filtering leaves the list stale or unseen (under Warn: any page that has a
//     next one). Follow-ups start at most once in followUpInterval.
//
// # What happens to a call
//
// A call is judged at once if the sighting is fresh and has the call's name, and no other call is queued. It is
// refused at once if no list could help it: its name is ambiguous, the grant withholds the tool, or the lock is
// unusable and the policy is not Warn. Any other call joins the queue (see calls.go). It waits for the walk of our own
// that is under way, or for the next one if none is or if Config.Fresh is zero. When that walk ends:
//
//	the list is valid  The calls that waited for it are judged by the sighting, in order of arrival.
//	the list is stale  The guard walks again, up to maxAttempts walks in all. Then the calls are judged by what the
//	                   last walk saw, so that a server that announces a change during every walk stays usable. If that
//	                   walk was discarded, it counts as failed.
//	the walk failed    Every queued call is refused as Unchecked. Under Warn they are sent on, if the server is there.
//
// The end of a client's walk releases no call. A queued call that the client cancels just leaves the queue.
//
// # Invariants
//
//   - At most one walk of our own is under way, and one always is while a call is queued.
//   - Such a walk ends, provided that Tick is called: each page has a time limit, and the number of pages is bounded.
//     So every queued call is judged in the end, unless it is cancelled.
//   - The server has not been sent a queued call, so an answer with that call's id is ignored.
//   - A sighting is never changed, only replaced. The Recorder may keep it.

// maxPaused bounds the walks that a client has begun and not finished.
const maxPaused = 8

// listing is what we know of one of the server's lists.
type listing struct {
	protocol.List

	sighting   catalog.Catalog // nil until a walk has finished
	pages      []*page         // the sighting's pages, which the next walk reuses if it is sent the same bytes
	seenAt     time.Time       // when the sighting's walk began
	seenBy     int             // the number of that walk
	valid      bool            // false if the list is stale or unseen
	generation int             // counts the calls of invalidate

	verdicts map[string]cachedVerdict // by name

	walks  int              // how many were started, by the client or by us
	own    *walk            // ours, if one is under way
	paused map[string]*walk // the client's, by the cursor that continues each
	queue  []queuedCall     // in order of arrival
	meta   jsonrpc.Fields   // the _meta that our own requests carry; see setCaller

	followUpDue  bool
	lastFollowUp time.Time

	listedToClient bool // the client has had an answer to a list request, so it may hold a copy of the list
	mayAnnounce    bool // true unless the server's opening answer did not promise listChanged
}

// walk is one pass through the pages of a list.
type walk struct {
	listing *listing
	number  int // counts from 1, in the order in which the listing's walks began
	// generation equals the listing's for as long as nothing but this walk's own pages has invalidated the list.
	generation int
	started    time.Time
	// partial is set when the client starts at a cursor that continues no paused walk.
	partial bool

	collected catalog.Pages // the definitions so far, held to the limits on a list
	pages     []*page
	shown     map[string]bool // the names that the client was shown; nil if none can come twice

	// These are set for our own walks only.
	attempt   int        // 1, or more if the walk is repeated because the last one ended stale
	request   jsonrpc.ID // of the page that we are waiting for
	askedAt   time.Time  // when we asked for that page
	idleSince time.Time  // when pageTimeout starts to run for it
}

// invalidate makes the list stale, and puts the walks that are under way in an old generation.
func (l *listing) invalidate() {
	l.valid = false
	l.generation++
}

// setCaller remembers whose _meta to list with. The progress token belongs to the caller's own request.
func (l *listing) setCaller(m *jsonrpc.Message) {
	l.meta = jsonrpc.ParseFields(bytes.Clone(m.Body.Get("_meta"))).With("progressToken", nil)
}

func (s *Session) newWalk(l *listing) *walk {
	l.walks++
	s.subscribe(l)
	return &walk{listing: l, number: l.walks, generation: l.generation, started: s.config.Now()}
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

// pause keeps a client's walk until it asks for the next page. At maxPaused, all earlier ones are forgotten.
func (l *listing) pause(w *walk, cursor string) {
	if l.paused == nil || len(l.paused) >= maxPaused {
		l.paused = map[string]*walk{}
	}
	l.paused[cursor] = w
}

// advance adds a page to a walk. It returns the page and the cursor of the next, which is "" after the last.
func (s *Session) advance(w *walk, result jsonrpc.Fields) (p *page, next string, err error) {
	l := w.listing
	var previous *page // the sighting's page in the same position
	if len(w.pages) < len(l.pages) {
		previous = l.pages[len(w.pages)]
	}
	p, err = readPage(l.Kind, result, previous, s.config.Pages)
	if err != nil {
		return nil, "", err
	}
	if p != previous && l.sighting != nil && slices.ContainsFunc(p.definitions, l.contradicts) {
		if w.generation == l.generation {
			w.generation++ // this walk has seen the change, so it moves on with the listing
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

// contradicts reports whether a listed definition shows that the sighting is out of date.
func (l *listing) contradicts(def catalog.Definition) bool {
	known := l.sighting.Find(l.Kind, def.Name)
	if known == nil {
		return true
	}
	// A name that was listed twice has a digest that neither of its definitions has.
	return known.Ambiguity == "" && known.Digest != def.Digest
}

// adopt makes a finished walk the sighting, unless it is of an old generation and a later walk finished first.
func (s *Session) adopt(w *walk) {
	l := w.listing
	sameGeneration := w.generation == l.generation
	if !sameGeneration && w.number < l.seenBy {
		return
	}
	if l.sighting == nil || !slices.Equal(w.pages, l.pages) {
		l.sighting = catalog.Catalog{}
		l.sighting.Set(l.Kind, w.collected.Definitions)
	}
	l.pages = w.pages
	l.seenAt, l.seenBy = w.started, w.number
	l.valid = sameGeneration
	if l.valid {
		l.followUpDue = false
	}
	s.config.Recorder.Saw(s.client, l.sighting)
}
