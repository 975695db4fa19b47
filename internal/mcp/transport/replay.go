package transport

import (
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// Requests that leave a setting behind in the server.
const (
	setLevel    = "logging/setLevel"
	subscribe   = "resources/subscribe"
	unsubscribe = "resources/unsubscribe"
)

// A Replay remembers what a client has told a server, so that a new session or a new process can be told the same.
// Its user sends Initialize and waits for the answer, then sends Initialized, and then the Requests.
//
// Each request is repeated as the client wrote it, id and all, so that the server cannot tell it from the client's.
// The ids are free, since the new session has not seen them and the guard passes on no id twice.
//
// The zero value is empty and ready. It is not safe for concurrent use.
type Replay struct {
	// MaxRequests is how many requests are kept. Once there are that many, no more are recorded. Zero is no limit.
	MaxRequests int

	opening     jsonrpc.Message // initialize
	initialized bool
	requests    map[string]jsonrpc.Message // by what they set, or by the id of a subscriptions/listen
}

// Record takes note of any message from the client. It copies what it keeps.
func (r *Replay) Record(m *jsonrpc.Message) {
	switch m.Method {
	case protocol.Initialize:
		r.opening = m.Clone()
	case protocol.Initialized:
		r.initialized = true
	case protocol.Listen:
		r.keep(string(m.ID), m)
	case protocol.Cancelled:
		r.Ended(jsonrpc.ParseID(m.Body.Get("requestId")))
	default:
		r.recordSetting(m)
	}
}

// recordSetting is Record for the log level and for subscriptions to resources. It ignores other messages.
func (r *Replay) recordSetting(m *jsonrpc.Message) {
	switch m.Method {
	case setLevel:
		r.keep(setLevel, m)
	case subscribe:
		r.keep(resourceKey(m), m)
	case unsubscribe:
		delete(r.requests, resourceKey(m))
	}
}

func resourceKey(m *jsonrpc.Message) string { return "uri " + m.Body.String("uri") }

func (r *Replay) keep(key string, m *jsonrpc.Message) {
	full := r.MaxRequests > 0 && len(r.requests) >= r.MaxRequests
	if full || !m.IsRequest() {
		return
	}
	if r.requests == nil {
		r.requests = map[string]jsonrpc.Message{}
	}
	r.requests[key] = m.Clone()
}

// Ended takes note that a request was answered or cancelled. A subscriptions/listen is then over, and is forgotten.
func (r *Replay) Ended(id jsonrpc.ID) { delete(r.requests, string(id)) }

// Initialize returns the client's initialize, and whether one with parameters was recorded.
func (r *Replay) Initialize() (request jsonrpc.Message, recorded bool) {
	return r.opening.Clone(), r.opening.Body != nil
}

// Initialized returns the notification that completes the handshake, and whether it was recorded.
func (r *Replay) Initialized() (notification jsonrpc.Message, recorded bool) {
	notification, _ = jsonrpc.Parse(jsonrpc.Notification(protocol.Initialized, nil))
	return notification, r.initialized
}

// Requests returns the requests whose effect still holds, in a fixed order.
func (r *Replay) Requests() []jsonrpc.Message {
	var requests []jsonrpc.Message
	for _, key := range slices.Sorted(maps.Keys(r.requests)) {
		m := r.requests[key]
		requests = append(requests, m.Clone())
	}
	return requests
}
