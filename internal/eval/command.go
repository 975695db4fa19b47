package eval

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/probe"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// A commandAgent is the user's own program. It is started once for each run of a case.
type commandAgent struct {
	endpoint transport.Endpoint
	box      *toolbox
}

// agentInput is what the program reads on its standard input.
type agentInput struct {
	Prompt       string           `json:"prompt"`
	Instructions string           `json:"instructions"`
	Tools        []jsontext.Value `json:"tools"`
	Results      []inputResult    `json:"results,omitempty"`
}

type inputResult struct {
	Name      toolRef        `json:"name"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Result    jsontext.Value `json:"result"`
	IsError   bool           `json:"isError,omitzero"`
}

func (a *commandAgent) input(c *testCase) ([]byte, error) {
	input := agentInput{Prompt: c.prompt, Instructions: a.box.instructions}
	for _, t := range a.box.tools {
		definition := t.definition.JSON
		if t.offeredAs != t.definition.Name {
			definition = with(t.definition.Tree(), "name", jsontree.NewString(t.offeredAs)).JSON()
		}
		input.Tools = append(input.Tools, definition)
	}
	for _, r := range c.results {
		input.Results = append(input.Results, inputResult{r.tool, r.arguments.JSON(), r.value.JSON(), r.isError})
	}
	return jsontree.Marshal(input)
}

func (a *commandAgent) run(ctx context.Context, c *testCase) (answer, error) {
	input, err := a.input(c)
	if err != nil {
		return answer{}, err
	}
	stderr := &probe.Tail{}
	process, err := transport.Start(a.endpoint, stderr)
	if err != nil {
		return answer{}, err
	}
	defer process.Terminate()
	defer context.AfterFunc(ctx, process.Terminate)()
	go func() {
		_ = process.Write(input) // an agent that doesn't read is judged by what it prints
		_ = process.CloseWrite()
	}()
	output, err := readOutput(process)
	if err != nil {
		return answer{}, err
	}
	code := process.ExitCode()
	switch {
	case ctx.Err() != nil:
		return answer{}, stderr.Explain(context.Cause(ctx))
	case code != 0:
		return answer{}, stderr.Explain(fmt.Errorf("the agent exited with code %d", code))
	}
	parsed, err := parseAnswer(output, a.box)
	return parsed, stderr.Explain(err)
}

func readOutput(process *transport.Process) ([]byte, error) {
	var output []byte
	for {
		line, err := process.Read()
		_, lineTooLong := errors.AsType[*transport.RequestError](err)
		if lineTooLong || len(output)+len(line) > jsonrpc.MaxMessage {
			return nil, errors.New("the agent printed more than 64 MiB")
		}
		if err != nil {
			return output, nil //nolint:nilerr // the output has ended; the exit code says how
		}
		output = append(append(output, bytes.TrimRight(line, "\r\n")...), '\n')
	}
}

var errNoAnswer = errors.New("the agent did not print its answer as JSON: " +
	`{"text": "...", "calls": [{"name": "...", "arguments": {}}]}`)

// parseAnswer reads the last answer in an agent's output.
// Frameworks log to standard output, so other lines may surround it.
func parseAnswer(output []byte, box *toolbox) (answer, error) {
	value, found := lastAnswer(bytes.TrimPrefix(output, []byte("\uFEFF")))
	text, calls := value.Get("text"), value.Get("calls")
	if !found || !isAbsentOr(text, jsontree.String) || !isAbsentOr(calls, jsontree.Array) {
		return answer{}, errNoAnswer
	}
	// Were the calls under such a key ignored, every toolsNotCalled would pass.
	for _, key := range []string{"tool_calls", "toolCalls", "call", "tools"} {
		if !calls.Exists() && value.Get(key).Exists() {
			return answer{}, quote.Errorf(`the agent's answer has %q, where it should have "calls"`, quote.Words(key))
		}
	}
	a := answer{text: text.Str()}
	for i, call := range slices.Collect(calls.Items()) {
		name, arguments := call.Get("name").Str(), call.Get("arguments")
		switch {
		case name == "":
			return answer{}, fmt.Errorf(`call %d in the agent's answer has no "name"`, i+1)
		case arguments.Kind == jsontree.String: // as model APIs hand them over
			arguments = parseArguments(arguments.Text())
		case isAbsentOr(arguments, jsontree.Null):
			arguments = jsontree.NewObject()
		}
		a.calls = append(a.calls, box.call(name, arguments))
	}
	return a, nil
}

func isAbsentOr(value jsontree.Value, kind jsontree.Kind) bool {
	return slices.Contains([]jsontree.Kind{jsontree.Absent, jsontree.Null, kind}, value.Kind)
}

// lastAnswer finds the last object with "text" or "calls" that starts a line.
func lastAnswer(output []byte) (answer jsontree.Value, found bool) {
	for len(output) > 0 {
		if rest := bytes.TrimLeft(output, " \t"); bytes.HasPrefix(rest, []byte("{")) {
			d := jsontext.NewDecoder(bytes.NewBuffer(rest), jsontext.AllowInvalidUTF8(true))
			if raw, err := d.ReadValue(); err == nil {
				value, err := jsontree.Parse(raw)
				if err == nil && (value.Get("text").Exists() || value.Get("calls").Exists()) {
					answer, found = value, true
				}
				output = rest[d.InputOffset():]
			}
		}
		_, output, _ = bytes.Cut(output, []byte("\n"))
	}
	return answer, found
}
