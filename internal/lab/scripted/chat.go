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

func (chat) envelope(r numbered, kind string, choice object) object {
	choice["index"] = 0
	return object{"id": r.id("chatcmpl"), "object": kind, "created": 0, "model": r.model, "choices": []object{choice}}
}

func (c chat) whole(r numbered) any {
	message := object{"role": "assistant", "content": r.Text}
	var calls []object
	for i, call := range r.Calls {
		calls = append(calls, object{"id": r.callID("call", i), "type": "function", "function": object{"name": call.Name, "arguments": call.Input}})
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	return c.envelope(r, "chat.completion", object{"message": message, "finish_reason": c.finishReason(r)})
}

func (c chat) events(r numbered) []event {
	var events []event
	chunk := func(delta object, finishReason any) {
		events = append(events, event{data: c.envelope(r, "chat.completion.chunk", object{"delta": delta, "finish_reason": finishReason})})
	}
	chunk(object{"role": "assistant"}, nil)
	if r.Text != "" {
		for _, part := range halves(r.Text) {
			chunk(object{"content": part}, nil)
		}
	}
	for i, call := range r.Calls {
		chunk(object{"tool_calls": []object{{"index": i, "id": r.callID("call", i), "type": "function", "function": object{"name": call.Name, "arguments": ""}}}}, nil)
		for _, part := range halves(call.Input) {
			chunk(object{"tool_calls": []object{{"index": i, "function": object{"arguments": part}}}}, nil)
		}
	}
	chunk(object{}, c.finishReason(r))
	return append(events, event{data: "[DONE]"})
}

func (chat) failure(r Reply) any {
	return object{"error": object{"message": r.Text, "type": r.Code, "code": r.Code, "param": nil}}
}
