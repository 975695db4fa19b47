// Package heap lets a test see how much memory is in use at moments of its choosing. Unlike the peak of a process,
// that doesn't depend on when the collector happens to run. Tests that use it must not run in parallel.
package heap

import "runtime"

// A Gauge remembers the most that was in use, above what was when it was made.
type Gauge struct {
	start, peak int
	unsampled   int
	// Written counts the bytes that the gauge was given as a writer.
	Written int
}

// NewGauge starts to measure.
func NewGauge() *Gauge { return &Gauge{start: inUse()} }

// Sample measures now.
func (g *Gauge) Sample() { g.peak = max(g.peak, inUse()-g.start) }

// Peak is the greatest sample, in bytes.
func (g *Gauge) Peak() int { return g.peak }

// Write discards data. It takes a sample at the first write, and after each further megabyte.
func (g *Gauge) Write(data []byte) (int, error) {
	if g.Written == 0 || g.unsampled > 1<<20 {
		g.Sample()
		g.unsampled = 0
	}
	g.Written += len(data)
	g.unsampled += len(data)
	return len(data), nil
}

func inUse() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}
