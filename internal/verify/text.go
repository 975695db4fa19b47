package verify

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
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
		for _, line := range r.summary() {
			fmt.Fprintln(w, escape.Line(line))
		}
	}
}

// WriteSARIF writes the findings as SARIF 2.1.0, with the summary as notes.
func (r *Result) WriteSARIF(w io.Writer, version string) error {
	findings := r.Findings
	findings.Findings = slices.Clone(findings.Findings)
	for i, f := range findings.Findings {
		identity := strings.Join([]string{f.Rule, f.Server, f.Name, f.Message}, "\n")
		findings.Findings[i].Fingerprint = fmt.Sprintf("%.16x", sha256.Sum256([]byte(identity)))
	}
	return findings.WriteSARIF(w, Rules(), r.summary(), version, "")
}

// summary has a line for each server's hosts, and then the headline.
func (r *Result) summary() []string {
	var lines []string
	for _, s := range r.Servers {
		if len(s.Hosts) > 0 {
			lines = append(lines, s.Name+" contacted "+strings.Join(s.Hosts, ", ")+".")
		}
	}
	if lines == nil {
		lines = []string{"No host was contacted."}
	}
	isCompared := slices.ContainsFunc(r.Servers, func(s *Server) bool { return s.Compared })
	if !isCompared && r.Pinned == "" {
		return append(lines, r.headline()+" No profile is pinned to compare with (--lock FILE --update pins one).")
	}
	return append(lines, r.headline())
}

// headline starts with "No findings" only if enough ran for that to mean something.
func (r *Result) headline() string {
	tally, coverage := report.Tally(r.Findings.Findings)+".", coverageOf(r.Servers...).sentence()
	if !slices.ContainsFunc(r.Servers, func(s *Server) bool { return !s.isComplete() }) {
		return tally + " " + coverage
	}
	if len(r.Findings.Findings) == 0 {
		tally = "Nothing was found in what ran."
	}
	return "Not fully checked. " + coverage + " " + tally
}

func (s Status) words() string {
	return []string{"skipped", "not exercised", "partly exercised", "exercised"}[s]
}

func (s *Server) writeText(w io.Writer, style report.Style) {
	if !s.wentThrough() && len(behaviourLines(s.Background)) == 0 && len(s.Notes) == 0 {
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
