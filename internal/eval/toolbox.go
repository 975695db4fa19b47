package eval

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// A toolbox is what an agent is given: the tools and instructions of all the suite's servers.
type toolbox struct {
	tools        []tool
	instructions string
}

// A tool is a definition, and the name that the agent knows it by:
// its own, or SERVER__NAME if another server has a tool of that name.
type tool struct {
	server, offeredAs string
	definition        catalog.Definition
}

func newToolbox(servers catalog.Servers) *toolbox {
	uses := map[string]int{}
	for _, c := range servers {
		for _, definition := range c[catalog.Tool] {
			uses[definition.Name]++
		}
	}
	box := &toolbox{}
	var instructions []string
	for _, server := range slices.Sorted(maps.Keys(servers)) {
		for _, definition := range servers[server][catalog.Instructions] {
			instructions = append(instructions, definition.Description())
		}
		for _, definition := range servers[server][catalog.Tool] {
			t := tool{server, definition.Name, definition}
			shared := uses[definition.Name] > 1
			for shared {
				t.offeredAs = server + "__" + t.offeredAs
				shared = uses[t.offeredAs] > 0 // a tool may have that very name
			}
			box.tools = append(box.tools, t)
		}
	}
	box.instructions = strings.Join(instructions, "\n\n")
	return box
}

// call records a call by the name that the agent used.
func (b *toolbox) call(name string, arguments jsontree.Value) toolCall {
	for _, t := range b.tools {
		if t.offeredAs == name {
			return toolCall{t.server, t.definition.Name, arguments}
		}
	}
	return toolCall{name: name, arguments: arguments}
}

func (b *toolbox) has(ref toolRef) bool {
	return slices.ContainsFunc(b.tools, func(t tool) bool { return ref.names(t.server, t.definition.Name) })
}

// with returns an object in which key has that value.
func with(object jsontree.Value, key string, value jsontree.Value) jsontree.Value {
	members := slices.Collect(object.Members())
	return jsontree.NewObject(append(members, jsontree.Member{Key: key, Value: value})...)
}

// parseArguments reads arguments that come as JSON text. Text that isn't an object stays text, and matches no check.
func parseArguments(text string) jsontree.Value {
	if value, err := jsontree.Parse([]byte(text)); err == nil && value.Kind == jsontree.Object {
		return value
	}
	return jsontree.NewString(text)
}
