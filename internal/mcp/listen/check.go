package listen

import (
	"bytes"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

// maxBatch bounds what one request can make the server do. Only revision 2025-03-26 has batches.
const maxBatch = 1000

// A refusal is an HTTP error with a JSON-RPC error for a body.
type refusal struct {
	status  int
	id      jsonrpc.ID
	code    int
	message string
}

func refuse(status int, id jsonrpc.ID, message string) *refusal {
	return &refusal{status, id, jsonrpc.CodeInvalidRequest, message}
}

func badRequest(id jsonrpc.ID, code int, message string) *refusal {
	return &refusal{http.StatusBadRequest, id, code, message}
}

func (p *refusal) write(w http.ResponseWriter) {
	if p.status == http.StatusServiceUnavailable || p.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	writeJSON(w, p.status, jsonrpc.Failure(p.id, p.code, "mcptack: "+p.message))
}

// checkSite keeps web pages out. One whose name was made to resolve to this machine still sends that name.
func (h *Handler) checkSite(r *http.Request) *refusal {
	if !h.knowsHost(r.Host) && !slices.Contains(h.options.Hosts, "*") {
		return refuse(http.StatusForbidden, "", "the Host header is not allowed")
	}
	for _, origin := range r.Header.Values("Origin") {
		if !h.allowsOrigin(origin) {
			return refuse(http.StatusForbidden, "", "the Origin header is not allowed")
		}
	}
	return nil
}

// knowsHost reports whether a host, with or without a port, is this machine or is named in the options.
func (h *Handler) knowsHost(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if webclient.IsLoopback(name) {
		return true
	}
	return name != "*" && slices.ContainsFunc(h.options.Hosts, func(allowed string) bool {
		return strings.EqualFold(allowed, name) || strings.EqualFold(allowed, host)
	})
}

func (h *Handler) allowsOrigin(origin string) bool {
	if slices.Contains(h.options.Origins, origin) {
		return true
	}
	parsed, err := url.Parse(origin)
	return err == nil && h.knowsHost(parsed.Host)
}

// readBody reads the body of a POST.
func (h *Handler) readBody(w http.ResponseWriter, r *http.Request) ([]byte, *refusal) {
	// A page can send any other type across sites without the browser asking first.
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	if !strings.EqualFold(strings.TrimSpace(mediaType), jsonType) {
		return nil, refuse(http.StatusUnsupportedMediaType, "", "the Content-Type must be application/json")
	}
	var body bytes.Buffer
	body.Grow(int(min(max(r.ContentLength, 0), 1<<20)) + bytes.MinRead)
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(slowClient))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, h.options.MaxBody))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, refuse(http.StatusRequestEntityTooLarge, "", "the request is too large")
	}
	if err != nil {
		return nil, badRequest("", jsonrpc.CodeParseError, "the body could not be read")
	}
	_ = control.SetReadDeadline(time.Time{})
	return bytes.TrimSpace(body.Bytes()), nil
}

// parseMessages reads one message, or a batch.
func parseMessages(body []byte) (messages []jsonrpc.Message, batch bool, problem *refusal) {
	items := []jsontext.Value{body}
	batch = jsonrpc.IsBatch(body)
	if batch {
		items, _ = jsontree.Split(body)
		if len(items) == 0 || len(items) > maxBatch {
			return nil, true, refuse(http.StatusBadRequest, "", "the batch is malformed, empty or too long")
		}
	}
	for _, item := range items {
		m, err := jsonrpc.Parse(item[:len(item):len(item)])
		if err != nil && !item.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
			return nil, batch, badRequest("", jsonrpc.CodeParseError, "the body is not JSON")
		}
		if err != nil {
			return nil, batch, refuse(http.StatusBadRequest, m.ID, err.Error())
		}
		messages = append(messages, m)
	}
	return messages, batch, nil
}

// isStateless tells the era of a message by its body, or failing that by its header.
func isStateless(header http.Header, m *jsonrpc.Message, meta jsonrpc.Fields) bool {
	if m.IsRequest() && protocol.IsStateless(meta) {
		return true
	}
	if m.Method == protocol.Initialize || header.Get(mirror.Session) != "" {
		return false
	}
	return header.Get(mirror.Version) >= protocol.StatelessVersion
}

// checkStateless applies the rules of revision 2026-07-28 to a request.
func checkStateless(header http.Header, m *jsonrpc.Message, meta jsonrpc.Fields, route Route) *refusal {
	version := meta.String(protocol.MetaVersion)
	switch {
	case m.Body.Ambiguous("_meta"), meta.Ambiguous(protocol.MetaVersion), meta.Ambiguous(progressToken):
		return refuse(http.StatusBadRequest, m.ID, jsonrpc.ErrAmbiguous.Error())
	case version == "":
		return badRequest(m.ID, jsonrpc.CodeInvalidParams, "_meta lacks "+protocol.MetaVersion)
	case !slices.Equal(header.Values(mirror.Version), []string{version}):
		return badRequest(m.ID, jsonrpc.CodeHeaderMismatch,
			"the MCP-Protocol-Version header is missing or does not match the body")
	case meta.Get(protocol.MetaCapabilities).Kind() != '{':
		return badRequest(m.ID, jsonrpc.CodeInvalidParams, "_meta lacks "+protocol.MetaCapabilities)
	}
	return checkMirror(header, m, route, true)
}

func checkMirror(header http.Header, m *jsonrpc.Message, route Route, required bool) *refusal {
	id := m.ID
	if m.IsResponse() {
		id = ""
	}
	// Otherwise the header could agree with one copy of a key while the server acts on the other.
	if m.IsRequest() && slices.ContainsFunc([]string{"name", "uri", "taskId", "arguments"}, m.Body.Ambiguous) {
		return refuse(http.StatusBadRequest, id, jsonrpc.ErrAmbiguous.Error())
	}
	var params []mirror.Param
	hasParamsToCheck := required || mirror.HasParams(header)
	if m.Method == protocol.CallTool && route.Params != nil && hasParamsToCheck {
		params = route.Params(m.Body.String("name"))
	}
	if err := mirror.Check(header, m, params, required); err != nil {
		return badRequest(id, jsonrpc.CodeHeaderMismatch, err.Error())
	}
	return nil
}

// checkSessionVersion refuses a version that no session can have. Some clients send none.
func checkSessionVersion(header http.Header) *refusal {
	switch header.Get(mirror.Version) {
	case "", "2024-10-07", "2024-11-05", "2025-03-26", "2025-06-18", protocol.HandshakeVersion:
		return nil
	}
	return refuse(http.StatusBadRequest, "", "the MCP-Protocol-Version header names an unsupported version")
}
