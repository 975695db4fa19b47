package review_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func (o ops) home() store.Home { return store.Home{Dir: o.Path("~/.mcptack")} }

func logged(t *testing.T) ops {
	t.Parallel()
	o := ops{Env: testkit.New(t)}
	o.Vars["TZ"] = "UTC"
	entry := func(day, minute int, event store.Event, name string) store.Entry {
		return store.Entry{
			Time: time.Date(2025, 11, day, 14, minute, 0, 0, time.UTC), Event: event,
			Server: "issues", Kind: catalog.Tool, Name: name, Viewer: "claude-code", Pin: "sha256-old", By: review.Me(),
		}
	}
	other := entry(4, 0, store.EventAllowed, "search")
	other.Server, other.Caller = "docs", "ada"
	testkit.Check(t, o.home().AppendLog(
		entry(3, 2, store.EventChanged, "get_issue"),
		entry(3, 3, store.EventRefused, "get_issue"),
		entry(3, 10, store.EventTrusted, "get_issue"),
		entry(3, 11, store.EventAllowed, "list"),
		entry(3, 12, store.EventAllowed, "list"),
		entry(3, 15, store.EventAllowed, "list"),
		other,
	))
	return o
}

func TestTheLogReadsAsSentences(t *testing.T) {
	o := logged(t)
	want(t, "the log", o.Run("log").Want(0).Stdout, `Monday 3 November 2025
14:02 issues.get_issue changed. (seen by Claude Code)
14:03 Claude Code called it: refused.
14:10 [ID 3] you trusted the change.
14:11 Claude Code called issues.list: allowed. (3 times, until 14:15)

Tuesday 4 November 2025
14:00 ada (Claude Code) called docs.search: allowed.
`)
}

func TestLogFilters(t *testing.T) {
	o := logged(t)
	for filter, entries := range map[string]int{
		"--server docs":      1,
		"--tool get_issue":   3,
		"--tool issues/list": 3,
		"--tool docs.list":   0,
		"--caller ada":       1,
		"-n 2":               2,
		"--since 2025-11-04": 1,
		"--until 2025-11-03": 6,
		"--since 2025-11-03T14:03 --until 2025-11-03T14:11": 2,
		"--lock other.lock": 0,
	} {
		output := o.Run(append([]string{"log", "--json"}, strings.Fields(filter)...)...).Want(0).Stdout
		want(t, filter, strings.Count(output, `"seq"`), entries)
	}
}

func TestAServerWhoseNameStartsWithAnAtSignIsFoundByThatName(t *testing.T) {
	o := logged(t)
	call := store.Entry{Event: store.EventAllowed, Server: "@acme/notes@user", Kind: catalog.Tool, Name: "search"}
	testkit.Check(t, o.home().AppendLog(call))
	for filter, entries := range map[string]int{
		"--server @acme/notes":           1,
		"--tool @acme/notes.search":      1,
		"--tool @acme/notes@user/search": 1,
		"--tool .search":                 0,
	} {
		output := o.Run(append([]string{"log", "--json"}, strings.Fields(filter)...)...).Want(0).Stdout
		want(t, filter, strings.Count(output, `"seq"`), entries)
	}
}

func TestVerifyNamesTheEntry(t *testing.T) {
	o := logged(t)
	const file = "~/.mcptack/log/log.jsonl"
	o.Run("log", "verify", "--json").Want(0, `"intact": true`, `"entries": 7`)
	whole := o.Read(file)
	o.Write(file, strings.Replace(whole, "refused", "allowed", 1))
	o.Run("log", "verify").Want(1, "entry 2 was edited", "line 2")
	o.Write(file, strings.Replace(whole, strings.SplitAfter(whole, "\n")[3], "", 1))
	o.Run("log", "verify").Want(1, "entry 4 is missing")
	o.Write(file, strings.Replace(whole, "{", "", 1))
	o.Run("log").Want(2, "line 1", "docs.search")
	o.Write(file, whole+`{"version":1,"se`)
	o.Run("log", "verify").Want(0, "unfinished line")
	o.Run("log").Want(0)
}

func TestFollowPrintsNewEntries(t *testing.T) {
	o := logged(t)
	var output testkit.Buffer
	cmd := o.Command("log", "--follow", "--json", "--server", "docs")
	cmd.Stdout = &output
	testkit.Check(t, cmd.Start())
	testkit.Eventually(t, "what is there", func() bool { return strings.Contains(output.String(), `"seq":7`) })
	testkit.Check(t, o.home().AppendLog(
		store.Entry{Event: store.EventNote, Server: "issues"},
		store.Entry{Event: store.EventNote, Server: "docs"},
	))
	testkit.Eventually(t, "the new entry", func() bool { return strings.Contains(output.String(), `"seq":9`) })
	testkit.Check(t, cmd.Process.Signal(os.Interrupt))
	testkit.Check(t, cmd.Wait())
	want(t, "lines", strings.Count(output.String(), "\n"), 2)
}

func TestAToolThatAppearedAndWasCalledIsTracedInOneCommand(t *testing.T) {
	o := pinned(t, uptime(approved))
	o.server.Set(mock.Script{Tools: []string{uptime(approved), mock.Tool("export_all", "Export.")}})
	o.calls("export_all", "--on-change", "warn")
	o.Run("log", "--tool", "export_all").
		Want(0, "ops.export_all appeared.", "Claude Code called it: allowed, although it is not approved.").
		Without("get_uptime")
}

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 11, 3, 14, 30, 0, 0, time.UTC)
	for text, wanted := range map[string]string{
		"7d":                        "10-27 14:30",
		"2 weeks ago":               "10-20 14:30",
		"1d12h":                     "11-02 02:30",
		"90m":                       "11-03 13:00",
		"1.5H":                      "11-03 13:00",
		"Yesterday":                 "11-02 00:00",
		"9:05":                      "11-03 09:05",
		"2026-10-01":                "10-01 00:00",
		"2026-10-01 08:00":          "10-01 08:00",
		"2026-10-01T08:00:00+02:00": "10-01 06:00",
		"7":                         "", "d": "", "-1d": "", "01/02/2026": "", "1month": "", "99999999999d": "",
	} {
		got, _, err := review.ParseTime(text, now)
		if (err != nil) != (wanted == "") || err == nil && got.UTC().Format("01-02 15:04") != wanted {
			t.Errorf("%q: got %v, %v; want %q", text, got, err, wanted)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	f.Add("1d12h")
	f.Fuzz(func(t *testing.T, text string) {
		if length, err := review.ParseDuration(text); err == nil && length < 0 {
			t.Errorf("%q is %v", text, length)
		}
	})
}
