//go:build e2e && linux

package gateway

import (
	"os"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestADatabaseOfSchema1OpensWhole(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	dump, err := os.ReadFile("testdata/schema-1.sql")
	testkit.Check(t, err)
	database := startPostgres(env)
	testkit.Check(t, database.exec(string(dump)))
	env.Vars["MCPTACK_DATABASE"] = urlAt(database.address)

	env.Run("gateway", "key", "list").Want(0, "alice  support", "active", "revoked")
	env.Run("gateway", "policy").Want(0, "ops/get_load", "bob")
	env.Run("gateway", "export").
		Want(0, "Return service uptime in seconds.", "Triage an alert.", "Ask before a restart.")
	env.Run("changes").Want(1, "added tool restart", "{+and the deployment region+}")
	env.Run("log", "--since", "2026-01-01").Want(0, "alice (Claude Code) called ops.get_uptime: refused")
	env.Run("gateway", "key", "add", "carol").Want(0)
	env.Run("log", "verify").Want(0, "entries 1 to 10")
}
