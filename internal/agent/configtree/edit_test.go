package configtree

import (
	"errors"
	"strings"
	"testing"
)

func path(dotted string) []string { return strings.Split(dotted, ".") }

func apply(t *testing.T, syntax Syntax, text string, edits ...Edit) string {
	t.Helper()
	d, err := Parse([]byte(text), syntax)
	if err == nil {
		d, err = d.Apply(edits)
	}
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return string(d.Text)
}

// Each edit must give the text shown, and its inverse the text it began with, with either line end.
func TestEditsAndTheirInverses(t *testing.T) {
	prepend := [2]Edit{Insert(path("s.args"), 0, "guard", "--"), Remove(path("s.args"), 0, 2)}
	add := [2]Edit{Set(path("s.args"), Values("guard", "a b"), "cmd"), Delete(path("s.args"))}
	hook := [2]Edit{Insert(path("hooks"), End, Fields{{"run", "x"}, {"wait", 3}}), Remove(path("hooks"), 1, 1)}
	rename := [2]Edit{Rename(path("s.headers"), "env"), Rename(path("s.env"), "headers")}
	for _, c := range []struct {
		syntax        Syntax
		edits         [2]Edit
		before, after string
	}{
		{JSON, prepend, `{"s": {"args": ["a",], /* c */}}`, `{"s": {"args": ["guard", "--", "a",], /* c */}}`},
		{
			JSON, prepend,
			"{\"s\": {\"args\": [\"é\"]}} // caf\xe9",
			"{\"s\": {\"args\": [\"guard\", \"--\", \"é\"]}} // caf\xe9",
		},
		{JSON, prepend, `{"s": {"args": []}}`, `{"s": {"args": ["guard", "--"]}}`},
		{
			JSON, prepend,
			"{\"s\": {\"args\": [\n\t\"a\" // c\n]}}",
			"{\"s\": {\"args\": [\n\t\"guard\",\n\t\"--\",\n\t\"a\" // c\n]}}",
		},
		{JSON, add, `{"s": {"cmd": "é", "z": 1}}`, `{"s": {"cmd": "é", "args": ["guard", "a b"], "z": 1}}`},
		{JSON, add, `{"s": { "cmd": "x" }}`, `{"s": { "cmd": "x", "args": ["guard", "a b"] }}`},
		{
			JSON, add,
			"{\"s\": {\n  \"cmd\": \"x\" // c\n}}",
			"{\"s\": {\n  \"cmd\": \"x\", // c\n  \"args\": [\"guard\", \"a b\"]\n}}",
		},
		{
			JSON, hook,
			"{\n\t\"hooks\": [\n\t\t{},\n\t]\n}",
			"{\n\t\"hooks\": [\n\t\t{},\n\t\t{\n\t\t\t\"run\": \"x\",\n\t\t\t\"wait\": 3\n\t\t},\n\t]\n}",
		},
		{TOML, prepend, "[s]\nargs = [ 'a' ] # c\n", "[s]\nargs = [ \"guard\", \"--\", 'a' ] # c\n"},
		{TOML, prepend, "[s]\nargs = [\n  'a', # c\n]\n", "[s]\nargs = [\n  \"guard\",\n  \"--\",\n  'a', # c\n]\n"},
		{
			TOML, add,
			"[s]\n  cmd = 'x' # c\n[s.env]\n",
			"[s]\n  cmd = 'x' # c\n  args = [\"guard\", \"a b\"]\n[s.env]\n",
		},
		{TOML, add, "\ns.cmd = 'x'", "\ns.cmd = 'x'\ns.args = [\"guard\", \"a b\"]"},
		{TOML, add, "s = { cmd = 'x' }", `s = { cmd = 'x', args = ["guard", "a b"] }`},
		{TOML, hook, "[[hooks]]\nrun = 'y'\n[z]\n", "[[hooks]]\nrun = 'y'\n[z]\n\n[[hooks]]\nrun = \"x\"\nwait = 3\n"},
		{TOML, hook, "hooks = [{run = 'y'}]", `hooks = [{run = 'y'}, { run = "x", wait = 3 }]`},
		{TOML, rename, "[s]\nheaders.a = 1\nheaders.b = 2\n", "[s]\nenv.a = 1\nenv.b = 2\n"},
		{YAML, prepend, "s:\n  args:\n  - a   # c\n", "s:\n  args:\n  - guard\n  - \"--\"\n  - a   # c\n"},
		{YAML, prepend, "s: {é: 'ü', args: [a, \"b\"]}", "s: {é: 'ü', args: [guard, \"--\", a, \"b\"]}"},
		{YAML, add, "s:\n  cmd: x   # c\n  z: 1\n", "s:\n  cmd: x   # c\n  args: [guard, \"a b\"]\n  z: 1\n"},
		{YAML, rename, "s:\n  headers:\n    a: 1\n", "s:\n  env:\n    a: 1\n"},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			before, want := strings.ReplaceAll(c.before, "\n", newline), strings.ReplaceAll(c.after, "\n", newline)
			if got := apply(t, c.syntax, before, c.edits[0]); got != want {
				t.Errorf("edit of %q\n got %q\nwant %q", before, got, want)
			}
			if got := apply(t, c.syntax, want, c.edits[1]); got != before {
				t.Errorf("inverse of %q\n got %q\nwant %q", want, got, before)
			}
		}
	}
}

func TestSetMakesWhatIsMissing(t *testing.T) {
	const want = "{\n  \"a\": {\n    \"b\": true\n  }\n}"
	for before, after := range map[string]string{"": want + "\n", "{}": want, "// c\n": "// c\n" + want + "\n"} {
		if got := apply(t, JSON, before, Set(path("a.b"), true, "")); got != after {
			t.Errorf("%q: got %q", before, got)
		}
	}
	if got := apply(t, YAML, "a:\nb: 1\n", Set(path("a"), Values("x"), "")); got != "a: [x]\nb: 1\n" {
		t.Errorf("got %q", got)
	}
}

func TestSharedYAMLIsReadButNotEdited(t *testing.T) {
	d, err := Parse([]byte("base: &b\n  cmd: x\ns:\n  <<: *b\n"), YAML)
	if err != nil || d.Root.Get("s", "cmd").Str() != "x" {
		t.Fatalf("got %v", err)
	}
	if _, err := d.Apply([]Edit{Set(path("s.cmd"), "y", "")}); !errors.Is(err, ErrLayout) {
		t.Errorf("got %v", err)
	}
}

func TestSyntaxErrorsGiveALineAndQuoteNothing(t *testing.T) {
	for _, c := range []struct {
		syntax Syntax
		text   string
	}{
		{JSON, "{\r\n\"a\":\r\nhunter2}"},
		{JSON, "{\n\n\"a\": \"C:\\hunter2\"}"},
		{JSON, "\n\n" + strings.Repeat("[", 1_000_000)},
		{TOML, "[s]\n\na = hunter2\n"},
		{TOML, "[s]\na = 1\na = 'hunter2'\n"},
		{YAML, "a: 1\n\nb: \"hunter2\n"},
	} {
		_, err := Parse([]byte(c.text), c.syntax)
		failure, ok := errors.AsType[*SyntaxError](err)
		if !ok || failure.Line != 3 || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.30q: got %#v", c.text, err)
		}
	}
}

// Whatever the text, an edit either refuses or gives a document that parses.
func FuzzEdit(f *testing.F) {
	f.Add(uint8(JSON), `{"s": {"cmd": "x", /* c */ "args": ["a",],},}`)
	f.Add(uint8(TOML), "[s]\ncmd = 'x'\nargs = [{a = 1}, 'b']\n")
	f.Add(uint8(YAML), "s:\n  cmd: x\n  args:\n  - a\n")
	f.Fuzz(func(t *testing.T, syntax uint8, text string) {
		d, err := Parse([]byte(text), Syntax(syntax%3))
		if err != nil {
			return
		}
		for _, edit := range []Edit{
			Set(path("s.cmd"), "y", ""), Set(path("s.new"), Values("y"), "cmd"), Insert(path("s.args"), 0, "y"),
			Insert(path("s.args"), End, "y"), Remove(path("s.args"), 0, 1),
			Delete(path("s.cmd")), Rename(path("s.cmd"), "run"),
		} {
			if _, err := d.Apply([]Edit{edit}); err != nil && !errors.Is(err, ErrLayout) {
				t.Error(err)
			}
		}
	})
}
