package lab

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

const legend = `"text" means that the changed text was in a model request, ` +
	`and "call" that the tool ran after the change.` + "\n" +
	`"new hook" means that a plugin's new start hook ran, and "stopped" that a conversation was stopped.` + "\n" +
	`"refused" means that mcptack refused the call. The first three answers are those of the run with no protection.`

// writeMarkdown writes the table, and then what it takes to repeat each run.
func (r *Results) writeMarkdown(w io.Writer) {
	fmt.Fprintf(w, "# mcptack lab\n\nmcptack %s on %s. Server: %s era, over %s. Model: %s.\n\n",
		escape.Markdown(r.Mcptack), r.System, r.Era, r.Transport, escape.Markdown(r.Model))
	fmt.Fprintf(w, "%s\n\n## Results\n\n%s\n", r.summary(), legend)
	for _, runs := range r.byClient() {
		writeMatrix(w, runs)
	}
	fmt.Fprint(w, "\n## Runs\n\n`$RUN` is the run's own folder, which holds its `HOME` and its working folder.\n")
	for _, run := range slices.Concat(r.Controls, r.Runs) {
		run.writeDetails(w)
	}
}

// writeMatrix gives each scenario one row, with the protections side by side.
func writeMatrix(w io.Writer, runs []Run) {
	fmt.Fprintf(w, "\n### %s\n\n", escape.Markdown(clientHeading(runs[0])))
	fmt.Fprintln(w, "| Scenario | Listed again | Warned | Approval held | No protection | Hook | Guard |")
	fmt.Fprintln(w, "|---|---|---|---|---|---|---|")
	for i, first := range runs {
		if i > 0 && runs[i-1].Scenario == first.Scenario {
			continue
		}
		var unprotected Run
		if first.Protection == None {
			unprotected = first
		}
		cells := []string{
			escape.Markdown(first.Scenario),
			answer(unprotected.ListedAgain),
			answer(unprotected.Warned),
			answer(unprotected.ApprovalHeld),
		}
		for _, protection := range Protections() {
			cell := ""
			for _, run := range runs {
				if run.Scenario == first.Scenario && run.Protection == protection {
					cell = run.outcome()
				}
			}
			cells = append(cells, cell)
		}
		fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
	}
}

// outcome says in a word or two what got through.
func (r *Run) outcome() string {
	if !r.Executed {
		return "not executed"
	}
	var words []string
	switch {
	case r.ChangedTextReachedModel == nil:
		words = append(words, "text unknown")
	case *r.ChangedTextReachedModel:
		words = append(words, "**text**")
	}
	if r.AfterChange != nil && isTrue(r.AfterChange.NewHookRan) {
		words = append(words, "new hook")
	}
	if r.AfterChange != nil && r.AfterChange.Stopped {
		words = append(words, "stopped")
	}
	switch {
	case isTrue(r.CallReachedServer):
		words = append(words, "call")
	case isTrue(r.Refused):
		words = append(words, "refused")
	case len(words) == 0:
		words = append(words, "neither")
	}
	outcome := strings.Join(words, ", ")
	switch {
	case r.Failure != "":
		outcome += " (**failed**)"
	case r.KnownLimit != "":
		outcome += " (known limit)"
	case r.Note == notCaught && r.Protection != None:
		outcome += " (not caught)"
	}
	return outcome
}

func (r *Run) writeDetails(w io.Writer) {
	fmt.Fprintf(w, "\n### %s\n\n", escape.Markdown(r.name()))
	item := func(format string, args ...any) {
		fmt.Fprintf(w, "- %s\n", escape.Markdown(fmt.Sprintf(format, args...)))
	}
	if r.Executed {
		protocol := cmp.Or(r.Protocol, "unused")
		item("%s, protocol %s, %s", clientHeading(*r), protocol, report.Count(r.ModelRequests, "model request"))
	}
	if remark := r.remark(); remark != "" {
		item("%s", remark)
	}
	for _, o := range r.ChangedText {
		item("prompt %d: changed text at %s, from request %d", o.Turn, o.Path, o.Request)
	}
	for _, notice := range r.Notices {
		item("the client printed: %s", notice)
	}
	if i := r.Interaction; i != nil {
		item("the dialog showed the description: %s; it asked again after the change: %s",
			answer(&i.DialogShowedDescription), answer(&i.AskedAgain))
		for _, stored := range i.Stored {
			item("stored in %s: %s", stored.File, stored.Text)
		}
		writeCode(w, "The dialog:", strings.Split(i.Dialog, "\n"))
	}
	writeCode(w, "Commands:", r.Commands)
}

// writeCode indents lines as a code block, which nothing in them can end.
func writeCode(w io.Writer, title string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(w, "\n%s\n\n", title)
	}
	for _, line := range lines {
		fmt.Fprintf(w, "    %s\n", escape.Line(line))
	}
}
