package report

import (
	"slices"
	"strconv"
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
			name = strings.Join(slices.Concat([]string{name}, keywords, steps[:1]), ".")
			keywords = nil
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
	spans := slices.DeleteFunc(spansOf(edit), func(s drift.Span) bool { return s.Text == "" })
	if len(spans) == 0 { // an empty string came or went
		spans = drift.Words(string(edit.Old), string(edit.New))
	}
	return Detail{Place: placeIn(in, edit.Path), Class: edit.Class, Spans: spans}
}

// placeIn is Place, but calls a prompt's argument by its name. The definition may be nil.
func placeIn(def *catalog.Definition, pointer string) string {
	steps := jsontree.Steps(pointer)
	isPrompt := def != nil && def.Kind == catalog.Prompt
	if isPrompt && len(steps) > 2 && steps[0] == "arguments" {
		i, err := strconv.Atoi(steps[1])
		if argument := def.Tree().Get("arguments").Item(i); err == nil && argument.Exists() {
			return "argument " + argument.Get("name").Str() + " " + strings.Join(steps[2:], ".")
		}
	}
	return Place(pointer)
}

func spansOf(edit drift.Edit) []drift.Span {
	bothLists := edit.Old.Kind() == '[' && edit.New.Kind() == '['
	bothObjects := edit.Old.Kind() == '{' && edit.New.Kind() == '{'
	unordered := strings.HasSuffix(edit.Path, "/enum") || strings.HasSuffix(edit.Path, "/required")
	switch {
	case edit.IsText():
		return edit.Words()
	case bothLists && unordered:
		before, after := jsontree.View(edit.Old), jsontree.View(edit.New)
		return itemSpans(slices.Collect(before.Items()), slices.Collect(after.Items()))
	case bothLists, bothObjects:
		return edit.Words()
	}
	return []drift.Span{{Op: drift.Lost, Text: string(edit.Old)}, {Op: drift.Gained, Text: string(edit.New)}}
}

// itemSpans compares lists whose order means nothing.
func itemSpans(before, after []jsontree.Value) []drift.Span {
	was, is := itemTexts(before), itemTexts(after)
	seen := map[string]bool{}
	var kept, lost, gained []string
	for _, item := range slices.Concat(before, after) {
		text := string(item.JSON())
		switch {
		case seen[text]:
		case was[text] && is[text]:
			kept = append(kept, text)
		case was[text]:
			lost = append(lost, text)
		default:
			gained = append(gained, text)
		}
		seen[text] = true
	}
	if len(kept) > 0 {
		kept = append(kept, "") // for a comma before what follows
	}
	return []drift.Span{
		{Op: drift.Kept, Text: strings.Join(kept, ", ")},
		{Op: drift.Lost, Text: strings.Join(lost, ", ")},
		{Op: drift.Gained, Text: strings.Join(gained, ", ")},
	}
}

func itemTexts(items []jsontree.Value) map[string]bool {
	texts := map[string]bool{}
	for _, item := range items {
		texts[string(item.JSON())] = true
	}
	return texts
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
	for m := range tree.Members() {
		pointer := jsontree.Child("", m.Key)
		switch {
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
		return v.Text()
	}
	return string(v.JSON())
}

func describeSchema(pointer string, schema jsontree.Value, isRoot bool, add func(pointer, text string)) {
	var facts []string
	for m := range schema.Members() {
		switch {
		// These are shown apart, below.
		case m.Key == "description" && m.Value.Kind == jsontree.String:
		case m.Key == "properties" && m.Value.Kind == jsontree.Object:
		case m.Key == "items" && m.Value.Get("properties").Exists():
		// These go without saying.
		case isRoot && m.Key == "type" && m.Value.Str() == "object":
		case m.Key == "$schema" && drift.IsStandardDialect(m.Value):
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
	for property := range schema.Get("properties").Members() {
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
