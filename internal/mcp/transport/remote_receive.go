package transport

import (
	"bytes"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
)

// receive takes a message or a batch that arrived in s, and reports whether the server asked the client something.
func (r *Remote) receive(s *session, data []byte) (asks bool) {
	data = bytes.TrimSpace(data)
	if !jsonrpc.IsBatch(data) {
		return r.receiveOne(s, data)
	}
	items, _ := jsontree.Split(data) // what isn't JSON answers nothing, and its request fails for that
	for _, item := range items {
		asks = r.receiveOne(s, item[:len(item):len(item)]) || asks
	}
	return asks
}

func (r *Remote) receiveOne(s *session, data []byte) (asks bool) {
	s.update(func() { s.heard = time.Now() })
	m, err := jsonrpc.Parse(data)
	switch {
	case err != nil && m.ID != "" && m.Method == "":
		if x := r.claim(m.ID, nil); x != nil {
			r.answer(x, nil, fmt.Errorf("the server's answer was refused: %w", err))
		}
	case err != nil:
	case m.IsResponse():
		if x := r.claim(m.ID, nil); x != nil {
			r.answer(x, &m, nil)
		}
	case m.IsRequest():
		r.mu.Lock()
		r.asked.add(m.ID, s)
		r.mu.Unlock()
		r.deliver(delivery{message: data})
		return true
	case m.Method == protocol.Acknowledged && r.acknowledgedBefore(&m):
		r.interrupt(nil, 0)
	default:
		r.deliver(delivery{message: data})
	}
	return false
}

// answer completes a claimed request with the server's answer or with a failure.
func (r *Remote) answer(x *exchange, m *jsonrpc.Message, failure error) {
	defer close(x.done)
	defer func() { x.linger.Store(time.AfterFunc(lingerTime, x.cancel)) }()
	defer x.release()
	r.mu.Lock()
	onAnswer := x.onAnswer
	r.mu.Unlock()
	if failure != nil {
		refusal, _ := jsonrpc.Parse(jsonrpc.Failure(x.ID, jsonrpc.CodeInternalError, failure.Error()))
		m = &refusal
	}
	switch {
	case onAnswer != nil && !onAnswer(m):
	case failure != nil:
		r.deliver(delivery{err: &RequestError{ID: x.ID, Cause: failure}})
	case m.IsError:
		r.deliver(delivery{message: m.Raw})
	case x.version != "" && x.Method == protocol.Lists[0].Method:
		r.deliver(delivery{message: r.withoutInvalidTools(m)})
	default:
		r.remember(x)
		r.deliver(delivery{message: m.Raw})
	}
}

// acknowledgedBefore reports whether m acknowledges a subscription that was only opened again.
func (r *Remote) acknowledgedBefore(m *jsonrpc.Message) bool {
	id := jsonrpc.ParseID(m.Body.Object("_meta").Get(protocol.MetaSubscription))
	r.mu.Lock()
	defer r.mu.Unlock()
	x := r.exchanges[id]
	return x != nil && x.acknowledged.Swap(true)
}

// withoutInvalidTools drops the tools whose x-mcp-header marks break the rules, as the spec requires of
// whoever is the HTTP client. An agent that talks to the guard over stdio would not.
func (r *Remote) withoutInvalidTools(page *jsonrpc.Message) []byte {
	marker := []byte(mirror.Keyword)
	if !bytes.Contains(page.Raw, marker) || page.Body.Ambiguous("tools") {
		return page.Raw
	}
	tools, err := jsontree.Split(page.Body.Get("tools"))
	if err != nil {
		return page.Raw
	}
	var kept [][]byte
	for _, tool := range tools {
		if bytes.Contains(tool, marker) {
			definition := jsontree.Read(tool)
			if _, err := mirror.Params(definition.Get("inputSchema")); err != nil {
				name := quote.Words(definition.Get("name").Str())
				writeNote(r.stderr, quote.Errorf("leaving out the tool %+.80q: %v", name, err))
				continue
			}
		}
		kept = append(kept, tool)
	}
	if len(kept) == len(tools) {
		return page.Raw
	}
	list := jsontext.Value(fmt.Appendf(nil, "[%s]", bytes.Join(kept, []byte(","))))
	return jsonrpc.Result(page.ID, page.Body.With("tools", list))
}
