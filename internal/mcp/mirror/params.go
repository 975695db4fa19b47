package mirror

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// Keyword marks a parameter of a tool whose value is repeated in a header.
const Keyword = "x-mcp-header"

// maxParams is more headers than any web server takes. Each parameter keeps its path, which can be 100 keys long.
const maxParams = 1000

// A Param is one marked parameter.
type Param struct {
	Name string   // follows ParamPrefix
	Path []string // the keys that lead to it in the arguments
}

func (p Param) valueIn(arguments jsontree.Value) (jsontree.Value, bool) {
	for _, key := range p.Path {
		arguments = arguments.Get(key)
	}
	switch arguments.Kind {
	case jsontree.String, jsontree.Number, jsontree.Bool:
		return arguments, true
	}
	return jsontree.Value{}, false
}

// ToolParams returns the marked parameters of a tool. There are none if it is nil, or if its marks are bad.
func ToolParams(tool *catalog.Definition) []Param {
	if tool == nil || !bytes.Contains(tool.JSON, []byte(Keyword)) {
		return nil
	}
	params, _ := Params(tool.Tree().Get("inputSchema"))
	return params
}

// Params returns the marked parameters of a tool's input schema.
// An error, which quotes nothing, means that a client must not use the tool over HTTP.
func Params(schema jsontree.Value) ([]Param, error) {
	var w walker
	w.walk(schema, make([]string, 0, jsontree.MaxDepth), true)
	if w.err != nil {
		return nil, w.err
	}
	return w.params, nil
}

type walker struct {
	params []Param
	names  map[string]bool
	err    error
}

// walk visits a schema. It is reachable while every step from the root went through "properties".
// Siblings take turns in the room after path.
func (w *walker) walk(schema jsontree.Value, path []string, reachable bool) {
	for item := range schema.Items() {
		w.walk(item, nil, false)
	}
	for member := range schema.Members() {
		switch member.Key {
		case Keyword:
			w.add(schema, path, reachable && len(path) > 0)
		case "properties":
			for property := range member.Value.Members() {
				w.walk(property.Value, append(path, property.Key), reachable)
			}
		case "$defs", "definitions", "patternProperties", "dependentSchemas":
			for named := range member.Value.Members() {
				w.walk(named.Value, nil, false)
			}
		case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
			"unevaluatedProperties", "propertyNames", "oneOf", "anyOf", "allOf", "not", "if", "then", "else":
			w.walk(member.Value, nil, false)
		}
	}
}

func (w *walker) add(property jsontree.Value, path []string, reachable bool) {
	name := property.Get(Keyword).Str()
	switch {
	case !reachable:
		w.err = errors.New(Keyword + " is not on a parameter reached through properties alone")
	case len(w.params) == maxParams:
		w.err = errors.New(Keyword + " is on more than 1,000 parameters")
	case !IsToken(name):
		w.err = errors.New(Keyword + " is not a valid header name")
	case w.names[strings.ToLower(name)]:
		w.err = errors.New(Keyword + " names the same header twice")
	case !isPrimitive(property.Get("type")):
		w.err = errors.New(Keyword + " is on a parameter that is not a string, integer or boolean")
	default:
		if w.names == nil {
			w.names = map[string]bool{}
		}
		w.names[strings.ToLower(name)] = true
		w.params = append(w.params, Param{Name: name, Path: slices.Clone(path)})
	}
}

// isPrimitive also accepts a list of types with "null" in it, which is how many generators write "optional".
func isPrimitive(types jsontree.Value) bool {
	isOne := func(t jsontree.Value) bool {
		return t.Str() == "string" || t.Str() == "integer" || t.Str() == "boolean"
	}
	if types.Kind != jsontree.Array {
		return isOne(types)
	}
	found := false
	for t := range types.Items() {
		if !isOne(t) && t.Str() != "null" {
			return false
		}
		found = found || isOne(t)
	}
	return found
}
