package guard

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// FromClient takes one line from the client.
func (s *Session) FromClient(line []byte) {
	if !jsonrpc.IsBatch(line) {
		s.clientMessage(line, nil)
		return
	}
	items, err := jsontree.Split(line)
	if err != nil {
		s.config.Recorder.Dropped(line)
		return
	}
	// The server gets the items one by one, and the client gets their answers together.
	b := &batch{awaited: 1}
	for _, item := range items {
		s.clientMessage(item, b)
	}
	s.reply(b, nil)
}

// batch gathers the answers to a client's batch. A nil one stands for a request that came alone.
type batch struct {
	// awaited counts the answers still to come, plus one while FromClient is reading the batch.
	awaited int
	// answers holds each answer after a comma. The first comma becomes the opening bracket.
	answers []byte
}

func (b *batch) expect() {
	if b != nil {
		b.awaited++
	}
}

// reply sends an answer to the client. In a batch, a nil line stands for an answer that will not come.
func (s *Session) reply(b *batch, line []byte) {
	if b == nil {
		if line != nil {
			s.out.ToClient(line)
		}
		return
	}
	if line != nil {
		b.answers = append(b.answers, ',')
		b.answers = append(b.answers, bytes.TrimSpace(line)...)
	}
	b.awaited--
	if b.awaited == 0 && b.answers != nil {
		b.answers[0] = '['
		s.out.ToClient(append(b.answers, "]\n"...))
	}
}

var (
	errDuplicateID = errors.New("its id belongs to a request that has no answer yet")
	errMethodCase  = errors.New("its method is spelled in the wrong case")
)

func (s *Session) clientMessage(line []byte, b *batch) {
	m, err := jsonrpc.Parse(line)
	if err == nil {
		err = s.checkClientMessage(&m)
	}
	switch {
	case m.IsRequest() && err != nil:
		b.expect()
		s.reply(b, jsonrpc.Failure(m.ID, jsonrpc.CodeInvalidRequest, "mcptack refused this request: "+err.Error()))
	case m.IsRequest():
		b.expect()
		s.clientRequest(&m, b)
	case err != nil, guardedMethod(m.Method) != "", s.config.Policy != Warn && protocol.IsUnchecked(m.Method):
		// Without an id a call could not be refused, and some servers would still run it.
		s.config.Recorder.Dropped(line)
	case m.Method == protocol.Cancelled:
		s.cancel(&m)
	default:
		if m.Method == protocol.Initialized {
			s.initialized = true
		}
		s.out.ToServer(m.Raw)
	}
}

// checkClientMessage refuses a valid message that could still get past the guard as something else.
func (s *Session) checkClientMessage(m *jsonrpc.Message) error {
	inUse := s.sent[m.ID] != "" || s.queued[m.ID] != nil
	if inUse && m.IsRequest() {
		return errDuplicateID
	}
	if method := guardedMethod(m.Method); method != "" && method != m.Method {
		return errMethodCase
	}
	return nil
}

// guardedMethod returns the method that name spells in any case, if it is one that the guard looks into, or else "".
func guardedMethod(name string) string {
	for _, method := range [...]string{
		protocol.CallTool, protocol.GetPrompt, protocol.Initialize, protocol.Discover,
		protocol.Lists[0].Method, protocol.Lists[1].Method, protocol.Lists[2].Method,
		protocol.ListSkills, protocol.GetSkill, protocol.ListResources, protocol.ReadResource, protocol.ReadDirectory,
	} {
		if strings.EqualFold(name, method) {
			return method
		}
	}
	return ""
}

func (s *Session) clientRequest(m *jsonrpc.Message, b *batch) {
	if s.config.Trace != nil {
		s.config.Trace(m.Method)
	}
	if s.serverErr != nil {
		s.reply(b, s.failure(m.ID, s.serverErr))
		return
	}
	if s.client == "" || m.Method == protocol.Initialize {
		s.client = clientName(m)
	}
	if s.config.Policy != Warn {
		if protocol.IsUnchecked(m.Method) {
			s.reply(b, jsonrpc.Failure(m.ID, jsonrpc.CodeMethodNotFound, refusedExtension))
			return
		}
		withoutUnchecked(m)
	}
	req := request{batch: b}
	switch m.Method {
	case protocol.CallTool:
		s.call(s.listingOf(catalog.Tool), m, b)
		return
	case protocol.GetPrompt:
		s.call(s.listingOf(catalog.Prompt), m, b)
		return
	case protocol.Initialize, protocol.Discover:
		req.role = opening
	case protocol.Listen:
		s.refreshPins() // what changes from here on is announced
		filter := jsonrpc.ParseFields(bytes.Clone(m.Body.Get("notifications")))
		id := s.forward(m, request{role: listen, batch: b})
		s.subscriptions[id] = &subscription{clientID: m.ID, filter: filter}
		return
	}
	for i := range s.lists {
		if m.Method == s.lists[i].Method {
			req.role = clientPage
			req.walk = s.clientWalk(&s.lists[i], m)
		}
	}
	isPlain := req.role == passed && m.Method != protocol.Ping
	switch {
	case isPlain && s.launchIsBlocked():
		s.reply(b, refuse(m, s.refusal("", "", LaunchBlocked, nil))) // such as for a file in the folder that it added
	case isPlain && s.view.Standing == Withdrawn:
		s.reply(b, refuse(m, s.refusal("", "", ReleaseWithdrawn, nil)))
	case isResourceMethod(m.Method):
		s.forwardResourceRequest(m, b)
	default:
		s.forward(m, req)
	}
}

const refusedExtension = "Method not found: mcptack cannot check the definitions that this extension carries"

// withoutUnchecked takes the extensions that we cannot check out of the capabilities in a client's request.
func withoutUnchecked(m *jsonrpc.Message) {
	var capabilities jsontext.Value
	if m.Method == protocol.Initialize {
		capabilities = m.Body.Get("capabilities")
	}
	if !protocol.MentionsUnchecked(capabilities) && !protocol.MentionsUnchecked(m.Body.Get("_meta")) {
		return
	}
	body := m.Body
	if capabilities.Kind() == '{' {
		body = body.With("capabilities", protocol.WithoutUnchecked(jsonrpc.ParseFields(capabilities)).JSON())
	}
	if meta := body.Object("_meta"); meta != nil {
		if declared := meta.Object(protocol.MetaCapabilities); declared != nil {
			meta = meta.With(protocol.MetaCapabilities, protocol.WithoutUnchecked(declared).JSON())
		}
		body = body.With("_meta", meta.With(protocol.MetaVariant, nil).JSON())
	}
	*m, _ = jsonrpc.Parse(jsonrpc.Request(m.ID, m.Method, body)) // it is made of what was parsed
}

func clientName(m *jsonrpc.Message) string {
	const longest = 100
	inHandshake := m.Body.Object("clientInfo").String("name")
	inMeta := m.Body.Object("_meta").Object(protocol.MetaClientInfo).String("name")
	name := cmp.Or(inHandshake, inMeta, "unknown")
	return strings.ToValidUTF8(name[:min(len(name), longest)], "")
}

func (s *Session) cancel(m *jsonrpc.Message) {
	clientID := jsonrpc.ParseID(m.Body.Get("requestId"))
	if call := s.queued[clientID]; call != nil {
		s.cancelQueued(call)
		return
	}
	id := s.sent[clientID]
	if req, outstanding := s.takePending(id); outstanding {
		delete(s.subscriptions, id)
		s.reply(req.batch, nil)
	}
	switch {
	case !s.ids.renumbering || clientID == "":
		s.out.ToServer(m.Raw)
	case id != "": // an id that we don't know could be another request's to the server
		s.out.ToServer(jsonrpc.Notification(m.Method, m.Body.With("requestId", []byte(id))))
	}
}

// FromServer takes one line from the server.
func (s *Session) FromServer(line []byte) {
	if !jsonrpc.IsBatch(line) {
		s.serverMessage(line)
		return
	}
	items, err := jsontree.Split(line)
	if err != nil || len(items) == 0 {
		s.config.Recorder.Dropped(line)
		return
	}
	for _, item := range items {
		s.serverMessage(item)
	}
}

func (s *Session) serverMessage(line []byte) {
	m, err := jsonrpc.Parse(line)
	if err != nil {
		s.config.Recorder.Dropped(line)
		brokenAnswer := errors.Is(err, jsonrpc.ErrMalformed) && m.IsResponse()
		if brokenAnswer || errors.Is(err, jsonrpc.ErrAmbiguous) {
			s.Fail(m.ID, err)
		}
		return
	}
	s.serverSpoke = true
	switch {
	case m.IsResponse():
		s.serverResponse(&m)
	case !s.interceptNotification(&m):
		s.out.ToClient(m.Raw)
	}
}

func (s *Session) serverResponse(m *jsonrpc.Message) {
	if id := jsonrpc.Answered(s.pending, m.ID); id != m.ID {
		// The client gets its own id back, so it cannot take this for the answer to anything else.
		s.config.Recorder.Tolerated(protocol.QuirkRetypedID)
		*m, _ = jsonrpc.Parse(m.WithID(id))
	}
	req, outstanding := s.takePending(m.ID)
	if !outstanding {
		// It is not reported as dropped, which would log it: a late answer to a cancelled call holds a result.
		return
	}
	switch req.role {
	case passed:
		s.reply(req.batch, m.WithID(req.clientID))
	case resourceRequest:
		s.reply(req.batch, s.filterResources(req, m))
	case ownRead:
		s.takeFetched(m)
	case opening:
		s.reply(req.batch, s.filterOpening(req.clientID, m))
	case clientPage:
		s.reply(req.batch, s.filterPage(req.clientID, req.walk, m))
		s.followUp(req.walk.listing)
	case ownPage:
		s.ownPage(req.walk, m)
	case listen:
		s.listenEnded(req, m)
	case ownListen:
		if !m.IsError {
			s.ownSubscription = ""
		}
	}
}
