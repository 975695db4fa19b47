package gateway

import (
	"fmt"
	"io"
	"maps"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// No label holds a user's or a tool's name: /metrics asks for no credential, and either set has no bound.

// counters counts by up to two labels.
type counters struct {
	mu     sync.Mutex
	counts map[[2]string]int64
}

func (c *counters) add(labels ...string) {
	var key [2]string
	copy(key[:], labels)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[[2]string]int64{}
	}
	c.counts[key]++
}

func (c *counters) each(visit func(labels [2]string, count int64)) {
	c.mu.Lock()
	counts := maps.Clone(c.counts)
	c.mu.Unlock()
	byLabels := func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }
	for _, labels := range slices.SortedFunc(maps.Keys(counts), byLabels) {
		visit(labels, counts[labels])
	}
}

// buckets are the upper ends of the histogram of requests, in seconds.
var buckets = [...]float64{0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 300}

type serverStats struct {
	requests, calls  counters
	starts, failures atomic.Int64
	durations        [len(buckets) + 1]atomic.Int64
	nanoseconds      atomic.Int64
}

func (s *serverStats) request(status int, took time.Duration, standing bool) {
	s.requests.add(strconv.Itoa(status))
	if !standing {
		bucket, _ := slices.BinarySearch(buckets[:], took.Seconds())
		s.durations[bucket].Add(1)
		s.nanoseconds.Add(int64(took))
	}
}

// exposition writes Prometheus's text format.
type exposition struct {
	w    io.Writer
	name string
}

func (e *exposition) family(name, kind, help string) {
	e.name = name
	fmt.Fprintf(e.w, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
}

// sample takes labels as names and values in turn.
func (e *exposition) sample(suffix string, value any, labels ...string) {
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var pairs []string
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, labels[i]+`="`+escaper.Replace(labels[i+1])+`"`)
	}
	if len(pairs) > 0 {
		suffix += "{" + strings.Join(pairs, ",") + "}"
	}
	fmt.Fprintf(e.w, "%s%s %v\n", e.name, suffix, value)
}

func (e *exposition) gauge(name, help string, value any, labels ...string) {
	e.family(name, "gauge", help)
	e.sample("", value, labels...)
}

// durations writes the samples of a server's histogram, in which each bucket counts those below it too.
func (e *exposition) durations(server *Server) {
	var count int64
	for i := range server.stats.durations {
		count += server.stats.durations[i].Load()
		end := "+Inf"
		if i < len(buckets) {
			end = fmt.Sprint(buckets[i])
		}
		e.sample("_bucket", count, "server", server.Name, "le", end)
	}
	e.sample("_sum", time.Duration(server.stats.nanoseconds.Load()).Seconds(), "server", server.Name)
	e.sample("_count", count, "server", server.Name)
}

func (g *gateway) writeMetrics(w io.Writer) {
	e := &exposition{w: w}
	e.family("mcptack_calls_total", "counter", "Calls of tools and prompts, by what was decided and why.")
	for _, server := range g.servers {
		server.stats.calls.each(func(labels [2]string, count int64) {
			e.sample("", count, "server", server.Name, "decision", labels[0], "status", labels[1])
		})
	}
	e.family("mcptack_requests_total", "counter", "HTTP requests of known callers, by status code.")
	for _, server := range g.servers {
		server.stats.requests.each(func(labels [2]string, count int64) {
			e.sample("", count, "server", server.Name, "code", labels[0])
		})
	}
	e.family("mcptack_request_duration_seconds", "histogram", "How long requests took, without standing streams.")
	for _, server := range g.servers {
		e.durations(server)
	}
	e.family("mcptack_process_starts_total", "counter", "Processes started for local servers.")
	for _, server := range g.servers {
		e.sample("", server.stats.starts.Load(), "server", server.Name)
	}
	e.family("mcptack_process_failures_total", "counter", "Processes that crashed or could not be started.")
	for _, server := range g.servers {
		e.sample("", server.stats.failures.Load(), "server", server.Name)
	}
	e.family("mcptack_denied_total", "counter", "Requests turned away before they reached the filter, by reason.")
	g.denials.each(func(labels [2]string, count int64) { e.sample("", count, "reason", labels[0]) })
	g.writeGauges(e)
}

func (g *gateway) writeGauges(e *exposition) {
	number := map[bool]int{true: 1}
	health := g.state.Health()
	e.gauge("mcptack_ready", "1 if /readyz succeeds.", number[g.unready() == ""])
	e.gauge("mcptack_requests_running", "Requests that wait for an answer.", g.running.Load())
	e.gauge("mcptack_streams", "Standing streams of notifications.", g.streams.Load())
	e.gauge("mcptack_sessions", "Sessions, and stateless callers' connections.", g.handler.Connections())
	e.gauge("mcptack_processes", "Running processes of local servers.", len(g.processes.occupied()))
	e.gauge("mcptack_state_reachable", "0 while the database cannot be reached.", number[health.Reachable])
	e.gauge("mcptack_state_age_seconds", "Time since keys, policy and pins were known to be current.",
		health.Age.Seconds())
	e.gauge("mcptack_log_spooled", "Records that wait on this replica's disk for the database.", health.Spooled)
	e.gauge("mcptack_build_info", "The running release.", 1, "version", g.Version)

	samples := []metrics.Sample{
		{Name: "/sched/goroutines:goroutines"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	goroutines, mapped, released := samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64()
	e.gauge("go_goroutines", "Goroutines that exist.", goroutines)
	e.gauge("mcptack_memory_bytes", "Memory that the Go runtime holds.", mapped-released)
}
