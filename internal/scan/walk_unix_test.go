//go:build unix

package scan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

func (f *fixture) link(name, target string) {
	testkit.Check(f.t, os.MkdirAll(filepath.Dir(f.env.Path(name)), 0o700))
	testkit.Check(f.t, os.Symlink(target, f.env.Path(name)))
}

func TestLoopsPipesAndLinksOutNeitherHangNorPass(t *testing.T) {
	for want, prepare := range map[string]func(f *fixture){
		"not a regular file": func(f *fixture) { testkit.Check(t, syscall.Mkfifo(f.env.Path("AGENTS.md"), 0o600)) },
		"pipe":               func(f *fixture) { testkit.Check(t, syscall.Mkfifo(f.env.Path(".mcp.json"), 0o600)) },
		"symbolic link loop": func(f *fixture) { f.link(".cursor/rules/again", "..") },
		"too many levels":    func(f *fixture) { f.link("AGENTS.md", "CLAUDE.txt"); f.link("CLAUDE.txt", "AGENTS.md") },
		"no such file":       func(f *fixture) { f.link("AGENTS.md", "missing") },
		"outside":            func(f *fixture) { f.link("AGENTS.md", f.write("~/private.md", poison)) },
		"its own name":       func(f *fixture) { f.link(".claude", f.env.Home) },
	} {
		f := newFixture(t)
		prepare(f)
		result := f.run()
		namesCause := len(result.Errors) == 1 && strings.Contains(result.Errors[0].Message, want)
		if !namesCause || len(result.Findings.Findings) > 0 {
			t.Errorf("%s: errors %v, findings %v", want, result.Errors, result.Findings.Findings)
		}
	}
}

func TestLinksWithinTheCheckout(t *testing.T) {
	f := newFixture(t)
	f.write("AGENTS.md", poison)
	f.link("CLAUDE.md", "AGENTS.md")
	f.write("common/style.md", poison)
	f.link(".cursor/rules", "../common")
	f.link("src/up", "..")
	if got := f.flagged(); !slices.Equal(got, []string{".cursor/rules/style.md", "AGENTS.md"}) {
		t.Errorf("flagged %q", got)
	}
	if gaps := f.run().Gaps(); !strings.Contains(gaps, "up (a symbolic link loop)") {
		t.Errorf("last line: %s", gaps)
	}
}
