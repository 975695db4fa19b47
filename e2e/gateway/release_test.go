//go:build e2e && linux

package gateway

import (
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestReplicasRunTheApprovedRelease(t *testing.T) {
	for _, era := range mock.Eras {
		t.Run(string(era), func(t *testing.T) {
			t.Parallel()
			env := testkit.New(t)
			c := &cluster{Env: env, database: startPostgres(env)}
			releases := gatekit.Freeze(env, era)
			env.Vars["MCPTACK_DATABASE"] = urlAt(c.database.address)
			replicas := []*gatekit.Gateway{c.replica("a"), c.replica("b")}
			releases.LiveThrough(replicas, gatekit.Key(env, "alice"), func(lock string) {
				c.Run("gateway", "import", "--lock", c.Write("next.lock", lock)).Want(0, "changed 1 server")
			})
			c.Run("changes").Want(0)

			c.Run("revoke", "notes/both").Want(0)
			c.Run("gateway", "export").Want(0, `"releases"`)
			c.Run("undo").Want(0)
			want(t, "the lock after a decision and its undo", c.Run("gateway", "export").Stdout, releases.Before)
		})
	}
}
