package review_test

import (
	"os"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

// The folder holds a personal lock, and what a guard recorded when one tool changed and another appeared.
func TestAHomeOfVersion1OpensWhole(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	testkit.Check(t, os.CopyFS(env.Path("~/.mcptack"), os.DirFS("testdata/home-v1")))
	env.Run("changes").
		Want(1, "added tool restart", "[-in seconds-]{+and the deployment region+}", "by Claude Code", "2 changes wait")
	env.Run("log", "--since", "2026-01-01").
		Want(0, "ops was pinned", "ops.get_load: allowed", "ops.get_uptime: refused")

	env.Terminal("decide", "--terminal").Expect(prompt).Type("t\n").Expect(prompt).Type("t\n").Wait().Want(0)
	env.Run("changes").Want(0)
	env.Run("log", "verify").Want(0, "entries 1 to 7")
}
