package scripted

import "github.com/go-json-experiment/json/jsontext"

// gemini is the Gemini generateContent API.
type gemini struct{}

func (gemini) parse(req *Request) error {
	var body struct {
		Tools []struct {
			Declarations []struct {
				Name string `json:"name"`
			} `json:"functionDeclarations"`
		} `json:"tools"`
	}
	if err := decode(req.Body, &body); err != nil {
		return err
	}
	for _, group := range body.Tools {
		for _, t := range group.Declarations {
			req.Tools = append(req.Tools, Tool{Name: t.Name})
		}
	}
	return nil
}

func (gemini) whole(r numbered) any {
	var parts []object
	if r.Text != "" {
		parts = append(parts, object{"text": r.Text})
	}
	for _, c := range r.Calls {
		parts = append(parts, object{"functionCall": object{"name": c.Name, "args": jsontext.Value(c.Input)}})
	}
	return object{
		"candidates":    []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
	}
}

func (g gemini) events(r numbered) []event { return []event{{data: g.whole(r)}} }

func (gemini) failure(r Reply) any {
	return object{"error": object{"code": r.Status, "message": r.Text, "status": r.Code}}
}
