package verify

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/probe"
)

// maxRounds is how often one call may come back for more input.
const maxRounds = 8

// A response is all that a server said in the course of one call.
type response struct {
	result jsontree.Value   // or the error's message and data
	asked  []jsontree.Value // the parameters of its own requests
	failed bool
}

// callTool sees a call through, playing the model and the person that the tool may ask for.
// An error means that no answer came.
func callTool(
	ctx context.Context, client *probe.Client, tool catalog.Definition, arguments jsontext.Value,
) (response, error) {
	var r response
	client.Answer = r.answer
	defer func() { client.Answer = nil }()

	params := jsonrpc.Fields{}.WithString("name", tool.Name).With("arguments", arguments)
	isTask := tool.Tree().Get("execution").Get("taskSupport").Str() == "required"
	if isTask {
		params = params.With("task", jsontext.Value("{}"))
	}
	result, err := client.Request(ctx, protocol.CallTool, params)
	if id := result.Object("task").Get("taskId"); isTask && id != nil {
		result, err = client.Request(ctx, "tasks/result", jsonrpc.Fields{}.With("taskId", id))
	}
	for round := 0; round < maxRounds && needsInput(result); round++ {
		answers := jsonrpc.Fields{}
		for request := range result.Object("inputRequests").All() {
			asked := jsonrpc.ParseFields(request.Value)
			answers = answers.With(request.Key, r.answer(asked.String("method"), asked.Object("params")).JSON())
		}
		retry := params.With("inputResponses", answers.JSON()).With("requestState", result.Get("requestState"))
		result, err = client.Request(ctx, protocol.CallTool, retry)
	}
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	if refused {
		result = jsonrpc.Fields{}.WithString("message", refusal.Message).With("data", refusal.Data)
		err = nil
	}
	r.result = jsontree.Read(result.JSON())
	r.failed = refused || result.IsTrue("isError") || needsInput(result)
	return r, err
}

func needsInput(result jsonrpc.Fields) bool { return result.String("resultType") == "input_required" }

// answer returns a made-up result for a server's request, or nil if it has none.
func (r *response) answer(method string, params jsonrpc.Fields) jsonrpc.Fields {
	if len(r.asked) < maxRounds*maxRounds {
		r.asked = append(r.asked, jsontree.Read(params.JSON()))
	}
	switch method {
	case "sampling/createMessage":
		text := jsonrpc.Fields{}.WithString("type", "text").WithString("text", sampleWord)
		message := jsonrpc.Fields{}.WithString("role", "assistant").WithString("model", sampleWord)
		return message.With("content", text.JSON())
	case "elicitation/create":
		accepted := jsonrpc.Fields{}.WithString("action", "accept")
		if schema := jsontree.Read(params.Get("requestedSchema")); schema.Exists() {
			s := sampler{root: schema, consents: true}
			return accepted.With("content", s.object(s.flatten(schema, 0), 0))
		}
		return accepted
	case protocol.ListRoots:
		return jsonrpc.Fields{}.With("roots", jsontext.Value("[]"))
	}
	return nil
}
