//go:build e2e && linux

package gateway

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// list has a new replica list the server once, and stop.
func (c *cluster) list(name, key string, listed mock.Script) {
	c.server.Set(listed)
	replica := c.replica(name)
	replica.Connect(mock.Handshake, "ops", key).Tools()
	replica.Stop(syscall.SIGTERM)
}

func TestReplicasShareAServersBudget(t *testing.T) {
	c := newCluster(t, mock.Handshake)
	key := gatekit.Key(c.Env, "alice")
	for round, read := range []string{"Read.", "Read.", "Changed."} {
		flood := script(read, "Write.")
		for i := range 2100 {
			flood.Tools = append(flood.Tools, mock.Tool(fmt.Sprintf("t%d_%d", round, i), "New."))
		}
		c.list(fmt.Sprint("replica", round), key, flood)
	}
	events := map[string]int{}
	for _, entry := range gatekit.Entries(c.Env) {
		events[entry.Get("event").Str()]++
	}
	want(t, "entries about the flood", events["added"]+events["reverted"], 3000)
	want(t, "changes", events["changed"], 1)
	want(t, "summaries", events["note"], 1)
	want(t, "the last tool waits", strings.Contains(c.Run("changes", "--json").Stdout, `"t2_2099"`), true)
	c.Run("log", "verify").Want(0)
}

func TestASightingFromTheFutureIsReplaced(t *testing.T) {
	c := newCluster(t, mock.Handshake)
	key := gatekit.Key(c.Env, "alice")
	c.list("first", key, script("Read.", "Write."))
	testkit.Check(t, c.database.exec(`UPDATE mcptack_sightings SET
		body = convert_to(replace(convert_from(body, 'UTF8'), '"seenAt":"2', '"seenAt":"3'), 'UTF8')`))
	c.list("second", key, script("Changed.", "Write."))
	c.Run("changes").Want(1, "changed tool read")
}
