// Package hook_test measures the hook as agents run it: a whole process for each call.
//
//	go test ./bench/hook -run '^$' -bench . -benchtime 500x
package hook_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/catalog"
	"github.com/mcptack/mcptack/internal/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	toolsPerServer = 100
	input          = `{"session_id":"s","hook_event_name":"PreToolUse","tool_name":"mcp__server0__tool50","tool_input":{"id":"1"},"mcp_server":{"name":"server0","source":"user"}}`
)

// machine has that many servers in Claude Code's settings, each pinned and sighted, with no guard running.
func machine(b *testing.B, servers int) *testkit.Env {
	e := testkit.New(b)
	var entries []string
	for i := range servers {
		entries = append(entries, fmt.Sprintf(`"server%d": {"command": "npx", "args": ["-y", "server%[1]d@1.0.0"]}`, i))
	}
	e.Write("~/.claude.json", `{"mcpServers": {`+strings.Join(entries, ",\n")+`}}`)
	var tools []catalog.Definition
	for i := range toolsPerServer {
		tool, err := catalog.Parse(catalog.Tool, fmt.Appendf(nil,
			`{"name":"tool%d","description":%q,"inputSchema":{"type":"object","properties":{"id":{"type":"string","description":"Which one."}}}}`,
			i, strings.Repeat("Looks a record up by its number. ", 15)))
		testkit.Check(b, err)
		tools = append(tools, tool)
	}
	home := store.Home{Dir: e.Path("~/.mcptack")}
	_, err := home.UpdateLock(home.PersonalLock(), func(l *lock.Lock) error {
		for _, entry := range (&agent.Machine{Home: e.Home}).Discover().Servers {
			seen := catalog.Catalog{catalog.Launch: {entry.Launch()}}
			seen.Set(catalog.Tool, tools)
			for _, def := range seen.All() {
				testkit.Check(b, l.Server(entry.Name).Approve(def))
			}
			_, err := home.Record(store.Sighting{Server: entry.Name, Viewer: store.ProbeViewer, Catalog: seen}, l.Server(entry.Name))
			testkit.Check(b, err)
		}
		return nil
	})
	testkit.Check(b, err)
	return e
}

// BenchmarkHook takes turns between the programs, so that a busy machine weighs on each alike, and reports median CPU times.
// A call is "repeated" when the tool was passed before and no file has changed since, and else "first".
func BenchmarkHook(b *testing.B) {
	one, hundred := machine(b, 1), machine(b, 100)
	b.Run("repeated", func(b *testing.B) { measure(b, one, hundred, func() {}) })
	b.Run("first", func(b *testing.B) {
		measure(b, one, hundred, func() {
			for _, e := range []*testkit.Env{one, hundred} {
				testkit.Check(b, os.RemoveAll(e.Path("~/.mcptack/cache/passed")))
			}
		})
	})
}

func measure(b *testing.B, one, hundred *testkit.Env, beforeEach func()) {
	empty := testkit.Build(b, "./bench/hook/empty")
	programs := []func() *exec.Cmd{
		func() *exec.Cmd { return one.Program(empty) },
		func() *exec.Cmd { return one.Command("hook", "claude", "--strict") },
		func() *exec.Cmd { return hundred.Command("hook", "claude", "--strict") },
	}
	testkit.Binary(b)
	samples := make([][]time.Duration, len(programs))
	for b.Loop() {
		beforeEach()
		for i, program := range programs {
			cmd := program()
			one.Finish(cmd, input).Want(0).Without("deny")
			samples[i] = append(samples[i], cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
		}
	}
	median := func(i int) float64 {
		slices.Sort(samples[i])
		return samples[i][len(samples[i])/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(0), "empty-ms")
	b.ReportMetric(median(1), "1-server-ms")
	b.ReportMetric(median(2), "100-servers-ms")
	b.ReportMetric(median(2)/median(0), "x-empty")
	b.ReportMetric(median(2)/median(1), "x-1-server")
}
