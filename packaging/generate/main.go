// Command generate writes the man pages and shell completions that a release ships, into the folder given.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"github.com/mcptack/mcptack/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate DIR")
	}
	man, completions := filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	root := cli.Command()
	root.DisableAutoGenTag = true
	err := errors.Join(
		os.RemoveAll(man), os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755),
		// The pages are dated by SOURCE_DATE_EPOCH, which the release sets to the commit's time.
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "mcptack", Manual: "mcptack manual"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "mcptack.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_mcptack")),
		root.GenFishCompletionFile(filepath.Join(completions, "mcptack.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "mcptack.ps1")),
	)
	if err != nil {
		log.Fatal(err)
	}
}
