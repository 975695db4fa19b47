package hook

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcptack/mcptack/internal/testkit"
)

// postdate moves a viewer's sighting into the future, as setting the clock back does.
func (w *world) postdate(viewer string, by time.Duration) {
	paths, _ := filepath.Glob(w.Hook.Home.Path("sightings", "*", "*", viewer+"-*"))
	data, err := os.ReadFile(paths[0])
	testkit.Check(w.T, err)
	date := `"seenAt":"` + time.Now().Add(by).UTC().Format(time.RFC3339) + `"`
	data = regexp.MustCompile(`"seenAt":"[^"]*"`).ReplaceAll(data, []byte(date))
	testkit.Check(w.T, os.WriteFile(paths[0], data, 0o600))
}

func TestASightingFromTheFutureHidesNoChange(t *testing.T) {
	for name, c := range map[string]struct {
		future, other []string
		otherIsLater  bool // it is recorded when the date is already wrong
		refused       bool
	}{
		"clean, then a change":      {[]string{"a"}, []string{"a!"}, true, true},
		"clean, beside a change":    {[]string{"a"}, []string{"a!"}, false, true},
		"changed, beside clean":     {[]string{"a!"}, []string{"a"}, false, true},
		"another tool has changed":  {[]string{"a", "b!"}, []string{"a!", "b"}, false, true},
		"changed, then not listed":  {[]string{"a!"}, []string{"b"}, true, true},
		"changed, then taken back":  {[]string{"a!"}, []string{"a"}, true, false},
		"clean, beside another one": {[]string{"a"}, []string{"a"}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.pin("notes", "a", "b")
			synctest.Test(t, func(*testing.T) {
				want := func() {
					if c.refused {
						w.wantRefusal("claude", call("claude", "notes", "a"), changed)
					} else {
						w.wantPass("claude", call("claude", "notes", "a"))
					}
				}
				w.see("future", "notes", c.future...)
				if !c.otherIsLater {
					w.see("other", "notes", c.other...)
				}
				w.postdate("future", time.Hour)
				if c.otherIsLater {
					w.see("other", "notes", c.other...)
					want()
					time.Sleep(2 * time.Hour) // the clock catches up
				}
				want()
			})
		})
	}
}
