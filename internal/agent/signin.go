package agent

import (
	"slices"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// A signInTool is a tool that an agent offers under a remote server's name while that server wants a sign-in.
// The agent runs it itself, so no server lists it.
type signInTool struct {
	name      string
	arguments []string
}

func (a *Agent) signInTools() []signInTool {
	switch a {
	case &claude:
		return []signInTool{{"authenticate", nil}, {"complete_authentication", []string{"callback_url"}}}
	case &kimi:
		return []signInTool{{"authenticate", nil}}
	case &cursor:
		return []signInTool{{"mcp_auth", nil}}
	}
	return nil
}

// SignInTools returns the names of the agent's own sign-in tools that take a call's arguments.
// Nothing else in a hook's input tells such a tool from a server's of the same name.
func (a *Agent) SignInTools(call Call) (names []string) {
	input, err := jsontree.Parse(call.input)
	arguments := input.Get("tool_input")
	if arguments.Kind == jsontree.String { // as Cursor sends them
		arguments, err = jsontree.Parse([]byte(arguments.Str()))
	}
	hasNone := !arguments.Exists() || arguments.Kind == jsontree.Null
	if err != nil || !hasNone && arguments.Kind != jsontree.Object {
		return nil
	}
	for _, tool := range a.signInTools() {
		if tool.takes(arguments) {
			names = append(names, tool.name)
		}
	}
	return names
}

func (t signInTool) takes(arguments jsontree.Value) bool {
	for argument := range arguments.Members() {
		if !slices.Contains(t.arguments, argument.Key) {
			return false
		}
	}
	return true
}
