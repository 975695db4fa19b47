package report

import (
	"iter"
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
	var name, keywords []string
	for steps = steps[1:]; len(steps) > 0; steps = steps[1:] {
		switch {
		case steps[0] == "properties" && len(steps) > 1:
			steps = steps[1:]
			name = append(append(name, keywords...), steps[0])
			keywords = nil
		case steps[0] == "items" && len(steps) > 1 && name != nil && keywords == nil:
			name[len(name)-1] += "[]"
		default:
			keywords = append(keywords, steps[0])
		}
	}
	if name == nil {
		return whole + " " + strings.Join(keywords, ".")
	}
	return strings.TrimSpace(part + " " + strings.Join(name, ".") + " " + strings.Join(keywords, "."))
}

// Edits lays out the edits of a change that are more than equivalent spellings.
func Edits(c drift.Change) iter.Seq[Detail] {
	if c.Kind == catalog.File {
		return FileDetails(c)
	}
	if c.Kind == catalog.ResourceContent && c.New != nil {
		return resourceDetails(c.Old, c.New)
	}
	return editsOf(c)
}

func editsOf(c drift.Change) iter.Seq[Detail] {
	var edits []*drift.Edit
	for i := range c.Edits {
		if c.Edits[i].Class != drift.Equivalent {
			edits = append(edits, &c.Edits[i])
		}
	}
	return detailsOf(edits, c.New)
}

// detailsOf lays out edits of a definition, which may be nil.
func detailsOf(edits []*drift.Edit, in *catalog.Definition) iter.Seq[Detail] {
	return func(yield func(Detail) bool) {
		arguments := argumentsOf(in)
		for _, edit := range edits {
			spans := slices.DeleteFunc(spansOf(*edit), func(s drift.Span) bool { return s.Text == "" })
			if len(spans) == 0 { // an empty string came or went
				spans = drift.Words(string(edit.Old), string(edit.New))
			}
			place := placeAmong(arguments, edit.Path)
			if edit.Path == "" && !edit.IsText() { // a change with too many parts to name
				place = "definition"
			}
			if !yield(Detail{Place: place, Class: edit.Class, Spans: spans}) {
				return
			}
		}
	}
}

// argumentsOf returns the names of a prompt's arguments, which a path only numbers.
func argumentsOf(def *catalog.Definition) []string {
	if def == nil || def.Kind != catalog.Prompt {
		return nil
	}
	const most = 10_000 // any more go by their number
	var names []string
	for argument := range def.Tree().Get("arguments").Items() {
		names = append(names, Name(argument.Get("name").Str()))
		if len(names) == most {
			break
		}
	}
	return names
}

// placeAmong is Place, but calls a prompt's argument by its name.
func placeAmong(arguments []string, pointer string) string {
	steps := jsontree.Steps(pointer)
	if len(steps) > 2 && steps[0] == "arguments" {
		if i, err := strconv.Atoi(steps[1]); err == nil && i >= 0 && i < len(arguments) {
			return "argument " + arguments[i] + " " + strings.Join(steps[2:], ".")
		}
	}
	return Place(pointer)
}

func spansOf(edit drift.Edit) []drift.Span {
	bothLists := edit.Old.Kind() == '[' && edit.New.Kind() == '['
	bothObjects := edit.Old.Kind() == '{' && edit.New.Kind() == '{'
	unordered := strings.HasSuffix(edit.Path, "/enum") || strings.HasSuffix(edit.Path, "/required")
	const longestSet = 128 << 10 // to compare items one by one takes many times their size
	switch {
	case edit.IsText():
		return edit.Words()
	case bothLists && unordered && len(edit.Old)+len(edit.New) <= longestSet:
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
