package cli_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcptack/mcptack/internal/cli"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var add = flag.Bool("add", false, "add new commands and flags to "+frozenCommands)

const frozenCommands = "testdata/commands.txt"

// surface has a line for each command, and for each flag with its short form, type and default.
func surface(cmd *cobra.Command) []string {
	lines := []string{cmd.CommandPath()}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		line := cmd.CommandPath() + " --" + f.Name
		if f.Shorthand != "" {
			lines = append(lines, line+" is -"+f.Shorthand)
		}
		line += " " + f.Value.Type()
		if !slices.Contains([]string{"", "[]", "false"}, f.DefValue) {
			line += " = " + f.DefValue
		}
		lines = append(lines, line)
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, surface(sub)...)
	}
	return lines
}

func TestCommandsAndFlagsAreOnlyAddedTo(t *testing.T) {
	data, err := os.ReadFile(frozenCommands)
	testkit.Check(t, err)
	frozen := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	current := surface(cli.Command())
	for _, line := range frozen {
		if !slices.Contains(current, line) {
			t.Errorf("scripts may rely on %q, which is gone or has changed", line)
		}
	}
	for _, line := range current {
		if !slices.Contains(frozen, line) {
			frozen = append(frozen, line)
			if !*add {
				t.Errorf("%q is new; freeze it with: go test ./internal/cli -add", line)
			}
		}
	}
	if *add {
		slices.Sort(frozen)
		testkit.Check(t, os.WriteFile(frozenCommands, []byte(strings.Join(frozen, "\n")+"\n"), 0o644))
	}
}
