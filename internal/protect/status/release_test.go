package status

import (
	"slices"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/approve/update"
)

func TestWhatIsSaidOfNewerReleases(t *testing.T) {
	now := time.Now()
	current := update.Standing{LookedAt: now}
	behind := update.Standing{LookedAt: now, Behind: 1, Newest: "1.1.0", BehindSince: now.AddDate(0, 0, -40)}
	declined := behind
	declined.Declined = true
	const distance = "1 release behind 1.1.0 for 40 days"
	for name, test := range map[string]struct {
		release   Release
		notes     []string
		needsLook bool
	}{
		"not prepared": {Release{Standing: behind}, []string{distance + ", as of just now"}, true},
		"declined":     {Release{Standing: declined}, []string{distance + " (declined), as of just now"}, false},
		"edited since the last look": {
			Release{Standing: current, AsksFor: "notes@2"},
			[]string{"its entry now asks for notes@2, which is an update"}, false,
		},
		"held back by its entry": {
			Release{Standing: behind, namesOneVersion: true},
			[]string{distance + ", as of just now", heldBackByEntry}, false,
		},
	} {
		server := &Server{Release: &test.release}
		explanation{Server: server}.noteNewer(now)
		var notes []string
		for _, note := range server.Notes {
			notes = append(notes, note.Text)
		}
		if !slices.Equal(notes, test.notes) || test.release.needsLook() != test.needsLook {
			t.Errorf("%s: the notes are %q, and needsLook is %v", name, notes, test.release.needsLook())
		}
	}
}
