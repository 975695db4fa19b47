package report

import (
	"os"
	"runtime/debug"
)

// Expect prepares for a report on so many definitions or changes.
//
// Each takes several hundred bytes however short it is, and by default the collector lets the heap grow to twice what
// is in use. For a flood of tiny definitions that is over 20 times their size, so from then on it collects sooner.
func Expect(count int) {
	const (
		flood          = 5000
		garbagePercent = 15
	)
	if count > flood && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(garbagePercent)
	}
}
