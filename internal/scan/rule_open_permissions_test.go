package scan

import (
	"os"
	"runtime"
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func TestOpenPermissions(t *testing.T) {
	const withSecret, without = `{"command":"x","env":{"API_KEY":"9f8a7b6c5d4e3f2a"}}`, `{"command":"x"}`
	for _, c := range []struct {
		entry string
		mode  os.FileMode
		want  inspect.Severity
	}{
		{withSecret, 0o644, inspect.Medium},
		{withSecret, 0o600, none},
		{without, 0o644, none},
		{without, 0o666, inspect.Medium},
	} {
		f := newFixture(t)
		if err := os.Chmod(f.write(".mcp.json", configOf(c.entry)), c.mode); err != nil {
			t.Fatal(err)
		}
		if runtime.GOOS == "windows" {
			c.want = none
		}
		if got := report.Worst(f.findings("open-permissions")); got != c.want {
			t.Errorf("%s with mode %o: got %q, want %q", c.entry, c.mode, got, c.want)
		}
	}
}
