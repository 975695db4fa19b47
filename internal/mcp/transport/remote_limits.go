package transport

import (
	"crypto/sha256"
	"maps"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
)

const (
	// exchangeCost is about what an exchange's goroutines and connection take, beside its message.
	exchangeCost = 32 << 10
	// maxRequestsCost allows 4,096 small requests to be under way at once.
	maxRequestsCost = 128 << 20
	// maxOthersCost allows 256 small answers and notifications. They have a limit of their own, since a request
	// may be unable to end until one of them is through.
	maxOthersCost = 8 << 20
	// keptQuestions is how many of the server's latest requests can still be answered, at least.
	keptQuestions = 10_000
)

// reserve waits until there is room for one more message to be under way. Without a limit, a server that asks
// questions and never takes the answers would cost a connection for each.
func (r *Remote) reserve(m *jsonrpc.Message) (release func(), err error) {
	underWay, limit := &r.others, maxOthersCost
	if m.IsRequest() {
		underWay, limit = &r.requests, maxRequestsCost
	}
	if !underWay.Wait(r.ctx, limit-1, stuckTime) {
		return nil, ErrNotReading
	}
	cost := len(m.Raw) + exchangeCost
	underWay.Add(cost)
	underWay.renewPatience() // a subscription that has been open for hours doesn't make the server stuck
	return func() { underWay.Remove(cost) }, nil
}

// questions are the server's own requests that have no answer yet, each with the session that it must be answered on.
// The oldest are forgotten, since a client need never answer. The zero value is empty and ready.
type questions struct{ newer, older map[questionKey]*session }

// questionKey is a digest of the id, which the server can make as large as a message.
type questionKey [sha256.Size]byte

func keyOf(id jsonrpc.ID) questionKey { return sha256.Sum256([]byte(id)) }

func (q *questions) add(id jsonrpc.ID, asker *session) {
	if q.newer == nil || len(q.newer) == keptQuestions {
		q.older, q.newer = q.newer, map[questionKey]*session{}
	}
	key := keyOf(id)
	delete(q.older, key)
	q.newer[key] = asker
}

// take forgets a question, and returns the session that asked it.
func (q *questions) take(id jsonrpc.ID) (asker *session, found bool) {
	key := keyOf(id)
	for _, generation := range [...]map[questionKey]*session{q.newer, q.older} {
		if asker, found := generation[key]; found {
			delete(generation, key)
			return asker, true
		}
	}
	return nil, false
}

func (q *questions) forgetSession(lost *session) {
	askedIt := func(_ questionKey, asker *session) bool { return asker == lost }
	maps.DeleteFunc(q.newer, askedIt)
	maps.DeleteFunc(q.older, askedIt)
}
