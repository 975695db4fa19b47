package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// decisions is a project's file that holds "old", and a home whose log has one call.
type decisions struct {
	*testkit.Env
	home Home
	path string
}

func newDecisions(t *testing.T) decisions {
	env := testkit.New(t)
	d := decisions{env, Home{Dir: env.Path("~/.mcptack")}, RealPath(env.Write("project/mcp.lock", "old"))}
	d.call()
	return d
}

func (d decisions) call() {
	testkit.Check(d.T, d.home.AppendLog(Entry{Event: EventRefused, Name: "call"}))
}

// trusting has a reason that the log cuts short and repairs, so the entry in the log is not the one that was given.
func trusting(names ...string) (news []News) {
	for _, name := range names {
		reason := "\xff" + strings.Repeat("é", maxField)
		news = append(news, News{Entry: Entry{Event: EventTrusted, Name: name, Reason: reason}})
	}
	return news
}

func (d decisions) commit(text string, names ...string) Saved {
	d.T.Helper()
	saved, err := d.home.Commit(d.path, []byte(text), 0o644, trusting(names...))
	testkit.Check(d.T, err)
	return saved
}

// The steps of a commit that a kill can come after.
const (
	afterIntent = iota
	afterRename
	afterMark
	afterFirstEntry
	afterAllEntries
)

// killedAfter takes the steps of a commit of "new", with the entries a and b, up to the one given.
func (d decisions) killedAfter(last int) *intent {
	home := d.home
	home.settling = true
	staged, err := stage(d.path, writing([]byte("new")), 0o644, (*os.File).Sync)
	testkit.Check(d.T, err)
	in, err := home.saveIntent(d.path, staged, []byte("new"), trusting("a", "b"))
	testkit.Check(d.T, err)
	steps := []func() error{
		func() error { return os.Rename(staged, d.path) },
		func() error { in.markSaved(); return nil },
		func() error { return home.AppendLog(in.Entries[0]) },
		func() error { return home.AppendLog(in.Entries[1]) },
	}
	for _, step := range steps[:last] {
		testkit.Check(d.T, step())
	}
	return in
}

// want compares the log's decisions and notes, and checks that nothing is left behind.
func (d decisions) want(names string) {
	d.T.Helper()
	var got []string
	for entry, err := range d.home.ReadLog(LogQuery{}) {
		testkit.Check(d.T, err)
		switch entry.Event {
		case EventTrusted:
			got = append(got, entry.Name)
		case EventNote:
			got = append(got, "doubt")
		}
	}
	if strings.Join(got, " ") != names {
		d.T.Errorf("the log has %q, want %q", got, names)
	}
	if proof, err := d.home.VerifyLog(); err != nil || proof.Break != nil {
		d.T.Errorf("the chain doesn't hold: %+v, %v", proof.Break, err)
	}
	staged, _ := filepath.Glob(filepath.Join(filepath.Dir(d.path), ".*.tmp"))
	if left := append(d.home.intentPaths(), staged...); len(left) > 0 {
		d.T.Errorf("%q are left", left)
	}
}

// breakLog makes every append fail, until the function that it returns is called.
func (d decisions) breakLog() (mend func()) {
	testkit.Check(d.T, os.Rename(d.home.logDir(), d.Path("log")))
	d.Write(d.home.logDir(), "not a folder")
	return func() {
		testkit.Check(d.T, errors.Join(os.Remove(d.home.logDir()), os.Rename(d.Path("log"), d.home.logDir())))
	}
}

func TestEveryStateThatAKillLeavesIsSettledOnce(t *testing.T) {
	replace := func(text string) func(decisions) {
		return func(d decisions) { testkit.Check(d.T, WriteFile(d.path, []byte(text), 0o644)) }
	}
	for _, c := range []struct {
		next                       string
		do                         func(decisions)
		unsaved, unmarked, isSaved string // the log after a kill before the rename, just after it, and later
	}{
		{"a reader", func(decisions) {}, "", "a b", "a b"},
		{"a call", decisions.call, "", "a b", "a b"},
		{"a decision", func(d decisions) { d.commit("newer", "c") }, "c", "a b c", "a b c"},
		{"an editor", replace("edited"), "", "a b doubt", "a b"},
		{"git brings the old text", replace("old"), "", "a b doubt", "a b"},
		{"git brings the same text", replace("new"), "", "a b", "a b"},
		{"git clean", func(d decisions) {
			staged, _ := filepath.Glob(filepath.Join(filepath.Dir(d.path), ".*.tmp"))
			for _, path := range staged {
				testkit.Check(d.T, os.Remove(path))
			}
		}, "", "a b", "a b"},
		{"an older guard", func(d decisions) {
			d.home.settling = true // it knows of no intents
			d.call()
		}, "", "a b", "a b"},
		{"a decision while the log is full", func(d decisions) {
			defer d.breakLog()()
			d.commit("newer", "c")
		}, "c", "a b c", "a b c"},
	} {
		for step, want := range []string{c.unsaved, c.unmarked, c.isSaved, c.isSaved, c.isSaved} {
			t.Run(fmt.Sprint(c.next, "/", step), func(t *testing.T) {
				d := newDecisions(t)
				d.killedAfter(step)
				c.do(d)
				d.want(want)
			})
		}
	}
}

func TestAWriterOfTheLogSettlesBeforeItAppends(t *testing.T) {
	d := newDecisions(t)
	d.killedAfter(afterRename)
	d.call()
	d.home.settling = true
	if entries := readLog(t, d.home, LogQuery{}); len(entries) != 4 || entries[3].Name != "call" {
		t.Errorf("got %+v", entries)
	}
}

func TestALineThatAKillToreIsWrittenAgain(t *testing.T) {
	d := newDecisions(t)
	head := d.Read(d.home.headPath())
	d.killedAfter(afterAllEntries)
	log := d.Read(d.home.logPath())
	d.Write(d.home.logPath(), log[:len(log)-20])
	d.Write(d.home.headPath(), head)
	d.want("a b")
}

func TestAnIntentThatComesBackAddsNothing(t *testing.T) {
	d := newDecisions(t)
	in := d.killedAfter(afterRename)
	text := d.Read(in.path)
	d.Write(d.path, "edited")
	d.want("a b doubt")
	d.Write(in.path, text)
	d.want("a b doubt")
}

func TestTheSameDecisionTwiceIsLoggedTwice(t *testing.T) {
	d := newDecisions(t)
	d.commit("first", "a", "b")
	d.killedAfter(afterMark)
	d.want("a b a b")
}

func TestTheIntentOfASlowWriterIsLeftToIt(t *testing.T) {
	d := newDecisions(t)
	testkit.Check(t, Exclusively(d.home.pendingDir(), func() error {
		in := d.killedAfter(afterIntent)
		d.call()
		return os.Rename(in.stagedPath(), d.path)
	}))
	d.want("a b")
}

func TestDecisionsWaitInOrderForALogThatCannotBeWritten(t *testing.T) {
	d := newDecisions(t)
	mend := d.breakLog()
	for _, name := range strings.Fields("a b c d e f g h i j k") {
		saved := d.commit(name, name)
		if !saved.Changed || d.Read(d.path) != name || !strings.Contains(fmt.Sprint(saved.Unlogged), "will be logged") {
			t.Fatalf("got %+v", saved)
		}
	}
	mend()
	d.want("a b c d e f g h i j k")
}

func TestADecisionStandsWithoutAnIntent(t *testing.T) {
	d := newDecisions(t)
	d.Write(d.home.pendingDir(), "not a folder")
	if saved := d.commit("new", "a"); !saved.Changed || saved.Unlogged != nil {
		t.Errorf("got %+v", saved)
	}
	mend := d.breakLog()
	saved := d.commit("newer", "b")
	if d.Read(d.path) != "newer" || !strings.Contains(fmt.Sprint(saved.Unlogged), "will not be logged") {
		t.Errorf("got %+v", saved)
	}
	mend()
	d.want("a")
}

func TestAFileThatCannotBeReplacedIsNotLogged(t *testing.T) {
	d := newDecisions(t)
	testkit.Check(t, os.Remove(d.path))
	d.Write(filepath.Join(d.path, "file"), "makes it a folder")
	if saved, err := d.home.Commit(d.path, []byte("new"), 0o644, trusting("a")); err == nil || saved.Changed {
		t.Errorf("got %+v, %v", saved, err)
	}
	d.want("")
}

func TestAnIntentThatCannotBeUsedIsLeftAlone(t *testing.T) {
	for name, edit := range map[string][2]string{
		"newer":        {`"version": 1`, `"version": 2`},
		"damaged":      {`{`, `[`},
		"another file": {`"staged": "`, `"staged": "../`},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDecisions(t)
			in := d.killedAfter(afterMark)
			d.Write(in.path, strings.Replace(d.Read(in.path), edit[0], edit[1], 1))
			d.commit("newer", "c")
			testkit.Check(t, os.Remove(in.path))
			d.want("c")
		})
	}
}

func TestIntentVersion1IsFrozen(t *testing.T) {
	d := newDecisions(t)
	frozen, err := os.ReadFile("testdata/intent-v1.json")
	testkit.Check(t, err)
	in, err := readIntent(d.Write(filepath.Join(d.home.pendingDir(), "000000001.saved.json"), string(frozen)))
	testkit.Check(t, err)
	if in.Staged != ".mcp.lock.1234567890.tmp" || in.Before.Inode != 4242 || in.Digest != catalog.Sum(nil) {
		t.Errorf("got %+v", in)
	}
	d.want("get_issue")
	if got := readLog(t, d.home, LogQuery{})[1]; got.By != "ada" || got.Time.UnixMilli() != 1793715000123 {
		t.Errorf("got %+v", got)
	}
}

func TestUpdateLockLogsOnlyAChangeAndKeepsItsTexts(t *testing.T) {
	d := newDecisions(t)
	testkit.Check(t, os.Remove(d.path))
	before, _ := catalog.Parse(catalog.Tool, []byte(mock.Tool("uptime", "Before.")))
	after, _ := catalog.Parse(catalog.Tool, []byte(mock.Tool("uptime", "After.")))
	approve := func(failure error) (Saved, error) {
		return d.home.UpdateLock(d.path, func(l *lock.Lock) ([]News, error) {
			news := News{Entry: Entry{Event: EventTrusted, Name: "a"}, Old: &before, New: &after}
			return []News{news}, errors.Join(l.Server("ops").Approve(after), failure)
		})
	}
	failed, _ := approve(errors.New("no"))
	first, _ := approve(nil)
	again, err := approve(nil)
	if failed.Changed || !first.Changed || again.Changed || err != nil {
		t.Errorf("got %+v, %+v, %+v and %v", failed, first, again, err)
	}
	d.want("a")
	if d.home.Text(catalog.Tool, before.Digest) == nil || d.home.Text(catalog.Tool, after.Digest) == nil {
		t.Error("a text was not kept")
	}
	if got := readLog(t, d.home, LogQuery{})[1].Lock; got != d.path {
		t.Errorf("the entry names the lock %q", got)
	}
}

func TestDecisionsCallsAndReadersAtOnce(t *testing.T) {
	const writers, rounds = 4, 5
	d := newDecisions(t)
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			for r := range rounds {
				name := fmt.Sprint(w, "-", r)
				saved, err := d.home.Commit(fmt.Sprint(d.path, w), []byte(name), 0o644, trusting(name))
				_, unread := d.home.VerifyLog()
				err = errors.Join(err, saved.Unlogged, unread, d.home.AppendLog(Entry{Event: EventRefused}))
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	var names []string
	for _, entry := range readLog(t, d.home, LogQuery{}) {
		if entry.Event == EventTrusted {
			names = append(names, entry.Name)
		}
	}
	slices.Sort(names)
	if len(names) != writers*rounds || len(slices.Compact(slices.Clone(names))) != len(names) {
		t.Errorf("the log has %q", names)
	}
}

// BenchmarkAppendLog shows what looking for intents adds to an append.
func BenchmarkAppendLog(b *testing.B) {
	for name, looks := range map[string]bool{"looking for intents": true, "not looking": false} {
		b.Run(name, func(b *testing.B) {
			home := Home{Dir: b.TempDir(), settling: !looks}
			testkit.Check(b, os.Mkdir(home.pendingDir(), PrivateDir))
			for b.Loop() {
				testkit.Check(b, home.AppendLog(Entry{Event: EventAllowed, Server: "ops", Name: "uptime"}))
			}
		})
	}
}

func TestTheNextDecisionRemovesWhatAKillBeforeItsIntentLeft(t *testing.T) {
	d := newDecisions(t)
	var left []string
	for _, path := range []string{d.path, filepath.Join(d.home.pendingDir(), "000000001.json")} {
		staged, err := stage(path, writing([]byte("half")), PrivateFile, (*os.File).Sync)
		testkit.Check(t, err)
		left = append(left, staged)
	}
	others := []string{d.Write("project/.mcp.lock.notes.tmp", ""), d.Write("project/.mcp.lock.dev.1.tmp", "")}
	d.commit("new", "a")
	for _, path := range left {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s is left", path)
		}
	}
	for _, path := range others {
		testkit.Check(t, os.Remove(path)) // it was left alone
	}
	d.want("a")
}
