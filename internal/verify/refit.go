package verify

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// refitCalls changes the arguments that were made for an earlier form of a tool only as far as its schema demands.
func refitCalls(tool catalog.Definition, folder string, calls []jsontext.Value) []jsontext.Value {
	var fitted []jsontext.Value
	for _, arguments := range calls {
		s := newSampler(tool, folder)
		fitted = append(fitted, s.refitObject(s.flatten(s.root, 0), jsontree.Read(arguments), 0))
	}
	return fitted
}

func (s *sampler) refit(schema jsontree.Value, name string, old jsontree.Value, depth int) jsontext.Value {
	sh := s.flatten(schema, depth)
	fresh := s.value(schema, name, depth)
	isOld := func(choice jsontree.Value) bool { return string(choice.JSON()) == string(old.JSON()) }
	switch {
	case sh.get("const").Exists(), jsontree.Read(fresh).Kind != old.Kind:
		return fresh
	case sh.get("enum").Exists() && !slices.ContainsFunc(itemsOf(sh.get("enum")), isOld):
		return fresh
	case old.Kind == jsontree.Object:
		return s.refitObject(sh, old, depth)
	case old.Kind == jsontree.Array && sh.get("items").Kind == jsontree.Object:
		var items []string
		for item := range old.Items() {
			items = append(items, string(s.refit(sh.get("items"), name, item, depth+1)))
		}
		return jsontext.Value("[" + strings.Join(items, ",") + "]")
	}
	return old.JSON()
}

// refitObject keeps the members that the schema still has, and adds those that it now requires.
func (s *sampler) refitObject(sh shape, old jsontree.Value, depth int) jsontext.Value {
	fields := jsonrpc.ParseFields(s.object(sh, depth))
	for member := range old.Members() {
		for _, part := range sh {
			if schema := part.Get("properties").Get(member.Key); schema.Exists() {
				fields = fields.With(member.Key, s.refit(schema, member.Key, member.Value, depth+1))
				break
			}
		}
	}
	return jsontree.Read(fields.JSON()).JSON() // in the order that calls gives
}
