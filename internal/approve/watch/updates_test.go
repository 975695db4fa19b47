//go:build unix

package watch

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/approve/update"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// frozenPair has two frozen servers. Images stand for every kind of package, and no sandbox can list them.
type frozenPair struct {
	*testkit.Env
	docker *testkit.Docker
	heard  []Notice
	// refusal is what the channel answers.
	refusal error
}

func described(text string) mock.Script { return mock.Script{Tools: []string{mock.Tool("get", text)}} }

func newFrozenPair(t *testing.T) *frozenPair {
	t.Parallel()
	p := &frozenPair{Env: testkit.New(t)}
	p.docker = p.Docker()
	var entries []string
	for _, name := range []string{"mail", "ops"} {
		p.docker.Push("acme/"+name, described("One."))
		argv := p.docker.Argv("acme/" + name)
		entry, _ := jsontree.Marshal(map[string]any{"command": argv[0], "args": argv[1:]})
		entries = append(entries, `"`+name+`": `+string(entry))
	}
	p.Write("mcp.json", `{"mcpServers": {`+strings.Join(entries, ", ")+`}}`)
	p.Run(p.onLock("pin", "--freeze")...).Want(0)
	return p
}

func (p *frozenPair) onLock(words ...string) []string {
	return append(words, "--lock", "team.lock", "--config", "mcp.json")
}

func (p *frozenPair) release() []string {
	return []string{
		p.docker.Push("acme/mail", described("Two.")).Digest, p.docker.Push("acme/ops", described("Two.")).Digest,
	}
}

// runAt is a watcher's whole life, at one moment. It returns how often the registry was asked.
func (p *frozenPair) runAt(now time.Time) int {
	p.T.Helper()
	home := store.Home{Dir: p.Path("~/.mcptack")}
	w := &Watcher{
		Home: home, Lock: p.Path("team.lock"), Every: time.Hour,
		Request:    source.Request{Configs: []string{p.Path("mcp.json")}, Access: source.Access{Home: home.Dir}},
		NewUpdater: func(l *lock.Lock) *update.Updater { return &update.Updater{Home: home, Lock: l} },
		UpdateChannels: []Channel{Printer(func(n *Notice) error {
			p.heard = append(p.heard, *n)
			return p.refusal
		})},
	}
	before := p.docker.Requests()
	for isDue := true; isDue; {
		round, err := w.step(context.Background(), now)
		if err != nil || len(round.Problems) > 0 {
			p.T.Fatalf("%+v, %v", round, err)
		}
		isDue = w.preparing != nil
		w.awaitUpdates()
	}
	return p.docker.Requests() - before
}

func (p *frozenPair) wantHeard(counts ...int) {
	p.T.Helper()
	var got []int
	for _, notice := range p.heard {
		got = append(got, len(notice.Updates))
	}
	if !slices.Equal(got, counts) {
		p.T.Fatalf("the notices have %v updates, want %v: %+v", got, counts, p.heard)
	}
}

func TestUpdatesAreLookedForDailyAndMentionedWeekly(t *testing.T) {
	p := newFrozenPair(t)
	start := time.Now()
	p.docker.Down()
	p.runAt(start)
	p.docker.Up()
	unapproved := p.release()
	if asked := p.runAt(start.Add(23 * time.Hour)); asked > 0 {
		t.Errorf("the registry was asked %d times within the day", asked)
	}
	p.wantHeard()

	told := start.Add(lookEvery)
	p.runAt(told)
	p.wantHeard(2)
	unapproved = append(unapproved, p.release()...)
	if asked := p.runAt(told.Add(mentionEvery - time.Minute)); asked == 0 {
		t.Error("it did not look again")
	}
	p.wantHeard(2)

	p.Terminal(p.onLock("update", "mail")...).Converse(func(string) string { return "d" }).Want(0)
	p.runAt(told.Add(mentionEvery))
	p.wantHeard(2, 1)
	if lines := p.heard[1].Lines; !strings.HasPrefix(lines[0], "ops: update from sha256:") {
		t.Errorf("the notice is %q", lines)
	}
	for _, digest := range p.docker.Started() {
		if slices.Contains(unapproved, digest) {
			t.Errorf("%s was started, and nobody approved it", digest)
		}
	}
}

func TestAMentionThatWasNotDeliveredIsDueAgain(t *testing.T) {
	p := newFrozenPair(t)
	p.release()
	p.refusal = errors.New("no desktop")
	p.runAt(time.Now())
	p.refusal = nil
	p.runAt(time.Now())
	p.runAt(time.Now())
	p.wantHeard(2, 2)
}

func TestUpdatesDoNotChangeTheExitCode(t *testing.T) {
	p := newFrozenPair(t)
	p.release()
	first := p.Run(p.onLock("watch", "--once", "--json")...).Want(0, "mail: update from", "Run mcptack update --lock")
	if !jsontree.Read([]byte(first.Stdout)).Get("changes").Exists() {
		t.Errorf("stdout is not one result: %s", first.Stdout)
	}
	p.Run(p.onLock("watch", "--once")...).Want(0).Without("update")

	testkit.Check(t, os.RemoveAll(p.Path("~/.mcptack/turns")))
	p.docker.Down()
	p.Run(p.onLock("watch", "--once")...).Want(0).Without("error", "warning")
}

func TestARunningWatchMentionsUpdatesWhenTheyArePrepared(t *testing.T) {
	p := newFrozenPair(t)
	p.release()
	p.Terminal(p.onLock("watch", "--json")...).Expect(`"text":"mcptack: 2 updates on offer`).
		Expect(`"updates":[{"server":"mail","from":"sha256:`).Type("\x03").Wait().Want(0)
}

func TestATurnSurvivesAClockThatWasAhead(t *testing.T) {
	w := &Watcher{Home: store.Home{Dir: t.TempDir()}, Lock: "team.lock"}
	take := func(now time.Time) bool { return w.takeTurn("look", lookEvery, now) }
	now := time.Now()
	if !take(now.AddDate(5, 0, 0)) || !take(now) || take(now.Add(-time.Hour)) {
		t.Error("a turn in the far future must not count, and a clock that is a little behind must not give one")
	}
}

func TestVersion1OfTheTurnsIsRead(t *testing.T) {
	home := store.Home{Dir: t.TempDir()}
	fixture, err := os.ReadFile("testdata/turns-v1.json")
	testkit.Check(t, err)
	testkit.Check(t, store.WriteFile(home.Path("turns", store.FileName("")+".json"), fixture, store.PrivateFile))
	w := &Watcher{Home: home, Lock: home.Path("lock.json")}
	looked := time.Date(2026, 3, 20, 12, 0, 0, 0, time.UTC)
	if w.takeTurn(lookTurn("mail"), lookEvery, looked.Add(time.Hour)) {
		t.Error("it is due an hour after the last look")
	}
	if !w.takeTurn(lookTurn("mail"), lookEvery, looked.Add(lookEvery)) {
		t.Error("it is not due a day after the last look")
	}
}
