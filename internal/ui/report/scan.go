package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// Scan is the result of a scan.
type Scan struct {
	Findings
	Scanned    Scanned      `json:"scanned"`
	Servers    []ServerCost `json:"servers"`
	Suppressed Suppressed   `json:"suppressed"`
	// NotChecked names, in phrases, what the scan was not asked or not able to look at. Errors holds what failed.
	NotChecked []string  `json:"notChecked"`
	Warnings   []Problem `json:"warnings,omitempty"`

	Rules []*inspect.Rule `json:"-"`
}

// Scanned counts what a scan read.
type Scanned struct {
	Files       int `json:"files"`
	Servers     int `json:"servers"`
	Definitions int `json:"definitions"`
}

// Suppressed counts the findings that were left out.
type Suppressed struct {
	Baseline int `json:"baseline"`
	Policy   int `json:"policy"`
}

// ServerCost is what one server's definitions take of every request to the model.
type ServerCost struct {
	Server   string     `json:"server"`
	Tools    int        `json:"tools"`
	Tokens   int        `json:"tokens"`
	Heaviest []ToolCost `json:"heaviest"`
}

// ToolCost is one tool's share of a ServerCost.
type ToolCost struct {
	Name   string `json:"name"`
	Tokens int    `json:"tokens"`
}

// HeaviestText is such as "search (1,200), fetch (300)". It is not escaped.
func (c ServerCost) HeaviestText() string {
	var parts []string
	for _, tool := range c.Heaviest {
		parts = append(parts, tool.Name+" ("+Number(tool.Tokens)+")")
	}
	return strings.Join(parts, ", ")
}

// Summary says what was found, and in how much.
func (r *Scan) Summary() string {
	var read []string
	for i, n := range []int{r.Scanned.Files, r.Scanned.Servers, r.Scanned.Definitions} {
		if n > 0 {
			read = append(read, Count(n, [...]string{"file", "server", "definition"}[i]))
		}
	}
	summary := Tally(r.Findings.Findings) + " in " + strings.Join(read, ", ") + "."
	switch {
	case len(read) == 0 && len(r.Errors) > 0:
		summary = "Nothing was scanned."
	case len(read) == 0:
		summary = "No findings: there is no client config, instruction file or catalog here."
	}
	if n := r.Suppressed.Baseline; n > 0 {
		summary += " " + Number(n) + " in the baseline."
	}
	if n := r.Suppressed.Policy; n > 0 {
		summary += " " + Number(n) + " ignored by the policy."
	}
	return summary
}

// Gaps is the closing line, which says what was not checked. It is not escaped.
func (r *Scan) Gaps() string {
	gaps := r.NotChecked
	if len(r.Errors) > 0 {
		gaps = slices.Concat([]string{"whatever lies behind " + Count(len(r.Errors), "error")}, gaps)
	}
	return "Not checked: " + strings.Join(gaps, "; ") + "."
}

// WriteText prints the findings, the token costs and the closing lines. Errors are not included.
func (r *Scan) WriteText(w io.Writer, style Style) {
	WriteFindings(w, style, r.Findings.Findings)
	for _, c := range r.Servers {
		server := style.Bold(escape.Line(c.Server))
		fmt.Fprintf(w, "%s: %s, %s", server, Count(c.Tools, "tool"), Count(c.Tokens, "token"))
		if c.Tools > 1 {
			fmt.Fprint(w, style.Dim("; heaviest: "+escape.Line(c.HeaviestText())))
		}
		fmt.Fprintln(w)
	}
	if len(r.Servers) > 0 {
		fmt.Fprintln(w)
	}
	WriteProblems(w, "warning", r.Warnings)
	fmt.Fprintln(w, style.Bold(r.Summary()))
	fmt.Fprintln(w, escape.Line(r.Gaps()))
}

// A findingGroup is the findings of one server, or else of one file.
type findingGroup struct {
	Kind, Title string
	Findings    []*Finding
}

// groups keeps the order of the findings, so the group with the worst comes first.
func (r *Scan) groups() []findingGroup {
	var groups []findingGroup
	index := map[[2]string]int{}
	for i := range r.Findings.Findings {
		f := &r.Findings.Findings[i]
		key := [2]string{"Server", f.Server}
		switch {
		case f.Server == "" && (f.File == "" || f.Rule == "toxic-flow"):
			key = [2]string{"Across", "servers"}
		case f.Server == "":
			key = [2]string{"File", f.File}
		}
		if _, ok := index[key]; !ok {
			index[key] = len(groups)
			groups = append(groups, findingGroup{Kind: key[0], Title: key[1]})
		}
		groups[index[key]].Findings = append(groups[index[key]].Findings, f)
	}
	return groups
}

// Place is where a finding is, by file and line and by pointer, as far as they are known. It is not escaped.
func (f Finding) Place() string { return strings.TrimSpace(f.Position() + " " + f.Pointer) }

// WriteMarkdown writes the result for a job summary or a pull request.
func (r *Scan) WriteMarkdown(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "## mcptack scan\n\n%s\n", r.Summary())
	for _, g := range r.groups() {
		fmt.Fprintf(out, "\n### %s %s\n\n", g.Kind, escape.Markdown(g.Title))
		for _, f := range g.Findings {
			headline := strings.TrimSpace(f.Name + " " + f.Message)
			fmt.Fprintf(out, "- **%s** `%s`: %s\n", f.Severity, f.Rule, escape.Markdown(headline))
			if f.Place() != "" {
				fmt.Fprintf(out, "  - At %s\n", escape.Markdown(f.Place()))
			}
			for line := range strings.Lines(f.Evidence) {
				fmt.Fprintf(out, "  - <code>%s</code>\n", escape.Markdown(strings.TrimSuffix(line, "\n")))
			}
			fmt.Fprintf(out, "  - Fix: %s\n", escape.Markdown(f.Fix))
		}
	}
	if len(r.Servers) > 0 {
		fmt.Fprint(out, "\n### Token cost\n\n| Server | Tools | Tokens | Heaviest |\n|---|--:|--:|---|\n")
	}
	for _, c := range r.Servers {
		fmt.Fprintf(out, "| %s | %s | %s | %s |\n",
			escape.Markdown(c.Server), Number(c.Tools), Number(c.Tokens), escape.Markdown(c.HeaviestText()))
	}
	WriteProblemsMarkdown(out, "Errors", r.Errors)
	WriteProblemsMarkdown(out, "Warnings", r.Warnings)
	fmt.Fprintf(out, "\n%s\n", escape.Markdown(r.Gaps()))
	return out.Flush()
}

// WriteRules prints one line for each rule.
func WriteRules(w io.Writer, style Style, rules []*inspect.Rule) {
	width := len(slices.MaxFunc(rules, func(a, b *inspect.Rule) int { return cmp.Compare(len(a.ID), len(b.ID)) }).ID)
	for _, r := range rules {
		padding := strings.Repeat(" ", len("critical")-len(r.Severity.String()))
		fmt.Fprintf(w, "%-*s  %s%s  %s  %s\n", width, r.ID, style.Severity(r.Severity), padding, r.OWASP, r.Summary)
	}
}
