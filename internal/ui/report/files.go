package report

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
)

// FileVerb says what happened to a file.
func FileVerb(c drift.Change) string {
	if c.RenamedFrom != nil {
		return "renamed"
	}
	return string(c.Type)
}

// FileDetails lays out what a change to a file brings: its changed passages, or all of a new one. A file that is
// removed brings nothing.
func FileDetails(c drift.Change) iter.Seq[Detail] {
	return slices.Values(fileDetails(c.Before(), c.New))
}

func fileDetails(before, after *catalog.Definition) (details []Detail) {
	if after == nil {
		return nil
	}
	add := func(place string, spans ...drift.Span) { details = append(details, Detail{Place: place, Spans: spans}) }
	was, is := catalog.FileContent{Name: after.Name}, after.FileContent()
	if before != nil {
		was = before.FileContent()
	}
	if was.Name != is.Name {
		add("name", drift.Span{Op: drift.Lost, Text: was.Name}, drift.Span{Op: drift.Gained, Text: is.Name})
	}
	switch {
	case is.Text == nil:
	case was.Text == nil:
		add("text", drift.Span{Op: drift.Gained, Text: strings.TrimSuffix(*is.Text, "\n")})
	default:
		for _, passage := range drift.Passages(*was.Text, *is.Text) {
			add("line "+Number(passage.Line), passage.Spans...)
		}
	}
	if unshown(was) != unshown(is) {
		add("not shown", drift.Words(unshown(was), unshown(is))...)
	}
	return details
}

// CountLines returns about how many lines of a terminal some details take.
func CountLines(details []Detail) (lines int) {
	const width = 100
	for _, d := range details {
		lines++
		for _, span := range d.Abridged() {
			lines += max(strings.Count(span.Text, "\n"), len(span.Text)/width)
		}
	}
	return lines
}

// unshown tells of the part of a file that only a digest stands for, or is "".
func unshown(content catalog.FileContent) string {
	what := Count(int(content.Size), "byte") + " that are not kept as text"
	switch {
	case content.SHA256 == "":
		return ""
	case content.Text != nil:
		what = "a masked secret or bytes that are no text"
	case content.Files > 0:
		what = "a folder of " + Count(content.Files, "file")
	}
	return fmt.Sprintf("%s, SHA-256 %.16s", what, content.SHA256)
}

// CompareFiles puts first the files that a reader who stops early should have seen.
func CompareFiles(a, b *Change) int {
	rank := func(c *Change) []int {
		bringsText := 0
		if c.Type == drift.Changed {
			bringsText = 2
		} else if c.Type == drift.Added && c.RenamedFrom == nil {
			bringsText = 1
		}
		return []int{int(Worst(c.Findings)), min(bringsText, 1), c.role(), min(len(c.NewFacts), 1), bringsText}
	}
	return slices.Compare(rank(b), rank(a))
}

// role is highest for a file that agents load by themselves, and lowest for one that a repository merely comes with.
// It only orders files, since a skill can point to any of them.
func (c *Change) role() int {
	folder, _, inFolder := strings.Cut(c.Name, "/")
	switch {
	case path.Base(c.Name) == "SKILL.md", slices.Contains([]string{"hooks", "agents", "commands", ".mcp.json"}, folder):
		return 2
	case slices.Contains([]string{"docs", "test", "tests", ".github"}, folder), !inFolder && path.Ext(folder) == ".md":
		return 0
	}
	return 1
}
