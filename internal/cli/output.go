package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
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
			known := strings.Join(f.extensions, ", ")
			return fmt.Errorf("cannot tell the format of %s: end its name in %s", file, known)
		}
	}
	return nil
}

func extensionOf(file string) string { return strings.ToLower(filepath.Ext(file)) }
