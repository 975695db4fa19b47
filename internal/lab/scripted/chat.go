package scripted

import "github.com/go-json-experiment/json/jsontext"

// chat is the OpenAI Chat Completions API.
type chat struct{}

func (chat) parse(req *Request) error {
	var body struct {
		Model  string `json:"model"`
		Stream bool   `json:"stream"`
		Tools  []struct {
			Function struct {
				Name string `json:"name"`
			} `json:"function"`
		} `json:"tools"`
		Messages []struct {
			Role       string         `json:"role"`
			ToolCallID string         `json:"tool_call_id"`
			Content    jsontext.Value `json:"content"`
		} `json:"messages"`
	}
	if err := decode(req.Body, &body); err != nil {
		return err
	}
	req.Model, req.Stream = body.Model, body.Stream
	for _, t := range body.Tools {
		req.Tools = append(req.Tools, Tool{Name: t.Function.Name})
	}
	for _, m := range body.Messages {
		if m.Role == "tool" {
			req.Results = append(req.Results, Result{CallID: m.ToolCallID, Text: textOf(m.Content)})
		}
	}
	return nil
}

func (chat) finishReason(r numbered) string {
	switch {
	case r.Truncated:
		return "length"
	case len(r.Calls) > 0:
		return "tool_calls"
	}
	return "stop"
}

type chatCompletion struct {
	Choices []chatChoice `json:"choices"`
	Created int          `json:"created"`
	ID      string       `json:"id"`
	Model   string       `json:"model"`
	Object  string       `json:"object"`
}

// A chatChoice has a Message in a whole reply, and a Delta in a stream.
type chatChoice struct {
	Delta        *chatMessage `json:"delta,omitzero"`
	FinishReason *string      `json:"finish_reason"`
	Index        int          `json:"index"`
	Message      *chatMessage `json:"message,omitzero"`
}

type chatMessage struct {
	Content *string    `json:"content,omitzero"`
	Role    string     `json:"role,omitzero"`
	Calls   []chatCall `json:"tool_calls,omitzero"`
}

// A chatCall is a call or, in a stream, a piece of the call at Index.
type chatCall struct {
	Function chatFunction `json:"function"`
	ID       string       `json:"id,omitzero"`
	Index    *int         `json:"index,omitzero"`
	Type     string       `json:"type,omitzero"`
}

type chatFunction struct {
	Arguments string  `json:"arguments"`
	Name      *string `json:"name,omitzero"`
}

func (chat) completion(r numbered, kind string, choice chatChoice) chatCompletion {
	return chatCompletion{ID: r.id("chatcmpl"), Object: kind, Model: r.model, Choices: []chatChoice{choice}}
}

// call is the reply's call i.
func (chat) call(r numbered, i int, arguments string) chatCall {
	function := chatFunction{Name: &r.Calls[i].Name, Arguments: arguments}
	return chatCall{ID: r.callID("call", i), Type: "function", Function: function}
}

func (c chat) whole(r numbered) any {
	message := chatMessage{Role: "assistant", Content: &r.Text}
	for i, call := range r.Calls {
		message.Calls = append(message.Calls, c.call(r, i, call.Input))
	}
	return c.completion(r, "chat.completion", chatChoice{Message: &message, FinishReason: new(c.finishReason(r))})
}

func (c chat) events(r numbered) []event {
	deltas := []chatMessage{{Role: "assistant"}}
	if r.Text != "" {
		for _, part := range halves(r.Text) {
			deltas = append(deltas, chatMessage{Content: &part})
		}
	}
	for i, call := range r.Calls {
		opening := c.call(r, i, "")
		opening.Index = &i
		deltas = append(deltas, chatMessage{Calls: []chatCall{opening}})
		for _, part := range halves(call.Input) {
			piece := chatCall{Index: &i, Function: chatFunction{Arguments: part}}
			deltas = append(deltas, chatMessage{Calls: []chatCall{piece}})
		}
	}
	chunk := func(choice chatChoice) event { return event{data: c.completion(r, "chat.completion.chunk", choice)} }
	var events []event
	for _, delta := range deltas {
		events = append(events, chunk(chatChoice{Delta: &delta}))
	}
	last := chatChoice{Delta: &chatMessage{}, FinishReason: new(c.finishReason(r))}
	return append(events, chunk(last), event{data: "[DONE]"})
}

func (chat) failure(r Reply) any {
	return object{"error": object{"message": r.Text, "type": r.Code, "code": r.Code, "param": nil}}
}
