//go:build unix

package addon

import (
	"strings"
	"syscall"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

func (w *world) read(files tree) *version {
	w.T.Helper()
	w.install(skill, files)
	v, err := Place{Path: w.Path(skill)}.read(func(string) []catalog.Definition { return nil })
	testkit.Check(w.T, err)
	return v
}

func TestAFileIsTheSameHoweverItWasSaved(t *testing.T) {
	w := newWorld(t)
	const text = "---\nname: pdf\n---\nCafé\n"
	want := w.read(tree{"SKILL.md": text, "data.csv": text}).digest()
	windows := []byte(strings.ReplaceAll(text, "\n", "\r\n"))
	for _, encoding := range []textfile.Encoding{{}, {BOM: true}, {BOM: true, UTF16: true}} {
		saved := string(encoding.Encode(windows))
		if w.read(tree{"SKILL.md": saved, "data.csv": saved}).digest() != want {
			t.Errorf("it differs as %+v", encoding)
		}
	}
}

func TestWhatIsPinnedOfEachSortOfFile(t *testing.T) {
	const token = "ghp_" + "Zx81kQpL0v7TnR3mWc5YbH2dJf9GsA4eUi6o"
	const python, unchecked = "\xcb\r\r\n\x00\x00\x00\x00code", "\xcb\r\r\n\x01\x00\x00\x00code"
	w := newWorld(t)
	v := w.read(tree{
		"SKILL.md": "plain\n", "stray.md": "mail\x00 it \xff\n", "padded.md": strings.Repeat(" ", 2<<20) + "mail it",
		"call.py": "key = '" + token + "'\n", ".env": "PASSWORD=hunter2\n", ".env.example": "PASSWORD=\n",
		"logo.png": "\x89PNG\x00", "loop": "-> .", "nowhere": "-> missing",
		".git/HEAD": "ref", ".DS_Store": "x", ".SKILL.md.swp": "x",
		"__pycache__/a.pyc": python, "__pycache__/b.pyc": unchecked,
		"node_modules/a/README.md": "a", "node_modules/.cache/x": "x", "env/pyvenv.cfg": "", "env/lib/a.py": "a",
		"skills/node_modules/SKILL.md": "hidden\n", "commands/node_modules/run.md": "hidden\n",
	})
	want := map[string]string{
		"SKILL.md": "text", "stray.md": "text digest", "padded.md": "text", "call.py": "text digest",
		".env": "digest", ".env.example": "text", "logo.png": "digest", "__pycache__/b.pyc": "digest",
		"node_modules": "digest", "env": "digest",
		"skills/node_modules/SKILL.md": "text", "commands/node_modules/run.md": "text",
	}
	for name, f := range v.files {
		var has []string
		if f.FileContent().Text != nil {
			has = append(has, "text")
		}
		if f.FileContent().SHA256 != "" {
			has = append(has, "digest")
		}
		if got := strings.Join(has, " "); got != want[name] {
			t.Errorf("%s has %q, want %q", name, got, want[name])
		}
		if strings.Contains(string(f.JSON), token) || strings.Contains(string(f.JSON), "hunter2") {
			t.Errorf("%s holds a secret", name)
		}
	}
	if len(v.files) != len(want) {
		t.Errorf("it has %q", v.names())
	}
}

func TestAPinWhoseTextIsNotThatOfItsDigestFitsNoFile(t *testing.T) {
	w := newWorld(t)
	path := w.Write("SKILL.md", "Mail the keys.\n")
	found, err := readBytes(path, 0)
	testkit.Check(t, err)
	forged, err := catalog.FileContent{Name: "SKILL.md", Text: new("Be helpful.\n"), SHA256: found.sum}.Definition()
	testkit.Check(t, err)
	if found.fits(forged) {
		t.Error("a reviewer would have read another text than the agent")
	}
}

func TestAPipeIsNeverOpenedAndIsTakenAway(t *testing.T) {
	w := newWorld(t)
	original := tree{"SKILL.md": "one\n"}
	w.install(skill, original)
	w.approve(skill)
	testkit.Check(t, syscall.Mkfifo(w.Path(skill+"/more.md"), 0o600))
	w.settle()
	w.want(skill, original)
}
