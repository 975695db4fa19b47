package report

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// Detail is one line of a diff: a place in a definition, and its text with the gains and losses marked.
// Nothing in it is escaped yet.
type Detail struct {
	Place string
	Class drift.Class
	Spans []drift.Span
}

// Place names a JSON Pointer into a definition the way a person would: "parameter filter.status description".
func Place(pointer string) string {
	steps := jsontree.Steps(pointer)
	switch {
	case len(steps) == 0:
		return "text"
	case len(steps) == 1 || steps[0] != "inputSchema" && steps[0] != "outputSchema":
		return strings.Join(steps, ".")
	}
	whole, part := "input", "parameter"
	if steps[0] == "outputSchema" {
		whole, part = "result", "result field"
	}
	var name string
	var keywords []string
	for steps = steps[1:]; len(steps) > 0; steps = steps[1:] {
		switch {
		case steps[0] == "properties" && len(steps) > 1:
			steps = steps[1:]
			name, keywords = strings.Join(slices.Concat([]string{name}, keywords, steps[:1]), "."), nil
		case steps[0] == "items" && len(steps) > 1 && name != "" && keywords == nil:
			name += "[]"
		default:
			keywords = append(keywords, steps[0])
		}
	}
	if name == "" {
		return whole + " " + strings.Join(keywords, ".")
	}
	return strings.TrimSpace(part + " " + name[1:] + " " + strings.Join(keywords, "."))
}

// DetailOf lays out an edit of a definition, which names the prompt argument that a path only numbers.
func DetailOf(edit drift.Edit, in *catalog.Definition) Detail {
	detail := Detail{Place: Place(edit.Path), Class: edit.Class}
	if steps := jsontree.Steps(edit.Path); in != nil && in.Kind == catalog.Prompt && len(steps) > 2 && steps[0] == "arguments" {
		for i, argument := range in.Tree().Get("arguments").Items {
			if Number(i) == steps[1] {
				detail.Place = "argument " + argument.Get("name").Str() + " " + strings.Join(steps[2:], ".")
			}
		}
	}
	switch {
	case edit.IsText():
		detail.Spans = edit.Words()
	case edit.Old.Kind() == '[' && edit.New.Kind() == '[' && (strings.HasSuffix(edit.Path, "/enum") || strings.HasSuffix(edit.Path, "/required")):
		detail.Spans = itemSpans(jsontree.Read(edit.Old).Items, jsontree.Read(edit.New).Items)
	case edit.Old.Kind() == edit.New.Kind() && (edit.Old.Kind() == '[' || edit.Old.Kind() == '{'):
		detail.Spans = edit.Words()
	default:
		detail.Spans = []drift.Span{{Op: drift.Lost, Text: string(edit.Old)}, {Op: drift.Gained, Text: string(edit.New)}}
	}
	detail.Spans = slices.DeleteFunc(detail.Spans, func(s drift.Span) bool { return s.Text == "" })
	if len(detail.Spans) == 0 { // an empty string came or went
		detail.Spans = drift.Words(string(edit.Old), string(edit.New))
	}
	return detail
}

// itemSpans compares lists whose order means nothing.
func itemSpans(before, after []jsontree.Value) []drift.Span {
	sides := map[string]int{}
	var order []string
	for side, items := range [][]jsontree.Value{before, after} {
		for _, item := range items {
			text := string(item.JSON())
			if sides[text] == 0 {
				order = append(order, text)
			}
			sides[text] |= 1 << side
		}
	}
	var spans []drift.Span
	for _, group := range []struct {
		op    drift.Op
		sides int
	}{{drift.Kept, 3}, {drift.Lost, 1}, {drift.Gained, 2}} {
		items := slices.DeleteFunc(slices.Clone(order), func(text string) bool { return sides[text] != group.sides })
		if len(items) > 0 && group.op == drift.Kept {
			items = append(items, "")
		}
		spans = append(spans, drift.Span{Op: group.op, Text: strings.Join(items, ", ")})
	}
	return spans
}

// Describe lays out all of a definition but its name: each field, and each parameter with its description.
func Describe(def *catalog.Definition) []Detail {
	var details []Detail
	add := func(pointer, text string) {
		details = append(details, Detail{Place: Place(pointer), Spans: []drift.Span{{Text: text}}})
	}
	tree := def.Tree()
	if def.Kind == catalog.Instructions {
		add("", tree.Str())
	} else if description := tree.Get("description"); description.Exists() {
		add("/description", plain(description))
	}
	for _, m := range tree.Members {
		switch pointer := jsontree.Child("", m.Key); {
		case m.Key == "description", m.Key == "name" && !def.Kind.Single():
		case m.Key == "inputSchema", m.Key == "outputSchema":
			describeSchema(pointer, m.Value, true, add)
		default:
			add(pointer, plain(m.Value))
		}
	}
	return details
}

func plain(v jsontree.Value) string {
	if v.Kind == jsontree.String {
		return v.Text
	}
	return string(v.JSON())
}

func describeSchema(pointer string, schema jsontree.Value, isRoot bool, add func(pointer, text string)) {
	var facts []string
	for _, m := range schema.Members {
		switch {
		case m.Key == "description" && m.Value.Kind == jsontree.String, m.Key == "properties" && m.Value.Kind == jsontree.Object:
		case m.Key == "items" && m.Value.Get("properties").Exists():
		case isRoot && m.Key == "type" && m.Value.Str() == "object", m.Key == "$schema" && drift.IsStandardDialect(m.Value):
		case m.Key == "type":
			facts = slices.Insert(facts, 0, plain(m.Value))
		default:
			facts = append(facts, m.Key+" "+string(m.Value.JSON()))
		}
	}
	text := schema.Get("description").Str()
	if schema.Kind != jsontree.Object {
		text = string(schema.JSON())
	} else if len(facts) > 0 {
		text = strings.TrimSuffix("("+strings.Join(facts, ", ")+") "+text, " ")
	}
	if text != "" || !isRoot {
		add(pointer, text)
	}
	for _, property := range schema.Get("properties").Members {
		describeSchema(jsontree.Child(pointer+"/properties", property.Key), property.Value, false, add)
	}
	if items := schema.Get("items"); items.Get("properties").Exists() {
		describeSchema(pointer+"/items", items, true, add)
	}
}

// context is how much unchanged text stays on each side of an edit, in bytes.
const context = 60

// Abridged shortens long stretches of unchanged text. Nothing gained or lost is ever cut.
func (d Detail) Abridged() []drift.Span {
	spans := slices.Clone(d.Spans)
	for i, span := range spans {
		if span.Op != drift.Kept || len(span.Text) <= 2*context+len(" … ") || len(spans) == 1 {
			continue
		}
		var head, tail string
		if i > 0 {
			head = span.Text[:wordBoundary(span.Text, context)] + " "
		}
		if i < len(spans)-1 {
			tail = " " + strings.TrimLeft(span.Text[wordBoundary(span.Text, len(span.Text)-context):], " ")
		}
		spans[i].Text = head + "…" + tail
	}
	return spans
}

// wordBoundary moves an offset back to a space nearby, or else to the start of a character.
func wordBoundary(text string, offset int) int {
	if space := strings.LastIndexByte(text[:offset], ' '); space >= 0 && offset-space < context/3 {
		return space
	}
	for offset > 0 && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}
