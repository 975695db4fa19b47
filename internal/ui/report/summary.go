package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
)

func signedTokens(n int) string {
	if n == 1 || n == -1 {
		return Signed(n) + " token"
	}
	return Signed(n) + " tokens"
}

// Summary is the closing line: what changed, or what was found unchanged.
func (r *Changes) Summary() string {
	counts := map[string]int{}
	material, tokens := 0, 0
	for _, c := range r.Changes {
		if c.Type == drift.Changed && c.Kind != catalog.File {
			counts[c.Class.String()]++
		} else {
			counts[string(c.Type)]++
		}
		tokens += c.Tokens
		if c.Matters() {
			material++
		}
	}
	var parts []string
	for _, word := range []string{"authority", "added", "breaking", "compatible", "wording", "changed", "removed"} {
		if counts[word] > 0 {
			parts = append(parts, Number(counts[word])+" "+word)
		}
	}
	var sentences []string
	switch {
	case material > 0:
		sentence := fmt.Sprintf("%s (%s)", Count(material, "change"), strings.Join(parts, ", "))
		if !r.isAboutFiles() {
			sentence += ", " + signedTokens(tokens)
		}
		sentences = append(sentences, sentence)
	case len(r.Code) > 0:
		sentences = append(sentences, "No definition changed")
	case len(r.Checked) > 0:
		sentences = append(sentences, fmt.Sprintf("No changes in %s (%s)", Count(len(r.Checked), "server"), r.total()))
	case len(r.Errors) == 0:
		sentences = append(sentences, "No changes")
	}
	if len(r.Code) > 0 {
		sentences = append(sentences, "The code of "+Count(len(r.Code), "server")+" changed")
	}
	if n := counts["equivalent"]; n > 0 {
		sentences = append(sentences, Count(n, "definition")+" with equivalent edits only")
	}
	if len(r.Errors) > 0 {
		sentences = append(sentences, "Not everything could be checked: "+Count(len(r.Errors), "error"))
	}
	return strings.Join(sentences, ". ") + "."
}

// isAboutFiles reports whether there are changes, and all are to the files of skills and plugins.
func (r *Changes) isAboutFiles() bool {
	return len(r.Changes) > 0 && !slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Kind != catalog.File })
}

func (r *Changes) total() Checked {
	var total Checked
	for _, c := range r.Checked {
		total.Tools += c.Tools
		total.Prompts += c.Prompts
		total.ResourceTemplates += c.ResourceTemplates
	}
	return total
}
