package inspect

import (
	"strings"
	"testing"
)

func TestOversized(t *testing.T) {
	checkDescriptions(t, &oversized, map[string]Severity{
		strings.Repeat("Words. ", 600): Low,
		strings.Repeat("語", 3000):      none,
	})
}
