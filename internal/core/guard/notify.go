package guard

import (
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// subscription is one that the client opened in the stateless era, where nothing is announced unasked.
type subscription struct {
	clientID     jsonrpc.ID     // of the request that opened it
	filter       jsonrpc.Fields // which notifications the client asked for
	acknowledged bool           // the client has been told that it is open; we announce nothing on it before
}

func subscriptionMeta(id jsonrpc.ID) jsonrpc.Fields {
	return jsonrpc.Fields{}.With("_meta", jsonrpc.Fields{}.With(protocol.MetaSubscription, []byte(id)).JSON())
}

// announce tells the client that a list has changed, in the way of its era.
func (s *Session) announce(l *listing) {
	if s.initialized {
		s.out.ToClient(jsonrpc.Notification(l.Changed, nil))
	}
	for _, sub := range s.subscriptions {
		if sub.acknowledged && sub.filter.IsTrue(l.Filter) {
			s.out.ToClient(jsonrpc.Notification(l.Changed, subscriptionMeta(sub.clientID)))
		}
	}
}

// subscribe asks the server to announce changes to us, if the client has not asked: some clients never do.
func (s *Session) subscribe(l *listing) {
	if s.ownSubscription != "" || !l.mayAnnounce || !protocol.IsStateless(l.meta) {
		return
	}
	for _, sub := range s.subscriptions {
		if sub.filter.IsTrue(l.Filter) {
			return
		}
	}
	var filter jsonrpc.Fields
	for i := range s.lists {
		if s.lists[i].mayAnnounce {
			filter = filter.With(s.lists[i].Filter, jsonTrue)
		}
	}
	s.ownSubscription = s.ids.forGuard(l.caller)
	s.pending[s.ownSubscription] = request{role: ownListen}
	meta := l.meta.Only(protocol.MetaVersion, protocol.MetaClientInfo, protocol.MetaCapabilities)
	params := jsonrpc.Fields{}.With("notifications", filter.JSON()).With("_meta", meta.JSON())
	s.out.ToServer(jsonrpc.Request(s.ownSubscription, protocol.Listen, params))
}

// Unsubscribe ends our own subscription, which a server might otherwise wait on when its input closes.
func (s *Session) Unsubscribe() {
	if _, open := s.pending[s.ownSubscription]; open {
		delete(s.pending, s.ownSubscription)
		s.cancelOwn(s.ownSubscription)
	}
}

// cancelOwn tells the server that we no longer want the answer to a request of our own.
func (s *Session) cancelOwn(id jsonrpc.ID) {
	s.out.ToServer(jsonrpc.Notification(protocol.Cancelled, jsonrpc.Fields{}.With("requestId", []byte(id))))
}

// subscriptionOf returns the subscription that a notification came on, or "".
func subscriptionOf(m *jsonrpc.Message) jsonrpc.ID {
	return jsonrpc.ParseID(m.Body.Object("_meta").Get(protocol.MetaSubscription))
}

// interceptNotification deals with what the server says about lists and subscriptions.
// It reports false for any other message, which passes unchanged.
func (s *Session) interceptNotification(m *jsonrpc.Message) bool {
	switch m.Method {
	case protocol.Acknowledged:
		s.acknowledge(subscriptionOf(m), m.Body.Object("notifications"))
		return true
	case protocol.Cancelled:
		if s.subscriptionCancelled(m) {
			return true
		}
	}
	for i := range s.lists {
		if l := &s.lists[i]; m.Method == l.Changed {
			s.listChanged(l, subscriptionOf(m))
			return true
		}
	}
	id := subscriptionOf(m)
	if id == "" || !s.ids.renumbering {
		return false
	}
	// Any other id could be that of another subscription to the client.
	if sub := s.subscriptions[id]; sub != nil {
		s.out.ToClient(jsonrpc.Request(m.ID, m.Method, sub.relabel(m.Body)))
	}
	return true
}

// subscriptionCancelled deals with a cancellation from the server, and reports whether it was of a subscription.
func (s *Session) subscriptionCancelled(m *jsonrpc.Message) bool {
	id := jsonrpc.ParseID(m.Body.Get("requestId"))
	if id != "" && id == s.ownSubscription {
		delete(s.pending, id)
		s.ownSubscription = ""
		return true
	}
	sub := s.subscriptions[id]
	if sub == nil {
		return false
	}
	delete(s.subscriptions, id)
	s.out.ToClient(jsonrpc.Notification(m.Method, sub.relabel(m.Body).With("requestId", []byte(sub.clientID))))
	return true
}

// relabel returns the body of a message on the subscription, with the id that the client knows that by.
func (sub *subscription) relabel(body jsonrpc.Fields) jsonrpc.Fields {
	meta := body.Object("_meta")
	if meta.Get(protocol.MetaSubscription) == nil {
		return body
	}
	return body.With("_meta", meta.With(protocol.MetaSubscription, []byte(sub.clientID)).JSON())
}

func (s *Session) listChanged(l *listing, subscriptionID jsonrpc.ID) {
	l.invalidate()
	l.followUpDue = l.listedToClient || l.sighting != nil
	s.followUp(l)
	if subscriptionID == "" {
		s.out.ToClient(jsonrpc.Notification(l.Changed, nil))
	} else if sub := s.subscriptions[subscriptionID]; sub != nil {
		s.out.ToClient(jsonrpc.Notification(l.Changed, subscriptionMeta(sub.clientID)))
	}
}

// acknowledge confirms a client's subscription, with every list that it asked for: we announce those ourselves.
func (s *Session) acknowledge(id jsonrpc.ID, honoured jsonrpc.Fields) {
	sub := s.subscriptions[id]
	if sub == nil || sub.acknowledged {
		return
	}
	sub.acknowledged = true
	for _, list := range protocol.Lists {
		if sub.filter.IsTrue(list.Filter) {
			honoured = honoured.With(list.Filter, jsonTrue)
		}
	}
	params := subscriptionMeta(sub.clientID).With("notifications", honoured.JSON())
	s.out.ToClient(jsonrpc.Notification(protocol.Acknowledged, params))
}

// listenEnded takes the answer to the client's subscription. Where the server has no subscriptions,
// we keep this one open in its place, having promised listChanged.
func (s *Session) listenEnded(req request, m *jsonrpc.Message) {
	failure := m.Err()
	unsupported := failure != nil && failure.Code == jsonrpc.CodeMethodNotFound
	if unsupported && s.subscriptions[m.ID] != nil && s.openedStateless {
		s.pending[m.ID] = req
		s.sent[req.clientID] = m.ID
		s.acknowledge(m.ID, nil)
		return
	}
	delete(s.subscriptions, m.ID)
	if m.IsError || m.ID == req.clientID {
		s.reply(req.batch, m.WithID(req.clientID))
		return
	}
	ended := subscription{clientID: req.clientID}
	s.reply(req.batch, jsonrpc.Result(req.clientID, ended.relabel(m.Body)))
}
