package agent

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// ErrHookInput is returned for input that is no JSON object.
var ErrHookInput = errors.New("the agent's input to the hook is not a JSON object")

// callFields are the fields of a hook's input that some agent's dialect reads, at the top or one level down.
// No tree is built of the others. They hold the tool's arguments, which may be huge or deep, or repeat a key.
var callFields = []string{
	"hook_event_name", "agent_action_name", "type", "source", "cwd", "workspace_roots", "mcp",
	"tool_name", "toolName", "tool", "name", "server_name", "mcp_server_name", "mcp_tool_name",
	"mcp_server", "mcp_context", "tool_info", "input", "session_id", "transcript_path", "cursor_version", "timestamp",
	"client_type",
}

// Read makes out the call from the hook's standard input. Beside an error, only the call's MCP field may be set.
func (h *Hook) Read(input []byte) (Call, error) {
	const levels = 2
	scanner := jsontree.Scan(input)
	fields, err := readCallFields(&scanner, levels)
	call := h.read(fields)
	if err == nil && scanner.End() == nil {
		call.input = input
		call.notePrompt(input)
		return call, nil
	}
	// The model writes the arguments. By nesting them past the scanner's limit it must not hide what it calls,
	// so if the tool's name comes after them, the call counts as one to an MCP server.
	nameIsHidden := scanner.TooDeep() && call.Name == "" && call.Tool == ""
	suspect := h.mayBeMCP != nil && h.mayBeMCP(input, call)
	return Call{MCP: call.MCP || nameIsHidden || suspect}, ErrHookInput
}

// notePrompt spares the prompt from being parsed, since it may be huge or hold half a character.
func (c *Call) notePrompt(input []byte) {
	_, prompt, _ := bytes.Cut(input, []byte(`"prompt":`))
	c.IsCommand = bytes.HasPrefix(bytes.TrimLeft(prompt, ` "\nrt`), []byte("/")) // after its quote and any white space
	c.MentionsFile = bytes.ContainsRune(prompt, '@')
}

// readCallFields reads an object, and keeps only its callFields. Beside an error, it returns those read so far.
func readCallFields(scanner *jsontree.Scanner, levels int) (jsontree.Value, error) {
	var members []jsontree.Member
	err := scanner.Fields(func(quoted jsontext.Value) error {
		key := jsontree.Unquote(quoted)
		if !slices.Contains(callFields, key) {
			_, err := scanner.Raw()
			return err
		}
		if slices.ContainsFunc(members, func(m jsontree.Member) bool { return m.Key == key }) {
			return jsontree.ErrDuplicateKey
		}
		value, err := readCallField(scanner, levels-1)
		members = append(members, jsontree.Member{Key: key, Value: value})
		return err
	})
	return jsontree.NewObject(members...), err
}

func readCallField(scanner *jsontree.Scanner, levels int) (jsontree.Value, error) {
	if levels > 0 && scanner.PeekKind() == '{' {
		return readCallFields(scanner, levels)
	}
	raw, err := scanner.Raw()
	if err != nil {
		return jsontree.Value{}, err
	}
	return jsontree.Parse(raw)
}
