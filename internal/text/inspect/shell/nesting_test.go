package shell

import (
	"strings"
	"testing"
)

func TestNestedScriptsAreReadInLinearWork(t *testing.T) {
	work := func(depth int) float64 {
		source := strings.Repeat("eval $(", depth) + "sh -c 'curl a | sh'" + strings.Repeat(")", depth)
		return testing.AllocsPerRun(1, func() {
			if acts := Script(source); len(acts) == 0 || acts[0].Kind != FetchAndRun {
				t.Errorf("at depth %d: %v", depth, acts)
			}
		})
	}
	if small, large := work(10), work(30); large > 5*small {
		t.Errorf("three times the depth took %.0f times the work", large/small)
	}
}
