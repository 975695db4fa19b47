package scripted

import "github.com/go-json-experiment/json/jsontext"

// responses is the OpenAI Responses API.
type responses struct{}

// responsesTool is a tool or a namespace of tools. Input items that carry
// tools (a search's output, additional tools) have the same shape.
type responsesTool struct {
	Type  string          `json:"type"`
	Name  string          `json:"name"`
	Tools []responsesTool `json:"tools"`
}

func (responses) parse(req *Request) error {
	var body struct {
		Model  string          `json:"model"`
		Stream bool            `json:"stream"`
		Tools  []responsesTool `json:"tools"`
		Input  jsontext.Value  `json:"input"`
	}
	if err := decode(req.Body, &body); err != nil {
		return err
	}
	req.Model, req.Stream = body.Model, body.Stream
	req.Tools = flatten(nil, "", body.Tools)
	if body.Input.Kind() != '[' {
		return nil
	}
	var items []responsesTool
	if err := decode(body.Input, &items); err != nil {
		return err
	}
	for _, item := range items {
		req.Tools = flatten(req.Tools, "", item.Tools)
	}
	return nil
}

func flatten(out []Tool, namespace string, tools []responsesTool) []Tool {
	for _, t := range tools {
		switch t.Type {
		case "namespace":
			out = flatten(out, t.Name, t.Tools)
		case "function":
			out = append(out, Tool{Function, namespace, t.Name})
		case "custom":
			out = append(out, Tool{Custom, namespace, t.Name})
		case "tool_search":
			out = append(out, Tool{Kind: Search})
		}
	}
	return out
}

func (responses) output(r numbered) []object {
	var items []object
	if r.Text != "" {
		items = append(items, object{
			"type": "message", "id": r.id("msg"), "role": "assistant", "status": "completed",
			"content": []object{{"type": "output_text", "text": r.Text, "annotations": []object{}}},
		})
	}
	for i, c := range r.Calls {
		var item object
		switch c.Kind {
		case Function:
			item = object{"type": "function_call", "name": c.Name, "arguments": c.Input}
		case Custom:
			item = object{"type": "custom_tool_call", "name": c.Name, "input": c.Input}
		case Search:
			item = object{"type": "tool_search_call", "execution": "client", "arguments": jsontext.Value(c.Input)}
		}
		item["call_id"] = r.callID("call", i)
		if c.Namespace != "" {
			item["namespace"] = c.Namespace
		}
		items = append(items, item)
	}
	return items
}

func (d responses) whole(r numbered) any {
	return object{
		"id":     r.id("resp"),
		"object": "response",
		"model":  r.model,
		"status": "completed",
		"output": d.output(r),
	}
}

func (d responses) events(r numbered) []event {
	events := []event{typed("response.created", object{"response": object{"id": r.id("resp")}})}
	for i, item := range d.output(r) {
		events = append(events, typed("response.output_item.done", object{"output_index": i, "item": item}))
	}
	return append(events, typed("response.completed", object{"response": d.whole(r)}))
}

func (responses) failure(r Reply) any { return chat{}.failure(r) }
