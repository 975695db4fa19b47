package store

import (
	"bytes"
	"os"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestAFrozenSightingKeepsWhatItOwesTheLog(t *testing.T) {
	frozen, err := os.ReadFile("testdata/sighting-unlogged-v1.jsonl")
	testkit.Check(t, err)
	sighting, err := ParseSighting("", frozen)
	testkit.Check(t, err)
	if again, err := sighting.Marshal(); err != nil || !bytes.Equal(again, frozen) {
		t.Errorf("it is written back as %s (%v)", again, err)
	}

	d := newDesk(t)
	testkit.Check(t, WriteFile(d.Home.SightingPath(sighting), frozen, PrivateFile))
	d.save(listOf("a=A"))
	d.wantStory("changed a")
}
