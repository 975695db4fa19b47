package store

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestASightingOfAReleaseCountsWhileThatIsApproved(t *testing.T) {
	frozen, err := os.ReadFile("testdata/sighting-release-v1.jsonl")
	testkit.Check(t, err)
	sighting, err := ParseSighting("", frozen)
	testkit.Check(t, err)
	if again, err := sighting.Marshal(); err != nil || !bytes.Equal(again, frozen) {
		t.Errorf("it is written back as %s (%v)", again, err)
	}

	const hash = "sha512-6Da/UzBZ3KKX1aqg4kJq6rlna9qOlqdqGg9pmIG2ZO9yAOLLuqfY+jB53ybFnUyQa+rhNdcwBtCo1aY24xAakQ=="
	for version, counts := range map[string]bool{"1.0.0": true, "1.1.0": false} {
		part := lock.Part{Place: "notes", Version: version, Hashes: []string{hash}}
		release := &lock.Release{Registry: "npm", Package: "notes", Version: version, Tree: []lock.Part{part}}
		current := Current([]Sighting{sighting}, &lock.Server{Releases: []*lock.Release{release}})
		if len(current) != 1 || !current[0].Catalog.Has(catalog.Launch) {
			t.Fatalf("under %s, the launch no longer counts: %+v", version, current)
		}
		if current[0].Catalog.Has(catalog.Tool) != counts {
			t.Errorf("under %s, what counts is %+v", version, current[0].Catalog)
		}
	}
}

func TestTheFrozenLogOfReleasesStillVerifies(t *testing.T) {
	home := Home{Dir: t.TempDir()}
	testkit.Check(t, os.CopyFS(home.logDir(), os.DirFS("testdata/log-releases-v1")))
	wantChain(t, home, "")
	var decisions []string
	for _, entry := range readLog(t, home, LogQuery{}) {
		if entry.Event.IsAboutRelease() && entry.IsDecision() {
			decisions = append(decisions, string(entry.Event)+" "+entry.Text)
		}
	}
	want := []string{"froze at 1.0.0", "declined 1.1.0", "updated from 1.0.0 to 1.1.0"}
	if !slices.Equal(decisions, want) {
		t.Errorf("the decisions are %q", decisions)
	}
}
