package verify

import (
	"fmt"
	"io"
	"strings"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// WriteText prints what each server did, then the findings, then how much was covered.
func (r *Result) WriteText(w io.Writer, style report.Style) {
	for _, s := range r.Servers {
		s.writeText(w, style)
	}
	report.WriteFindings(w, style, r.Findings.Findings)
	for _, skipped := range r.Skipped {
		fmt.Fprintf(w, "Left out %s\n", escape.Line(skipped.Where()+skipped.Message))
	}
	if r.Pinned != "" {
		fmt.Fprintf(w, "Pinned the behaviour and the code in %s.\n", escape.Line(r.Pinned))
	}
	if r.CanPin() || len(r.Findings.Findings) > 0 {
		fmt.Fprintf(w, "%s. %s\n", report.Tally(r.Findings.Findings), r.coverage())
	}
}

func (r *Result) coverage() string {
	var counts [Exercised + 1]int
	tools, compared := 0, 0
	for _, s := range r.Servers {
		for _, tool := range s.Tools {
			counts[tool.Status]++
		}
		tools += len(s.Tools)
		if s.Compared {
			compared++
		}
	}
	text := fmt.Sprintf("Exercised %d of %s", counts[Exercised], report.Count(tools, "tool"))
	for _, status := range []Status{Partly, NotExercised, Skipped} {
		if counts[status] > 0 {
			text += fmt.Sprintf(", %d %s", counts[status], status.words())
		}
	}
	if compared == 0 && r.Pinned == "" {
		return text + ". No profile is pinned to compare with (--lock FILE --update pins one)."
	}
	return text + "."
}

func (s Status) words() string {
	return []string{"skipped", "not exercised", "partly exercised", "exercised"}[s]
}

func (s *Server) writeText(w io.Writer, style report.Style) {
	if !s.wentThrough() && len(behaviourLines(s.Background)) == 0 {
		return
	}
	fmt.Fprint(w, style.Bold(escape.Line(s.Name)))
	if s.Package != nil {
		fmt.Fprintf(w, " %s", style.Dim("("+escape.Line(label(s.Package))+")"))
	}
	fmt.Fprintln(w)
	if lines := behaviourLines(s.Background); len(lines) > 0 {
		writeBlock(w, style.Dim("outside calls"), lines)
	}
	var quiet []string
	for _, tool := range s.Tools {
		title, lines := escape.Line(tool.Name), behaviourLines(tool.Behaviour)
		if tool.Status != Exercised {
			title += ": " + style.Yellow(tool.Status.words()) + strings.TrimSuffix(": "+escape.Line(tool.Reason), ": ")
		} else if len(lines) == 0 {
			quiet = append(quiet, title)
			continue
		}
		writeBlock(w, title, lines)
	}
	if len(quiet) > 0 {
		fmt.Fprintf(w, "  %s %s\n", style.Dim("no files, programs or network:"), strings.Join(quiet, ", "))
	}
	if len(s.SeenOnce) > 0 {
		writeBlock(w, style.Yellow("seen in only one of the two runs"), s.SeenOnce)
	}
	for _, note := range s.Notes {
		fmt.Fprintf(w, "  %s %s\n", style.Dim("note:"), escape.Line(note))
	}
	fmt.Fprintln(w)
}

func writeBlock(w io.Writer, title string, lines []string) {
	fmt.Fprintf(w, "  %s\n", title)
	for _, line := range lines {
		fmt.Fprintf(w, "    %s\n", escape.Line(line))
	}
}

func behaviourLines(b lock.Behaviour) []string {
	const mostFiles = 20
	var lines []string
	add := func(verb string, values []string, most int) {
		for _, value := range values[:min(len(values), most)] {
			lines = append(lines, fmt.Sprintf("%-9s%s", verb, value))
		}
		if len(values) > most {
			lines = append(lines, fmt.Sprintf("%-9s%s more, which --json lists", verb, report.Number(len(values)-most)))
		}
	}
	add("reads", b.Reads, mostFiles)
	add("writes", b.Writes, mostFiles)
	add("starts", b.Programs, len(b.Programs))
	add("contacts", b.Hosts, len(b.Hosts))
	for _, name := range sortedKeys(b.Requests) {
		add("sends", []string{name}, 1)
		shape := b.Requests[name]
		if len(shape.Fields) > 0 {
			add("  with", []string{strings.Join(shape.Fields, ", ")}, 1)
		}
		if len(shape.Recipients) > 0 {
			add("  naming", []string{strings.Join(shape.Recipients, ", ")}, 1)
		}
	}
	return lines
}
