//go:build e2e

package verify_test

import (
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestAToolThatIsSwitchedOffIsCalledOnlyIfAskedFor(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	const script = `serve({ping: () => "pong", wipe: () => "wiped"})`
	verifyScript(env, script, "--update", "--lock", "lock", "--server", "ops").Want(0)
	env.Run("revoke", "--lock", "lock", "ops/wipe").Want(0)
	verifyScript(env, script, "--update", "--lock", "lock", "--server", "ops").Want(0, "1 of 2 tools", "1 skipped")
	verifyScript(env, script, "--lock", "lock", "--server", "ops", "--call", "wipe={}").Want(0).Without("skipped")
	env.Run("revoke", "--lock", "lock", "--list").Want(0, "ops/wipe")
}
