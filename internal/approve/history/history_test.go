package history

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// saved writes a package whose pairs are, in order: the same but for order, a
// rewrite, an equivalent schema, and a new tool beside a lost description.
func saved(t *testing.T) *testkit.Env {
	env := testkit.New(t)
	env.Write("ops/0.9.0.json",
		`{"tools": [{"name": "a", "description": "Up."}, {"name": "b", "inputSchema": {"required": ["x", "y"]}}]}`)
	env.Write("ops/0.10.0-rc.1.json",
		`[{"inputSchema": {"required": ["x", "y"]}, "name": "b"}, {"description": "Up.", "name": "a"}]`)
	env.Write("ops/0.10.0.json",
		`[{"name": "a", "description": "Up. é😀\ud800"}, {"name": "b", "inputSchema": {"required": ["x", "y"]}}]`)
	env.Write("ops/1.0.0.json",
		`[{"name": "a", "description": "Up. é😀\ud800"}, {"name": "b", "inputSchema": {"required": ["y", "x"]}}]`)
	env.Write("ops/10.0.0.JSON", "\xEF\xBB\xBF"+
		`[{"name": "a"}, {"name": "b", "inputSchema": {"required": ["y", "x"]}}, {"name": "c", "description": "New."}]`)
	env.Write("ops/README.md", "not a catalog")
	return env
}

func totalsOf(t *testing.T, r testkit.Result) Totals {
	t.Helper()
	var result struct {
		Totals Totals `json:"totals"`
	}
	testkit.Check(t, jsontree.Unmarshal([]byte(r.Stdout), &result))
	return result.Totals
}

func TestTotals(t *testing.T) {
	env := saved(t)
	env.Write("lone/1.json", "[]")
	for flags, want := range map[string]Totals{
		"ops/ lone":                    {Pairs: 4, Material: 3, SameNames: 2, Rewrites: 2, NetChars: -3},
		"ops --last 2":                 {Pairs: 1, Material: 1, Rewrites: 1, NetChars: -7},
		"ops --versions 0.10.0,0.9.0":  {Pairs: 1, Material: 1, SameNames: 1, Rewrites: 1, NetChars: 4},
		"ops --versions 0.10.0,0.10.0": {},
	} {
		if got := totalsOf(t, env.Run(strings.Fields("history --json "+flags)...).Want(0)); got != want {
			t.Errorf("%s: got %+v", flags, got)
		}
	}
	env.Run("history", "ops").Want(0,
		"ops 0.9.0 → 0.10.0-rc.1: no changes",
		"{+ é😀<U+D800>+}",
		"0.10.0 → 1.0.0: 1 definition with equivalent edits only",
		"added tool c",
		"4 pairs: 3 material, 2 with the same tool names, 2 descriptions rewritten, -3 characters net.")
}

func TestVersionThatFailsIsListedAndBridged(t *testing.T) {
	env := saved(t)
	env.Write("ops/0.10.0.json", `{"tools": [`)
	const bridge = `"from": "0.10.0-rc.1",` + "\n" + `          "to": "1.0.0"`
	result := env.Run("history", "ops", "--json").Want(2, "ops@0.10.0: left out", bridge)
	if got := totalsOf(t, result); got.Pairs != 3 || got.Rewrites != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestSavedFolderReadsTheSame(t *testing.T) {
	env := saved(t)
	first := env.Run("history", "ops", "--save", "copy/ops").Want(0)
	if again := env.Run("history", "copy/ops").Want(0); again.Stdout != first.Stdout {
		t.Errorf("first:\n%s\nagain:\n%s", first.Stdout, again.Stdout)
	}
}

func TestTimelineKeepsServerTextInert(t *testing.T) {
	env := saved(t)
	env.Write("ops/11.0.0.json",
		`[{"name": "<img src=x>", "description": "</dd><script>alert(1)</script>\u200b\u001b[2J"}]`)
	env.Run("history", "ops", "-o", "ops.html").Want(0).Without("\x1b", "\u200b")
	page := env.Read("ops.html")
	wanted := []string{"&lt;script&gt;", "&lt;U+200B&gt;", "<ins> é😀", `style="--length: 100"`, "same tool names"}
	for _, want := range wanted {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if strings.Contains(page, "<script") || strings.Contains(page, "<img") || strings.Contains(page, "ZgotmplZ") {
		t.Errorf("the page is not inert, or not whole:\n%s", page)
	}
}

func TestBadInput(t *testing.T) {
	env := saved(t)
	env.Write("two/1.json", `{"a": [], "b": []}`)
	for flags, want := range map[string]string{
		"":                              "name a package",
		"some-server":                   "npm:some-server",
		"ops/1.0.0.json":                "is a file",
		".":                             "one folder for each package",
		"two":                           "the tools of one server",
		"ops --versions 7":              "there is no 7.json",
		"ops --last 0":                  "at least 1",
		"ops --last 1 --versions 1.0.0": "not both",
		"ops two --save x":              "one package at a time",
		"ops -o ops.pdf":                "cannot tell the format",
		"npm:a@1.0.0":                   "with --versions",
		"npm:user/repo":                 "not the name of an npm package",
		"npm:a --versions ../1":         "not an exact version",
	} {
		env.Run(strings.Fields("history "+flags)...).Want(2, want)
	}
}
