package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/spf13/cobra"
)

// By default the collector lets the heap grow to twice what is in use. A definition takes several hundred bytes however
// short it is, so for a flood of tiny ones that is over 20 times their size. A large heap is collected sooner instead.
const (
	usualPercent, leastPercent = 100, 15
	garbageAllowance           = 8 << 20
)

// garbagePercent returns how far a heap with that many bytes in use may grow before it is collected.
func garbagePercent(inUse uint64) int {
	return int(min(max(100*garbageAllowance/max(inUse, 1), leastPercent), usualPercent))
}

// limitGarbage leaves a gateway alone, whose heap is large because it has many clients, and who pay in time.
func limitGarbage(cmd *cobra.Command, _ []string) {
	if os.Getenv("GOGC") == "" && cmd.CommandPath() != "mcptack gateway serve" {
		adjustAfterCollection(usualPercent)
	}
}

// adjustAfterCollection sets the percentage after the next collection, and after each one that follows.
func adjustAfterCollection(percent int) {
	bait := new(*byte) // an object with no pointer could share its block with one that lives on
	runtime.AddCleanup(bait, func(was int) {
		inUse := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(inUse)
		next := garbagePercent(inUse[0].Value.Uint64())
		if next != was {
			debug.SetGCPercent(next)
		}
		adjustAfterCollection(next)
	}, percent)
}
