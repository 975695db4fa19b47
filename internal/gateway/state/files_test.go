package state

import (
	"os"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestServedVersion1IsFrozen(t *testing.T) {
	frozen, err := os.ReadFile("testdata/served-v1.json")
	testkit.Check(t, err)
	files := Files{Home: store.Home{Dir: t.TempDir()}}
	for content, want := range map[string]string{
		string(frozen): "/etc/mcptack/mcp.lock",
		strings.Replace(string(frozen), "1", "2", 1): files.Home.PersonalLock(),
		string(frozen[:20]):                          files.Home.PersonalLock(),
	} {
		testkit.Check(t, store.WriteFile(files.servedPath(), []byte(content), store.PrivateFile))
		if got := files.lockPath(); got != want {
			t.Errorf("%s leads to %s, want %s", content, got, want)
		}
	}
}
