//go:build unix

package watch

import (
	"os"
	"runtime"
	"testing"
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
	return &Watcher{Home: store.Home{Dir: env.Path("~/.mcptack")}, Lock: env.Path("team.lock"), Request: source.Request{Configs: []string{config}}, Every: 15 * time.Minute}, server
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
		if ratio := wait.Minutes() / minutes; err != nil || round.Probed != 1 || ratio < 0.9 || ratio > 1.1 || waits[wait] {
			t.Fatalf("round %d: %+v, %v, and a wait of %v; want about %v minutes, with jitter", i, round, err, wait, minutes)
		}
		if early, _ := w.step(t.Context(), now.Add(wait-time.Second)); early.Probed != 0 {
			t.Fatalf("round %d came early", i+1)
		}
		now, waits[wait] = now.Add(wait), true
	}
}

// Each round stands for a quarter of an hour, in which the server changes.
func TestRoundsLeaveNothingBehind(t *testing.T) {
	w, server := inProcess(t)
	now := time.Now()
	usage := func(rounds int) (heap int64, goroutines, files int) {
		for range rounds {
			now = now.Add(time.Hour)
			server.Set(mock.Script{Tools: []string{mock.Tool("get_uptime", now.String()+string(make([]byte, 20_000)))}})
			if round, err := w.step(t.Context(), now); err != nil || round.Probed != 1 || len(round.Problems) > 0 {
				t.Fatalf("%+v, %v", round, err)
			}
		}
		time.Sleep(1500 * time.Millisecond) // a server's pipe stays open for a second after it
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // empties the pools
		runtime.ReadMemStats(&stats)
		open, _ := os.ReadDir("/dev/fd")
		return int64(stats.HeapAlloc), runtime.NumGoroutine(), len(open)
	}
	heap, goroutines, files := usage(3)
	laterHeap, laterGoroutines, laterFiles := usage(24)
	if laterHeap-heap > 500_000 || laterGoroutines > goroutines+10 || laterFiles > files+10 {
		t.Errorf("the heap went from %d to %d, goroutines from %d to %d, open files from %d to %d", heap, laterHeap, goroutines, laterGoroutines, files, laterFiles)
	}
}
