//go:build e2e && linux

package gateway

import (
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestWhatIsRevokedInTheDatabaseOrItsFileStaysSo(t *testing.T) {
	c := newCluster(t, mock.Stateless)
	alice := c.replica("a", "--fresh", "0").Connect(mock.Stateless, "ops", gatekit.Key(c.Env, "alice"))
	lists := func(tools string) {
		t.Helper()
		testkit.Eventually(t, "the tools "+tools, func() bool { return alice.Tools() == tools })
	}
	inFile := func(args ...string) {
		t.Helper()
		url := c.Vars["MCPTACK_DATABASE"]
		delete(c.Vars, "MCPTACK_DATABASE")
		c.Run(append(args, "--lock", "mcp.lock")...).Want(0)
		c.Vars["MCPTACK_DATABASE"] = url
	}
	c.Run("revoke", "ops/write").Want(0, "Switched off")
	lists("read delete")

	c.server.Set(script("Read.", "Write, reworded."))
	inFile("pin", "--update", "--config", "mcp.json")
	inFile("revoke", "ops/delete")
	lists("read")
	c.Run("changes").Want(0)
	inFile("pin", "--update", "--config", "mcp.json", "--only", "ops/delete")
	lists("read delete")

	exported := c.Run("gateway", "export").Want(0).Stdout
	c.Run("gateway", "import", "--lock", c.Write("exported.lock", exported)).Want(0, "changed 0 servers")
	c.Run("revoke", "--list").Want(0, "ops/write")

	c.server.Set(script("Read, reworded.", "Write."))
	want(t, "a changed tool ran", succeeds(alice, "read"), false)
	c.Run("changes").Want(1)
	c.Run("revoke", "ops").Want(0, "Forgot")
	c.Run("changes").Want(0)
	c.Run("undo").Want(0)
	c.Run("changes").Want(1, "reworded")
	want(t, "the pins", c.Run("gateway", "export").Stdout, exported)

	c.Run("revoke", "ops").Want(0)
	inFile("pin", "--update", "--config", "mcp.json")
	c.replica("b") // which takes in the file as it starts
	c.Run("gateway", "export").Want(0).Without("ops")
}
