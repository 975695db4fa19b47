package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"

	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Results leave the program here, and here the audience is applied to them.
//
// An agent that runs mcptack hands the output to its model. So emit and emitNext take only results that can withhold
// the text that nobody approved, and do that for an agent. A command that shows an agent everything has to say so,
// by calling emitWhole. No command shows an agent the server's words in an error or a warning.

// A withholder is a result that can leave out what a server wrote and nobody approved.
type withholder interface{ Withhold() }

// formats holds a writer for each extension of a file given with -o, such as ".md".
type formats map[string]func(w io.Writer) error

// rendering is the ways to write a result, besides JSON.
type rendering struct {
	text  func(w io.Writer, style report.Style)
	files formats
	// problems is the result's own slice and no copy, so that what is withheld from it is gone from every format.
	problems []report.Problem
}

func (a *app) withholdFromAgent(result withholder) {
	if a.audience.IsAgent() {
		result.Withhold()
	}
}

// writeProblems prints problems on stderr, each after the label.
func (a *app) writeProblems(label string, problems ...report.Problem) {
	a.withholdFromAgent(problemList(problems))
	report.WriteProblems(a.stderr, label, problems)
}

type problemList []report.Problem

func (l problemList) Withhold() { report.WithholdProblems(l) }

// emit prints a result on stdout and its problems on stderr, and writes the files given with -o.
func (a *app) emit(f *outputFlags, result withholder, r rendering) error {
	a.withholdFromAgent(result)
	return a.emitWhole(f, result, r)
}

// emitNext prints one of the results of a command that keeps running, by calling write.
func (a *app) emitNext(result withholder, write func() error) error {
	a.withholdFromAgent(result)
	return write()
}

// emitWhole is emit with nothing withheld but in the problems. It is for a result that holds no server's text, and for
// a command whose purpose is to show that text to whoever asks, such as diff.
func (a *app) emitWhole(f *outputFlags, result any, r rendering) error {
	a.withholdFromAgent(problemList(r.problems))
	shown := bufio.NewWriter(a.stdout) // a report can be many times larger than what it is about
	if !f.json {
		r.text(shown, styleFor(a.stdout))
	} else if err := report.JSON(shown, result); err != nil {
		return err
	}
	if err := shown.Flush(); err != nil {
		return err
	}
	report.WriteProblems(a.stderr, "error", r.problems)
	return writeFiles(f.files, result, r)
}

// writeTextFile writes the text without colour, and then the problems.
func (r rendering) writeTextFile(w io.Writer) error {
	r.text(w, report.Style{})
	report.WriteProblems(w, "error", r.problems)
	return nil // writeFile sees any error when it flushes
}

func writeFiles(files []string, result any, r rendering) error {
	all := formats{
		".json": func(w io.Writer) error { return report.JSON(w, result) },
		".txt":  r.writeTextFile,
	}
	maps.Copy(all, r.files)
	for _, file := range files {
		if err := writeFile(file, all[extensionOf(file)]); err != nil {
			return fmt.Errorf("cannot write the report: %w", err)
		}
	}
	return nil
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	content := bufio.NewWriter(file)
	return cmp.Or(write(content), content.Flush(), file.Close())
}

// emitStored prints a saved catalog or a lock whole. On a terminal it escapes what that would hide or obey;
// a file or a pipe gets the exact bytes.
func (a *app) emitStored(json []byte) error {
	if term.IsTerminal(a.stdout) {
		json = escape.JSON(json)
	}
	_, err := a.stdout.Write(json)
	return err
}

func styleFor(w io.Writer) report.Style {
	style := report.Style{Color: term.HasColor(w)}
	if term.IsTerminal(w) {
		style.Columns = term.Width(w)
	}
	return style
}
