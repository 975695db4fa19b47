//go:build unix

package watch

import (
	"os"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func inProcess(t *testing.T) (*Watcher, *testkit.Server) {
	env := testkit.New(t)
	server := env.Server(mock.Script{Tools: []string{mock.Tool("get_uptime", "One.")}})
	config := env.Write("mcp.json", `{"mcpServers":{"ops":`+server.Entry()+`}}`)
	env.Run("pin", "--lock", "team.lock", "--config", config).Want(0)
	return &Watcher{
		Home:    store.Home{Dir: env.Path("~/.mcptack")},
		Lock:    env.Path("team.lock"),
		Request: source.Request{Configs: []string{config}},
		Every:   15 * time.Minute,
	}, server
}

func TestAFailingServerIsProbedLessAndLess(t *testing.T) {
	w, server := inProcess(t)
	server.Set(mock.Script{ExitOn: "initialize"})
	now, waits := time.Now(), map[time.Duration]bool{}
	for i, minutes := range []float64{30, 60, 120, 240, 240, 15, 15} {
		if i == 5 {
			server.Set(mock.Script{})
		}
		round, err := w.step(t.Context(), now)
		wait := w.schedule["ops"].due.Sub(now)
		if err != nil || round.Probed != 1 {
			t.Fatalf("round %d: %+v, %v", i, round, err)
		}
		if ratio := wait.Minutes() / minutes; ratio < 0.9 || ratio > 1.1 || waits[wait] {
			t.Fatalf("round %d: a wait of %v; want about %v minutes, with jitter", i, wait, minutes)
		}
		if early, _ := w.step(t.Context(), now.Add(wait-time.Second)); early.Probed != 0 {
			t.Fatalf("round %d came early", i+1)
		}
		now = now.Add(wait)
		waits[wait] = true
	}
}

// usage is what the process holds on to.
type usage struct{ heap, goroutines, files int }

func currentUsage() usage {
	runtime.GC()
	runtime.GC() // empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	open, _ := os.ReadDir("/dev/fd")
	return usage{int(stats.HeapAlloc), runtime.NumGoroutine(), len(open)}
}

// The clock is fake, so an hour passes after each round at once, and every timer that the round set has fired by then.
func TestRoundsLeaveNothingBehind(t *testing.T) {
	w, server := inProcess(t)
	synctest.Test(t, func(t *testing.T) {
		usageAfter := func(rounds int) usage {
			for range rounds {
				description := time.Now().String() + string(make([]byte, 20_000))
				server.Set(mock.Script{Tools: []string{mock.Tool("get_uptime", description)}})
				if round, err := w.Once(t.Context()); err != nil || round.Probed != 1 || len(round.Problems) > 0 {
					t.Fatalf("%+v, %v", round, err)
				}
				time.Sleep(time.Hour)
			}
			return currentUsage()
		}
		early := usageAfter(3)
		late := usageAfter(24)
		if late.heap-early.heap > 500_000 || late.goroutines > early.goroutines+10 || late.files > early.files+10 {
			t.Errorf("usage went from %+v to %+v", early, late)
		}
	})
}
