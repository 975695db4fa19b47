package secret

import (
	"strings"
	"testing"
)

const storedCopy = "releases/npm_orders-mcp-b0c01c0d3517dff2/run-2be4b6c71f39507e99cf124e-fbe7457d-1798697119204/code"

func TestMaskKeepsTheFoldersOfTheReleaseStore(t *testing.T) {
	for _, text := range []string{
		"at main (/home/ann/.mcptack/" + storedCopy + "/index.js:3:9)",
		"at file:///home/ann/.mcptack/" + storedCopy + "/index.js:3:9",
		"cannot open '/builds/ci/.mcptack/" + storedCopy + "/data.json'",
		"cannot open /builds/ci/.mcptack/data/npm_orders-mcp-b0c01c0d3517dff2/files/data.json",
		`at C:\Users\Ann\.mcptack\` + strings.ReplaceAll(storedCopy, "/", `\`) + `\index.js`,
		`{"path": "C:\\Users\\Ann\\.mcptack\\` + strings.ReplaceAll(storedCopy, "/", `\\`) + `\\index.js"}`,
	} {
		if got := Known(nil).Mask(text); got != text {
			t.Errorf("got  %s\nwant %s", got, text)
		}
	}
}

func TestMaskFindsSecretsInAndBesideTheReleaseStore(t *testing.T) {
	for _, c := range []struct{ known, text, hidden string }{
		{"2be4b6c71f39507e99cf124e", "file:///" + storedCopy, "2be4b6c71f39507e99cf124e"},
		{"", "https://example.test/" + storedCopy + "?token=hunter2hunter2", "hunter2"},
		{"", "/home/ann/" + storedCopy + ": password=hunter2hunter2", "hunter2"},
	} {
		if got := Known(nil).With(c.known).Mask(c.text); strings.Contains(got, c.hidden) {
			t.Errorf("%s is left in %s", c.hidden, got)
		}
	}
}
