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

type anthropicMessage struct {
	Content      []any   `json:"content"` // of anthropicText and anthropicToolUse
	ID           string  `json:"id"`
	Model        string  `json:"model"`
	Role         string  `json:"role"`
	StopReason   *string `json:"stop_reason"`
	StopSequence *string `json:"stop_sequence"`
	Type         string  `json:"type"`
	Usage        struct {
		Input  int `json:"input_tokens"`
		Output int `json:"output_tokens"`
	} `json:"usage"`
}

type anthropicText struct {
	Text string `json:"text"`
	Type string `json:"type"`
}

type anthropicToolUse struct {
	ID    string         `json:"id"`
	Input jsontext.Value `json:"input"`
	Name  string         `json:"name"`
	Type  string         `json:"type"`
}

func (anthropic) emptyMessage(r numbered) anthropicMessage {
	message := anthropicMessage{ID: r.id("msg"), Type: "message", Role: "assistant", Model: r.model}
	message.Usage.Input, message.Usage.Output = 1, 1
	return message
}

// toolUse is the block of the reply's call i.
func (anthropic) toolUse(r numbered, i int, input string) anthropicToolUse {
	return anthropicToolUse{
		Type:  "tool_use",
		ID:    r.callID("toolu", i),
		Name:  r.Calls[i].Name,
		Input: jsontext.Value(input),
	}
}

func (a anthropic) whole(r numbered) any {
	message := a.emptyMessage(r)
	message.StopReason = new(a.stopReason(r))
	if r.Text != "" {
		message.Content = append(message.Content, anthropicText{Type: "text", Text: r.Text})
	}
	for i, c := range r.Calls {
		message.Content = append(message.Content, a.toolUse(r, i, c.Input))
	}
	return message
}

func (a anthropic) events(r numbered) []event {
	events := []event{typed("message_start", object{"message": a.emptyMessage(r)}), typed("ping", object{})}
	index := 0
	block := func(start any, deltaType, field, text string) {
		events = append(events, typed("content_block_start", object{"index": index, "content_block": start}))
		for _, part := range halves(text) {
			delta := object{"type": deltaType, field: part}
			events = append(events, typed("content_block_delta", object{"index": index, "delta": delta}))
		}
		events = append(events, typed("content_block_stop", object{"index": index}))
		index++
	}
	if r.Text != "" {
		block(anthropicText{Type: "text"}, "text_delta", "text", r.Text)
	}
	for i, c := range r.Calls {
		block(a.toolUse(r, i, "{}"), "input_json_delta", "partial_json", c.Input)
	}
	stop := object{"stop_reason": a.stopReason(r), "stop_sequence": nil}
	return append(events,
		typed("message_delta", object{"delta": stop, "usage": object{"output_tokens": 1}}),
		typed("message_stop", object{}))
}

func (anthropic) failure(r Reply) any {
	return object{"type": "error", "error": object{"type": r.Code, "message": r.Text}}
}
