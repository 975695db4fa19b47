package llm

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// openAI is the Chat Completions API, with room for the ways in which
// compatible servers depart from it.
type openAI struct{}

const openAIHost = "api.openai.com"

func (openAI) endpoint(base *url.URL) *url.URL {
	base = cmp.Or(base, &url.URL{Scheme: "https", Host: openAIHost})
	switch path := strings.TrimSuffix(base.Path, "/"); {
	case strings.HasSuffix(path, "/chat/completions"):
		return base
	case path == "":
		return base.JoinPath("/v1/chat/completions")
	}
	return base.JoinPath("chat/completions")
}

func (openAI) authorize(header http.Header, key string) {
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
}

func (o openAI) request(c *Conversation) any {
	type function struct {
		Name        string         `json:"name"`
		Description string         `json:"description,omitempty"`
		Parameters  jsontext.Value `json:"parameters"`
	}
	type tool struct {
		Type     string   `json:"type"`
		Function function `json:"function"`
	}
	request := struct {
		Model               string   `json:"model"`
		Stream              bool     `json:"stream"`
		Messages            []any    `json:"messages"`
		Tools               []tool   `json:"tools,omitempty"`
		Temperature         *float64 `json:"temperature,omitzero"`
		MaxTokens           int      `json:"max_tokens,omitzero"`
		MaxCompletionTokens int      `json:"max_completion_tokens,omitzero"`
	}{
		Model:       c.model.Name,
		Stream:      true,
		Messages:    c.messages,
		Temperature: c.model.Temperature,
		MaxTokens:   c.model.MaxTokens,
	}
	// OpenAI's newer models refuse the older name, which is the one that compatible servers know.
	if o.endpoint(c.model.URL).Hostname() == openAIHost {
		request.MaxTokens, request.MaxCompletionTokens = 0, c.model.MaxTokens
	}
	if c.system != "" {
		request.Messages = slices.Concat([]any{textMessage{"system", c.system}}, c.messages)
	}
	for _, t := range c.tools {
		request.Tools = append(request.Tools, tool{"function", function{t.Name, t.Description, t.Schema}})
	}
	return request
}

func (openAI) results(results []Result) []any {
	type toolMessage struct {
		Role       string `json:"role"`
		ToolCallID string `json:"tool_call_id"`
		Content    string `json:"content"`
	}
	var messages []any
	for _, r := range results {
		if r.IsError { // the API has no flag for it
			r.Text = "Error: " + r.Text
		}
		messages = append(messages, toolMessage{"tool", r.CallID, r.Text})
	}
	return messages
}

// A chatChunk is one event of a stream, or a whole reply.
type chatChunk struct {
	Error   jsontext.Value `json:"error"`
	Choices []struct {
		Delta        chatPiece `json:"delta"`
		Message      chatPiece `json:"message"`
		FinishReason string    `json:"finish_reason"`
	} `json:"choices"`
}

type chatPiece struct {
	Content   string `json:"content"`
	Refusal   string `json:"refusal"`
	ToolCalls []struct {
		Index    int    `json:"index"`
		ID       string `json:"id"`
		Function struct {
			Name      string         `json:"name"`
			Arguments jsontext.Value `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

// A chatReply is a reply being put together from its pieces.
type chatReply struct {
	text         strings.Builder
	calls        []*partialCall
	byIndex      map[int]*partialCall
	finishReason string
}

type partialCall struct {
	id, name  string
	arguments strings.Builder
}

func (r *chatReply) add(data []byte) (choices int, err error) {
	var chunk chatChunk
	if jsontree.Unmarshal(data, &chunk) != nil {
		return 0, malformed(OpenAI)
	}
	if len(chunk.Error) > 0 && chunk.Error.Kind() != 'n' {
		return 0, parseError(chunk.Error)
	}
	if len(chunk.Choices) > 0 {
		choice := chunk.Choices[0]
		r.addPiece(choice.Delta)
		r.addPiece(choice.Message)
		r.finishReason = cmp.Or(choice.FinishReason, r.finishReason)
	}
	return len(chunk.Choices), nil
}

func (r *chatReply) addPiece(piece chatPiece) {
	r.text.WriteString(piece.Content + piece.Refusal)
	for i, part := range piece.ToolCalls {
		call := r.byIndex[part.Index]
		// Some servers give every call the index 0, or none: a new id or a further name then starts the next.
		newID := call != nil && part.ID != "" && part.ID != call.id
		furtherName := i > 0 && part.Function.Name != ""
		if call == nil || newID || furtherName {
			call = &partialCall{id: part.ID}
			r.calls = append(r.calls, call)
			r.byIndex[part.Index] = call
		}
		call.name = cmp.Or(call.name, part.Function.Name)
		if arguments := part.Function.Arguments; arguments.Kind() == '{' {
			call.arguments.Write(arguments)
		} else {
			call.arguments.WriteString(jsontree.Read(arguments).Str())
		}
	}
}

func (r *chatReply) finish() Reply {
	type function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	}
	type toolCall struct {
		ID       string   `json:"id"`
		Type     string   `json:"type"`
		Function function `json:"function"`
	}
	message := struct {
		Role      string     `json:"role"`
		Content   string     `json:"content"`
		ToolCalls []toolCall `json:"tool_calls,omitempty"`
	}{Role: "assistant", Content: r.text.String()}
	reply := Reply{Text: message.Content, truncated: r.finishReason == "length"}
	for i, partial := range r.calls {
		call := Call{
			ID:        cmp.Or(partial.id, fmt.Sprintf("call_%d", i)),
			Name:      partial.name,
			Arguments: cmp.Or(partial.arguments.String(), "{}"),
		}
		reply.Calls = append(reply.Calls, call)
		sent := toolCall{ID: call.ID, Type: "function", Function: function{call.Name, call.Arguments}}
		message.ToolCalls = append(message.ToolCalls, sent)
	}
	reply.message = message
	return reply
}

func (openAI) readStream(body io.Reader) (Reply, error) {
	r := chatReply{byIndex: map[int]*partialCall{}}
	choices := 0
	err := readEvents(body, func(data []byte) (bool, error) {
		if string(data) == "[DONE]" {
			return true, nil
		}
		n, err := r.add(data)
		choices += n
		return false, err
	})
	switch {
	case errors.Is(err, errCut) && r.finishReason != "": // not every server sends [DONE]
	case err != nil:
		return Reply{}, err
	case choices == 0:
		return Reply{}, malformed(OpenAI)
	}
	return r.finish(), nil
}

func (openAI) readWhole(body []byte) (Reply, error) {
	r := chatReply{byIndex: map[int]*partialCall{}}
	if choices, err := r.add(body); err != nil || choices == 0 {
		return Reply{}, cmp.Or(err, malformed(OpenAI))
	}
	return r.finish(), nil
}
