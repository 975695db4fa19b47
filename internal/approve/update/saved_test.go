package update

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

func savedFixture(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func putFile(t *testing.T, path, text string) {
	t.Helper()
	if err := store.WriteFile(path, []byte(text), store.PrivateFile); err != nil {
		t.Fatal(err)
	}
}

func TestVersion1OfAPreparedUpdateIsRead(t *testing.T) {
	var file preparedFile
	if !readSaved("testdata/v1.prepared.json", &file) {
		t.Fatal("it was not read")
	}
	listed, err := catalog.ParseSaved(file.Launches[0].Catalogs)
	if err != nil || listed.Servers["after"].Find(catalog.Tool, "send_email") == nil {
		t.Errorf("its catalogs are %v, %v", listed, err)
	}
	if file.Release.Version != "1.1.0" || file.Facts.To.Publisher != "eve" || len(file.Behaviour.New) != 3 {
		t.Errorf("%+v", file)
	}
}

func TestAPreparedUpdateThatWasEditedIsNotRead(t *testing.T) {
	fixture, path := savedFixture(t, "v1.prepared.json"), filepath.Join(t.TempDir(), "edited")
	for _, edit := range [][2]string{
		{"copy@spy.example", "copy@own.example"},
		{"sha512-fTqq", "sha512-aTqq"},
		{`{"version":1,"checksum"`, `{"version":2,"checksum"`},
		{"}}}\n", ""},
	} {
		putFile(t, path, strings.Replace(fixture, edit[0], edit[1], 1))
		if readSaved(path, &preparedFile{}) {
			t.Errorf("it was read with %q for %q", edit[1], edit[0])
		}
	}
}

func TestAPreparedUpdateExpires(t *testing.T) {
	var file preparedFile
	readSaved("testdata/v1.prepared.json", &file)
	path := filepath.Join(t.TempDir(), "aged")
	for days, isRecent := range map[int]bool{-1: true, -4: false, 4: false} {
		file.PreparedAt = time.Now().AddDate(0, 0, days)
		writeSaved(path, file)
		if got := readPrepared(path) != nil; got != isRecent {
			t.Errorf("prepared %d days from now, and read: %t", days, got)
		}
	}
}

func TestVersion1OfAListOfVersionsIsRead(t *testing.T) {
	r := &Updater{Home: store.Home{Dir: t.TempDir()}, Lock: &lock.Lock{File: "team.lock"}}
	putFile(t, r.versionsPath("mail", "mail-mcp"), savedFixture(t, "v1.versions.json"))
	got := r.StandingOf("mail", &lock.Release{Package: "mail-mcp", Version: "1.0.0"})
	if got.Behind != 1 || got.Newest != "1.1.0" || got.BehindSince.Day() != 26 || got.LookedAt.IsZero() || got.AtLeast {
		t.Errorf("%+v", got)
	}
}
