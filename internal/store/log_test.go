package store

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/testkit"
)

func logOf(t *testing.T, entries int) Home {
	home := Home{Dir: t.TempDir()}
	for i := range entries {
		testkit.Check(t, home.AppendLog(Entry{Event: EventRefused, Server: "ops", Name: fmt.Sprint("tool", i+1)}))
	}
	return home
}

func limitLog(t *testing.T, size int64, kept int) {
	before := logLimits
	logLimits.size, logLimits.kept = size, kept
	t.Cleanup(func() { logLimits = before })
}

func editLog(t *testing.T, home Home, edit func(lines []string) []string) {
	data, err := os.ReadFile(home.logPath())
	testkit.Check(t, err)
	lines := edit(slices.Collect(strings.Lines(string(data))))
	testkit.Check(t, os.WriteFile(home.logPath(), []byte(strings.Join(lines, "")), PrivateFile))
}

// wantChain takes "" for a chain that holds, or else a break such as "3 edited".
func wantChain(t *testing.T, home Home, want string) LogProof {
	t.Helper()
	proof, err := home.VerifyLog()
	testkit.Check(t, err)
	got := ""
	if proof.Break != nil {
		got = fmt.Sprint(proof.Break.Seq, " ", proof.Break.Fault)
	}
	if got != want {
		t.Fatalf("the chain's break is %q, want %q", got, want)
	}
	return proof
}

func readLog(t *testing.T, home Home, query LogQuery) (entries []Entry) {
	for entry, err := range home.ReadLog(query) {
		testkit.Check(t, err)
		entries = append(entries, entry)
	}
	return entries
}

func TestVerifyNamesTheFirstBadEntry(t *testing.T) {
	replace := func(i int, old, with string) func([]string) []string {
		return func(l []string) []string { l[i] = strings.Replace(l[i], old, with, 1); return l }
	}
	for name, test := range map[string]struct {
		edit func([]string) []string
		want string
	}{
		"edited":         {replace(2, "refused", "allowed"), "3 edited"},
		"last edited":    {replace(4, "refused", "allowed"), "5 edited"},
		"renumbered":     {replace(2, `"seq":3`, `"seq":4`), "3 edited"},
		"newer version":  {replace(2, `"version":1`, `"version":2`), "3 edited"},
		"field added":    {replace(2, `"}`, `","by":"x"}`), "3 edited"},
		"garbled":        {replace(1, "{", "<"), "2 edited"},
		"first removed":  {func(l []string) []string { return l[1:] }, "1 missing"},
		"middle removed": {func(l []string) []string { return slices.Delete(l, 2, 4) }, "3 missing"},
		"last removed":   {func(l []string) []string { return l[:4] }, "5 missing"},
		"emptied":        {func([]string) []string { return nil }, "1 missing"},
		"repeated":       {func(l []string) []string { return slices.Insert(l, 3, l[1]) }, "2 extra"},
	} {
		t.Run(name, func(t *testing.T) {
			home := logOf(t, 5)
			wantChain(t, home, "")
			editLog(t, home, test.edit)
			wantChain(t, home, test.want)
			testkit.Check(t, home.AppendLog(Entry{Event: EventNote}))
			wantChain(t, home, test.want) // going on doesn't cover it up
		})
	}
}

func TestEveryEditedByteOfTheLogIsNoticed(t *testing.T) {
	home := logOf(t, 2)
	data, err := os.ReadFile(home.logPath())
	testkit.Check(t, err)
	for i := range len(data) - 1 { // without its line feed, the last line is a torn one
		edited := bytes.Clone(data)
		edited[i] ^= 1
		testkit.Check(t, os.WriteFile(home.logPath(), edited, PrivateFile))
		wantChain(t, home, fmt.Sprint(1+bytes.Count(data[:i], []byte("\n")), " edited"))
	}
}

func TestATornLastLineIsDropped(t *testing.T) {
	for want, tear := range map[int]func([]string) []string{
		4: func(l []string) []string { return append(l, l[0][:40]) },
		3: func(l []string) []string { l[2] = l[2][:40]; return l },
	} {
		home := logOf(t, 3)
		editLog(t, home, tear)
		if !wantChain(t, home, "").Torn {
			t.Error("the torn line was not reported")
		}
		testkit.Check(t, home.AppendLog(Entry{Event: EventNote}))
		proof := wantChain(t, home, "")
		if proof.Torn || len(readLog(t, home, LogQuery{})) != want {
			t.Errorf("got %+v, want %d whole entries", proof, want)
		}
	}
}

func TestRotationKeepsTheChainAndBoundsTheSize(t *testing.T) {
	limitLog(t, 1000, 3)
	home := logOf(t, 60)
	proof, entries := wantChain(t, home, ""), readLog(t, home, LogQuery{})
	if len(home.archives()) != 3 || proof.First == 1 || int64(len(entries)) != proof.Entries {
		t.Fatalf("%d old files, %d entries, %+v", len(home.archives()), len(entries), proof)
	}
	if got := readLog(t, home, LogQuery{After: proof.Last - 7}); len(got) != 7 {
		t.Errorf("got %d entries after the seventh from last", len(got))
	}
	old := home.archives()
	testkit.Check(t, os.Rename(old[1].path, old[1].path+".away"))
	wantChain(t, home, fmt.Sprint(old[0].last+1, " missing"))
	testkit.Check(t, os.Rename(old[1].path+".away", old[1].path))
	testkit.Check(t, os.Remove(old[0].path))
	wantChain(t, home, fmt.Sprint(proof.First, " missing"))
}

func TestRotationDropsTextsThatNoEntryNeeds(t *testing.T) {
	limitLog(t, 1000, 1)
	home := Home{Dir: t.TempDir()}
	stale, fresh := home.Path("definitions", "a.json"), home.Path("definitions", "b.json")
	lastWeek := time.Now().AddDate(0, 0, -7)
	testkit.Check(t, writeDerived(stale, nil))
	testkit.Check(t, writeDerived(fresh, nil))
	testkit.Check(t, os.Chtimes(stale, lastWeek, lastWeek))
	for range 30 {
		testkit.Check(t, home.AppendLog(Entry{Event: EventNote}))
	}
	if files, _ := os.ReadDir(home.Path("definitions")); len(files) != 1 || files[0].Name() != "b.json" {
		t.Errorf("kept %v, want b.json alone", files)
	}
}

func TestTheFrozenLogStillVerifies(t *testing.T) {
	home := Home{Dir: t.TempDir()}
	testkit.Check(t, os.CopyFS(home.logDir(), os.DirFS("testdata/log-v1")))
	proof, entries := wantChain(t, home, ""), readLog(t, home, LogQuery{Eventful: true})
	last := entries[len(entries)-1]
	if proof.Entries != 5 || len(entries) != 4 || last.Event != EventTrusted || last.Reason != "release notes match" {
		t.Errorf("got %+v, ending in %+v", proof, last)
	}
}

// logWriter starts this test binary as a process that logs, and prints the number of each entry that it finished.
func logWriter(home Home, name string, count int, prefix ...string) *exec.Cmd {
	argv := append(prefix, os.Args[0], "-test.run=^TestLogWriterProcess$")
	argv = append(argv, "--", "log-writer", home.Dir, name, strconv.Itoa(count))
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "TMPDIR="+home.Dir) // it never gets to clean up
	return cmd
}

func TestLogWriterProcess(t *testing.T) {
	i := slices.Index(os.Args, "log-writer")
	if i < 0 {
		wantChain(t, Home{Dir: t.TempDir()}, "") // run as a test, it covers a log that was never written
		return
	}
	limitLog(t, 256<<10, 1000)
	home, name := Home{Dir: os.Args[i+1]}, os.Args[i+2]
	count, _ := strconv.Atoi(os.Args[i+3])
	for n := range count {
		padding := Entry{Event: EventNote, Text: strings.Repeat("x", 3000)} // spans pages, so that a kill can tear it
		if err := home.AppendLog(padding, Entry{Event: EventAllowed, Viewer: name, Name: strconv.Itoa(n)}); err != nil {
			fmt.Println(err)
			os.Exit(3)
		}
		fmt.Println(n)
	}
	os.Exit(0)
}

func TestTwentyWritersSomeKilled(t *testing.T) {
	home := Home{Dir: t.TempDir()}
	random := rand.New(rand.NewPCG(1, 2))
	finished := make([][]string, 20)
	var writers sync.WaitGroup
	for i := range finished {
		count, killAfter := 30, -1
		if i%2 == 0 {
			count, killAfter = 1_000_000, 1+random.IntN(30)
		}
		cmd := logWriter(home, strconv.Itoa(i), count)
		stdout, err := cmd.StdoutPipe()
		testkit.Check(t, err)
		testkit.Check(t, cmd.Start())
		writers.Go(func() {
			for lines := bufio.NewScanner(stdout); lines.Scan(); {
				finished[i] = append(finished[i], lines.Text())
				if len(finished[i]) == killAfter {
					_ = cmd.Process.Kill()
				}
			}
			if err := cmd.Wait(); (err != nil) != (killAfter > 0) {
				t.Errorf("writer %d ended with %v", i, err)
			}
		})
	}
	writers.Wait()

	wantChain(t, home, "")
	logged := map[[2]string]int{}
	for _, entry := range readLog(t, home, LogQuery{}) {
		logged[[2]string{entry.Viewer, entry.Name}]++
	}
	for i, names := range finished {
		for _, name := range names {
			if times := logged[[2]string{strconv.Itoa(i), name}]; times != 1 {
				t.Errorf("entry %q of writer %d is in the log %d times", name, i, times)
			}
		}
	}
	if len(home.archives()) == 0 {
		t.Error("the log never rotated")
	}
}

func FuzzLogLine(f *testing.F) {
	line, _ := new(Link).Append(nil, Entry{Event: EventRefused, Name: "uptime", Time: time.Unix(1e9, 0)})
	f.Add(line)
	f.Fuzz(func(t *testing.T, line []byte) {
		var proof LogProof
		holds, err := proof.Follow(line)
		_, unreadable := ParseEntry(line)
		if holds && unreadable != nil || !holds && err == nil && proof.Break == nil {
			t.Errorf("holds: %v, %+v, %v", holds, proof, err)
		}
	})
}
