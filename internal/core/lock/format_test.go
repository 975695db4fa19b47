package lock_test

import (
	"bytes"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

func frozenLock(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/lock-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestVersion1IsReadAndWrittenByteForByte(t *testing.T) {
	l, err := lock.Parse(frozenLock(t))
	if err != nil {
		t.Fatal(err)
	}
	ops := l.Servers["ops"]
	pin := ops.Pin(catalog.Tool, "get_uptime")
	pinRead := pin.Hold && len(pin.Variants) == 2
	serverRead := len(ops.Catalog().All()) == 5 && len(ops.Rejected) == 1
	if !l.RequireTerminal || !pinRead || !serverRead || !l.Servers["ops@project"].Hold {
		t.Errorf("read %+v", ops)
	}
	if written, err := l.Marshal(); err != nil || !bytes.Equal(written, frozenLock(t)) {
		t.Errorf("got %v:\n%s", err, written)
	}
}

func TestDigestsFromAnotherRecipeDoNotCount(t *testing.T) {
	l, err := lock.Parse(regexp.MustCompile(`sha256-[\w-]+`).ReplaceAll(frozenLock(t), []byte("md5-0")))
	if err != nil {
		t.Fatal(err)
	}
	approved := l.Servers["ops"].Pin(catalog.Tool, "get_uptime").Approved()
	if approved.Digest != catalog.Sum(approved.JSON) {
		t.Errorf("the digest is %s", approved.Digest)
	}
}

func TestADamagedLockIsAnErrorThatQuotesNothing(t *testing.T) {
	for text, want := range map[string]string{
		``:                               "empty",
		`null`:                           "not a lock",
		`{"mcpServers":{}}`:              "not a lock",
		`{"version":99,"SECRET":1}`:      "newer",
		"{\n<<<<<<< SECRET\n":            "line 2: it has unresolved merge",
		"{\"version\":1,\n\"SECRET\":1}": "line 2: unknown field",
		`{"version":1,"servers":{"SECRET":{},"SECRET":{}}}`:                              "repeated",
		`{"version":1,"servers":{"SECRET":null}}`:                                        "null",
		`{"version":1,"servers":{"a":{"tools":{"SECRET":{"digest":"x"}}}}}`:              "no usable definition",
		`{"version":1,"servers":{"a":{"tools":{"b":{"definition":{"name":"SECRET"}}}}}}`: "another name",
	} {
		_, err := lock.Parse([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(frozenLock(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		l, err := lock.Parse(data)
		if err != nil {
			return
		}
		written, err := l.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		again, err := lock.Parse(written)
		if err != nil {
			t.Fatalf("%s does not read back: %v", written, err)
		}
		if rewritten, _ := again.Marshal(); !bytes.Equal(written, rewritten) {
			t.Errorf("%s\nbecame %s", written, rewritten)
		}
	})
}

// readByteForByte reads a fixture, and checks that it is written back the same.
func readByteForByte(t *testing.T, path string) *lock.Lock {
	t.Helper()
	frozen, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	l, err := lock.Parse(frozen)
	if err != nil {
		t.Fatal(err)
	}
	if written, err := l.Marshal(); err != nil || !bytes.Equal(written, frozen) {
		t.Errorf("got %v:\n%s", err, written)
	}
	return l
}

func TestVersion2IsReadAndWrittenByteForByte(t *testing.T) {
	l := readByteForByte(t, "testdata/lock-v2.json")
	for key, isOld := range map[string]bool{"settings": false, "twin": false, "old": true} {
		if old := l.Servers[key].OldLaunches(); len(old) > 0 != isOld {
			t.Errorf("%s has %d old launches", key, len(old))
		}
	}
	delete(l.Servers, "settings")
	if written, _ := l.Marshal(); !bytes.Contains(written, []byte(`"version": 1`)) {
		t.Errorf("without the launch that needs version 2, it is:\n%s", written)
	}
}

func TestReleasesAreReadAndWrittenByteForByte(t *testing.T) {
	l := readByteForByte(t, "testdata/releases-v2.json")
	release := l.Servers["notes"].Releases[0]
	scripts := release.WithScripts()
	if len(scripts) != 1 || scripts[0].Condition != "os=darwin" || release.Tree[2].Name() != "uuid" {
		t.Errorf("its tree is read as %+v", release.Tree)
	}
}

func TestSkillsAndPagesAreReadAndWrittenByteForByte(t *testing.T) {
	l := readByteForByte(t, "testdata/resources-v3.json")
	pins := l.Servers["w"]
	if !pins.Pin(catalog.ResourceContent, "ui://w/page.html").Approved().IsPage() {
		t.Error("the page is not read as one")
	}
	for _, kind := range catalog.ResourceKinds {
		for _, name := range pins.Names(kind) {
			pins.Unpin(kind, name)
		}
	}
	if !pins.RecordsResources() || l.NeededVersion() != 1 || len(pins.Rejected) > 0 {
		t.Errorf("the mark alone is read as %+v", pins)
	}
}

func TestFilesAreReadAndWrittenByteForByte(t *testing.T) {
	l := readByteForByte(t, "testdata/files-v3.json")
	pins := l.Servers["skill:pdf"]
	if text := pins.Pin(catalog.File, "SKILL.md").Approved().Description(); !pins.IsAddon() || text != "Read PDFs.\n" {
		t.Errorf("its text is read as %q", text)
	}
	written, _ := l.Marshal()
	for _, name := range []string{`../x`, `/x`, `a\\..\\..\\x`} {
		if _, err := lock.Parse(bytes.ReplaceAll(written, []byte("notes.md"), []byte(name))); err == nil {
			t.Errorf("a file may be called %s", name)
		}
	}
}
