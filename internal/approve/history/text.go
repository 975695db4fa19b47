package history

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// WriteText prints each pair's changes, and then the figures, where a long report leaves them in sight.
func (r *Result) WriteText(w io.Writer, style report.Style) {
	for _, pkg := range r.Packages {
		for _, pair := range pkg.Pairs {
			title := fmt.Sprintf("%s %s → %s: %s", pkg.Name, pair.From, pair.To, pair.Summary())
			changes := slices.Clone(pair.Changes)
			for i := range changes {
				changes[i].Server = title // which WriteChanges prints as the heading
			}
			report.WriteChanges(w, style, changes)
			if !slices.ContainsFunc(changes, report.Change.Matters) {
				fmt.Fprintf(w, "%s\n\n", style.Bold(escape.Line(title)))
			}
		}
	}
	if len(r.Packages) == 1 {
		r.Packages[0].writeVersions(w)
	} else if len(r.Packages) > 1 {
		r.writeTotals(w)
	}
	for _, pkg := range r.Packages {
		for _, failure := range pkg.Failed {
			fmt.Fprintf(w, "Left out, since it failed: %s\n", escape.Line(pkg.Name+" "+failure.Version))
		}
	}
	if len(r.Packages) > 0 {
		fmt.Fprintln(w, r.Totals.Summary())
	}
}

// Summary says in a few words what a pair changed.
func (p Pair) Summary() string {
	if len(p.Changes) == 0 {
		return "no changes"
	}
	summary := strings.TrimSuffix((&report.Changes{Changes: p.Changes}).Summary(), ".")
	return strings.ReplaceAll(strings.TrimPrefix(summary, "No changes. "), ". ", "; ")
}

// Summary gives the five figures as a sentence.
func (t Totals) Summary() string {
	return fmt.Sprintf("%s: %s material, %s with the same tool names, %s rewritten, %s characters net.",
		report.Count(t.Pairs, "pair"), report.Number(t.Material), report.Number(t.SameNames),
		report.Count(t.Rewrites, "description"), report.Signed(t.NetChars))
}

func (p Package) writeVersions(w io.Writer) {
	rows := [][]string{{"version", "tools", "tokens", "rewrites", "net characters"}}
	for i, v := range p.Versions {
		row := []string{v.Version, report.Number(v.Tools), report.Number(v.Tokens)}
		if i > 0 {
			row = append(row, report.Number(p.Pairs[i-1].Rewrites), report.Signed(p.Pairs[i-1].NetChars))
		}
		rows = append(rows, row)
	}
	writeTable(w, rows)
}

func (r *Result) writeTotals(w io.Writer) {
	rows := [][]string{{"package", "pairs", "material", "same names", "rewrites", "net characters"}}
	for _, pkg := range r.Packages {
		t := pkg.Totals
		rows = append(rows, []string{
			pkg.Name,
			report.Number(t.Pairs),
			report.Number(t.Material),
			report.Number(t.SameNames),
			report.Number(t.Rewrites),
			report.Signed(t.NetChars),
		})
	}
	writeTable(w, rows)
}

// writeTable puts the first column to the left, and the figures to the right under their headings.
func writeTable(w io.Writer, rows [][]string) {
	if len(rows) == 1 {
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 0, ' ', 0)
	for _, row := range rows {
		fmt.Fprint(table, escape.Line(row[0]), "\t")
		for i, cell := range row[1:] {
			fmt.Fprintf(table, "%*s", len(rows[0][i+1])+3, cell)
		}
		fmt.Fprintln(table)
	}
	table.Flush()
	fmt.Fprintln(w)
}
