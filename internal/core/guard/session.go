package guard

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/core/quote"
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
	// Run, if set, says how the code that runs stands to those pins.
	Run *Run
	// Advice is for the step that each refusal ends with.
	Advice Advice
	// Records, if set, has the guard list again before a call to something that another viewer saw change.
	Records Records
	// Trace, if set, is told the method of each request from the client.
	Trace func(method string)
	// Grant, if set, is asked along with Pins. It returns the same value while nothing has changed.
	Grant func() Grant
	// Pages, if set, shares parsed pages with the other sessions of this server.
	Pages *SharedPages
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

	// What Config.Pins and Config.Grant returned last. With an error there are no pins.
	pins    *lock.Server
	pinsErr error
	grant   Grant
	// lastPins is pins, or what they were before the error. A lock that comes back has approved nothing new.
	lastPins *lock.Server
	// view is what Config.Run made of the last pins that could be read.
	view View

	client          string // the name that the client gives itself; "" until its first request
	initialized     bool   // the handshake is complete, so the client may be notified
	serverSpoke     bool   // the server has sent a valid message, so it has finished starting
	openedStateless bool   // the server's opening answer had supportedVersions, as one to server/discover does
	serverErr       error  // why the server is gone, or nil while it is there

	lists [len(protocol.Lists)]listing

	resources resources

	ids idSeries
	// pending holds the requests that the server was sent, the client's and ours, by the id that the server sees.
	pending map[jsonrpc.ID]request
	// sent gives that id for each of the client's, and queued holds the calls that wait for a list.
	// Both go by the client's ids.
	sent   map[jsonrpc.ID]jsonrpc.ID
	queued map[jsonrpc.ID]*queuedCall

	// subscriptions are the client's, by the id under which the server got the request that opened each.
	subscriptions map[jsonrpc.ID]*subscription
	// ownSubscription is the id of the one that we opened, or "".
	// It stays set if the server refuses it, so that we don't ask again.
	ownSubscription jsonrpc.ID
}

// role is what the answer to a request means to us.
type role uint8

const (
	passed          role = iota // goes to the client unchanged
	opening                     // initialize or server/discover
	clientPage                  // a page that the client asked for
	ownPage                     // a page that we asked for
	listen                      // the client's subscription
	ownListen                   // our subscription
	resourceRequest             // one of the client's whose answer may hold skills or app pages
	ownRead                     // a resource that we asked for
)

// request is one that has no answer yet.
type request struct {
	role     role
	clientID jsonrpc.ID     // "" for one of our own
	walk     *walk          // set for a page
	resource *resourceQuery // set for a resourceRequest
	batch    *batch         // set if the client sent the request in a batch
}

// NewSession starts guarding a connection on which nothing has been said.
func NewSession(config Config, out Output) *Session {
	s := &Session{
		config:        config,
		out:           out,
		resources:     newResources(),
		pending:       map[jsonrpc.ID]request{},
		sent:          map[jsonrpc.ID]jsonrpc.ID{},
		queued:        map[jsonrpc.ID]*queuedCall{},
		subscriptions: map[jsonrpc.ID]*subscription{},
	}
	if config.Records == nil {
		s.config.Records = noRecords{}
	}
	for i, list := range protocol.Lists {
		s.lists[i] = listing{List: list, mayAnnounce: true}
	}
	return s
}

// forward sends the server a request of the client's, and returns the id that the server sees.
func (s *Session) forward(m *jsonrpc.Message, req request) jsonrpc.ID {
	id := s.ids.forClient(m.ID)
	req.clientID = m.ID
	s.pending[id] = req
	s.sent[m.ID] = id
	s.out.ToServer(m.WithID(id))
	return id
}

// takePending ends the wait for the answer to the request that the server knows by id, and returns that request.
func (s *Session) takePending(id jsonrpc.ID) (req request, outstanding bool) {
	req, outstanding = s.pending[id]
	delete(s.pending, id)
	delete(s.sent, req.clientID)
	return req, outstanding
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
	s.reportResources()
}

// Invalidate forgets what the server has listed, so that the next call is checked afresh.
// It is for a server that may have been replaced under the connection.
func (s *Session) Invalidate() {
	for i := range s.lists {
		s.lists[i].invalidate()
	}
}

// Reopened takes the server's answer to a handshake that the transport repeated after a session was lost.
// The client keeps the instructions that it has, but changed ones are recorded. Each stale list is fetched again.
func (s *Session) Reopened(result jsonrpc.Fields) {
	s.filterInstructions(result)
	for i := range s.lists {
		l := &s.lists[i]
		if l.sighting != nil && !l.valid {
			l.followUpDue = true
		}
	}
}

// ShownTool returns a tool as the client is shown it, or nil. Unless the policy is Warn, that is an approved form.
func (s *Session) ShownTool(name string) *catalog.Definition {
	l := s.listingOf(catalog.Tool)
	return s.decide(l, name, l.sighting.Find(l.Kind, name)).Show
}

// Fail answers a request whose real answer was lost. The id is the one that the server was sent.
// The cause is shown to the model.
func (s *Session) Fail(id jsonrpc.ID, cause error) {
	id = jsonrpc.Answered(s.pending, id)
	req, outstanding := s.takePending(id)
	if !outstanding {
		return
	}
	switch req.role {
	case ownPage:
		s.ownWalkFailed(req.walk, cause)
		return
	case ownRead:
		s.fetchNext()
		return
	case ownListen:
		s.ownSubscription = ""
		return
	case clientPage:
		req.walk.listing.invalidate()
	case listen:
		delete(s.subscriptions, id)
	}
	s.reply(req.batch, s.failure(req.clientID, cause))
}

func (s *Session) failure(id jsonrpc.ID, cause error) []byte {
	message := fmt.Sprintf("mcptack: the request to the server %q failed: %s", s.config.Server, quote.Ours(cause))
	return jsonrpc.Failure(id, jsonrpc.CodeInternalError, message)
}

// ServerGone answers every request that is waiting, and each one that follows.
func (s *Session) ServerGone(cause error) {
	s.serverErr = cause
	for id := range s.pending {
		s.Fail(id, cause)
	}
}

// HasQueuedCalls reports whether any call is queued until a list arrives. It has nothing to do with the Hold policy.
func (s *Session) HasQueuedCalls() bool { return len(s.queued) > 0 }

// Unanswered returns how many answers the client awaits, other than the ends of subscriptions.
func (s *Session) Unanswered() int {
	return len(s.queued) + s.count(passed, opening, clientPage, resourceRequest)
}

// count returns how many pending requests have one of the roles.
func (s *Session) count(roles ...role) int {
	n := 0
	for _, req := range s.pending {
		if slices.Contains(roles, req.role) {
			n++
		}
	}
	return n
}
