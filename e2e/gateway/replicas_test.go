//go:build e2e && linux

package gateway

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func script(read, write string) mock.Script {
	return mock.Script{Tools: []string{
		mock.Tool("read", read), mock.Tool("write", write), mock.Tool("delete", "Delete."),
	}}
}

// cluster is a database and a remote server, pinned as ops.
type cluster struct {
	*testkit.Env
	database *postgres
	server   *mockweb.Server
}

func newCluster(t *testing.T, era mock.Era) *cluster {
	t.Parallel()
	env := testkit.New(t)
	c := &cluster{
		Env:      env,
		database: startPostgres(env),
		server:   mockweb.New(t, mockweb.Mode{Era: era, Replies: mockweb.JSON}, script("Read.", "Write.")),
	}
	gatekit.Pin(env, fmt.Sprintf(`"ops":{"url":%q}`, c.server.URL))
	env.Vars["MCPTACK_DATABASE"] = urlAt(c.database.address)
	return c
}

// replica has a home folder of its own, so that it shares nothing but the database.
func (c *cluster) replica(name string, args ...string) *gatekit.Gateway {
	return gatekit.Serve(c.Env, append([]string{"--home", c.Path(name)}, args...)...)
}

func succeeds(c *gatekit.Caller, tool string) bool {
	_, ok := c.Call(tool, `{}`)
	return ok
}

// withinASecond makes a change in each round, and waits until it holds on every replica. Only the quickest
// round must make the time, since a busy machine can stall any one; a replica that is slow by design fails them all.
func withinASecond(t *testing.T, what string, change func(round int), holds func(round, replica int) bool) {
	t.Helper()
	var times []time.Duration
	quickest := time.Hour
	for round := range 3 {
		change(round)
		start := time.Now()
		for replica := range 2 {
			testkit.Eventually(t, what, func() bool { return holds(round, replica) })
		}
		times = append(times, time.Since(start).Round(time.Millisecond))
		quickest = min(quickest, times[round])
	}
	t.Logf("%s held on both replicas after %v", what, times)
	if quickest > time.Second {
		t.Errorf("%s took more than a second", what)
	}
}

func TestChangesHoldOnBothReplicas(t *testing.T) {
	for _, era := range mock.Eras {
		t.Run(string(era), func(t *testing.T) {
			c := newCluster(t, era)
			replicas := []*gatekit.Gateway{c.replica("a", "--fresh", "0"), c.replica("b", "--fresh", "0")}
			key := gatekit.Key(c.Env, "alice", "--team", "support")
			var alice []*gatekit.Caller
			var streams []*gatekit.Stream
			for i, g := range replicas {
				alice = append(alice, g.Connect(era, "ops", key))
				streams = append(streams, alice[i].Listen())
			}
			withinASecond(t, "a policy change", func(round int) {
				c.Run("gateway", []string{"disable", "enable"}[round%2], "ops/delete", "--team", "support").Want(0)
			}, func(round, i int) bool {
				return streams[i].Changes("tools") == round+1 && succeeds(alice[i], "delete") == (round == 1)
			})
			want(t, "the list", alice[1].Tools(), "read write")

			withinASecond(t, "an approval", func(round int) {
				c.server.Set(script(fmt.Sprint("Read, take ", round), "Write."))
				want(t, "a changed tool ran", succeeds(alice[0], "read") || succeeds(alice[1], "read"), false)
				c.Run("changes").Want(1, "take")
				c.Terminal("decide", "--terminal").Expect("the gateway's database").Type("t\n").Wait().
					Want(0, "Trusted ops.read")
			}, func(round, i int) bool { return streams[i].Changes("tools") == round+4 && succeeds(alice[i], "read") })
			c.Run("changes").Want(0)
			c.Run("changes", "--since", "1h").Want(0, "Trusted")

			c.Run("gateway", "key", "revoke", "alice").Want(0)
			testkit.Eventually(t, "the streams to end", func() bool { return streams[0].Ended() && streams[1].Ended() })
			for _, entry := range gatekit.Entries(c.Env, "--tool", "read") {
				want(t, "whom an entry names", entry.Get("caller").Str() == "alice" || entry.Get("by").Exists(), true)
			}
			c.Run("log", "verify").Want(0, "intact")
		})
	}
}

// load is callers who try every tool on one replica, until they are stopped.
type load struct {
	answered sync.Map // of *atomic.Int64, by "caller tool"
	total    atomic.Int64
	stopped  atomic.Bool
	group    sync.WaitGroup
}

func (l *load) add(g *gatekit.Gateway, user, key string) {
	caller := g.Connect(mock.Handshake, "ops", key)
	l.group.Go(func() {
		for i := 0; i < 20_000 && !l.stopped.Load(); i++ {
			tool := []string{"read", "write", "delete"}[i%3]
			reply := caller.Request("tools/call", `{"name":"`+tool+`"}`)
			if reply.Status == 0 {
				return
			}
			if reply.Status == http.StatusOK {
				count, _ := l.answered.LoadOrStore(user+" "+tool, new(atomic.Int64))
				count.(*atomic.Int64).Add(1)
				l.total.Add(1)
			}
		}
	})
}

func (l *load) goesOn(t *testing.T) {
	t.Helper()
	goal := l.total.Load() + 600
	testkit.Eventually(t, "more answers", func() bool { return l.total.Load() >= goal })
}

func TestKillingReplicasAndTheDatabaseUnderLoad(t *testing.T) {
	c := newCluster(t, mock.Handshake)
	c.Run("gateway", "disable", "ops/delete").Want(0)
	c.server.Set(script("Read.", "Write, and more."))
	var l load
	defer l.stopped.Store(true)
	replicas := map[string]*gatekit.Gateway{}
	for _, name := range []string{"a", "b", "c"} {
		replicas[name] = c.replica(name, "--database-grace", "10m")
	}
	keys := map[string]string{}
	for i := range 12 {
		user := fmt.Sprint("abc"[i%3:i%3+1], i)
		keys[user] = gatekit.Key(c.Env, user)
	}
	for user, key := range keys {
		l.add(replicas[user[:1]], user, key)
	}
	l.goesOn(t)
	replicas["a"].Stop(syscall.SIGKILL) // and never started again
	l.goesOn(t)
	c.database.stop(syscall.SIGQUIT)
	l.goesOn(t)
	replicas["b"].Stop(syscall.SIGKILL) // with entries that only its spool has
	l.goesOn(t)
	c.database.start()
	replicas["c"].Logged("the spool is in the database")
	c.replica("b").Logged("an earlier replica's spool is in the database")
	l.goesOn(t)
	l.stopped.Store(true)
	l.group.Wait()
	replicas["c"].AwaitMetric("mcptack_log_spooled 0")

	for _, tool := range c.server.Calls() {
		want(t, "a call that reached the server", tool, "read")
	}
	logged := map[string]int64{}
	for _, entry := range gatekit.Entries(c.Env) {
		if event := entry.Get("event").Str(); event == "allowed" || event == "refused" {
			want(t, "only read is allowed", event == "allowed", entry.Get("name").Str() == "read")
			logged[entry.Get("caller").Str()+" "+entry.Get("name").Str()]++
		}
	}
	for name, count := range l.answered.Range {
		// A killed replica may have logged the one call that it did not live to answer.
		extra := logged[name.(string)] - count.(*atomic.Int64).Load()
		if extra < 0 || extra > 1 || extra == 1 && name.(string)[0] == 'c' {
			t.Errorf("%s: %d answers, and %d entries", name, count.(*atomic.Int64).Load(), logged[name.(string)])
		}
	}
	t.Logf("%d calls were answered", l.total.Load())
	c.Run("log", "verify").Want(0, "intact")
}

func TestACutOffReplicaServesForItsGraceThenRefusesThenCatchesUp(t *testing.T) {
	c := newCluster(t, mock.Stateless)
	cable, key := c.database.cable(), gatekit.Key(c.Env, "alice")
	g := c.replica("a", "--database", urlAt(cable.address), "--database-grace", "10s")
	alice := g.Connect(mock.Stateless, "ops", key)
	stream := alice.Listen()
	want(t, "a call", succeeds(alice, "read"), true)

	cable.Lock()
	want(t, "a call on the last state", succeeds(alice, "write"), true)
	c.Run("gateway", "disable", "ops/write").Want(0)
	g.Await("/readyz", "unreachable for too long")
	status := alice.Request("tools/call", `{"name":"read"}`).Status
	want(t, "the status past the grace", status, http.StatusServiceUnavailable)
	testkit.Eventually(t, "the stream to end", stream.Ended)

	cable.Unlock()
	g.AwaitMetric("mcptack_ready 1")
	want(t, "a tool that was disabled meanwhile ran", succeeds(alice, "write"), false)
	want(t, "the exit code", g.Stop(syscall.SIGTERM), 0)
	want(t, "calls", strings.Join(c.server.Calls(), " "), "read write")
	want(t, "entries", len(gatekit.Entries(c.Env, "--tool", "write")), 2)
	left, _ := filepath.Glob(c.Path("a/gateway/spool/*"))
	want(t, "files in the spool", len(left), 0)
	want(t, "the password is logged", strings.Contains(g.Log.String(), password), false)
}

func TestALockFileUndoesNoLaterApproval(t *testing.T) {
	c := newCluster(t, mock.Stateless)
	first := c.Write("first.lock", c.Read("mcp.lock"))
	alice := c.replica("a", "--fresh", "0").Connect(mock.Stateless, "ops", gatekit.Key(c.Env, "alice"))
	c.server.Set(script("Read, decided.", "Write."))
	want(t, "a changed tool ran", succeeds(alice, "read"), false)
	c.Terminal("decide", "--terminal").Expect("the gateway's database").Type("t\n").Wait().Want(0)

	c.server.Set(script("Read, decided.", "Write, from the file."))
	c.Run("pin", "--config", "mcp.json", "--lock", "mcp.lock", "--update", "--only", "ops/write")
	testkit.Eventually(t, "the file's approval", func() bool { return succeeds(alice, "write") })
	c.replica("b")
	c.replica("c", "--lock", first).Logged("the lock file is ignored")
	c.Run("gateway", "export").Want(0, "Read, decided.", "Write, from the file.")

	c.Run("gateway", "import", "--lock", first).Want(0, "changed 1 server")
	want(t, "the pins", c.Run("gateway", "export").Stdout, c.Read(first))
	testkit.Eventually(t, "the withdrawal", func() bool { return !succeeds(alice, "read") })
}

func TestLocalServersDoNotLearnTheWayIntoTheDatabase(t *testing.T) {
	c := newCluster(t, mock.Handshake)
	server := c.Server(script("Read.", "Write."))
	gatekit.Pin(c.Env, `"local":`+server.Entry())
	c.Vars["PGPASSWORD"], c.Vars["KEPT"] = password, "yes"
	c.replica("a").Connect(mock.Handshake, "local", gatekit.Key(c.Env, "alice"))
	environment := c.Read(fmt.Sprintf("/proc/%d/environ", server.PIDs()[1]))
	want(t, "other variables", strings.Contains(environment, "KEPT=yes"), true)
	want(t, "the password", strings.Contains(environment, password), false)
}

func TestTheDatabaseIsChecked(t *testing.T) {
	c := newCluster(t, mock.Handshake)
	var group sync.WaitGroup
	for i := range 6 { // all find an empty database
		group.Go(func() { c.Run("gateway", "key", "add", fmt.Sprint("user", i)) })
	}
	group.Wait()
	c.Run("log", "verify").Want(0, "entries 1 to 6")
	for _, step := range [][2]string{
		{"DELETE FROM mcptack_log WHERE seq = 6", "entry 6 is missing"},
		{"UPDATE mcptack_log SET eventful = false WHERE seq = 5", "entry 5 was edited"},
		{"UPDATE mcptack_log SET line = replace(line, 'user', 'resu') WHERE seq = 3", "entry 3 was edited"},
		{"DELETE FROM mcptack_log WHERE seq = 1", "entry 1 is missing"},
	} {
		testkit.Check(t, c.database.exec(step[0]))
		c.Run("log", "verify").Want(1, step[1])
	}
	wrongURL := strings.Replace(urlAt(c.database.address), password, "wrong-word", 1)
	c.Run("changes", "--database", wrongURL).Want(2, "password authentication failed").Without("wrong-word")
	c.Run("changes", "--signers", c.Write("signers", "")).Want(2, "not signed")
	testkit.Check(t, c.database.exec("INSERT INTO mcptack_migrations (version) VALUES (99)"))
	c.Run("gateway", "key", "list").Want(2, "upgrade mcptack")
	c.database.stop(syscall.SIGINT)
	c.Run("gateway", "key", "list").Want(2, "cannot reach the database").Without(password)
}
