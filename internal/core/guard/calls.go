package guard

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// queuedCall is a call that waits for a list.
type queuedCall struct {
	message jsonrpc.Message
	batch   *batch
	// minWalk is the number of the earliest walk that is recent enough to judge it by.
	minWalk int
}

// call judges a call now if the latest sighting will do, and otherwise queues it until a list arrives.
func (s *Session) call(l *listing, m *jsonrpc.Message, b *batch) {
	if m.Body.Ambiguous("name") {
		text := "mcptack refused this call: it names its " + string(l.Kind) + " ambiguously"
		s.reply(b, jsonrpc.Failure(m.ID, jsonrpc.CodeInvalidParams, text))
		return
	}
	s.refreshPins()
	name := m.Body.String("name")
	live := l.sighting.Find(l.Kind, name)
	switch {
	case withholds(s.grant, l.Kind, name), s.pinsErr != nil && s.config.Policy != Warn:
		s.conclude(l, m, b, name, nil, nil) // refused, whatever the server lists
	case live != nil && len(l.queue) == 0 && s.isFresh(l):
		s.conclude(l, m, b, name, live, nil)
	default:
		s.enqueue(l, m, b)
	}
}

// isFresh reports whether a call may be judged by the sighting without listing again.
func (s *Session) isFresh(l *listing) bool {
	return l.valid && s.config.Now().Sub(l.seenAt) < s.config.Fresh
}

func (s *Session) enqueue(l *listing, m *jsonrpc.Message, b *batch) {
	call := queuedCall{message: m.Clone(), batch: b, minWalk: l.walks + 1}
	if l.own != nil && s.config.Fresh > 0 {
		call.minWalk = l.own.number
	}
	l.queue = append(l.queue, call)
	s.pending[m.ID] = request{role: queued, batch: b}
	s.listForQueue(l)
}

// listForQueue lists as the first queued caller would, unless a walk of our own is already under way.
func (s *Session) listForQueue(l *listing) {
	if l.own == nil && len(l.queue) > 0 {
		l.setCaller(&l.queue[0].message)
		s.startOwnWalk(l, 1)
	}
}

// judgeQueue judges the calls that were waiting for a walk of our own, which failed if listErr is set.
func (s *Session) judgeQueue(w *walk, listErr error) {
	l := w.listing
	queue := l.queue
	l.queue = nil
	s.refreshPins()
	for _, call := range queue {
		if call.minWalk > w.number && listErr == nil {
			l.queue = append(l.queue, call)
			continue
		}
		delete(s.pending, call.message.ID)
		name := call.message.Body.String("name")
		s.conclude(l, &call.message, call.batch, name, l.sighting.Find(l.Kind, name), listErr)
	}
	s.listForQueue(l)
}

func (s *Session) dropQueued(id jsonrpc.ID) {
	for i := range s.lists {
		l := &s.lists[i]
		l.queue = slices.DeleteFunc(l.queue, func(call queuedCall) bool { return call.message.ID == id })
	}
}

// conclude forwards or refuses a call, and records which. It is the only place that sends a call to the server.
func (s *Session) conclude(
	l *listing, m *jsonrpc.Message, b *batch, name string, live *catalog.Definition, listErr error,
) {
	record := Call{Client: s.client, Kind: l.Kind, Name: name}
	runsUnchecked := s.config.Policy == Warn && s.serverErr == nil
	var cause error // why the call could not be checked
	switch {
	case withholds(s.grant, l.Kind, name):
		record.Status = Disabled
	case s.pinsErr != nil:
		record.Status, record.Ran = NoLock, runsUnchecked
		cause = s.pinsErr
	case listErr != nil:
		record.Status, record.Ran = Unchecked, runsUnchecked
		cause = listErr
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
		s.pending[m.ID] = request{role: passed, batch: b}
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
	result := jsonrpc.Fields{}.With("content", jsonArray(block)).With("isError", jsonTrue)
	if protocol.IsStateless(m.Body.Object("_meta")) {
		result = result.WithString("resultType", "complete")
	}
	return jsonrpc.Result(m.ID, result)
}

var jsonTrue = jsontext.Value("true")
