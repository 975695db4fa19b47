package report

import (
	"iter"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// Describe lays out all of a definition but its name: each field, and each parameter with its description.
func Describe(def *catalog.Definition) iter.Seq[Detail] {
	if def.Kind == catalog.ResourceContent {
		return resourceDetails(nil, def)
	}
	return describeFields(def)
}

func describeFields(def *catalog.Definition) iter.Seq[Detail] {
	return func(yield func(Detail) bool) {
		d := describer{yield: yield}
		d.definition(def)
	}
}

type describer struct {
	yield   func(Detail) bool
	stopped bool
}

func (d *describer) add(place, text string) {
	if !d.stopped {
		d.stopped = !d.yield(Detail{Place: place, Spans: []drift.Span{{Text: text}}})
	}
}

func (d *describer) definition(def *catalog.Definition) {
	if def.Kind == catalog.File {
		for _, detail := range fileDetails(nil, def) {
			d.add(detail.Place, detail.Spans[0].Text)
		}
		return
	}
	tree := def.Tree()
	if def.Kind == catalog.Instructions {
		d.add(Place(""), tree.Str())
	} else if description := tree.Get("description"); description.Exists() {
		d.add(Place("/description"), plain(description))
	}
	for m := range tree.Members() {
		pointer := jsontree.Child("", m.Key)
		switch {
		case d.stopped:
			return
		case m.Key == "description", m.Key == def.Kind.NameKey() && !def.Kind.Single():
		case m.Key == "inputSchema", m.Key == "outputSchema":
			d.schema(pointer, Place(pointer), m.Value, true)
		default:
			d.add(Place(pointer), plain(m.Value))
		}
	}
}

func plain(v jsontree.Value) string {
	if v.Kind == jsontree.String {
		return v.Text()
	}
	return string(v.JSON())
}

func (d *describer) schema(pointer, place string, schema jsontree.Value, isRoot bool) {
	if text := schemaText(schema, isRoot); text != "" || !isRoot {
		d.add(place, text)
	}
	properties, items := schema.Get("properties"), schema.Get("items")
	hasItems := items.Get("properties").Exists()
	if !properties.Exists() && !hasItems {
		return
	}
	pointer = shortened(pointer, place)
	prefix := strings.TrimSuffix(Place(pointer+"/properties/x"), "x")
	for m := range properties.Members() {
		if d.stopped {
			return
		}
		d.schema(jsontree.Child(pointer+"/properties", m.Key), strings.TrimSpace(prefix+m.Key), m.Value, false)
	}
	if hasItems {
		d.schema(pointer+"/items", Place(pointer+"/items"), items, true)
	}
}

// shortened returns a pointer to stand for a place that is too long to repeat for each property inside it.
// The place has just been shown in full.
func shortened(pointer, place string) string {
	const longest, kept = 200, 40
	if len(place) <= longest {
		return pointer
	}
	root, _, _ := strings.Cut(pointer[1:], "/")
	return jsontree.Child("/"+root+"/properties", "…"+strings.ToValidUTF8(place[len(place)-kept:], ""))
}

// schemaText is a schema's description, after its keywords.
func schemaText(schema jsontree.Value, isRoot bool) string {
	if schema.Kind != jsontree.Object {
		return string(schema.JSON())
	}
	var text strings.Builder
	fact := func(parts ...string) {
		if text.Len() == 0 {
			text.WriteString("(")
		} else {
			text.WriteString(", ")
		}
		for _, part := range parts {
			text.WriteString(part)
		}
	}
	if typ := schema.Get("type"); typ.Exists() && (!isRoot || typ.Str() != "object") {
		fact(plain(typ))
	}
	for m := range schema.Members() {
		switch {
		// These are shown apart.
		case m.Key == "type":
		case m.Key == "description" && m.Value.Kind == jsontree.String:
		case m.Key == "properties" && m.Value.Kind == jsontree.Object:
		case m.Key == "items" && m.Value.Get("properties").Exists():
		// This goes without saying.
		case m.Key == "$schema" && drift.IsStandardDialect(m.Value):
		default:
			fact(m.Key, " ", string(m.Value.JSON()))
		}
	}
	description := schema.Get("description").Str()
	if text.Len() == 0 {
		return description
	}
	text.WriteString(") ")
	text.WriteString(description)
	return strings.TrimSuffix(text.String(), " ")
}
