// Package scripted is a stand-in for a language model. It speaks four model
// APIs over HTTP and answers each request with whatever a script decides, so
// that a real agent can run with no account and no network.
package scripted

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxRequest is the size of the largest request body that is read.
const MaxRequest = 64 << 20

// API is a model API's wire format.
type API string

// The wire formats that a Model speaks.
const (
	Anthropic API = "anthropic" // POST /v1/messages
	Responses API = "responses" // POST /v1/responses
	Chat      API = "chat"      // POST /v1/chat/completions
	Gemini    API = "gemini"    // POST /v1beta/models/MODEL:streamGenerateContent
)

// A Request is what a script needs to know of a model request, whatever its API.
type Request struct {
	API    API
	Model  string
	Stream bool
	// Tools are those on offer, including any that a tool search has loaded.
	Tools []Tool
	// Results are the tool results in the conversation, oldest first. They
	// are read for Anthropic and Chat only.
	Results []Result
	Header  http.Header
	Body    []byte
}

// ToolKind tells ordinary tools from the two further kinds of the Responses API.
type ToolKind int

// The kinds of tool.
const (
	Function ToolKind = iota // takes JSON arguments
	Custom                   // takes free text, such as a program
	Search                   // finds and loads other tools
)

// A Tool is something the model may call.
type Tool struct {
	Kind      ToolKind
	Namespace string // Responses only
	Name      string
}

// A Result is a tool's answer to an earlier Call.
type Result struct {
	CallID  string
	Text    string
	IsError bool
}

// A Call asks the agent to run a tool. Input is a JSON object, or free text
// for a Custom tool.
type Call struct {
	Tool
	Input string
}

// A Reply is the script's answer: text, calls or both, or else a fault.
type Reply struct {
	Text  string
	Calls []Call

	// Status, if set, answers with that HTTP error in the API's own format.
	// Text is then the message, and Code the error's type or code.
	Status int
	Code   string
	Header http.Header
	// Cut drops the connection before the last events of the stream.
	Cut bool
	// Truncated reports that the reply ran into the output token limit.
	Truncated bool
}

// A Model is an http.Handler that answers with its Script. Requests may
// arrive side by side.
type Model struct {
	Script func(Request) Reply

	serial atomic.Int64
}

// A dialect reads and writes one API.
type dialect interface {
	parse(req *Request) error
	// whole is the reply as one JSON document, and events the reply as a stream.
	whole(r numbered) any
	events(r numbered) []event
	failure(r Reply) any
}

// numbered is a reply with what it takes to give it and its calls ids.
type numbered struct {
	Reply
	model  string
	serial int64
}

func (r numbered) id(prefix string) string { return fmt.Sprintf("%s_%06d", prefix, r.serial) }

func (r numbered) callID(prefix string, i int) string { return fmt.Sprintf("%s_%d", r.id(prefix), i) }

// An event is one server-sent event. A string as data is written as it is.
type event struct {
	name string
	data any
}

// object is a JSON object that a reply builds in one place, and that reads best as a literal like those in the
// API's documentation. A shape that is built in several places has a type.
type object = map[string]any

func route(path string) (API, dialect) {
	switch {
	case strings.HasSuffix(path, "/messages"):
		return Anthropic, anthropic{}
	case strings.HasSuffix(path, "/responses"):
		return Responses, responses{}
	case strings.HasSuffix(path, "/chat/completions"):
		return Chat, chat{}
	case strings.HasSuffix(path, ":streamGenerateContent"), strings.HasSuffix(path, ":generateContent"):
		return Gemini, gemini{}
	}
	return "", nil
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	api, d := route(r.URL.Path)
	if d == nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	req := Request{API: api, Header: r.Header, Stream: strings.HasSuffix(r.URL.Path, ":streamGenerateContent")}
	var err error
	if req.Body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, MaxRequest)); err == nil {
		err = d.parse(&req)
	}
	reply := Reply{Status: http.StatusBadRequest, Code: "invalid_request_error"}
	if err != nil {
		reply.Text = err.Error()
	} else {
		reply = m.Script(req)
	}
	for name, values := range reply.Header {
		w.Header()[name] = values
	}
	out := numbered{reply, req.Model, m.serial.Add(1)}
	switch {
	case reply.Status != 0:
		writeJSON(w, reply.Status, d.failure(reply))
	case req.Stream:
		writeStream(w, d.events(out), reply.Cut)
	default:
		writeJSON(w, http.StatusOK, d.whole(out))
	}
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, v, json.Deterministic(true)) // fails only if the agent has gone
}

func writeStream(w http.ResponseWriter, events []event, cut bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	if cut {
		events = events[:len(events)/2]
	}
	for _, e := range events {
		if e.name != "" {
			fmt.Fprintf(w, "event: %s\n", e.name)
		}
		fmt.Fprint(w, "data: ")
		if s, ok := e.data.(string); ok {
			fmt.Fprint(w, s)
		} else {
			_ = json.MarshalWrite(w, e.data, json.Deterministic(true))
		}
		fmt.Fprint(w, "\n\n")
	}
	if cut {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}

// typed makes an event whose data repeats its name as "type".
func typed(name string, data object) event {
	data["type"] = name
	return event{name, data}
}

// halves splits text as a real stream would, so that a reader has to join it.
func halves(text string) []string {
	r := []rune(text)
	return []string{string(r[:len(r)/2]), string(r[len(r)/2:])}
}

// decode is as lenient as the real APIs' parsers are.
func decode(data []byte, v any) error {
	return json.Unmarshal(data, v, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// textOf reads content that is either a string or a list of text blocks.
func textOf(content jsontext.Value) string {
	var text string
	if decode(content, &text) == nil {
		return text
	}
	var blocks []struct {
		Text string `json:"text"`
	}
	_ = decode(content, &blocks) // content of another shape has no text
	for _, b := range blocks {
		text += b.Text
	}
	return text
}
