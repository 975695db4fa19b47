package watch

import (
	"bytes"
	"slices"
	"testing"

	"github.com/mcptack/mcptack/internal/text/textfile"
)

func TestFlagsAreReadBackFromEachKindOfService(t *testing.T) {
	const lock = `C:\a b\100% $x & <y>'s.lock`
	argv := []string{"/bin/mcptack", "watch", "--reguard", "--lock", lock, "--skip", "a", "--skip", "b"}
	renderers := map[string]func([]string, string, string) []byte{
		"systemd": systemdUnit, "launchd": launchdAgent, "task": scheduledTask,
	}
	for kind, render := range renderers {
		text, err := textfile.ReadAll(bytes.NewReader(render(argv, "/", "")))
		if err != nil {
			t.Fatal(err)
		}
		p := Presence{service: string(text)}
		got := slices.Concat(p.values("--lock"), p.values("--skip"), p.values("--config"))
		if want := []string{lock, "a", "b"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", kind, got, want)
		}
	}
}
