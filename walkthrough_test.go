//go:build unix

package mcptack_test

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/testkit"
)

const walkthrough = "docs/walkthrough.md"

var (
	shellPrompt = regexp.MustCompile(`(?m)^\$ `)
	// answered matches a question that ends in its choices, such as "Use hold? [y/N] ", and then what was typed.
	answered = regexp.MustCompile(`(?m)^(.* \[\w/.*\]:? )(.+)$`)

	logDate = regexp.MustCompile(`(?m)^\w+day \d+ \w+ \d{4}\n`)
	logTime = regexp.MustCompile(`(?m)^\d\d:\d\d `)
	age     = regexp.MustCompile(`just now|\d+ \w+ ago`)
)

// Each command of the page's console blocks runs on a terminal, gets the page's answers, and prints what the page says.
func TestTheWalkthroughShowsRealOutput(t *testing.T) {
	e := scratchShell(t)
	blocks := blocksOf(t, walkthrough, "console")
	if len(blocks) == 0 {
		t.Fatal("the walk-through has no console block")
	}
	for _, step := range shellPrompt.Split(strings.Join(blocks, ""), -1)[1:] {
		command, want, _ := strings.Cut(step, "\n")
		terminal := e.Terminal("-c", command)
		for _, match := range answered.FindAllStringSubmatch(want, -1) {
			question, answer := match[1], match[2]
			terminal.Expect(question).Type(answer + "\n")
		}
		got := strings.NewReplacer("\r\n", "\n", e.Home, "/tmp/scratch").Replace(terminal.Wait().Stdout)
		if diff := cmp.Diff(withoutTimes(want), withoutTimes(got)); diff != "" {
			t.Fatalf("%s (-page +program):\n%s", command, diff)
		}
	}
}

// scratchShell does what the page's first block does. The Env that it returns runs sh in place of mcptack.
func scratchShell(t *testing.T) *testkit.Env {
	e := testkit.New(t)
	bin := e.Path("~/.mcptack/bin")
	testkit.Check(t, os.MkdirAll(bin, 0o700))
	for _, pkg := range packagesBuilt(t) {
		program, err := os.ReadFile(testkit.Build(t, pkg))
		testkit.Check(t, err)
		testkit.Check(t, os.WriteFile(filepath.Join(bin, path.Base(pkg)), program, 0o700))
	}
	e.Dir = e.Home
	e.Mcptack = "/bin/sh"
	e.Vars["PATH"] = bin + ":/usr/bin:/bin"
	e.Vars["TERM"] = "dumb" // no colours, and no progress line
	return e
}

// packagesBuilt returns the packages that the page's "go build -o FOLDER" names.
func packagesBuilt(t *testing.T) []string {
	for _, words := range commandsOf(t, walkthrough) {
		if strings.HasPrefix(strings.Join(words, " "), "go build -o $scratch/.mcptack/bin/ ") {
			return words[4:]
		}
	}
	t.Fatal("the walk-through builds nothing into $scratch/.mcptack/bin")
	return nil
}

func withoutTimes(output string) string {
	output = logDate.ReplaceAllString(output, "") // a run at midnight prints two dates
	output = logTime.ReplaceAllString(output, "TIME ")
	return age.ReplaceAllString(output, "AGE")
}
