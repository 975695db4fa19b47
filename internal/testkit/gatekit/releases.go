package gatekit

import (
	"os"
	"strings"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// Releases is a frozen server "notes", and the lock of each of its two releases. The registry offers the second.
type Releases struct {
	Docker          *testkit.Docker
	Before, Updated string
	env             *testkit.Env
	era             mock.Era
}

// Freeze writes mcp.json, and freezes the first release in mcp.lock.
func Freeze(env *testkit.Env, era mock.Era) *Releases {
	env.T.Helper()
	r := &Releases{Docker: env.Docker(), env: env, era: era}
	env.Write("mcp.json", `{"mcpServers":{"notes":`+r.Docker.Entry("acme/notes")+`}}`)
	freeze := func(name, lock string) string {
		tools := []string{mock.Tool("both", name), mock.Tool(name, "")}
		r.Docker.Push("acme/notes", mock.Script{Era: era, Tools: tools})
		r.Docker.Prune()
		env.Run("pin", "--freeze", "--config", "mcp.json", "--lock", lock).Want(0)
		return env.Read(lock)
	}
	r.Before = freeze("first", "mcp.lock")
	r.Updated = strings.Replace(freeze("second", "other"), `"registry": "image",`, `"registry": "image", "step": 1,`, 1)
	testkit.Check(env.T, os.Remove(env.Path("other")))
	return r
}

// LiveThrough takes callers of each replica through an update and its undo. Approve gives the replicas a lock.
func (r *Releases) LiveThrough(replicas []*Gateway, key string, approve func(lock string)) {
	t := r.env.T
	t.Helper()
	wantRuns := func(c *Caller, tool string) {
		t.Helper()
		if text, ok := c.Call(tool, "{}"); !ok {
			t.Fatalf("%s did not run: %s", tool, text)
		}
	}
	var early, late []*Caller
	for _, g := range replicas {
		c := g.Connect(r.era, "notes", key)
		wantRuns(c, "first")
		early = append(early, c)
	}

	approve(r.Updated)
	for i, g := range replicas {
		testkit.Eventually(t, "a new caller gets the new release", func() bool {
			wantRuns(early[i], "both")
			return g.Connect(r.era, "notes", key).Tools() == "both second"
		})
		wantRuns(early[i], "both")
		if r.era == mock.Handshake {
			wantRuns(early[i], "first")
		}
		late = append(late, g.Connect(r.era, "notes", key))
		wantRuns(late[i], "second")
	}

	approve(r.Before)
	for i := range replicas {
		testkit.Eventually(t, "a withdrawn release is replaced", func() bool {
			_, ok := late[i].Call("first", "{}")
			return ok
		})
		wantRuns(early[i], "first")
	}
}
