package scripted

import "github.com/go-json-experiment/json/jsontext"

// anthropic is the Anthropic Messages API.
type anthropic struct{}

func (anthropic) parse(req *Request) error {
	var body struct {
		Model  string `json:"model"`
		Stream bool   `json:"stream"`
		Tools  []struct {
			Name string `json:"name"`
		} `json:"tools"`
		Messages []struct {
			Content jsontext.Value `json:"content"`
		} `json:"messages"`
	}
	if err := decode(req.Body, &body); err != nil {
		return err
	}
	req.Model, req.Stream = body.Model, body.Stream
	for _, t := range body.Tools {
		req.Tools = append(req.Tools, Tool{Name: t.Name})
	}
	for _, m := range body.Messages {
		if m.Content.Kind() != '[' {
			continue
		}
		var blocks []struct {
			Type      string         `json:"type"`
			ToolUseID string         `json:"tool_use_id"`
			Content   jsontext.Value `json:"content"`
			IsError   bool           `json:"is_error"`
		}
		if err := decode(m.Content, &blocks); err != nil {
			return err
		}
		for _, b := range blocks {
			if b.Type == "tool_result" {
				req.Results = append(req.Results, Result{b.ToolUseID, textOf(b.Content), b.IsError})
			}
		}
	}
	return nil
}

func (anthropic) stopReason(r numbered) string {
	switch {
	case r.Truncated:
		return "max_tokens"
	case len(r.Calls) > 0:
		return "tool_use"
	}
	return "end_turn"
}

func (anthropic) message(r numbered, content []object, stopReason any) object {
	return object{
		"id": r.id("msg"), "type": "message", "role": "assistant", "model": r.model,
		"content": content, "stop_reason": stopReason, "stop_sequence": nil,
		"usage": object{"input_tokens": 1, "output_tokens": 1},
	}
}

func (a anthropic) whole(r numbered) any {
	var content []object
	if r.Text != "" {
		content = append(content, object{"type": "text", "text": r.Text})
	}
	for i, c := range r.Calls {
		content = append(content, object{"type": "tool_use", "id": r.callID("toolu", i), "name": c.Name, "input": jsontext.Value(c.Input)})
	}
	return a.message(r, content, a.stopReason(r))
}

func (a anthropic) events(r numbered) []event {
	events := []event{typed("message_start", object{"message": a.message(r, nil, nil)}), typed("ping", object{})}
	index := 0
	block := func(start object, deltaType, field, text string) {
		events = append(events, typed("content_block_start", object{"index": index, "content_block": start}))
		for _, part := range halves(text) {
			events = append(events, typed("content_block_delta", object{"index": index, "delta": object{"type": deltaType, field: part}}))
		}
		events = append(events, typed("content_block_stop", object{"index": index}))
		index++
	}
	if r.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", r.Text)
	}
	for i, c := range r.Calls {
		block(object{"type": "tool_use", "id": r.callID("toolu", i), "name": c.Name, "input": object{}}, "input_json_delta", "partial_json", c.Input)
	}
	return append(events,
		typed("message_delta", object{"delta": object{"stop_reason": a.stopReason(r), "stop_sequence": nil}, "usage": object{"output_tokens": 1}}),
		typed("message_stop", object{}))
}

func (anthropic) failure(r Reply) any {
	return object{"type": "error", "error": object{"type": r.Code, "message": r.Text}}
}
