package cli

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/ui/report"
)

// outputFlags are --json and -o. Every format renders the same result.
type outputFlags struct {
	json       bool
	files      []string
	extensions []string
}

// register adds --json, and -o if the command writes files with extensions such as ".md".
func (f *outputFlags) register(cmd *cobra.Command, extensions ...string) {
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	if len(extensions) > 0 {
		f.extensions = slices.Concat(extensions, []string{".json", ".txt"})
		cmd.Flags().StringArrayVarP(&f.files, "output", "o", nil,
			"also write a report to `FILE`, in the format of its extension: "+strings.Join(f.extensions, ", "))
	}
}

// check rejects a file name before any work is done for it.
func (f *outputFlags) check() error {
	for _, file := range f.files {
		if !slices.Contains(f.extensions, extensionOf(file)) {
			return fmt.Errorf("cannot tell the format of %s: end its name in %s", file, strings.Join(f.extensions, ", "))
		}
	}
	return nil
}

func extensionOf(file string) string { return strings.ToLower(filepath.Ext(file)) }

// rendering is one result and the ways to write it.
type rendering struct {
	result   any // as JSON
	text     func(w io.Writer, style report.Style)
	others   map[string]func(w io.Writer) error // by extension
	problems []report.Problem
}

// emit prints the result on stdout and its problems on stderr, and writes the files given with -o.
func (a *app) emit(f *outputFlags, r rendering) error {
	formats := map[string]func(io.Writer) error{
		".json": func(w io.Writer) error { return report.JSON(w, r.result) },
		".txt": func(w io.Writer) error {
			buffered := bufio.NewWriter(w)
			r.text(buffered, report.Style{})
			report.WriteProblems(buffered, "error", r.problems)
			return buffered.Flush()
		},
	}
	maps.Copy(formats, r.others)

	var shown bytes.Buffer
	if !f.json {
		r.text(&shown, styleFor(a.stdout))
	} else if err := report.JSON(&shown, r.result); err != nil {
		return err
	}
	if _, err := a.stdout.Write(shown.Bytes()); err != nil {
		return err
	}
	report.WriteProblems(a.stderr, "error", r.problems)

	for _, file := range f.files {
		var content bytes.Buffer
		if err := formats[extensionOf(file)](&content); err != nil {
			return err
		}
		if err := os.WriteFile(file, content.Bytes(), 0o666); err != nil {
			return fmt.Errorf("cannot write the report: %w", err)
		}
	}
	return nil
}
