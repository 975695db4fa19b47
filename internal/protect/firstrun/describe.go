package firstrun

import (
	"fmt"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/tokens"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// indent lines a server's details up under its name.
const indent = "     "

// costly is the number of tokens from which a server is worth trimming.
const costly = 5000

// shownCapabilities is what a tool may be able to do, in the order in which that is shown.
var shownCapabilities = []inspect.Capability{
	inspect.RunsCode, inspect.Destroys, inspect.Writes, inspect.SendsOut, inspect.ReadsPrivate, inspect.ReadsUntrusted,
}

// describe sums a server up: its size and cost, its tools, what they can do, and anything alarming in its text.
func (s *Setup) describe(number int, t *source.Target) {
	name := s.Style.Bold(escape.Line(t.Key))
	total := tokens.Catalog(t.Catalog)
	cost := report.Count(total, "token")
	fmt.Fprintf(s.out, "%3d  %s  %s, about %s a request\n", number, name, report.SizeOf(t.Key, t.Catalog), cost)
	if t.Candidate != nil {
		fmt.Fprintln(s.out, indent+"to be frozen at "+escape.Line(report.FrozenAt(t.Key, t.Candidate.Release).String()))
	} else if s.freezes == yes && t.Unfreezable != "" {
		fmt.Fprintln(s.out, indent+"not frozen, since "+escape.Line(t.Unfreezable))
	}
	s.describeTools(t)
	s.describeFindings(t.Catalog)
	if total >= costly {
		hint := fmt.Sprintf("Every tool costs tokens, used or not. Answer `l %d` to leave some out.", number)
		fmt.Fprintln(s.out, indent+s.Style.Yellow(hint))
	}
}

func (s *Setup) describeTools(t *source.Target) {
	var names []string
	able := map[inspect.Capability][]string{}
	for _, tool := range t.Catalog[catalog.Tool] {
		names = append(names, tool.Name)
		capabilities := inspect.Capabilities(tool)
		for _, kind := range shownCapabilities {
			if capabilities.Has(kind) {
				able[kind] = append(able[kind], tool.Name)
			}
		}
	}
	width := max(term.Width(s.out), 60) - len(indent)
	if len(names) > 0 {
		fmt.Fprintln(s.out, indent+s.Style.Dim(some(names, 3*width)))
	}
	var rows [][]string
	for _, kind := range shownCapabilities {
		if len(able[kind]) > 0 {
			rows = append(rows, []string{kind.String(), some(able[kind], width-30)})
		}
	}
	if url := t.Entries[0].Shown().URL; url != "" {
		rows = append(rows, []string{"calls go to", escape.Line(url)})
	}
	report.Table(s.out, indent, rows)
}

func (s *Setup) describeFindings(listed catalog.Catalog) {
	for _, def := range listed.All() {
		if def.Kind == catalog.Launch {
			continue
		}
		for _, hit := range inspect.Definition(def, listed) {
			if hit.Severity >= inspect.Medium {
				finding := fmt.Sprintf("%s: %s: %s", def.Name, hit.Message, hit.Evidence)
				fmt.Fprintf(s.out, "%s%s %s\n", indent, s.Style.Severity(hit.Severity), escape.Line(finding))
			}
		}
	}
}

// some lists as many names as fit in about width characters, and counts the rest.
func some(names []string, width int) string {
	shown := 1
	for used := len(names[0]); shown < len(names) && used+len(names[shown])+len(",  and 00 more") <= width; shown++ {
		used += len(names[shown]) + len(", ")
	}
	text := escape.Line(strings.Join(names[:shown], ", "))
	if shown < len(names) {
		text += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return text
}
