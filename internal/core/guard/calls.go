package guard

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// heldCall is a call that waits for a list.
type heldCall struct {
	message jsonrpc.Message
	batch   *batch
	// needs is the number of the earliest walk that is recent enough for it.
	needs int
}

// call judges a call now if the latest sighting will do, and otherwise after listing.
func (s *Session) call(l *listing, m *jsonrpc.Message, b *batch) {
	if m.Body.Ambiguous("name") {
		s.reply(b, jsonrpc.Failure(m.ID, jsonrpc.CodeInvalidParams, "mcptack refused this call: it names its "+string(l.Kind)+" ambiguously"))
		return
	}
	s.refreshPins()
	name := m.Body.String("name")
	live := l.sighting.Find(l.Kind, name)
	switch {
	case withholds(s.grant, l.Kind, name), s.pinsErr != nil && s.config.Policy != Warn:
		s.conclude(l, m, b, name, nil, nil)
	case live != nil && l.current && len(l.waiting) == 0 && s.config.Now().Sub(l.seenAt) < s.config.Fresh:
		s.conclude(l, m, b, name, live, nil)
	default:
		call := heldCall{message: m.Clone(), batch: b, needs: l.walks + 1}
		if l.own != nil && s.config.Fresh > 0 {
			call.needs = l.own.number
		}
		l.waiting = append(l.waiting, call)
		s.pending[m.ID] = request{role: held, batch: b}
		s.listForWaiting(l)
	}
}

// listForWaiting lists as the first waiting caller would, unless a list is already on its way.
func (s *Session) listForWaiting(l *listing) {
	if l.own == nil && len(l.waiting) > 0 {
		l.setCaller(&l.waiting[0].message)
		s.startOwnWalk(l, 1)
	}
}

// release judges the calls that were waiting for a walk, which failed if listErr is set.
func (s *Session) release(w *walk, listErr error) {
	l := w.listing
	waiting := l.waiting
	l.waiting = nil
	s.refreshPins()
	for _, call := range waiting {
		if call.needs > w.number && listErr == nil {
			l.waiting = append(l.waiting, call)
			continue
		}
		delete(s.pending, call.message.ID)
		name := call.message.Body.String("name")
		s.conclude(l, &call.message, call.batch, name, l.sighting.Find(l.Kind, name), listErr)
	}
	s.listForWaiting(l)
}

func (s *Session) dropHeld(id jsonrpc.ID) {
	for i := range s.lists {
		s.lists[i].waiting = slices.DeleteFunc(s.lists[i].waiting, func(call heldCall) bool { return call.message.ID == id })
	}
}

// conclude forwards or refuses a call, and records which.
func (s *Session) conclude(l *listing, m *jsonrpc.Message, b *batch, name string, live *catalog.Definition, listErr error) {
	record := Call{Client: s.client, Kind: l.Kind, Name: name, Ran: s.config.Policy == Warn && s.serverErr == nil}
	var cause error
	switch {
	case withholds(s.grant, l.Kind, name):
		record.Status, record.Ran = Disabled, false
	case s.pinsErr != nil:
		record.Status, cause = NoLock, s.pinsErr
	case listErr != nil:
		record.Status, cause = Unchecked, listErr
	default:
		verdict := s.decide(l, name, live)
		record.Status, record.Ran = verdict.Status, verdict.Runs
		if live != nil {
			record.Digest = live.Digest
		}
	}
	s.config.Recorder.Called(record)
	switch {
	case record.Ran:
		s.pending[m.ID] = request{batch: b}
		s.out.ToServer(m.Raw)
	case cause != nil:
		s.reply(b, refuse(m, CannotCheck(s.config.Server, cause)))
	default:
		s.reply(b, refuse(m, Refusal(s.config.Server, l.Kind, name, record.Status)))
	}
}

// refuse answers a tool call with a result, which the model reads and can tell the person about.
// A prompt has no such result, so it gets an error.
func refuse(m *jsonrpc.Message, text string) []byte {
	if m.Method != protocol.CallTool {
		return jsonrpc.Failure(m.ID, jsonrpc.CodeInvalidParams, text)
	}
	block := jsonrpc.Fields{}.WithString("type", "text").WithString("text", text).JSON()
	result := jsonrpc.Fields{}.With("content", slices.Concat([]byte("["), block, []byte("]"))).With("isError", jsonTrue)
	if protocol.IsStateless(m.Body.Object("_meta")) {
		result = result.WithString("resultType", "complete")
	}
	return jsonrpc.Result(m.ID, result)
}

var jsonTrue = jsontext.Value("true")
