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
// are judged by the sighting and the evidence. A page that the client asked for is judged by its own content instead
// (see page.go).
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
//   - A page cannot be read, passes a limit of catalog.Pages, or is lost (see Session.Fail).
//   - The server answers a walk of our own with an error, or not in time.
//   - The server may have been replaced (see Session.Invalidate).
//
// The list is also stale once a page of any walk has a name that the sighting lacks, or another digest for a name that
// is not ambiguous there. That starts no generation, since evidence keeps what the page showed. Otherwise one tool that
// differs in every list would have overlapping walks spoil each other, and stop the calls to all other tools.
//
// # What makes it valid
//
// A walk that goes from the first page to the last becomes the sighting, and is reported to the Recorder. The list is
// then valid if the walk is still of the current generation, and stale if not: its first pages may predate a change.
//
// Walks can overlap. One is discarded if a walk that began after it made the present sighting.
//
// # Evidence
//
// A sighting alone could lose a change: its walk may have begun before another walk's page showed the change, and a
// server may show the client one list and us another. So each unapproved definition on any page is kept as evidence
// (see evidence.go). The strictest form of a name, in the sighting or in evidence, decides a call and goes on record.
//
// Evidence is dropped when a walk that began after it shows the name in an approved form, or ends without it. What
// the client was sent is dropped only by a walk of the client's. All evidence on a name is dropped once a person
// approves the form that the sighting has.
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
// A call is judged at once if the sighting is fresh and has the call's name, no other viewer has recorded another
// form of that name since the sighting's walk began, and no other call is queued. It is refused at once if no list
// could help it: its name is ambiguous or barred (see Session.barred), or the lock is unusable and the policy is not
// Warn. Any other call joins the queue (see calls.go). It waits for the walk of our own that is under way. It waits
// for the next one if none is, if anything was recorded since that walk began, or if Config.Fresh is zero. When the
// walk ends:
//
//	it stands         The calls that waited for it are judged, in order of arrival.
//	it was overtaken  A generation began after the sighting's walk did. The guard walks again. A call that has waited
//	                  for maxAttempts such walks is treated as below.
//	it failed         Every queued call is refused as Unchecked. Under Warn they are sent on, if the server is there.
//
// The end of a client's walk releases no call. A queued call that the client cancels just leaves the queue.
//
// # Invariants
//
//   - At most one walk of our own is under way, and one always is while a call is queued.
//   - Such a walk ends, provided that Tick is called: each page has a time limit, and the number of pages is bounded.
//     So every queued call is judged in the end, unless it is cancelled.
//   - No call runs on a sighting of an old generation, or against evidence, except under Warn.
//   - A sighting is never changed, only replaced. The Recorder may keep it.

// maxPaused bounds the walks that a client has begun and not finished.
const maxPaused = 8

// listing is what we know of one of the server's lists.
type listing struct {
	protocol.List

	sighting   catalog.Catalog // nil until a walk has finished
	pages      []*page         // the sighting's pages, which the next walk reuses if it is sent the same bytes
	seenBy     walkStart       // the walk that made the sighting
	valid      bool            // false if the list is stale or unseen
	generation int             // counts the calls of invalidate

	evidence      map[evidenceKey]*evidence
	evidenceBytes int             // the size of its definitions
	reported      catalog.Catalog // what the Recorder was last told

	verdicts map[string][]cachedVerdict // by name, newest first

	walks  int              // how many were started, by the client or by us
	own    *walk            // ours, if one is under way
	paused map[string]*walk // the client's, by the cursor that continues each
	queue  []*queuedCall    // in order of arrival

	// The client's request that we list on behalf of, and the _meta that our own requests carry; see setCaller.
	caller jsonrpc.ID
	meta   jsonrpc.Fields
	// omitsParams is set if the client asked for its first page with none.
	omitsParams bool

	followUpDue  bool
	lastFollowUp time.Time

	listedToClient bool // the client has had an answer to a list request, so it may hold a copy of the list
	mayAnnounce    bool // true unless the server's opening answer did not promise listChanged
}

// walkStart is when a walk began, by four measures.
type walkStart struct {
	number     int // counts from 1, in the order in which the listing's walks began
	generation int
	time       time.Time
	recorded   int // what Records.Count returned
}

// walk is one pass through the pages of a list.
type walk struct {
	walkStart
	listing   *listing
	forClient bool
	// partial is set when the client starts at a cursor that continues no paused walk.
	partial bool

	collected catalog.Pages // the definitions so far, held to the limits on a list
	pages     []*page
	shown     map[string]bool // the names that the client was shown; nil if none can come twice

	// These are set for our own walks only.
	request   jsonrpc.ID // of the page that we are waiting for
	askedAt   time.Time  // when we asked for that page
	idleSince time.Time  // when pageTimeout starts to run for it
}

// invalidate makes the list stale, and puts the walks that are under way in an old generation.
func (l *listing) invalidate() {
	l.valid = false
	l.generation++
}

// isOvertaken reports whether the list was invalidated after the sighting's walk began.
func (l *listing) isOvertaken() bool { return l.seenBy.generation != l.generation }

// setCaller remembers whose _meta to list with. The progress token belongs to the caller's own request.
func (l *listing) setCaller(m *jsonrpc.Message) {
	l.caller = m.ID
	l.meta = jsonrpc.ParseFields(bytes.Clone(m.Body.Get("_meta"))).With("progressToken", nil)
}

func (s *Session) newWalk(l *listing) *walk {
	l.walks++
	s.subscribe(l)
	start := walkStart{
		number:     l.walks,
		generation: l.generation,
		time:       s.config.Now(),
		recorded:   s.config.Records.Count(),
	}
	return &walk{walkStart: start, listing: l}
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
	w.forClient = true
	w.partial = cursor != ""
	l.omitsParams = m.Body == nil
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
func (s *Session) advance(w *walk, m *jsonrpc.Message) (p *page, next string, err error) {
	l := w.listing
	var previous *page // the sighting's page in the same position
	if len(w.pages) < len(l.pages) {
		previous = l.pages[len(w.pages)]
	}
	p, err = readPage(l.Kind, m.Body, previous, s.config.Pages)
	if err != nil {
		return nil, "", err
	}
	if p != previous && l.sighting != nil && slices.ContainsFunc(p.definitions, l.contradicts) {
		l.valid = false // at once, since the walk may never finish
	}
	s.takeEvidence(w, p)
	next = protocol.NextCursor(m.Body)
	if w.collected.EndsWith(p.definitions, next) {
		s.config.Recorder.Tolerated(protocol.QuirkLastCursor)
		next = ""
	}
	if p.hasCopies {
		s.config.Recorder.Tolerated(protocol.QuirkCopies)
	}
	if p.hasNameless {
		s.config.Recorder.Tolerated(protocol.QuirkNameless)
	}
	w.pages = append(w.pages, p)
	if err := w.collected.Add(p.definitions, len(m.Raw), next); err != nil {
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

// adopt makes a finished walk the sighting, unless a later walk finished first.
func (s *Session) adopt(w *walk) {
	l := w.listing
	if w.number < l.seenBy.number {
		s.reportEvidence(l)
		return
	}
	if l.sighting == nil || !slices.Equal(w.pages, l.pages) {
		l.sighting = catalog.Catalog{}
		l.sighting.Set(l.Kind, w.collected.Definitions)
		if len(w.pages) > 1 && catalog.HasCopies(w.collected.Definitions) {
			s.config.Recorder.Tolerated(protocol.QuirkCopies)
		}
	}
	l.pages = w.pages
	l.seenBy = w.walkStart
	l.valid = !l.isOvertaken()
	if l.valid {
		l.followUpDue = false
	}
	// What this walk saw for itself is newer than its start, and stays.
	for key := range l.evidence {
		l.overrule(key, w)
	}
	s.dropSettled(l)
	s.report(l)
}
