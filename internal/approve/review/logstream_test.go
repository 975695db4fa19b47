package review_test

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// longLog makes up its entries as they are read, and notes how much memory is in use at the last one.
type longLog struct {
	store.Home
	length int64
	entry  func(seq int64) store.Entry
	peak   int64
}

func (l *longLog) ReadLock(string) (*lock.Lock, error) { return lock.New(), nil }

func (l *longLog) ReadLog(query store.LogQuery) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		for seq := query.After + 1; seq <= l.length; seq++ {
			entry := l.entry(seq)
			entry.Seq, entry.Time = seq, time.Unix(1e9+seq, 0)
			if query.Matches(entry) && !yield(entry, nil) {
				return
			}
		}
		l.peak = max(l.peak, memoryInUse())
	}
}

func memoryInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// churning is a log in which a person decides once, and then every entry is a new text of one tool, or a new tool.
func churning(t *testing.T, length int64, newNames bool) *longLog {
	return &longLog{Home: store.Home{Dir: t.TempDir()}, length: length, entry: func(seq int64) store.Entry {
		entry := store.Entry{Event: store.EventAdded, Server: "ops", Kind: catalog.Tool, Name: "tool", Viewer: "cursor"}
		entry.Digest = catalog.Sum(fmt.Append(nil, seq))
		if newNames {
			entry.Name += fmt.Sprint(seq)
		}
		if seq == 1 {
			entry.Event, entry.By = store.EventBlocked, "ada"
		}
		return entry
	}}
}

// The test is not parallel, so that nothing else takes memory meanwhile.
func TestReadingALongLogHoldsLittleOfIt(t *testing.T) {
	const length, perEntry = 40_000, 100 // an entry alone is over 300 bytes
	next := func(state *longLog, last int) *review.Log { return (&review.LogReader{State: state}).Next(last) }
	write := func(log *review.Log) { testkit.Check(t, (&review.LogWriter{Out: io.Discard}).WriteAll(log)) }
	load := func(state *longLog) *review.Snapshot { return review.Load(state, review.Scope{}) }
	for name, read := range map[string]func(*longLog){
		"text": func(state *longLog) { write(next(state, 0)) },
		"-n":   func(state *longLog) { write(next(state, length-1)) },
		"json": func(state *longLog) { testkit.Check(t, next(state, 0).WriteJSON(io.Discard)) },
		"withheld": func(state *longLog) {
			log := next(state, 0)
			log.Withhold()
			write(log)
		},
		"since": func(state *longLog) {
			want(t, "recent changes", len(load(state).Told(time.Unix(1e9+length-9, 0))), 10)
		},
		"history": func(state *longLog) { load(state).History("", "ops", catalog.Tool, "tool", "") },
	} {
		state := churning(t, length, name != "history")
		before := memoryInUse()
		read(state)
		if held := state.peak - before; state.peak == 0 || held > length*perEntry {
			t.Errorf("%s held %d bytes for %d entries", name, held, length)
		}
	}
}

func TestAFloodOfPastChangesIsCutAndHidesNoDecision(t *testing.T) {
	t.Parallel()
	snapshot := review.Load(churning(t, 12_000, false), review.Scope{})
	changes := snapshot.Changes(time.Unix(1, 0))
	want(t, "changes", len(changes.Changes), 5001)
	isAdas := func(c review.Change) bool { return c.By == "ada" }
	want(t, "the decision", slices.ContainsFunc(changes.Changes, isAdas), true)
	want(t, "the gap", strings.Contains(changes.Skipped[0].Message, "only the latest 5,000"), true)

	moments := snapshot.History("", "ops", catalog.Tool, "tool", "").Moments
	want(t, "moments", len(moments), 2002)
	want(t, "the decision", moments[0].Sentence, "ada kept ops.tool blocked. The text is no longer kept.")
	want(t, "the gap", strings.Contains(moments[1].Sentence, "only decisions are shown"), true)
}

func TestTheStreamedJSONIsThatOfTheWhole(t *testing.T) {
	t.Parallel()
	for length := range int64(4) {
		state := &longLog{length: length, entry: func(int64) store.Entry {
			return store.Entry{Event: store.EventNote, Text: "two\nlines, \u202e, \"quotes\" and ##[a command]"}
		}}
		reader := func() *review.Log { return (&review.LogReader{State: state}).Next(0) }
		whole := struct {
			Version int              `json:"version"`
			Entries []store.Entry    `json:"entries"`
			Errors  []report.Problem `json:"errors"`
		}{1, slices.Collect(reader().Entries()), make([]report.Problem, length/2)}
		var wanted, got bytes.Buffer
		testkit.Check(t, report.JSON(&wanted, whole))
		log := reader()
		log.Errors = whole.Errors
		testkit.Check(t, log.WriteJSON(&got))
		want(t, "the JSON", got.String(), wanted.String())
	}
}
