package listen

import (
	"net/http"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
	"github.com/mcptack/mcptack/internal/mcp/sse"
)

func (h *Handler) post(w http.ResponseWriter, r *http.Request, route Route) *refusal {
	body, problem := h.readBody(w, r)
	if problem != nil {
		return problem
	}
	messages, batch, problem := parseMessages(body)
	if problem != nil {
		return problem
	}
	if route.Admit != nil {
		if denial := route.Admit(messages); denial != nil {
			return refuse(denial.Status, messages[0].ID, denial.Message)
		}
	}
	for i := range messages {
		m := &messages[i]
		meta := m.Body.Object("_meta")
		stateless := isStateless(r.Header, m, meta)
		switch {
		case batch && (stateless || m.Method == protocol.Initialize):
			return refuse(http.StatusBadRequest, "", "this message cannot be part of a batch")
		case stateless:
			return h.postStateless(w, r, route, m, meta)
		}
		if problem := checkMirror(r.Header, m, route, false); problem != nil {
			return problem
		}
	}
	if messages[0].Method == protocol.Initialize && messages[0].IsRequest() {
		return h.initialize(w, r, route, messages)
	}
	l, problem := h.session(r, route)
	if problem != nil {
		return problem
	}
	defer h.release(l, false)
	out := newStream(acceptsEvents(r))
	out.batch = batch
	return h.relay(w, r, l, out, messages)
}

func (h *Handler) postStateless(
	w http.ResponseWriter, r *http.Request, route Route, m *jsonrpc.Message, meta jsonrpc.Fields,
) *refusal {
	if m.IsResponse() {
		return refuse(http.StatusBadRequest, "", "a client sends no responses in this revision")
	}
	if !m.IsRequest() {
		return h.notifyStateless(w, r, route, m)
	}
	if problem := checkStateless(r.Header, m, meta, route); problem != nil {
		return problem
	}
	if m.Method == protocol.Listen && !acceptsEvents(r) {
		return refuse(http.StatusNotAcceptable, m.ID, "the Accept header must list "+sse.ContentType)
	}
	l, err := h.open(route, true)
	if err != nil {
		return refuse(http.StatusServiceUnavailable, m.ID, err.Error())
	}
	out := newStream(acceptsEvents(r))
	olderEra := false // the server turned out not to be stateless
	defer func() { h.release(l, olderEra) }()
	out.errorStatus = func(code int) int {
		status := statelessStatus(code)
		// Every stateless server has this method. A client falls back to initialize on a plain 400.
		olderEra = m.Method == protocol.Discover && status != http.StatusBadRequest
		if olderEra {
			return http.StatusBadRequest
		}
		return status
	}
	c, request := l.share(m, meta, out)
	sent := l.send(r.Context(), request)
	h.serveStream(w, r, l, out)
	if l.forget(c) && sent {
		// The client hung up, which is how it cancels.
		l.send(l.ctx, jsonrpc.Notification(protocol.Cancelled, jsonrpc.Fields{}.With("requestId", []byte(c.id))))
	}
	return nil
}

func statelessStatus(code int) int {
	switch code {
	case jsonrpc.CodeMethodNotFound:
		return http.StatusNotFound
	case jsonrpc.CodeHeaderMismatch, jsonrpc.CodeMissingCapability, jsonrpc.CodeUnsupportedVersion:
		return http.StatusBadRequest
	}
	return http.StatusOK
}

func (h *Handler) notifyStateless(w http.ResponseWriter, r *http.Request, route Route, m *jsonrpc.Message) *refusal {
	if problem := checkMirror(r.Header, m, route, false); problem != nil {
		return problem
	}
	// The id in a cancellation would name some other client's request on the shared connection.
	if l := h.find(linkName{key: route.Key}); l != nil {
		defer h.release(l, false)
		if m.Method != protocol.Cancelled {
			l.send(r.Context(), m.Raw)
		}
	}
	w.WriteHeader(http.StatusAccepted)
	return nil
}

func (h *Handler) initialize(w http.ResponseWriter, r *http.Request, route Route, messages []jsonrpc.Message) *refusal {
	l, err := h.open(route, false)
	if err != nil {
		return refuse(http.StatusServiceUnavailable, messages[0].ID, err.Error())
	}
	out := newStream(acceptsEvents(r))
	defer func() { h.release(l, !out.succeeded()) }()
	w.Header().Set(mirror.Session, l.name.session)
	out.errorStatus = func(code int) int {
		w.Header().Del(mirror.Session)
		if code == jsonrpc.CodeUnsupportedVersion {
			return http.StatusBadRequest
		}
		return http.StatusOK
	}
	return h.relay(w, r, l, out, messages)
}

// relay passes a session's messages on, and serves the answers to those that are requests.
func (h *Handler) relay(
	w http.ResponseWriter, r *http.Request, l *link, out *stream, messages []jsonrpc.Message,
) *refusal {
	calls, problem := l.expect(messages, out)
	if problem != nil {
		return problem
	}
	// In this era, hanging up cancels nothing.
	defer l.forget(calls...)
	for _, m := range messages {
		if m.Method == protocol.Cancelled {
			l.cancelled(jsonrpc.ParseID(m.Body.Get("requestId")))
		}
		if !l.send(r.Context(), m.Raw) && len(calls) == 0 {
			return refuse(http.StatusNotFound, "", sessionUnknown)
		}
	}
	if len(calls) == 0 {
		w.WriteHeader(http.StatusAccepted)
		return nil
	}
	h.serveStream(w, r, l, out)
	return nil
}

func (h *Handler) get(w http.ResponseWriter, r *http.Request, route Route) *refusal {
	if !acceptsEvents(r) {
		return refuse(http.StatusNotAcceptable, "", "the Accept header must list "+sse.ContentType)
	}
	l, problem := h.session(r, route)
	if problem != nil {
		return problem
	}
	defer h.release(l, false)
	out := newStream(true)
	out.standing = true
	l.attach(out)
	defer l.detach(out)
	h.serveStream(w, r, l, out)
	return nil
}

func (h *Handler) delete(w http.ResponseWriter, r *http.Request, route Route) *refusal {
	l, problem := h.session(r, route)
	if problem != nil {
		return problem
	}
	defer h.release(l, false)
	h.end(l)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

const sessionUnknown = "the session has ended; send initialize again"

func (h *Handler) session(r *http.Request, route Route) (*link, *refusal) {
	ids := r.Header.Values(mirror.Session)
	if len(ids) != 1 || ids[0] == "" {
		return nil, refuse(http.StatusBadRequest, "",
			"the request needs an Mcp-Session-Id header, or the protocol version in _meta")
	}
	if problem := checkSessionVersion(r.Header); problem != nil {
		return nil, problem
	}
	if l := h.find(linkName{route.Key, ids[0]}); l != nil {
		return l, nil
	}
	return nil, refuse(http.StatusNotFound, "", sessionUnknown)
}

func acceptsEvents(r *http.Request) bool {
	return strings.Contains(strings.ToLower(strings.Join(r.Header.Values("Accept"), ",")), sse.ContentType)
}
