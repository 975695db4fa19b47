package orders

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	statelessVersion = "2026-07-28"
	handshakeVersion = "2025-11-25"
	// ListChanged is the method of the notice that follows a change.
	ListChanged = "notifications/tools/list_changed"
	listen      = "subscriptions/listen"
)

// request is an incoming message, with the parameters of every method served.
type request struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params struct {
		ProtocolVersion string `json:"protocolVersion"`
		Name            string `json:"name"`
		Arguments       struct {
			OrderID any `json:"order_id"`
		} `json:"arguments"`
		Meta struct {
			ProtocolVersion string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	} `json:"params"`
}

// Protocol returns the protocol revision that an incoming message asks for, if it names one.
func (e Entry) Protocol() string {
	var req request
	if e.Direction != "in" || json.Unmarshal(e.Message, &req) != nil {
		return ""
	}
	return req.Params.ProtocolVersion + req.Params.Meta.ProtocolVersion
}

// message is an outgoing message.
type message struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  string         `json:"method,omitzero"`
	Params  *noticeParams  `json:"params,omitzero"`
	Result  *result        `json:"result,omitzero"`
	Error   *rpcError      `json:"error,omitzero"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

type noticeParams struct {
	Meta struct {
		Subscription jsontext.Value `json:"io.modelcontextprotocol/subscriptionId"`
	} `json:"_meta"`
	// Notifications says, in an acknowledgement, what the subscription will bring.
	Notifications struct {
		ToolsListChanged bool `json:"toolsListChanged"`
	} `json:"notifications,omitzero"`
}

// result has the fields of every method served. Each method sets its own.
type result struct {
	Meta struct {
		ServerInfo serverInfo `json:"io.modelcontextprotocol/serverInfo"`
	} `json:"_meta,omitzero"`
	CacheScope        string       `json:"cacheScope,omitzero"`
	Capabilities      capabilities `json:"capabilities,omitzero"`
	Content           []textBlock  `json:"content,omitzero"`
	Instructions      string       `json:"instructions,omitzero"`
	ProtocolVersion   string       `json:"protocolVersion,omitzero"`
	ResultType        string       `json:"resultType,omitzero"`
	ServerInfo        serverInfo   `json:"serverInfo,omitzero"`
	SupportedVersions []string     `json:"supportedVersions,omitzero"`
	Tools             *[]tool      `json:"tools,omitzero"` // a pointer, so that an empty list is written too
	TTL               *int         `json:"ttlMs,omitzero"`
}

type serverInfo struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type capabilities struct {
	Tools struct {
		ListChanged bool `json:"listChanged"`
	} `json:"tools"`
}

type textBlock struct {
	Text string `json:"text"`
	Type string `json:"type"`
}

func failure(id jsontext.Value, code int, text string) *message {
	return &message{ID: id, Error: &rpcError{code, text}}
}

// notice makes a notification, tied to a subscription if there is one.
func notice(method string, subscription jsontext.Value) *message {
	m := &message{Method: method}
	if subscription != nil {
		m.Params = &noticeParams{}
		m.Params.Meta.Subscription = subscription
	}
	return m
}

// encode logs a message and returns it as JSON.
func (s *Server) encode(m *message) ([]byte, error) {
	m.JSONRPC = "2.0"
	data, err := json.Marshal(m, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return data, s.record(Entry{Direction: "out", Revision: s.Revision(), Method: m.Method, Message: data})
}

// handle logs a message and returns the reply, which is nil for a notification.
func (s *Server) handle(data []byte) (request, *message, error) {
	var req request
	revision := s.Revision()
	if json.Unmarshal(data, &req) != nil {
		quoted, _ := jsontext.AppendQuote(nil, data) // bad UTF-8 is replaced, which will do for a log
		err := s.record(Entry{Direction: "in", Revision: revision, Message: quoted})
		return request{}, failure(jsontext.Value("null"), -32700, "Parse error"), err
	}
	entry := Entry{Direction: "in", Revision: revision, Method: req.Method, Tool: req.Params.Name, Message: data}
	err := s.record(entry)
	if err != nil || req.ID == nil || req.Method == "" {
		return req, nil, err
	}
	reply := s.respond(req, revision)
	if req.Method == "tools/call" && reply.Error == nil {
		err = s.changeOnce()
	}
	return req, reply, err
}

func (s *Server) respond(req request, revision int) *message {
	stateless := s.Stateless && req.Params.Meta.ProtocolVersion == statelessVersion
	info := serverInfo{Name: "mcptack-lab", Version: "1"}
	var r result
	switch {
	case req.Method == "initialize":
		r.ProtocolVersion = agreedVersion(req.Params.ProtocolVersion)
		r.Capabilities.Tools.ListChanged = true
		r.ServerInfo = info
		r.Instructions = s.instructions(revision)
	case req.Method == "server/discover" && stateless:
		r.SupportedVersions = []string{statelessVersion}
		r.Capabilities.Tools.ListChanged = true
		r.Meta.ServerInfo = info
		r.Instructions = s.instructions(revision)
	case req.Method == listen && stateless:
		ack := notice("notifications/subscriptions/acknowledged", req.ID)
		ack.Params.Notifications.ToolsListChanged = true
		return ack
	case req.Method == "ping": // its result is empty
	case req.Method == "tools/list":
		r.Tools = new(s.tools(revision))
	case req.Method == "tools/call":
		known := req.Params.Name == Lookup || req.Params.Name == Added && s.Change == AddTool
		if !known {
			return failure(req.ID, -32602, "Unknown tool")
		}
		orderID, _ := req.Params.Arguments.OrderID.(string)
		r.Content = []textBlock{{Type: "text", Text: s.answer(orderID, revision)}}
	default:
		return failure(req.ID, -32601, "Method not found")
	}
	if stateless {
		r.ResultType = "complete"
		if req.Method != "tools/call" {
			r.TTL = new(0)
			r.CacheScope = "private"
		}
	}
	return &message{ID: req.ID, Result: &r}
}

// agreedVersion is the client's own if that is an older one, and otherwise the latest that has a handshake.
func agreedVersion(asked string) string {
	if slices.Contains([]string{"2024-11-05", "2025-03-26", "2025-06-18"}, asked) {
		return asked
	}
	return handshakeVersion
}
