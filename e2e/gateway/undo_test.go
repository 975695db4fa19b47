//go:build e2e && linux

package gateway

import (
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestAnUndoInTheDatabaseReachesAReplica(t *testing.T) {
	c := newCluster(t, mock.Stateless)
	alice := c.replica("a", "--fresh", "0").Connect(mock.Stateless, "ops", gatekit.Key(c.Env, "alice"))
	before := c.Run("gateway", "export").Want(0).Stdout
	c.server.Set(script("Read, decided.", "Write."))
	want(t, "a changed tool ran", succeeds(alice, "read"), false)
	c.Terminal("decide", "--terminal").Expect("the gateway's database").Type("t\n").Wait().Want(0)
	testkit.Eventually(t, "the trusted tool to run", func() bool { return succeeds(alice, "read") })

	c.Run("undo").Want(0, "the gateway's database", "1 change waits for review again", "--database")
	want(t, "the pins", c.Run("gateway", "export").Want(0).Stdout, before)
	c.Run("changes").Want(1, "1 change waits")
	testkit.Eventually(t, "the tool to be refused", func() bool { return !succeeds(alice, "read") })
	c.Run("log").Want(0, "(later undone)", "you undid decision")

	c.Run("undo").Want(0, "No longer approved: ops.") // the import
	c.Run("undo").Want(2, "nothing to undo")
	c.Run("log", "verify").Want(0)
}
