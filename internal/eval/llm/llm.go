// Package llm holds a conversation with tools against a model API: OpenAI's
// Chat Completions and the servers that copy it, or Anthropic's Messages.
package llm

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json/jsontext"
)

// API is a model API's wire format.
type API string

// The APIs that a Model can speak.
const (
	OpenAI    API = "openai"
	Anthropic API = "anthropic"
)

// A Model is an endpoint, and the settings for requests to it.
type Model struct {
	API API
	// URL is the API's base or its full endpoint. Nil is the maker's own.
	URL  *url.URL
	Name string
	Key  string
	// MaxTokens limits one reply. Zero leaves it to the API, where the API allows that.
	MaxTokens   int
	Temperature *float64
	// Retries is how often a request is repeated after a temporary fault.
	Retries int
}

// A Tool is something that the model may call. Its name must fit ToolName.
type Tool struct {
	Name        string
	Description string
	Schema      jsontext.Value
}

// A Call is the model's wish to run a tool.
type Call struct {
	ID, Name string
	// Arguments is what the model wrote, which need not be valid JSON.
	Arguments string
}

// A Result answers a Call.
type Result struct {
	CallID  string
	Text    string
	IsError bool
}

// A Reply is one message from the model.
type Reply struct {
	Text  string
	Calls []Call

	truncated bool
	// message is the reply as the API wants it back in the next request.
	message any
}

// ErrTruncated is returned for a reply that ran into the limit on tokens.
var ErrTruncated = errors.New("the model's reply was cut off at its token limit")

// A dialect writes and reads one API.
type dialect interface {
	endpoint(base *url.URL) *url.URL
	authorize(header http.Header, key string)
	request(c *Conversation) any
	results(results []Result) []any
	readStream(body io.Reader) (Reply, error)
	readWhole(body []byte) (Reply, error)
}

// A Conversation is the messages exchanged so far.
type Conversation struct {
	model    *Model
	dialect  dialect
	system   string
	tools    []Tool
	messages []any
}

type textMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Start begins a conversation. Nothing is sent until Next.
func (m *Model) Start(system, prompt string, tools []Tool) *Conversation {
	c := &Conversation{
		model:    m,
		dialect:  openAI{},
		system:   system,
		tools:    tools,
		messages: []any{textMessage{"user", prompt}},
	}
	if m.API == Anthropic {
		c.dialect = anthropic{}
	}
	return c
}

// Next answers the calls of the last reply, if there were any, and returns the model's next reply.
func (c *Conversation) Next(ctx context.Context, results []Result) (Reply, error) {
	if len(results) > 0 {
		c.messages = append(c.messages, c.dialect.results(results)...)
	}
	reply, err := c.exchange(ctx)
	if err != nil {
		return Reply{}, err
	}
	if reply.truncated {
		return Reply{}, ErrTruncated
	}
	c.messages = append(c.messages, reply.message)
	return reply, nil
}
