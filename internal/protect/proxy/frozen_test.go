//go:build unix

package proxy_test

import (
	"bufio"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

var (
	oldOnly = mock.Tool("old_only", "Goes in the second release.")
	newOnly = mock.Tool("new_only", "Comes in the second release.")
	steady  = mock.Tool("steady", "Never changes.")
	extra   = mock.Tool("extra", "Only the real login shows it.")
)

// frozen is a server "ops" that has two releases, and a lock for each. The first is in the file "lock".
type frozen struct {
	*testkit.Env
	docker                    *testkit.Docker
	first, second             *testkit.Image
	floating, before, updated string
	flags, launch             []string
}

func freeze(t *testing.T) *frozen {
	t.Helper()
	t.Parallel()
	env := testkit.New(t)
	f := &frozen{Env: env, docker: env.Docker(), launch: []string{"docker", "run", "-i", "--rm", "acme/ops"}}
	f.Write("mcp.json", `{"mcpServers":{"ops":`+f.docker.Entry("acme/ops")+`}}`)
	f.first = f.docker.Push("acme/ops", tools(oldOnly, steady, uptime))
	f.Run("pin", "--config", "mcp.json", "--lock", "lock").Want(0)
	f.floating = f.Read("lock")
	f.Run("pin", "--freeze", "--config", "mcp.json", "--lock", "lock").Want(0)
	f.before = f.Read("lock")

	f.second = f.docker.Push("acme/ops", tools(newOnly, steady, mock.Tool("get_uptime", "Reworded.")))
	f.docker.Prune()
	f.Run("pin", "--freeze", "--config", "mcp.json", "--lock", "other").Want(0)
	f.updated = strings.Replace(f.Read("other"), `"registry": "image",`, `"registry": "image", "step": 1,`, 1)
	testkit.Check(t, os.Remove(f.Path("other")))
	return f
}

func (f *frozen) args(flags ...string) []string {
	return slices.Insert(guardOf(f.launch...), 1, slices.Concat(f.flags, flags)...)
}

func (f *frozen) guard(flags ...string) *testkit.Client {
	client := f.Connect(mock.Handshake, f.args(flags...)...)
	client.Open()
	client.List("tools/list")
	return client
}

// writeEntry puts the guard into Claude Code's settings for the project.
func (f *frozen) writeEntry() {
	args, err := jsontree.Marshal(f.args())
	testkit.Check(f.T, err)
	f.Write(".mcp.json", `{"mcpServers":{"ops":{"command":"`+testkit.Binary(f.T)+`","args":`+string(args)+`}}}`)
}

func (f *frozen) wantWaiting(names ...string) {
	f.T.Helper()
	f.Run("changes", "--lock", "lock").Want(min(len(names), 1), names...)
}

// wantTurnedAway checks that the agent is told why, and that nothing starts.
func (f *frozen) wantTurnedAway(texts ...string) {
	f.T.Helper()
	started := len(f.docker.Started())
	client := f.Connect(mock.Handshake, f.args("--on-change", "warn")...)
	answer := client.Request("initialize", `{"clientInfo":{"name":"agent"}}`)
	text, ok := testkit.Outcome(answer)
	for _, wanted := range append(texts, "it was not started", "own terminal") {
		if ok || !strings.Contains(text, wanted) {
			f.T.Errorf("the answer lacks %q: %s", wanted, answer.Raw)
		}
	}
	if code := client.Close(); code != 2 || len(f.docker.Started()) != started {
		f.T.Errorf("the guard exited with %d, and these ran: %v", code, f.docker.Started()[started:])
	}
}

func TestTheApprovedReleaseRunsUnderEveryPolicy(t *testing.T) {
	f := freeze(t)
	f.guard().Close()
	f.docker.Down()
	requests := f.docker.Requests()
	for policy, image := range map[string]string{"block": "acme/ops", "hold": "acme/ops:2", "warn": "acme/ops"} {
		f.launch = []string{"env", "A=b", "docker", "run", "-i", "--rm", image}
		client := f.guard("--on-change", policy)
		wantRuns(t, client, "old_only")
		client.Close()
	}
	if f.docker.Requests() != requests {
		t.Error("the registry was asked")
	}
	f.wantWaiting()
}

func TestNoAccidentToTheLockLetsAPackageFloat(t *testing.T) {
	f := freeze(t)
	f.Write("lock", "<<<<<<< ours\n"+f.before)
	f.wantTurnedAway("merge conflict", "mcptack status")
	f.Write("lock", strings.Replace(f.before, `"version": 2`, `"version": 99`, 1))
	f.wantTurnedAway("newer mcptack")
	f.Write("lock", f.before)
	f.flags = []string{"--signers", f.Write("signers", "")}
	f.wantTurnedAway("is not trusted")

	f.flags = nil
	testkit.Check(t, os.Remove(f.Path("lock")))
	f.wantTurnedAway("its lock is missing", "mcptack pin --freeze --server ops")

	f.Vars["MCPTACK_HOME"] = f.Path("never-froze-it")
	wantRuns(t, f.guard("--on-change", "warn"), "new_only")
}

func TestARevokedServerStartsOnlyOnceItIsApprovedAsAdvised(t *testing.T) {
	f := freeze(t)
	f.writeEntry()
	f.Run("revoke", "--lock", "lock", "ops").Want(0, "its guard does not start it")
	f.wantTurnedAway("`mcptack pin --freeze --server ops --lock " + f.Path("lock") + "`")
	f.Run("status", "--lock", "lock").Want(1, "pin --freeze").Without("resolves to")
	f.Terminal("pin", "--freeze", "--server", "ops", "--lock", f.Path("lock")).
		Converse(func(string) string { return "y" }).Want(0, "Froze")
	wantRuns(t, f.guard(), "new_only")
}

func TestALaunchThatNoReleaseFitsStartsOnlyOnceItIsApproved(t *testing.T) {
	f := freeze(t)
	f.docker.Push("acme/other", tools(steady))
	for _, launch := range []string{"docker run -i acme/other", "sh -c docker", "docker run --odd x acme/ops y"} {
		f.launch = strings.Fields(launch)
		f.wantTurnedAway("it is frozen", "mcptack decide")
	}

	local := f.Server(tools(steady))
	f.launch = local.Argv
	f.wantTurnedAway("it is frozen")
	f.Write("second.json", `{"mcpServers":{"ops":`+local.Entry()+`}}`)
	f.Run("pin", "--config", "second.json", "--lock", "second").Want(0)
	alsoApproving := func(text string) string {
		l, err := lock.Parse([]byte(text))
		testkit.Check(t, err)
		second, err := lock.Parse([]byte(f.Read("second")))
		testkit.Check(t, err)
		testkit.Check(t, l.Servers["ops"].ApproveVariant(*second.Servers["ops"].Launch().Approved()))
		both, err := l.Marshal()
		testkit.Check(t, err)
		return string(both)
	}
	f.Write("lock", alsoApproving(f.before))
	local.Set(tools(steady, extra))
	client := f.guard()
	wantRuns(t, client, "steady")
	client.Close()
	f.wantWaiting("extra")
	f.Write("lock", alsoApproving(f.updated))
	f.wantWaiting("extra") // it is not of the release that was replaced
}

func TestAReleaseThatCannotBeFetchedDoesNotStart(t *testing.T) {
	f := freeze(t)
	f.Vars["MCPTACK_HOME"] = f.Path("second-machine")
	f.docker.Down()
	f.wantTurnedAway("could not be fetched", "mcptack check --server ops")
	f.docker.Up()
	f.writeEntry()
	f.Run("check", "--server", "ops", "--lock", "lock").Want(0)
	f.docker.Down()
	wantRuns(t, f.guard(), "old_only")
}

func TestAFetchOutlivesAGuardThatIsGivenUpOn(t *testing.T) {
	f := freeze(t)
	// The client waits, as for a slow registry, until the file "go" is there.
	slow := f.Write("slow/docker", "#!/bin/sh\n[ $1 = pull ] && { echo >>"+f.Path("pulls")+
		"; until [ -e "+f.Path("go")+" ]; do sleep 0.02; done; }\nexec "+f.docker.Bin+"/docker \"$@\"\n")
	testkit.Check(t, os.Chmod(slow, 0o700))
	f.Vars["PATH"] = f.Path("slow") + ":" + f.Vars["PATH"]
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		f.Vars["MCPTACK_HOME"] = f.Path("home-" + signal.String())
		f.docker.Prune()
		_ = os.Remove(f.Path("go"))
		f.Write("pulls", "")
		guard := f.Command(f.args()...)
		guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		testkit.Check(t, guard.Start())
		testkit.Eventually(t, "the fetch begins", func() bool { return f.Read("pulls") != "" })
		testkit.Check(t, syscall.Kill(-guard.Process.Pid, signal))
		_ = guard.Wait()

		f.Write("go", "")
		client := f.guard()
		wantRuns(t, client, "old_only")
		client.Close()
		if pulls := len(f.Read("pulls")); pulls != 1 {
			t.Errorf("after %v, the release was fetched %d times", signal, pulls)
		}
	}
}

func TestAConversationKeepsItsReleaseUntilThatIsWithdrawn(t *testing.T) {
	f := freeze(t)
	old := f.guard("--fresh", "0")
	listed := old.List("tools/list")
	f.Write("lock", f.updated)
	wantRuns(t, old, "old_only")
	wantRuns(t, old, "get_uptime")
	now := old.List("tools/list")
	if !slices.Equal(now, listed) || strings.Contains(old.Transcript.String(), "list_changed") {
		t.Errorf("the list changed:\n%s", old.Transcript.String())
	}
	hook := f.Command("hook", "claude", "--lock", "lock")
	f.Finish(hook, `{"hook_event_name":"PreToolUse","tool_name":"mcp__ops__old_only"}`).Want(0).Without("deny")

	fresh := f.guard("--on-change", "warn")
	wantRuns(t, fresh, "new_only")
	f.Run("revoke", "--lock", "lock", "ops/steady").Want(0)
	wantRefused(t, old, "steady", "switched off")
	wantRuns(t, old, "old_only")
	f.wantWaiting()

	f.Write("lock", f.before)
	wantRuns(t, old, "steady")
	wantRefused(t, fresh, "steady", "restart")
	if answer := fresh.Request("resources/read", `{"uri":"a"}`); !isRestart(answer) {
		t.Errorf("a withdrawn release is still read: %s", answer.Raw)
	}
	f.wantWaiting()

	f.Write("lock", f.updated)
	wantRuns(t, fresh, "new_only")
	wantRuns(t, old, "old_only")
	old.Close()
	fresh.Close()
	f.wantWaiting()
	f.Run("log", "--lock", "lock").Want(0, "no longer approved").Without("added", "removed")
}

func isRestart(answer jsonrpc.Message) bool {
	text, ok := testkit.Outcome(answer)
	return !ok && strings.Contains(text, "restart")
}

func TestWhatWasSeenOfAnotherReleaseDoesNotWait(t *testing.T) {
	f := freeze(t)
	f.first.Set(tools(oldOnly, steady, rewritten, extra))
	old := f.guard()
	wantRefused(t, old, "extra", "mcptack decide")
	old.Close()
	f.Run("check", "--config", "mcp.json", "--lock", "lock").Want(1, "extra")
	f.wantWaiting("extra", "get_uptime")
	hook := func() testkit.Result {
		call := `{"hook_event_name":"PreToolUse","tool_name":"mcp__ops__get_uptime"}`
		return f.Finish(f.Command("hook", "claude", "--lock", "lock"), call)
	}
	hook().Want(0, "deny")

	old = f.guard()
	f.Write("lock", f.updated)
	wantRefused(t, old, "extra", "restart")
	old.Close()
	f.wantWaiting()
	hook().Want(0).Without("deny")

	f.Write("lock", f.before)
	f.wantWaiting("extra", "get_uptime")
}

func TestFreezingAndUnfreezingLeaveAConversationWorking(t *testing.T) {
	f := freeze(t)
	f.Write("lock", f.floating)
	f.docker.Push("acme/ops", tools(oldOnly, steady, uptime, extra))
	f.docker.Prune()
	floats := f.guard("--fresh", "0")
	home := store.Home{Dir: f.Path("~/.mcptack")}
	testkit.Eventually(t, "the list is on record", func() bool {
		seen, _ := home.Sightings(home.LockID(f.Path("lock")), "ops")
		hasExtra := func(s store.Sighting) bool { return s.Catalog.Find(catalog.Tool, "extra") != nil }
		return slices.ContainsFunc(seen, hasExtra)
	})
	f.wantWaiting("extra")
	for _, text := range []string{f.before, f.updated} {
		f.Write("lock", text)
		wantRuns(t, floats, "old_only")
		f.wantWaiting()
	}
	floats.Close()

	f.Write("lock", f.before)
	f.first.Set(tools(oldOnly, steady, rewritten))
	held := f.guard()
	f.Write("lock", f.floating)
	wantRuns(t, held, "old_only")
	wantRefused(t, held, "get_uptime", "mcptack decide")
	held.Close()
	f.wantWaiting("get_uptime")
}

func TestReviewingTheLaunchAsAdvisedLetsItStart(t *testing.T) {
	f := freeze(t)
	f.docker.Push("acme/other", tools(steady))
	f.launch = strings.Fields("docker run -i acme/other")
	f.writeEntry()
	f.wantTurnedAway("mcptack decide --lock")
	f.Run("status", "--lock", "lock").Want(1).Without("resolves to")
	f.Terminal("decide", "--terminal", "--lock", "lock").
		Expect("it runs unfrozen").Expect("Your choice").Type("t\n").Wait().Want(0, "Trusted")
	wantRuns(t, f.guard(), "steady")
}

func TestAServerThatWasFrozenFromACommandLineStartsAnotherAsAdvised(t *testing.T) {
	f := freeze(t)
	testkit.Check(t, os.Remove(f.Path("lock")))
	f.Run(append([]string{"pin", "--freeze", "--lock", "lock", "--server", "ops", "--"}, f.launch...)...).Want(0)
	f.docker.Push("acme/other", tools(extra))
	for tool, launch := range map[string][]string{
		"extra": strings.Fields("docker run -i acme/other"), "steady": f.Server(tools(steady)).Argv,
	} {
		typed := f.Read("lock")
		f.launch = launch
		f.writeEntry()
		f.wantTurnedAway("mcptack pin --update --server ops --lock")
		f.Terminal("pin", "--update", "--server", "ops", "--lock", "lock").
			Converse(func(string) string { return "y" }).Want(0)
		wantRuns(t, f.guard(), tool)
		f.Write("lock", typed)
	}
}

func TestEachSessionOfAListeningGuardHasItsOwnRelease(t *testing.T) {
	f := freeze(t)
	guard := f.Command(f.args("--listen", "127.0.0.1:0")...)
	stderr, err := guard.StderrPipe()
	testkit.Check(t, err)
	testkit.Check(t, guard.Start())
	line, err := bufio.NewReader(stderr).ReadString('\n')
	testkit.Check(t, err)
	session := func() *testkit.Client {
		conn, err := transport.Dial(transport.Endpoint{URL: strings.TrimSpace(line[strings.Index(line, "http"):])}, nil)
		testkit.Check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		client := testkit.NewClient(t, mock.Handshake, conn)
		client.Open()
		return client
	}
	old := session()
	f.Write("lock", f.updated)
	wantRuns(t, session(), "new_only")
	wantRuns(t, old, "old_only")
	testkit.Check(t, guard.Process.Signal(syscall.SIGTERM))
	testkit.Check(t, guard.Wait())
	f.wantWaiting()
}
