package report

import (
	"iter"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// A page is often a minified bundle, which nobody reads. If more than longestPageEdit bytes of one are new or gone,
// only the first startOfPageEdit are shown. A skill's text is never cut, since the model reads it.
const longestPageEdit, startOfPageEdit = 16 << 10, 2 << 10

// resourceDetails lays out a change to a skill's file or an app's page, with its text last. Before may be nil.
func resourceDetails(before, after *catalog.Definition) iter.Seq[Detail] {
	file, rest := after.SplitFile()
	details := slices.Collect(describeFields(&rest))
	text := fileDetails(nil, &file)
	if before != nil {
		oldFile, oldRest := before.SplitFile()
		details = slices.Collect(editsOf(drift.Between("", &oldRest, &rest)))
		text = fileDetails(&oldFile, &file)
	}
	if after.IsPage() {
		text = cutPage(text)
	}
	return slices.Values(slices.Concat(details, text))
}

func cutPage(details []Detail) []Detail {
	edited := 0
	for _, detail := range details {
		for _, span := range detail.Spans {
			if span.Op != drift.Kept {
				edited += len(span.Text)
			}
		}
	}
	if edited <= longestPageEdit {
		return details
	}
	var start []Detail
	room := startOfPageEdit
	for _, detail := range details {
		var spans []drift.Span
		for _, span := range detail.Abridged() {
			if room > 0 {
				spans = append(spans, drift.Span{Op: span.Op, Text: escape.Cut(span.Text, room)})
				room -= len(span.Text)
			}
		}
		if spans != nil {
			start = append(start, Detail{Place: detail.Place, Spans: spans})
		}
	}
	note := "This is the start of " + Count(edited, "byte") + " of the page that differ. mcptack dump prints all of it."
	return append(start, Detail{Place: "not shown", Spans: []drift.Span{{Text: note}}})
}
