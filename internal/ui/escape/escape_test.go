package escape_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/ui/escape"
)

type example struct{ name, text, want string }

func check(t *testing.T, escapeText func(string) string, examples []example) {
	t.Helper()
	for _, e := range examples {
		if got := escapeText(e.text); got != e.want {
			t.Errorf("%s: got %q, want %q", e.name, got, e.want)
		}
	}
}

// tags spells ASCII text in tag characters.
func tags(text string) string {
	return strings.Map(func(r rune) rune { return 0xE0000 + r }, text)
}

func TestVisibleSpellsOutInvisibleCharacters(t *testing.T) {
	check(t, escape.Visible, []example{
		{"nothing", "", ""},
		{"plain text", "Café 日本語 😀 <b>~", "Café 日本語 😀 <b>~"},
		{"space, tab and line feed", "a b\tc\n", "a b\tc\n"},
		{"combining accent", "e\u0301", "e\u0301"},
		{"replacement character", "\uFFFD", "\uFFFD"},
		{"null", "\x00", "<U+0000>"},
		{"carriage return", "old\rnew", "old<U+000D>new"},
		{"terminal escape", "\x1b[2J", "<U+001B>[2J"},
		{"delete", "\x7f", "<U+007F>"},
		{"8-bit terminal escape", "\u009b2J", "<U+009B>2J"},
		{"no-break space", "a\u00a0b", "a<U+00A0>b"},
		{"soft hyphen", "a\u00adb", "a<U+00AD>b"},
		{"zero width", "\u200b\u200d\ufeff", "<U+200B><U+200D><U+FEFF>"},
		{"direction overrides", "\u202e\u2066", "<U+202E><U+2066>"},
		{"line separator", "\u2028", "<U+2028>"},
		{"blank letters", "\u2800\u3164", "<U+2800><U+3164>"},
		{"variation selectors", "a\ufe0f\U000E0100", "a<U+FE0F><U+E0100>"},
		{"private use", "\ue000", "<U+E000>"},
		{"lone surrogate", "\xed\xa0\x80", "<U+D800>"},
		{"invalid UTF-8", "a\xff\xe2\x80", "a<0xFF><0xE2><0x80>"},
	})
}

func TestVisibleRevealsWhatTagCharactersSpell(t *testing.T) {
	check(t, escape.Visible, []example{
		{"within text", "a" + tags("Go on") + "b", "a<U+E0047…><hidden text: Go on>b"},
		{"at the end", "a" + tags(" ~"), "a<U+E0020…><hidden text:  ~>"},
		{"two runs", tags("a") + "-" + tags("b"), "<U+E0061…><hidden text: a>-<U+E0062…><hidden text: b>"},
		{"before a cancel tag", tags("a\x7f"), "<U+E0061…><hidden text: a><U+E007F>"},
		{"before invalid UTF-8", tags("a") + "\xff", "<U+E0061…><hidden text: a><0xFF>"},
		{"a control character is not revealed", tags("\x1b"), "<U+E001B>"},
	})
}

func TestVisibleLeavesNothingInvisible(t *testing.T) {
	var all strings.Builder
	for r := range rune(unicode.MaxRune + 1) {
		all.WriteRune(r)
	}
	for b := range 256 {
		all.WriteByte(byte(b))
	}
	got := escape.Visible(all.String())
	if !utf8.ValidString(got) {
		t.Error("the result is not valid UTF-8")
	}
	for _, r := range got {
		if !unicode.IsPrint(r) && r != '\n' && r != '\t' {
			t.Fatalf("%U was left in", r)
		}
	}
}

func TestLine(t *testing.T) {
	check(t, escape.Line, []example{
		{"line feed and tab", "a\nb\tc", "a↵b⇥c"},
		{"invisible characters", "\x1b\r", "<U+001B><U+000D>"},
		{"GitHub command", "::error::x", `\::error::x`},
		{"indented GitHub command", "  ::stop-commands::x", `  \::stop-commands::x`},
		{"GitHub command after a line feed", "a\n::error::x", "a↵::error::x"},
		{"colons within a line", "std::map", "std::map"},
		{"old GitHub commands", "a ##[group] ##[error]", `a ##\[group] ##\[error]`},
		{"Azure command", "a ##vso[task.complete]", `a ##vso\[task.complete]`},
		{"command in tag characters", tags("##[x]"), `<U+E0023…><hidden text: ##\[x]>`},
		{"heading", "## [a]", "## [a]"},
	})
}

func TestBlock(t *testing.T) {
	check(t, func(text string) string { return escape.Block(text, "| ") }, []example{
		{"one line", "a\tb", "a⇥b"},
		{"two lines", "a\nb", "a↵\n| b"},
		{"Windows line ends", "a\r\nb", "a<U+000D>↵\n| b"},
		{"blank lines", "a\n\n \nb", "a↵↵ ↵\n| b"},
		{"leading and final line feeds", "\na\n", "↵\n| a↵"},
		{"CI commands", "::a::\n::b:: ##[c]", `\::a::↵` + "\n" + `| \::b:: ##\[c]`},
	})
}

func TestMarkdown(t *testing.T) {
	check(t, escape.Markdown, []example{
		{"plain text", "Café, a-b (c): d.", "Café, a-b (c): d."},
		{"HTML", "<img src=x> &lt;", "&lt;img src=x&gt; &amp;lt;"},
		{"emphasis", "*a* _b_ ~c~", `\*a\* \_b\_ \~c\~`},
		{"underscore within a word", "get_page_2", "get_page_2"},
		{"underscores at the edges", "_a__b_", `\_a\_\_b\_`},
		{"code and maths", "`a` $b$", "\\`a\\` \\$b\\$"},
		{"backslash", `\*`, `\\\*`},
		{"image", "![a](b)", `\!\[a\](b)`},
		{"table cell", "a|b", `a\|b`},
		{"mention and reference", "@team #12", "@<wbr>team #<wbr>12"},
		{"address", "https://a.example", "https:<wbr>//a.example"},
		{"address without a scheme", "WWW.a.example", "WWW.<wbr>a.example"},
		{"heading on a new line", "a\n# b", "a↵#<wbr> b"},
		{"invisible character", "\u200b", "&lt;U+200B&gt;"},
	})
}

func TestJSON(t *testing.T) {
	examples := []example{
		{"plain text and layout", "{\n\t\"é😀\": [\"<a>\"]\n}", "{\n\t\"é😀\": [\"<a>\"]\n}"},
		{"existing escapes", `"\u001b\n\\"`, `"\u001b\n\\"`},
		{"invisible characters", "\"\x7f\u009b\u202e\"", `"\u007f\u009b\u202e"`},
		{"invisible character in a key", "{\"a\u200b\":1}", `{"a\u200b":1}`},
		{"tag character", `"` + tags("a") + `"`, `"\udb40\udc61"`},
		{"CI commands", `"##[a] ##vso[b] #[c]"`, `"##\u005ba] ##vso\u005bb] #[c]"`},
	}
	check(t, func(text string) string { return string(escape.JSON([]byte(text))) }, examples)
	for _, e := range examples {
		if normalized(t, e.text) != normalized(t, e.want) {
			t.Errorf("%s: the value has changed", e.name)
		}
	}
}

func normalized(t *testing.T, text string) string {
	t.Helper()
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
