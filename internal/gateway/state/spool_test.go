package state

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func frozenSpool(t testing.TB) string {
	data, err := os.ReadFile("testdata/spool-v1.jsonl")
	testkit.Check(t, err)
	return string(data)
}

func spoolOf(t *testing.T, dir, id, content string) *spool {
	testkit.Check(t, os.WriteFile(filepath.Join(dir, id+".jsonl"), []byte(content), 0o600))
	s, err := newSpool(dir, id)
	testkit.Check(t, err)
	t.Cleanup(s.close)
	return s
}

func TestSpoolVersion1IsFrozen(t *testing.T) {
	s := spoolOf(t, t.TempDir(), "old", frozenSpool(t))
	records, _, _, err := s.read(0, s.size)
	testkit.Check(t, err)
	if len(records) != 2 {
		t.Fatalf("read %+v", records)
	}
	sighting, call := records[0], records[1]
	if sighting.Seen.Find(catalog.Tool, "read") == nil || call.Entry.Caller != "alice" || call.number != 2 {
		t.Fatalf("read %+v", records)
	}
	s.clear()
	testkit.Check(t, s.append(records))
	if written, _ := os.ReadFile(s.path); string(written) != frozenSpool(t) {
		t.Errorf("written as %s", written)
	}
}

func TestASpooledSightingKeepsItsRelease(t *testing.T) {
	frozen, err := os.ReadFile("testdata/spool-release-v1.jsonl")
	testkit.Check(t, err)
	s := spoolOf(t, t.TempDir(), "old", string(frozen))
	records, _, _, err := s.read(0, s.size)
	testkit.Check(t, err)
	s.clear()
	testkit.Check(t, s.append(records))
	if written, _ := os.ReadFile(s.path); string(written) != string(frozen) {
		t.Errorf("written as %s", written)
	}
}

func TestDamageInASpoolCostsOnlyItsOwnLine(t *testing.T) {
	s := spoolOf(t, t.TempDir(), "torn", "\x00\x00\n"+frozenSpool(t)+`{"version":1,"num`)
	records, damaged, next, err := s.read(0, s.size)
	if len(records) != 2 || damaged != 1 || next != s.size || err != nil {
		t.Errorf("%d records, %d damaged, up to %d of %d: %v", len(records), damaged, next, s.size, err)
	}
	s = spoolOf(t, t.TempDir(), "newer", strings.Replace(frozenSpool(t), `"version":1`, `"version":2`, 1))
	if _, _, next, err := s.read(0, s.size); err == nil || next != 0 {
		t.Errorf("a newer spool was read up to %d", next)
	}
}

func TestOnlyASpoolWithNoOwnerIsAdopted(t *testing.T) {
	dir := t.TempDir()
	mine := spoolOf(t, dir, "mine", "")
	spoolOf(t, dir, "running", frozenSpool(t))
	spoolOf(t, dir, "ended", frozenSpool(t)).close()
	spoolOf(t, dir, "empty", "").close()
	var adopted []string
	for orphan := range mine.orphans() {
		adopted = append(adopted, orphan.id)
		orphan.close()
	}
	if !slices.Equal(adopted, []string{"ended"}) {
		t.Errorf("adopted %v", adopted)
	}
}

func FuzzSpoolLine(f *testing.F) {
	for line := range strings.Lines(frozenSpool(f)) {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		if record, err := parseSpoolLine(line); err == nil && record.number < 1 {
			t.Fatal("the database would take it for one that it has")
		}
	})
}
