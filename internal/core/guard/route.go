package guard

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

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

// batch gathers the answers to a client's batch.
type batch struct {
	awaited int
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
		b.answers = append(append(b.answers, ','), bytes.TrimSpace(line)...)
	}
	if b.awaited--; b.awaited == 0 && b.answers != nil {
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
	method, exact := guardedMethod(m.Method)
	if _, taken := s.pending[m.ID]; err == nil && taken && m.IsRequest() {
		err = errDuplicateID
	} else if err == nil && !exact {
		err = errMethodCase
	}
	switch {
	case m.IsRequest() && err != nil:
		b.expect()
		s.reply(b, jsonrpc.Failure(m.ID, jsonrpc.CodeInvalidRequest, "mcptack refused this request: "+err.Error()))
	case m.IsRequest():
		b.expect()
		s.clientRequest(&m, b)
	case err != nil, method != "":
		// Without an id a call could not be refused, and some servers would still run it.
		s.config.Recorder.Dropped(line)
	case m.Method == protocol.Cancelled:
		s.cancel(&m)
	default:
		s.initialized = s.initialized || m.Method == protocol.Initialized
		s.out.ToServer(m.Raw)
	}
}

// guardedMethod returns the method that we look into which name resembles, if any, and whether name is spelled right.
func guardedMethod(name string) (method string, exact bool) {
	for _, method := range [...]string{
		protocol.CallTool, protocol.GetPrompt, protocol.Initialize, protocol.Discover,
		protocol.Lists[0].Method, protocol.Lists[1].Method, protocol.Lists[2].Method,
	} {
		if strings.EqualFold(name, method) {
			return method, name == method
		}
	}
	return "", true
}

func (s *Session) clientRequest(m *jsonrpc.Message, b *batch) {
	if s.serverErr != nil {
		s.reply(b, s.failure(m.ID, s.serverErr))
		return
	}
	if s.client == "" || m.Method == protocol.Initialize {
		s.client = clientName(m)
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
		req.role = listen
		s.subscriptions[m.ID] = &subscription{filter: jsonrpc.ParseFields(bytes.Clone(m.Body.Get("notifications")))}
	}
	for i := range s.lists {
		if m.Method == s.lists[i].Method {
			req.role, req.walk = clientPage, s.clientWalk(&s.lists[i], m)
		}
	}
	s.pending[m.ID] = req
	s.out.ToServer(m.Raw)
}

func clientName(m *jsonrpc.Message) string {
	const longest = 100
	name := cmp.Or(m.Body.Object("clientInfo").String("name"), m.Body.Object("_meta").Object(protocol.MetaClientInfo).String("name"), "unknown")
	return strings.ToValidUTF8(name[:min(len(name), longest)], "")
}

func (s *Session) cancel(m *jsonrpc.Message) {
	id := jsonrpc.ParseID(m.Body.Get("requestId"))
	req, outstanding := s.pending[id]
	if outstanding {
		delete(s.pending, id)
		delete(s.subscriptions, id)
		s.reply(req.batch, nil)
	}
	if outstanding && req.role == held {
		s.dropHeld(id)
		return
	}
	s.out.ToServer(m.Raw)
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
	s.heard = s.heard || err == nil
	switch {
	case err != nil:
		s.config.Recorder.Dropped(line)
		if errors.Is(err, jsonrpc.ErrAmbiguous) || errors.Is(err, jsonrpc.ErrMalformed) && m.IsResponse() {
			s.Fail(m.ID, err)
		}
	case m.IsResponse():
		s.serverResponse(&m)
	case !s.interceptNotification(&m):
		s.out.ToClient(m.Raw)
	}
}

func (s *Session) serverResponse(m *jsonrpc.Message) {
	req, outstanding := s.pending[m.ID]
	if !outstanding || req.role == held {
		// Not echoed: a late answer to a cancelled call holds a result.
		return
	}
	delete(s.pending, m.ID)
	switch req.role {
	case passed:
		s.reply(req.batch, m.Raw)
	case opening:
		s.reply(req.batch, s.filterOpening(m))
	case clientPage:
		s.reply(req.batch, s.filterPage(req.walk, m))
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
