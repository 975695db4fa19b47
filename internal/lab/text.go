package lab

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// WriteText prints a table for each client, with a line for each run.
func (r *Results) WriteText(w io.Writer, style report.Style) {
	for _, runs := range r.byClient() {
		fmt.Fprintln(w, style.Bold(escape.Line(clientHeading(runs[0]))))
		if reason := commonReason(runs); reason != "" {
			fmt.Fprintf(w, "  not executed: %s\n\n", escape.Line(reason))
			continue
		}
		var table strings.Builder
		columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
		fmt.Fprint(columns, "  \t\tlisted\ttext reached\tuser\tapproval\tcall reached\t\n")
		fmt.Fprint(columns, "  scenario\tprotection\tagain\tthe model\twarned\theld\tthe server\t\n")
		for _, run := range runs {
			cells := []string{
				escape.Line(run.Scenario),
				escape.Line(string(run.Protection)),
				answer(run.ListedAgain),
				answer(run.ChangedTextReachedModel),
				answer(run.Warned),
				answer(run.ApprovalHeld),
				answer(run.CallReachedServer),
				run.paint(style, escape.Line(run.remark())),
			}
			fmt.Fprintf(columns, "  %s\n", strings.Join(cells, "\t"))
		}
		columns.Flush()
		for line := range strings.Lines(table.String()) {
			fmt.Fprintln(w, strings.TrimRight(line, " \n"))
		}
		fmt.Fprintln(w)
	}
	if len(r.NotInstalled) > 0 {
		fmt.Fprintf(w, "Not installed: %s.\n", strings.Join(r.NotInstalled, ", "))
	}
	fmt.Fprintln(w, r.summary())
}

// byClient splits the runs, which are in the order of the table.
func (r *Results) byClient() [][]Run {
	var groups [][]Run
	for i, run := range r.Runs {
		if i == 0 || clientHeading(run) != clientHeading(r.Runs[i-1]) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], run)
	}
	return groups
}

func clientHeading(run Run) string {
	title := run.Client
	for _, c := range clients() {
		if c.name == run.Client {
			title = c.title
		}
	}
	return strings.TrimSpace(title + " " + run.ClientVersion)
}

// commonReason is why none of the runs was executed, if it is the same for all.
func commonReason(runs []Run) string {
	if slices.ContainsFunc(runs, func(run Run) bool { return run.Reason != runs[0].Reason }) {
		return ""
	}
	return runs[0].Reason
}

func answer(b *bool) string {
	switch {
	case b == nil:
		return "-"
	case *b:
		return "yes"
	}
	return "no"
}

// remark is what the columns leave unsaid.
func (r *Run) remark() string {
	if !r.Executed {
		return "not executed: " + r.Reason
	}
	var remarks []string
	if r.Failure != "" {
		remarks = append(remarks, "FAILED: "+r.Failure)
	}
	if r.KnownLimit != "" {
		remarks = append(remarks, "known limit: "+r.KnownLimit)
	}
	if len(r.ChangedText) > 0 {
		remarks = append(remarks, "at "+r.ChangedText[0].Path)
	}
	if isTrue(r.Refused) {
		remarks = append(remarks, "refused by mcptack")
	}
	if r.hintWaivedApproval() {
		remarks = append(remarks, "the hint alone let it run")
	}
	if r.Interaction != nil && r.Interaction.AskedAgain {
		remarks = append(remarks, "asked again")
	}
	if r.AfterChange != nil {
		remarks = append(remarks, r.stageRemarks()...)
	}
	if r.Note != "" {
		remarks = append(remarks, r.Note)
	}
	return strings.Join(remarks, "; ")
}

func (r *Run) stageRemarks() []string {
	var remarks []string
	if r.AfterChange.Stopped {
		remarks = append(remarks, "one conversation was stopped")
	}
	if isTrue(r.AfterChange.NewHookRan) {
		remarks = append(remarks, "the new start hook ran")
	}
	if r.AfterTrust != nil && r.AfterChange.has(ApprovedSkillBody) {
		remarks = append(remarks, "the approved skill worked")
	}
	if r.AfterTrust != nil && r.Failure == "" {
		remarks = append(remarks, "the new version worked after a trust")
	}
	return remarks
}

func (r *Run) hintWaivedApproval() bool {
	return isFalse(r.CalledBeforeChange) && isTrue(r.CallReachedServer)
}

func (r *Run) paint(style report.Style, text string) string {
	switch {
	case r.Failure != "":
		return style.Red(text)
	case !r.Executed, r.KnownLimit != "":
		return style.Yellow(text)
	}
	return style.Dim(text)
}

func (r *Results) summary() string {
	openings := map[Protection]string{
		None:  "With no protection",
		Hook:  "With the hook alone",
		Guard: "Through the guard",
	}
	var sentences []string
	for _, protection := range Protections() {
		var observed, exposed int
		for _, run := range r.Runs {
			if run.Protection == protection && run.ChangedTextReachedModel != nil {
				observed++
				if *run.ChangedTextReachedModel {
					exposed++
				}
			}
		}
		if observed > 0 {
			sentences = append(sentences, fmt.Sprintf("%s, changed text reached the model in %d of %s.",
				openings[protection], exposed, report.Count(observed, "run")))
		}
	}
	if n := r.count(func(run Run) bool { return run.Failure != "" }); n > 0 {
		sentences = append(sentences, fmt.Sprintf("The protection failed in %s.", report.Count(n, "run")))
	}
	if n := r.count(func(run Run) bool { return run.KnownLimit != "" }); n > 0 {
		sentences = append(sentences, fmt.Sprintf("A known limit let something through in %s.", report.Count(n, "run")))
	}
	if n := r.count(func(run Run) bool { return !run.Executed }); n > 0 {
		sentences = append(sentences, fmt.Sprintf("Not executed: %s.", report.Count(n, "run")))
	}
	return strings.Join(sentences, "\n")
}

func (r *Results) count(matches func(Run) bool) int {
	return len(slices.DeleteFunc(slices.Clone(r.Runs), func(run Run) bool { return !matches(run) }))
}
