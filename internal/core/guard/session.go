package guard

import (
	"crypto/rand"
	"slices"
	"strconv"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// Config is how a Session judges one server.
type Config struct {
	Server string // its key in the lock
	Policy Policy
	// Fresh is how old a sighting may be when a call is judged by it. Zero lists before every call.
	Fresh time.Duration
	// Pins is asked before each decision. It returns the same pointer while nothing has changed.
	// Its error is shown to the model.
	Pins     func() (*lock.Server, error)
	Recorder Recorder
	Now      func() time.Time
	// Grant, if set, is asked along with Pins. It returns the same value while nothing has changed.
	Grant func() Grant
	Pages *SharedPages // optional
}

// Output takes the lines that a Session sends. It must not block. A line passed straight through
// aliases the line that came in; all others are the receiver's to keep.
type Output interface {
	ToClient(line []byte)
	ToServer(line []byte)
}

// Session guards one connection between a client and a server. Calls to it must not overlap.
type Session struct {
	config Config
	out    Output

	pins    *lock.Server
	pinsErr error
	grant   Grant

	client      string // the name it gives itself
	initialized bool   // the handshake is complete, so the client may be notified
	heard       bool   // the server has sent a message
	// openedStateless is set once the server has answered server/discover.
	openedStateless bool
	pending         map[jsonrpc.ID]request
	lists           [len(protocol.Lists)]listing
	// subscriptions are the client's, by the id of the request that opened each.
	subscriptions   map[jsonrpc.ID]*subscription
	ownSubscription jsonrpc.ID

	idPrefix  string
	lastID    int
	serverErr error
}

// role is what the answer to a request means to us.
type role uint8

const (
	passed     role = iota // goes to the client unchanged
	held                   // a call that the server has not been sent yet
	opening                // initialize or server/discover
	clientPage             // a page that the client asked for
	ownPage                // a page that we asked for
	listen                 // the client's subscription
	ownListen              // our subscription
)

// request is one that has no answer yet.
type request struct {
	role  role
	walk  *walk
	batch *batch
}

// NewSession starts guarding a connection on which nothing has been said.
func NewSession(config Config, out Output) *Session {
	s := &Session{
		config: config, out: out,
		pending:       map[jsonrpc.ID]request{},
		subscriptions: map[jsonrpc.ID]*subscription{},
		idPrefix:      OwnIDPrefix + rand.Text()[:8] + "-",
	}
	for i, list := range protocol.Lists {
		s.lists[i] = listing{List: list, mayAnnounce: true}
	}
	return s
}

// OwnIDPrefix starts the id of each request that the guard makes for itself.
const OwnIDPrefix = "mcptack-"

// newID returns an id that no client would use.
func (s *Session) newID() jsonrpc.ID {
	s.lastID++
	return jsonrpc.StringID(s.idPrefix + strconv.Itoa(s.lastID))
}

func (s *Session) listingOf(kind catalog.Kind) *listing {
	for i := range s.lists {
		if s.lists[i].Kind == kind {
			return &s.lists[i]
		}
	}
	return nil
}

// Tick does what is due: it obeys a changed lock, gives up on a list that never came, and follows up
// on announcements. Call it a few times a second.
func (s *Session) Tick() {
	if s.client == "" {
		return
	}
	s.refreshPins()
	for i := range s.lists {
		s.expireOwnWalk(&s.lists[i])
		s.followUp(&s.lists[i])
	}
}

// Invalidate forgets what the server has listed, so that the next call is checked afresh.
// It is for a server that may have been replaced under the connection.
func (s *Session) Invalidate() {
	for i := range s.lists {
		s.lists[i].invalidate()
	}
}

// Reopened takes the server's answer to a handshake that the transport repeated after a session was lost.
// The client keeps the instructions that it has, but changed ones go on record, as does any list in use.
func (s *Session) Reopened(result jsonrpc.Fields) {
	s.filterInstructions(result)
	for i := range s.lists {
		l := &s.lists[i]
		l.wanted = l.wanted || (l.sighting != nil && !l.current)
	}
}

// ShownTool returns a tool as the client is shown it, or nil. Unless the policy is Warn, that is an approved form.
func (s *Session) ShownTool(name string) *catalog.Definition {
	l := s.listingOf(catalog.Tool)
	return s.decide(l, name, l.sighting.Find(l.Kind, name)).Show
}

// Fail answers a request whose real answer was lost. The cause is shown to the model.
func (s *Session) Fail(id jsonrpc.ID, cause error) {
	req, outstanding := s.pending[id]
	if !outstanding || req.role == held {
		return
	}
	delete(s.pending, id)
	switch req.role {
	case ownPage:
		s.ownWalkFailed(req.walk, cause)
		return
	case ownListen:
		s.ownSubscription = ""
		return
	case clientPage:
		req.walk.listing.invalidate()
	case listen:
		delete(s.subscriptions, id)
	}
	s.reply(req.batch, s.failure(id, cause))
}

func (s *Session) failure(id jsonrpc.ID, cause error) []byte {
	return jsonrpc.Failure(id, jsonrpc.CodeInternalError, "mcptack: the request to the server "+strconv.Quote(s.config.Server)+" failed: "+cause.Error())
}

// ServerGone answers every request that is waiting, and each one that follows.
func (s *Session) ServerGone(cause error) {
	s.serverErr = cause
	for id := range s.pending {
		s.Fail(id, cause)
	}
}

// Holding reports whether calls are waiting to be judged.
func (s *Session) Holding() bool { return s.count(held) > 0 }

// Busy reports whether the client awaits an answer, other than the end of a subscription.
func (s *Session) Busy() bool { return s.count(passed, held, opening, clientPage) > 0 }

func (s *Session) count(roles ...role) int {
	n := 0
	for _, req := range s.pending {
		for _, r := range roles {
			if req.role == r {
				n++
			}
		}
	}
	return n
}

// refreshPins obeys the lock as it is now, and tells the client of each list that this changes.
func (s *Session) refreshPins() {
	pins, err := s.config.Pins()
	if err != nil {
		if s.pinsErr == nil || s.pinsErr.Error() != err.Error() {
			s.config.Recorder.Noted(err.Error())
		}
		pins = nil
	}
	previous, granted := s.pins, s.grant
	s.pins, s.pinsErr = pins, err
	if s.config.Grant != nil {
		s.grant = s.config.Grant()
	}
	if pins == previous && s.grant == granted {
		return
	}
	for i := range s.lists {
		l := &s.lists[i]
		clear(l.verdicts)
		// A gateway's client may have had its list from another replica.
		if (l.listedToClient || granted != nil) && s.offerDiffers(l, previous, granted) {
			s.announce(l)
		}
	}
}

// offerDiffers reports whether the client would have been offered something else under earlier pins and grant.
func (s *Session) offerDiffers(l *listing, pins *lock.Server, grant Grant) bool {
	names := slices.Concat(pins.Names(l.Kind), s.pins.Names(l.Kind))
	if s.config.Policy == Warn {
		for _, def := range l.sighting[l.Kind] {
			names = append(names, def.Name)
		}
	}
	approved := func(pins *lock.Server, withheld bool, name string) []catalog.Definition {
		if pin := pins.Pin(l.Kind, name); pin != nil && !withheld {
			return pin.Variants
		}
		return nil
	}
	return slices.ContainsFunc(names, func(name string) bool {
		was, is := withholds(grant, l.Kind, name), withholds(s.grant, l.Kind, name)
		return was != is && s.config.Policy == Warn ||
			!slices.EqualFunc(approved(pins, was, name), approved(s.pins, is, name), func(a, b catalog.Definition) bool { return a.Digest == b.Digest })
	})
}

// decide is Decide, remembering the verdicts that took a comparison.
func (s *Session) decide(l *listing, name string, live *catalog.Definition) Verdict {
	if withholds(s.grant, l.Kind, name) {
		return Verdict{Status: Disabled}
	}
	pin := s.pins.Pin(l.Kind, name)
	if live == nil || pin == nil || live.Ambiguity != "" || pin.Has(live.Digest) {
		return Decide(s.pins, s.config.Policy, l.Kind, name, live)
	}
	if known, ok := l.verdicts[name]; ok && known.digest == live.Digest {
		return known.Verdict
	}
	verdict := Decide(s.pins, s.config.Policy, l.Kind, name, live)
	if l.verdicts == nil {
		l.verdicts = map[string]knownVerdict{}
	}
	l.verdicts[name] = knownVerdict{verdict, live.Digest}
	return verdict
}

type knownVerdict struct {
	Verdict
	digest catalog.Digest
}
