package guard

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// maxAttempts is how many walks a call waits for, if each one is overtaken.
const maxAttempts = 3

var errKeepsChanging = errors.New("it announced another change each time that its list was read")

// queuedCall is a call that waits for a list. One that was cancelled stays in the queue as the zero value.
type queuedCall struct {
	message jsonrpc.Message
	batch   *batch
	// minWalk is the number of the earliest walk that is recent enough to judge it by.
	minWalk int
	// attempts counts the walks that it waited for, and that were overtaken.
	attempts int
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
	case s.barsCall(l.Kind, name) != "", s.pinsErr != nil && s.config.Policy != Warn:
		s.conclude(l, m, b, nil) // refused, whatever the server lists
	case live != nil && len(l.queue) == 0 && s.isFresh(l) && !s.isContradicted(l, name):
		s.conclude(l, m, b, nil)
	default:
		s.enqueue(l, m, b)
	}
}

// isFresh reports whether the sighting is recent enough to judge a call by.
func (s *Session) isFresh(l *listing) bool {
	now := s.config.Now()
	// The monotonic clock stands still while a laptop sleeps, and the wall clock can be set back.
	age := max(now.Sub(l.seenBy.time), now.Round(0).Sub(l.seenBy.time))
	return l.valid && age < s.config.Fresh
}

// isContradicted reports whether a viewer has recorded another form of a listed name since the sighting's walk began.
func (s *Session) isContradicted(l *listing, name string) bool {
	return s.config.Records.Differ(s.strictest(l, name), l.seenBy.recorded)
}

func (s *Session) enqueue(l *listing, m *jsonrpc.Message, b *batch) {
	call := &queuedCall{message: m.Clone(), batch: b, minWalk: l.walks + 1}
	if l.own != nil && s.config.Fresh > 0 && l.own.recorded == s.config.Records.Count() {
		call.minWalk = l.own.number
	}
	l.queue = append(l.queue, call)
	s.queued[m.ID] = call
	s.listForQueue(l)
}

// listForQueue lists as the first queued caller would, unless a walk of our own is already under way.
func (s *Session) listForQueue(l *listing) {
	if l.own == nil && len(l.queue) > 0 {
		// After a handshake we ask just as the client did, since a server may refuse a list with a call's _meta.
		call := &l.queue[0].message
		if !l.listedToClient || protocol.IsStateless(l.meta) || protocol.IsStateless(call.Body.Object("_meta")) {
			l.setCaller(call)
		}
		s.startOwnWalk(l)
	}
}

// judgeQueue judges the calls that were waiting for a walk of our own, which failed if listErr is set.
func (s *Session) judgeQueue(w *walk, listErr error) {
	l := w.listing
	queue := l.queue
	l.queue = nil
	for _, call := range queue {
		if s.queued[call.message.ID] != call {
			continue // cancelled
		}
		if listErr == nil && call.needsAnotherWalk(w) {
			l.queue = append(l.queue, call)
			continue
		}
		cause := listErr
		if cause == nil && l.isOvertaken() {
			cause = errKeepsChanging
		}
		delete(s.queued, call.message.ID)
		s.conclude(l, &call.message, call.batch, cause)
	}
	s.listForQueue(l)
}

// needsAnotherWalk counts a finished walk against the call, and reports whether the call must go on waiting.
func (c *queuedCall) needsAnotherWalk(finished *walk) bool {
	if finished.number < c.minWalk {
		return true
	}
	if !finished.listing.isOvertaken() {
		return false
	}
	c.attempts++
	return c.attempts < maxAttempts
}

// cancelQueued takes a call out of the queue, at a cost that doesn't depend on the queue's length.
func (s *Session) cancelQueued(call *queuedCall) {
	delete(s.queued, call.message.ID)
	s.reply(call.batch, nil)
	*call = queuedCall{}
}

// conclude forwards or refuses a call, and records which. It is the only place that sends a call to the server.
func (s *Session) conclude(l *listing, m *jsonrpc.Message, b *batch, listErr error) {
	name := m.Body.String("name")
	record := Call{Client: s.client, Kind: l.Kind, Name: name}
	runsUnchecked := s.config.Policy == Warn && s.serverErr == nil
	var cause error              // why the call could not be checked
	var live *catalog.Definition // what it is judged by
	switch barred := s.barsCall(l.Kind, name); {
	case barred != "":
		record.Status = barred
	case s.pinsErr != nil:
		record.Status, record.Ran = NoLock, runsUnchecked
		cause = s.pinsErr
	case listErr != nil:
		record.Status, record.Ran = Unchecked, runsUnchecked
		cause = listErr
	default:
		if l.sighting.Find(l.Kind, name) != nil {
			live = s.strictest(l, name)
		}
		verdict := s.decide(l, name, live)
		record.Status, record.Ran = verdict.Status, verdict.Runs
		if live != nil {
			record.Digest = live.Digest
		}
	}
	s.config.Recorder.Called(record)
	switch {
	case record.Ran:
		s.forward(m, request{role: passed, batch: b})
	case cause != nil:
		s.reply(b, refuse(m, s.config.Advice.CannotCheck(s.config.Server, record.Status, cause)))
	default:
		s.reply(b, refuse(m, s.refusal(l.Kind, name, record.Status, live)))
		if live != nil {
			s.askClientToList(l, live)
		}
	}
}

// refusal counts on the Recorder to put a refused definition on record. Live is nil if there is none.
func (s *Session) refusal(kind catalog.Kind, name string, status Status, live *catalog.Definition) string {
	review := Waits
	switch {
	case s.view.Standing != Current:
		review = Overtaken
	case live != nil && s.pins.IsRejected(*live):
		review = KeptBlocked
	}
	return Refusal(s.config.Server, kind, name, status) + " " + s.config.Advice.Step(s.config.Server, status, review)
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
