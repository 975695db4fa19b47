package cli

import "testing"

func TestOnlyALargeHeapIsCollectedSooner(t *testing.T) {
	for inUse, want := range map[uint64]int{0: 100, 8 << 20: 100, 16 << 20: 50, 40 << 20: 20, 1 << 30: 15} {
		if got := garbagePercent(inUse); got != want {
			t.Errorf("a heap of %d bytes may grow by %d%%, want %d%%", inUse, got, want)
		}
	}
}
