//go:build e2e && linux

package gateway

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/gateway/state"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestChurnDropsOldTextsFromTheDatabaseButNotThoseOfDecisions(t *testing.T) {
	c := newCluster(t, mock.Handshake)
	alice := c.replica("a", "--fresh", "0").Connect(mock.Handshake, "ops", gatekit.Key(c.Env, "alice"))
	change := func(read string) {
		c.server.Set(script(read, "Write."))
		want(t, "a changed tool ran", succeeds(alice, "read"), false)
		testkit.Eventually(t, "the change", func() bool { return strings.Contains(c.Run("changes").Stdout, read) })
	}
	change("Decided")
	c.Terminal("decide", "--terminal").Expect("the gateway's database").Type("t\n").Wait().Want(0)
	change("Forgotten")
	// Each text so far now counts as 100 MB or more.
	testkit.Check(t, c.database.exec(`UPDATE mcptack_documents
		SET body = convert_to(replace(convert_from(body, 'UTF8'), '"size":', '"size":1000000'), 'UTF8')
		WHERE starts_with(name, 'texts/')`))
	change("Waiting")
	c.Run("changes", "--since", "1h").
		Want(1, "[-Read.-]{+Decided+}", "{+Waiting+}", "no longer kept").Without("Forgotten")
}

func TestALogOfManyPagesAndALongRow(t *testing.T) {
	c := newCluster(t, mock.Handshake)
	database, err := state.Connect(urlAt(c.database.address))
	testkit.Check(t, err)
	defer database.Close()
	entries := make([]store.Entry, 2500)
	for i := range entries {
		entries[i].Event = store.EventNote
		if i < 300 { // these fill a page by their size
			entries[i].Text = strings.Repeat("\x01", 4000)
		}
	}
	testkit.Check(t, database.AppendLog(entries...))
	c.Run("log", "verify").Want(0, "entries 1 to 2500")
	want(t, "entries", strings.Count(c.Run("log", "--json", "-n", "2210").Want(0).Stdout, `"seq"`), 2210)

	testkit.Check(t, c.database.exec("UPDATE mcptack_log SET line = repeat('x', 5000000) WHERE seq = 2400"))
	c.Run("log", "verify").Want(1, "entry 2400 was edited")
	c.Run("log", "--json", "-n", "1").Want(2, "row 2400", `"seq": 2500`)
}
