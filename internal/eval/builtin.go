package eval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/eval/llm"
)

// A builtinAgent is the plain tool loop: ask the model, answer its calls, and ask again until it only talks.
type builtinAgent struct {
	model    *llm.Model
	system   string
	maxSteps int
	box      *toolbox
	tools    []llm.Tool
	// offeredAs leads from a name that the API accepts back to the toolbox's.
	offeredAs map[string]string
	servers   *liveServers
}

func newBuiltinAgent(settings agentSettings, key string, box *toolbox, servers *liveServers) *builtinAgent {
	model := *settings.model
	model.Key = key
	a := &builtinAgent{
		model:     &model,
		system:    strings.TrimSpace(settings.system + "\n\n" + box.instructions),
		maxSteps:  settings.maxSteps,
		box:       box,
		offeredAs: map[string]string{},
		servers:   servers,
	}
	for _, t := range box.tools {
		name := llm.ToolName(t.offeredAs)
		a.offeredAs[name] = t.offeredAs
		a.tools = append(a.tools, llm.Tool{
			Name:        name,
			Description: t.definition.Description(),
			Schema:      inputSchema(t).JSON(),
		})
	}
	return a
}

// inputSchema fills in what servers leave out and the APIs insist on.
func inputSchema(t tool) jsontree.Value {
	schema := t.definition.Tree().Get("inputSchema")
	if !schema.Get("type").Exists() {
		schema = with(schema, "type", jsontree.NewString("object"))
	}
	if !schema.Get("properties").Exists() {
		schema = with(schema, "properties", jsontree.NewObject())
	}
	return schema
}

func (a *builtinAgent) run(ctx context.Context, c *testCase) (answer, error) {
	var (
		done    answer
		results []llm.Result
	)
	conversation := a.model.Start(a.system, c.prompt, a.tools)
	for range a.maxSteps {
		reply, err := conversation.Next(ctx, results)
		switch {
		case ctx.Err() != nil:
			return answer{}, context.Cause(ctx)
		case errors.Is(err, llm.ErrTruncated):
			return answer{}, fmt.Errorf("%w: raise maxTokens", err)
		case err != nil:
			return answer{}, err
		case len(reply.Calls) == 0:
			done.text = reply.Text
			return done, nil
		}
		results = nil
		for _, call := range reply.Calls {
			result, err := a.answerCall(ctx, c, call, &done)
			if err != nil {
				return answer{}, err
			}
			result.CallID = call.ID
			results = append(results, result)
		}
	}
	return answer{}, fmt.Errorf("the model was still calling tools after %d replies: raise maxSteps", a.maxSteps)
}

// answerCall records a call and finds its result. A call that makes no sense
// is the model's doing, so the model is told and the checks decide.
func (a *builtinAgent) answerCall(ctx context.Context, c *testCase, asked llm.Call, done *answer) (llm.Result, error) {
	name, offered := a.offeredAs[asked.Name]
	if !offered {
		name = asked.Name
	}
	call := a.box.call(name, parseArguments(asked.Arguments))
	done.calls = append(done.calls, call)
	canned := slices.IndexFunc(c.results, func(r cannedResult) bool { return r.matches(call) })
	switch {
	case call.server == "":
		return llm.Result{Text: "There is no tool of that name.", IsError: true}, nil
	case call.arguments.Kind != jsontree.Object:
		return llm.Result{Text: "The arguments are not a JSON object.", IsError: true}, nil
	case canned >= 0:
		return llm.Result{Text: c.results[canned].text(), IsError: c.results[canned].isError}, nil
	case slices.ContainsFunc(c.realTools, func(ref toolRef) bool { return ref.names(call.server, call.name) }):
		return a.servers.call(ctx, call)
	}
	const note = `"results" has nothing for a call to %s, so the model was told that the tool is unavailable`
	done.notes = append(done.notes, quote.Errorf(note, quote.Words(call.name)))
	return llm.Result{Text: "This tool is not available right now.", IsError: true}, nil
}
