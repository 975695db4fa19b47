package store

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/testkit"
)

func decision(name string) Entry {
	return Entry{Event: EventTrusted, Server: "ops", Name: name, By: "ada", Reason: "it is fine"}
}

// flood logs calls until every file that the log had has been rotated away. The limits must be small.
func flood(t *testing.T, home Home) {
	t.Helper()
	big := Entry{Event: EventRefused, Name: strings.Repeat("x", int(logLimits.size))}
	for range logLimits.kept + 2 {
		testkit.Check(t, home.AppendLog(big))
	}
}

// appendAsReleased writes as version 1.0 does: it keeps no decision, and deletes old files whatever they hold.
func appendAsReleased(t *testing.T, home Home, entries ...Entry) {
	t.Helper()
	testkit.Check(t, os.MkdirAll(home.logDir(), PrivateDir))
	end, last, err := home.appendChained(entries)
	testkit.Check(t, err)
	if end < logLimits.size {
		return
	}
	testkit.Check(t, os.Rename(home.logPath(), home.archivePath(last.Seq)))
	marker, old := Entry{Event: EventRotated, Oldest: 1}, home.archives()
	for _, expired := range old[:max(0, len(old)-logLimits.kept)] {
		testkit.Check(t, os.Remove(expired.path))
		marker.Oldest = expired.last + 1
	}
	line, err := last.Append(nil, marker)
	testkit.Check(t, err)
	testkit.Check(t, os.WriteFile(home.logPath(), line, PrivateFile))
}

func decisionsIn(t *testing.T, home Home) []Entry {
	t.Helper()
	entries := readLog(t, home, LogQuery{})
	for i := 1; i < len(entries); i++ {
		if entries[i].Seq <= entries[i-1].Seq {
			t.Fatalf("entry %d follows entry %d", entries[i].Seq, entries[i-1].Seq)
		}
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return !e.IsDecision() })
}

func wantDecisions(t *testing.T, home Home, want []Entry) {
	t.Helper()
	if diff := cmp.Diff(want, decisionsIn(t, home)); diff != "" {
		t.Fatalf("the decisions differ (-want +got):\n%s", diff)
	}
}

func TestEveryKindOfDecisionOutlastsTrafficAndNothingElseDoes(t *testing.T) {
	limitLog(t, 4000, 2)
	home := Home{Dir: t.TempDir()}
	decisions := []Entry{
		{Event: EventTrusted}, {Event: EventTrustedBoth}, {Event: EventHeld}, {Event: EventBlocked},
		{Event: EventPinned}, {Event: EventSigned}, {Event: EventKeyAdded}, {Event: EventKeyRevoked},
		{Event: EventDisabled}, {Event: EventEnabled}, {Event: EventReset},
		{Event: EventNote, By: "ada"}, {Event: "of-a-later-release", By: "ada"},
	}
	lookalike := `","event":"trusted","by":"ada`
	traffic := []Entry{
		{Event: EventAdded, Name: lookalike}, {Event: EventChanged}, {Event: EventRemoved}, {Event: EventReverted},
		{Event: EventAllowed, By: "ada"}, {Event: EventRefused}, {Event: EventNote, Text: lookalike},
	}
	testkit.Check(t, home.AppendLog(slices.Concat(decisions, traffic)...))
	written := readLog(t, home, LogQuery{})[:len(decisions)]
	if _, found := home.OnlyDecisionsBefore(); found {
		t.Error("a log that has lost nothing says that it has only decisions")
	}
	flood(t, home)

	wantDecisions(t, home, written)
	proof := wantChain(t, home, "")
	all := readLog(t, home, LogQuery{})
	if proof.OlderDecisions != int64(len(decisions)) || proof.Entries != int64(len(all)) {
		t.Errorf("got %+v for %d entries", proof, len(all))
	}
	if start, found := home.OnlyDecisionsBefore(); !found || start != all[len(decisions)] || start.Seq != proof.First {
		t.Errorf("the whole log is said to start at %+v", start)
	}
	if got := readLog(t, home, LogQuery{After: 11}); got[0].Seq != 12 || len(got) != len(all)-11 {
		t.Errorf("after entry 11 come %d entries, from %d", len(got), got[0].Seq)
	}
}

// Whichever release writes next, the log verifies, and no decision that this one has come across is lost.
func TestTwoReleasesWriteByTurns(t *testing.T) {
	limitLog(t, 1500, 2)
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 1))
		home := Home{Dir: t.TempDir()}
		var owed []Entry
		for step := range 60 {
			entry := Entry{Event: EventRefused, Name: strings.Repeat("x", random.IntN(900))}
			if random.IntN(5) == 0 {
				entry = decision(fmt.Sprint(step))
			}
			if random.IntN(2) == 0 {
				appendAsReleased(t, home, entry)
			} else {
				before, files := decisionsIn(t, home), home.archives()
				testkit.Check(t, home.AppendLog(entry))
				if entry.IsDecision() {
					owed = decisionsIn(t, home)
				} else if !slices.Equal(files, home.archives()) {
					owed = before
				}
			}
			wantChain(t, home, "")
			if got := decisionsIn(t, home); len(got) < len(owed) || !slices.Equal(got[:len(owed)], owed) {
				t.Fatalf("seed %d, step %d: the log has %v, want first %v", seed, step, got, owed)
			}
		}
	}
}

// rotatedLog holds decisions 1, 3, 5 and 7, and nothing else from that time.
func rotatedLog(t *testing.T) Home {
	limitLog(t, 3000, 1)
	home := Home{Dir: t.TempDir()}
	for i := range 4 {
		testkit.Check(t, home.AppendLog(decision(fmt.Sprint("tool", i)), Entry{Event: EventRefused}))
	}
	flood(t, home)
	return home
}

// reattribute edits who made the decision on a line.
func reattribute(i int) func([]string) []string {
	return func(l []string) []string { l[i] = strings.Replace(l[i], "ada", "bob", 1); return l }
}

func TestVerifyNamesTheBadDecision(t *testing.T) {
	for name, test := range map[string]struct {
		edit func([]string) []string
		want string
	}{
		"edited":         {reattribute(1), "3 edited"},
		"last edited":    {reattribute(3), "7 edited"},
		"first removed":  {func(l []string) []string { return l[1:] }, "1 missing"},
		"middle removed": {func(l []string) []string { return slices.Delete(l, 2, 3) }, "5 missing"},
		"last removed":   {func(l []string) []string { return l[:3] }, "7 missing"},
		"last cut short": {func(l []string) []string { l[3] = l[3][:50]; return l }, "7 missing"},
		"emptied":        {func([]string) []string { return nil }, "7 missing"},
		"swapped":        {func(l []string) []string { l[1], l[2] = l[2], l[1]; return l }, "3 missing"},
		"repeated":       {func(l []string) []string { return slices.Insert(l, 3, l[1]) }, "3 extra"},
		"last repeated":  {func(l []string) []string { return append(l, l[3]) }, "7 extra"},
	} {
		t.Run(name, func(t *testing.T) {
			home := rotatedLog(t)
			wantChain(t, home, "")
			data, err := os.ReadFile(home.decisionsPath())
			testkit.Check(t, err)
			lines := test.edit(slices.Collect(strings.Lines(string(data))))
			testkit.Check(t, os.WriteFile(home.decisionsPath(), []byte(strings.Join(lines, "")), PrivateFile))
			wantChain(t, home, test.want)

			testkit.Check(t, home.AppendLog(decision("later")))
			flood(t, home)
			wantChain(t, home, test.want) // going on doesn't cover it up
			if !slices.ContainsFunc(readLog(t, home, LogQuery{}), func(e Entry) bool { return e.Name == "later" }) {
				t.Error("a decision after the break was lost")
			}
		})
	}
}

func TestEveryEditedByteOfTheDecisionsIsNoticed(t *testing.T) {
	home := rotatedLog(t)
	data, err := os.ReadFile(home.decisionsPath())
	testkit.Check(t, err)
	lastLine := bytes.LastIndexByte(data[:len(data)-1], '\n')
	for i := lastLine; i < len(data); i++ {
		edited := bytes.Clone(data)
		edited[i] ^= 1
		testkit.Check(t, os.WriteFile(home.decisionsPath(), edited, PrivateFile))
		if proof, err := home.VerifyLog(); err != nil || proof.Break == nil {
			t.Fatalf("byte %d was edited: got %+v, %v", i, proof, err)
		}
	}
	testkit.Check(t, os.Remove(home.decisionsPath()))
	wantChain(t, home, "7 missing")
}

func TestRotationDoesNotVouchForADecisionThatWasEditedBefore(t *testing.T) {
	limitLog(t, 3000, 1)
	home := logOf(t, 1)
	appendAsReleased(t, home, decision("tool"))
	editLog(t, home, reattribute(1))
	flood(t, home)
	wantChain(t, home, "2 edited")
}

// A kill leaves some of the copies, perhaps half of one, and a head that knows of none.
func TestKeepingDecisionsGoesOnFromWhereverItStopped(t *testing.T) {
	limitLog(t, 3000, 1)
	before := Home{Dir: t.TempDir()}
	appendAsReleased(t, before, decision("a"), Entry{Event: EventRefused}, decision("b"), decision("c"))
	want := decisionsIn(t, before)
	clone := func() Home {
		home := Home{Dir: t.TempDir()}
		testkit.Check(t, os.CopyFS(home.Dir, os.DirFS(before.Dir)))
		return home
	}
	finished := clone()
	testkit.Check(t, finished.keepDecisions())
	copies, err := os.ReadFile(finished.decisionsPath())
	testkit.Check(t, err)
	sizes := []int{0}
	for line := range bytes.Lines(copies) {
		start := sizes[len(sizes)-1]
		sizes = append(sizes, start+1, start+len(line)-1, start+len(line))
	}
	for _, size := range sizes {
		home := clone()
		testkit.Check(t, os.WriteFile(home.decisionsPath(), copies[:size], PrivateFile))
		wantChain(t, home, "")
		wantDecisions(t, home, want)
		flood(t, home)
		wantChain(t, home, "")
		wantDecisions(t, home, want)
	}
}

func TestNothingIsRotatedAwayWhileDecisionsCannotBeKept(t *testing.T) {
	limitLog(t, 3000, 1)
	home := Home{Dir: t.TempDir()}
	appendAsReleased(t, home, decision("a"))
	want := decisionsIn(t, home)
	testkit.Check(t, os.Symlink(home.Path("no", "such", "folder"), home.decisionsPath()))
	flood(t, home)
	wantChain(t, home, "")
	wantDecisions(t, home, want)

	testkit.Check(t, os.Remove(home.decisionsPath()))
	flood(t, home)
	wantChain(t, home, "")
	wantDecisions(t, home, want)
	if old := home.archives(); len(old) != 1 {
		t.Errorf("%d old files are left, want 1", len(old))
	}
}

func TestNumbersOfKeptDecisionsAreNotGivenOutAgain(t *testing.T) {
	home := rotatedLog(t)
	for _, path := range []string{home.archives()[0].path, home.logPath(), home.headPath()} {
		testkit.Check(t, os.Remove(path))
	}
	testkit.Check(t, home.AppendLog(decision("later")))
	flood(t, home)
	if got := decisionsIn(t, home); len(got) != 5 || got[4].Seq != 8 {
		t.Errorf("got %+v", got)
	}
}

func TestTheFrozenDecisionsStillVerify(t *testing.T) {
	home := Home{Dir: t.TempDir()}
	testkit.Check(t, os.CopyFS(home.logDir(), os.DirFS("testdata/log-decisions-v1")))
	proof, got := wantChain(t, home, ""), decisionsIn(t, home)
	if proof.OlderDecisions != 2 || len(got) != 2 || got[1].Seq != 3 || got[1].Reason != "it is fine" {
		t.Errorf("got %+v and %+v", proof, got)
	}
	testkit.Check(t, os.Remove(home.decisionsPath()))
	wantChain(t, home, "3 missing")
}

func TestALongLineIsNotReadIntoMemory(t *testing.T) {
	const long = 24 << 20
	for _, ending := range []string{"", "\n"} {
		home := rotatedLog(t)
		for _, path := range []string{home.archives()[0].path, home.logPath(), home.decisionsPath()} {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			testkit.Check(t, err)
			_, err = file.WriteAt([]byte("x"+ending), long) // zeros lead up to it
			testkit.Check(t, err)
			testkit.Check(t, file.Close())
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		entries, damaged := 0, 0
		for _, err := range home.ReadLog(LogQuery{}) {
			entries++
			if err != nil {
				damaged++
			}
		}
		_, err := home.VerifyLog()
		testkit.Check(t, err)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > long/2 || damaged != 3*len(ending) || entries < 7 {
			t.Errorf("%d entries, of which %d are damaged, took %d bytes", entries, damaged, used)
		}
	}
}

func FuzzKeptLine(f *testing.F) {
	line, _ := new(Link).Append(nil, Entry{Event: EventPinned, Server: "ops", Time: time.Unix(1e9, 0)})
	f.Add(line)
	f.Add(keptLine{keptPlace: keptPlace{After: 3, Previous: "sha256-a"}, original: line}.marshal())
	f.Add(headLine(Link{1, "sha256-" + "0123456789012345678901234567890123456789012"}))
	f.Fuzz(func(t *testing.T, line []byte) {
		if kept, sound := parseKept(line); sound && kept.Seq < 1 {
			t.Errorf("a sound line has the number %d", kept.Seq)
		}
		if link := parseHeadLine(line); link != (Link{}) && !bytes.Equal(headLine(link), line) {
			t.Errorf("%q is read as %v", line, link)
		}
		if parsed, ok := parseLedgerLine(string(line)); ok && parsed.total < 0 {
			t.Errorf("%q is read as %v", line, parsed)
		}
	})
}
