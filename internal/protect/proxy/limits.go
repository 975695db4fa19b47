package proxy

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

const (
	// maxUnreadByClient bounds the answers and announcements of our own that wait for the client. At the bound its
	// messages wait, and once it has read nothing for clientPatience they are dropped.
	maxUnreadByClient = 32 << 20
	clientPatience    = 5 * time.Second
	// maxUnreadByServer is the same bound for the server. It leaves room for the calls that a list lets go at once.
	maxUnreadByServer = 2 * jsonrpc.MaxMessage
	// maxQueuedCalls bounds the calls that wait for a list. At the bound the client's messages wait too, and after
	// listPatience its requests fail.
	maxQueuedCalls = 32 << 20
	listPatience   = 10 * time.Second
	// queuedCallOverhead is about what a queued call costs, beside its bytes.
	queuedCallOverhead = 512
)

// limits is what a Relay keeps in order to bound its memory, whatever either side sends or leaves unread.
type limits struct {
	// Each kind of stall is noted once, or a flood would be copied to the log.
	clientStalled, serverStalled sync.Once

	// Used only by the client's reader.
	queuedBytes int       // what the client has sent since no call was queued
	listOverdue time.Time // set once queuedBytes is past its bound
}

// admitClient holds back a client whose messages or answers are piling up, and reports whether the session gets the
// line. Each wait has an end: to wait for ever would be to miss the end of the client's input.
func (r *Relay) admitClient(line []byte) bool {
	if !r.client.background.Wait(context.Background(), maxUnreadByClient, clientPatience) {
		r.clientStalled.Do(func() {
			r.recorder.Noted("the client has stopped reading, so its messages are dropped until it reads again")
		})
		return false
	}
	r.clientLines.Add(1)
	if r.awaitRoomForCalls() {
		return true
	}
	m, _ := jsonrpc.Parse(line)
	if !m.IsRequest() {
		return true // it may cancel a call, or be the answer that the server is waiting for
	}
	const text = "mcptack: the request was not sent, because too many calls are waiting for the server to send its list"
	r.With(func(*guard.Session) { r.client.put(jsonrpc.Failure(m.ID, jsonrpc.CodeInternalError, text)) })
	return false
}

func (r *Relay) takeFromClient(s *guard.Session, line []byte) {
	s.FromClient(line)
	r.queuedBytes += len(line) + queuedCallOverhead
	r.forgetSentCalls(s)
}

func (r *Relay) forgetSentCalls(s *guard.Session) {
	if !s.HasQueuedCalls() {
		r.queuedBytes = 0
		r.listOverdue = time.Time{}
	}
}

func (r *Relay) awaitRoomForCalls() bool {
	if r.queuedBytes <= maxQueuedCalls {
		return true
	}
	if r.listOverdue.IsZero() {
		r.listOverdue = time.Now().Add(listPatience)
	}
	for {
		r.With(r.forgetSentCalls)
		if r.queuedBytes == 0 {
			return true
		}
		if time.Now().After(r.listOverdue) {
			return false
		}
		time.Sleep(pollInterval)
	}
}

// admitServer holds back a server that leaves our own messages unread. It drops nothing, since any line may announce
// a change. The wait ends all the same, because a stuck server's connection comes to refuse what is written to it.
func (r *Relay) admitServer([]byte) bool {
	r.server.background.Wait(context.Background(), maxUnreadByServer, math.MaxInt64)
	return true
}

// refusedByServer answers a request that the server's connection would not take.
func (r *Relay) refusedByServer(line []byte) {
	r.serverStalled.Do(func() {
		r.recorder.Noted("the server has stopped taking messages, so requests fail until it takes them again")
	})
	if m, _ := jsonrpc.Parse(line); m.IsRequest() {
		r.With(func(s *guard.Session) { s.Fail(m.ID, transport.ErrNotReading) })
	}
}
