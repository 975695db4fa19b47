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
		sentences = append(sentences, "No changes in "+r.whatWasChecked())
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

// isAboutFiles reports whether all that changed, or else all that was checked, is skills and plugins.
func (r *Changes) isAboutFiles() bool {
	if len(r.Changes) == 0 {
		return len(r.Checked) > 0 && !slices.ContainsFunc(r.Checked, func(c Checked) bool { return c.Files == 0 })
	}
	return !slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Kind != catalog.File })
}

// whatWasChecked is such as "2 servers (14 tools) and 3 skills, 1 plugin (40 files)".
func (r *Changes) whatWasChecked() string {
	addons := map[string]int{} // by the first part of the key
	servers, files := 0, 0
	for _, c := range r.Checked {
		files += c.Files
		if c.Files == 0 {
			servers++
		} else {
			prefix, _, _ := strings.Cut(c.Server, ":")
			addons[prefix]++
		}
	}
	var counts, parts []string
	for _, sort := range []struct{ prefix, noun string }{
		{"skill", "skill"}, {"plugin", "plugin"}, {"file", "instruction file"},
	} {
		if n := addons[sort.prefix]; n > 0 {
			counts = append(counts, Count(n, sort.noun))
		}
	}
	if servers > 0 {
		parts = append(parts, fmt.Sprintf("%s (%s)", Count(servers, "server"), r.total()))
	}
	if files > 0 {
		parts = append(parts, fmt.Sprintf("%s (%s)", strings.Join(counts, ", "), Count(files, "file")))
	}
	return strings.Join(parts, " and ")
}

func (r *Changes) total() Checked {
	var total Checked
	for _, c := range r.Checked {
		total.Tools += c.Tools
		total.Prompts += c.Prompts
		total.ResourceTemplates += c.ResourceTemplates
		total.Skills += c.Skills
		total.Resources += c.Resources
	}
	return total
}
