package sse_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/mcp/sse"
)

func TestALargeEventCostsAFewTimesItsSize(t *testing.T) {
	const size = 6 << 20
	for name, stream := range map[string]string{
		"one line":   "data: " + strings.Repeat("x", size) + "\n\n",
		"many lines": strings.Repeat("data: "+strings.Repeat("x", 1023)+"\n", size/1024) + "\n",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		event, err := sse.NewReader(strings.NewReader(stream), 2*size).Next()
		runtime.ReadMemStats(&after)
		if err != nil || len(event.Data) < size-1 {
			t.Fatalf("%s: %d bytes, %v", name, len(event.Data), err)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4*size {
			t.Errorf("%s: an event of %d bytes took %d", name, size, allocated)
		}
	}
}

func TestAHugeIDIsNotKept(t *testing.T) {
	stream := "id: 1\ndata: a\n\nid: " + strings.Repeat("9", 1<<20) + "\ndata: b\n\n"
	events := sse.NewReader(strings.NewReader(stream), 2<<20)
	for _, want := range []string{"1", ""} {
		if _, err := events.Next(); err != nil || events.LastID != want {
			t.Errorf("the last id is %.20q, want %q (%v)", events.LastID, want, err)
		}
	}
}
