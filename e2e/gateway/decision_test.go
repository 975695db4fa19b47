//go:build e2e && linux

package gateway

import (
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestThePinsDontChangeWithoutTheirEntry(t *testing.T) {
	c := newCluster(t, mock.Stateless)
	alice := c.replica("a", "--fresh", "0").Connect(mock.Stateless, "ops", gatekit.Key(c.Env, "alice"))
	c.server.Set(script("Read, decided.", "Write."))
	want(t, "a changed tool ran", succeeds(alice, "read"), false)

	testkit.Check(t, c.database.exec(`ALTER TABLE mcptack_log ADD CONSTRAINT no CHECK (line NOT LIKE '%"trusted"%')`))
	c.Terminal("decide", "--terminal").Expect("the gateway's database").Type("t\n").
		Expect("the database refused").Wait()
	c.Run("gateway", "export").Want(0).Without("Read, decided.")

	testkit.Check(t, c.database.exec(`ALTER TABLE mcptack_log DROP CONSTRAINT no; DELETE FROM mcptack_definitions`))
	c.Terminal("decide", "--terminal").Expect("the gateway's database").Type("t\n").Wait().Want(0)
	c.Run("gateway", "export").Want(0, "Read, decided.")
	c.Run("changes", "--since", "1h", "--json").Want(0, "Read.", "Read, decided.")
	c.Run("log", "verify").Want(0)
}
