package gateway

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// headroom is how much garbage may gather beyond Go's own allowance. The heap is small and the goroutines
	// are many, so without it the collector would walk every stack many times a second.
	headroom = 64 << 20
	// burst is how many requests make it worth handing memory back.
	burst = 1000
)

// paceMemory collects seldom under load, and returns what a burst left behind once it is over.
// An operator who sets GOGC or GOMEMLIMIT gets just that.
func (g *gateway) paceMemory(ctx context.Context) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	ballast := make([]byte, headroom) // never touched, so it counts as heap and takes no memory
	defer runtime.KeepAlive(ballast)
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var previous, released int64
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		requests := g.requests.Load()
		if requests == previous && requests-released >= burst {
			debug.FreeOSMemory()
			released = requests
		}
		previous = requests
	}
}
