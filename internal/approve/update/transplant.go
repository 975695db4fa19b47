package update

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// transplant makes in a pinned text the edits that lead from old to next. If they clash, it returns next.
// The result is a guess at what the real login will be sent. It is shown and approved like any other text.
func transplant(old, next, pinned catalog.Definition) catalog.Definition {
	const longest = 1 << 20
	if max(len(old.JSON), len(next.JSON), len(pinned.JSON)) > longest || next.Ambiguity != "" {
		return next
	}
	edits, ok := udiff.Merge(wordEdits(old, pinned), wordEdits(old, next))
	if !ok {
		return next
	}
	text, err := udiff.Apply(string(old.JSON), edits)
	if err != nil {
		return next
	}
	merged, err := catalog.Parse(next.Kind, []byte(text))
	if err != nil || merged.Name != next.Name || merged.Ambiguity != "" {
		return next
	}
	return merged
}

// wordEdits is coarser than a diff of characters, whose edits would interleave by chance.
func wordEdits(before, after catalog.Definition) (edits []udiff.Edit) {
	asLines := func(text []byte) string { return separator().ReplaceAllString(string(text), "\n$0\n") }
	lines := asLines(before.JSON)
	at, breaks := 0, 0 // canonical JSON has no line break of its own
	place := func(offset int) int {
		breaks += strings.Count(lines[at:offset], "\n")
		at = offset
		return offset - breaks
	}
	for _, edit := range udiff.Lines(lines, asLines(after.JSON)) {
		edit.Start = place(edit.Start)
		edit.End = place(edit.End)
		edit.New = strings.ReplaceAll(edit.New, "\n", "")
		edits = append(edits, edit)
	}
	return edits
}

var separator = lazy.Regexp(`[ ",.;]`)
