package jsonrpc

import (
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/quote"
)

// Error codes of JSON-RPC and of MCP.
const (
	CodeParseError          = -32700
	CodeInvalidRequest      = -32600
	CodeMethodNotFound      = -32601
	CodeInvalidParams       = -32602
	CodeInternalError       = -32603
	CodeHeaderMismatch      = -32020
	CodeMissingCapability   = -32021
	CodeUnsupportedVersion  = -32022
	CodeElicitationRequired = -32042
)

// Error is the error member of a response. From a server, its text is untrusted.
type Error struct {
	Code    int
	Message string
	Data    jsontext.Value
}

func (e *Error) Error() string { return fmt.Sprintf("%s (code %d)", e.Message, e.Code) }

// Ours is Error without the peer's words, for package quote.
func (e *Error) Ours() string { return fmt.Sprintf("%s (code %d)", quote.Withheld, e.Code) }

// Err returns the error that a response carries, or nil.
func (m *Message) Err() *Error {
	if !m.IsError {
		return nil
	}
	code, err := strconv.Atoi(string(m.Body.Get("code")))
	if err != nil {
		code = CodeInternalError
	}
	return &Error{Code: code, Message: m.Body.String("message"), Data: m.Body.Get("data")}
}

// Every builder returns one whole line, with its line feed.

// Request builds a request, or a notification if id is "". Nil params are left out.
func Request(id ID, method string, params Fields) []byte {
	line := append(start(id, params), `"method":`...)
	line = jsontree.AppendQuote(line, method)
	if params != nil {
		line = params.appendTo(append(line, `,"params":`...))
	}
	return append(line, "}\n"...)
}

// Notification builds a notification.
func Notification(method string, params Fields) []byte { return Request("", method, params) }

// Result builds a successful response.
func Result(id ID, result Fields) []byte {
	line := append(start(id, result), `"result":`...)
	return append(result.appendTo(line), "}\n"...)
}

// Response builds the response that carries e.
func (e *Error) Response(id ID) []byte {
	body := Fields{{"code", jsontext.Value(strconv.Itoa(e.Code))}}.WithString("message", e.Message).With("data", e.Data)
	line := append(start(id, body), `"error":`...)
	return append(body.appendTo(line), "}\n"...)
}

// Failure builds an error response with no data.
func Failure(id ID, code int, message string) []byte {
	return (&Error{Code: code, Message: message}).Response(id)
}

// start begins a message, in a buffer with room for its body.
func start(id ID, body Fields) []byte {
	line := append(make([]byte, 0, body.size()+len(id)+64), `{"jsonrpc":"2.0",`...)
	if id != "" {
		line = append(line, `"id":`...)
		line = append(line, id...)
		line = append(line, ',')
	}
	return line
}
