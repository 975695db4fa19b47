package llm

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// anthropic is the Messages API.
type anthropic struct{}

// defaultMaxTokens is sent when no limit is set, since this API requires one.
const defaultMaxTokens = 4096

func (anthropic) endpoint(base *url.URL) *url.URL {
	base = cmp.Or(base, &url.URL{Scheme: "https", Host: "api.anthropic.com"})
	switch path := strings.TrimSuffix(base.Path, "/"); {
	case strings.HasSuffix(path, "/messages"):
		return base
	case strings.HasSuffix(path, "/v1"):
		return base.JoinPath("messages")
	}
	return base.JoinPath("/v1/messages")
}

func (anthropic) authorize(header http.Header, key string) {
	header.Set("Anthropic-Version", "2023-06-01")
	if key != "" {
		header.Set("X-Api-Key", key)
	}
}

func (anthropic) request(c *Conversation) any {
	type tool struct {
		Name        string         `json:"name"`
		Description string         `json:"description,omitempty"`
		InputSchema jsontext.Value `json:"input_schema"`
	}
	request := struct {
		Model       string   `json:"model"`
		Stream      bool     `json:"stream"`
		MaxTokens   int      `json:"max_tokens"`
		System      string   `json:"system,omitempty"`
		Messages    []any    `json:"messages"`
		Tools       []tool   `json:"tools,omitempty"`
		Temperature *float64 `json:"temperature,omitzero"`
	}{
		Model:       c.model.Name,
		Stream:      true,
		MaxTokens:   cmp.Or(c.model.MaxTokens, defaultMaxTokens),
		System:      c.system,
		Messages:    c.messages,
		Temperature: c.model.Temperature,
	}
	for _, t := range c.tools {
		request.Tools = append(request.Tools, tool{t.Name, t.Description, t.Schema})
	}
	return request
}

// A block is one piece of a message's content, of whichever type.
type block struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`

	ID    string         `json:"id,omitempty"`
	Name  string         `json:"name,omitempty"`
	Input jsontext.Value `json:"input,omitzero"`

	// A model's thinking has to go back exactly as it came, even if it is empty.
	Thinking  *string `json:"thinking,omitzero"`
	Signature string  `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"`

	ToolUseID string `json:"tool_use_id,omitempty"`
	Content   string `json:"content,omitempty"`
	IsError   bool   `json:"is_error,omitzero"`
}

type blockMessage struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

func (anthropic) results(results []Result) []any {
	message := blockMessage{Role: "user"}
	for _, r := range results {
		result := block{Type: "tool_result", ToolUseID: r.CallID, Content: r.Text, IsError: r.IsError}
		message.Content = append(message.Content, result)
	}
	return []any{message}
}

func (anthropic) finish(blocks []block, stopReason string) Reply {
	reply := Reply{truncated: stopReason == "max_tokens" || stopReason == "model_context_window_exceeded"}
	message := blockMessage{Role: "assistant"}
	for _, b := range blocks {
		reply.Text += b.Text
		if b.Type == "tool_use" {
			reply.Calls = append(reply.Calls, Call{b.ID, b.Name, cmp.Or(string(b.Input), "{}")})
			if b.Input.Kind() != '{' || !b.Input.IsValid() {
				b.Input = jsontext.Value("{}") // the API takes nothing else back
			}
		}
		if b.Type != "text" || strings.TrimSpace(b.Text) != "" { // nor a blank text
			message.Content = append(message.Content, b)
		}
	}
	reply.message = message
	return reply
}

func (a anthropic) readWhole(body []byte) (Reply, error) {
	var message struct {
		Content    []block `json:"content"`
		StopReason string  `json:"stop_reason"`
	}
	if jsontree.Unmarshal(body, &message) != nil || message.Content == nil {
		return Reply{}, malformed(Anthropic)
	}
	return a.finish(message.Content, message.StopReason), nil
}

// A streamEvent is any event of a stream. Types that we don't know are skipped, as the API asks.
type streamEvent struct {
	Type         string         `json:"type"`
	Index        int            `json:"index"`
	ContentBlock block          `json:"content_block"`
	Error        jsontext.Value `json:"error"`
	Delta        struct {
		Text        string `json:"text"`
		PartialJSON string `json:"partial_json"`
		Thinking    string `json:"thinking"`
		Signature   string `json:"signature"`
		StopReason  string `json:"stop_reason"`
	} `json:"delta"`
}

func (a anthropic) readStream(body io.Reader) (Reply, error) {
	var (
		blocks     []block
		streamed   [][]byte // each block's text, input or thinking
		stopReason string
	)
	err := readEvents(body, func(data []byte) (bool, error) {
		var e streamEvent
		if jsontree.Unmarshal(data, &e) != nil || e.Type == "" {
			return false, malformed(Anthropic)
		}
		switch e.Type {
		case "error":
			return false, parseError(e.Error)
		case "content_block_start":
			blocks = append(blocks, e.ContentBlock)
			streamed = append(streamed, nil)
		case "content_block_delta":
			if e.Index < 0 || e.Index >= len(blocks) {
				return false, malformed(Anthropic)
			}
			streamed[e.Index] = append(streamed[e.Index], e.Delta.Text+e.Delta.PartialJSON+e.Delta.Thinking...)
			blocks[e.Index].Signature = cmp.Or(e.Delta.Signature, blocks[e.Index].Signature)
		case "message_delta":
			stopReason = e.Delta.StopReason
		}
		return e.Type == "message_stop", nil
	})
	if err != nil {
		return Reply{}, err
	}
	for i, content := range streamed {
		switch b := &blocks[i]; {
		case b.Type == "text":
			b.Text += string(content)
		case b.Type == "thinking":
			b.Thinking = new(string(content))
		case b.Type == "tool_use" && len(content) > 0:
			b.Input = content
		}
	}
	return a.finish(blocks, stopReason), nil
}
