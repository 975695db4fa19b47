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

type object = map[string]any

// message is an outgoing message.
type message struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  string         `json:"method,omitzero"`
	Params  object         `json:"params,omitzero"`
	Result  object         `json:"result,omitzero"`
	Error   object         `json:"error,omitzero"`
}

func failure(id jsontext.Value, code int, text string) *message {
	return &message{ID: id, Error: object{"code": code, "message": text}}
}

// notice makes a notification, tied to a subscription if there is one.
func notice(method string, subscription jsontext.Value) *message {
	m := &message{Method: method}
	if subscription != nil {
		m.Params = object{"_meta": object{"io.modelcontextprotocol/subscriptionId": subscription}}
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
	err := s.record(Entry{Direction: "in", Revision: revision, Method: req.Method, Tool: req.Params.Name, Message: data})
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
	capabilities := object{"tools": object{"listChanged": true}}
	info := object{"name": "mcptack-lab", "version": "1"}
	var result object
	switch {
	case req.Method == "initialize":
		version := req.Params.ProtocolVersion
		if !slices.Contains([]string{"2024-11-05", "2025-03-26", "2025-06-18"}, version) {
			version = handshakeVersion
		}
		result = object{"protocolVersion": version, "capabilities": capabilities, "serverInfo": info, "instructions": s.instructions(revision)}
	case req.Method == "server/discover" && stateless:
		result = object{
			"supportedVersions": []string{statelessVersion}, "capabilities": capabilities,
			"_meta": object{"io.modelcontextprotocol/serverInfo": info}, "instructions": s.instructions(revision),
		}
	case req.Method == listen && stateless:
		ack := notice("notifications/subscriptions/acknowledged", req.ID)
		ack.Params["notifications"] = object{"toolsListChanged": true}
		return ack
	case req.Method == "ping":
		result = object{}
	case req.Method == "tools/list":
		result = object{"tools": s.tools(revision)}
	case req.Method == "tools/call":
		if name := req.Params.Name; name != Lookup && (name != Added || s.Change != AddTool) {
			return failure(req.ID, -32602, "Unknown tool")
		}
		orderID, _ := req.Params.Arguments.OrderID.(string)
		result = object{"content": []object{{"type": "text", "text": s.answer(orderID, revision)}}}
	default:
		return failure(req.ID, -32601, "Method not found")
	}
	if stateless {
		result["resultType"] = "complete"
		if req.Method != "tools/call" {
			result["ttlMs"], result["cacheScope"] = 0, "private"
		}
	}
	return &message{ID: req.ID, Result: result}
}
