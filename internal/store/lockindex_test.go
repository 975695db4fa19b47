package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// indexedLock pins the tool "uptime" on two servers: as "Approved." on ops, and as "Reworded." on lab.
type indexedLock struct {
	t                  *testing.T
	home               Home
	path               string
	approved, reworded catalog.Definition
}

func newIndexedLock(t *testing.T) *indexedLock {
	dir := t.TempDir()
	x := &indexedLock{t: t, home: Home{Dir: dir}, path: filepath.Join(dir, "team.lock")}
	x.approved, _ = catalog.Parse(catalog.Tool, []byte(mock.Tool("uptime", "Approved.")))
	x.reworded, _ = catalog.Parse(catalog.Tool, []byte(mock.Tool("uptime", "Reworded.")))
	_, err := x.home.UpdateLock(x.path, func(l *lock.Lock) ([]News, error) {
		testkit.Check(t, l.Server("lab").Approve(x.reworded))
		return nil, l.Server("ops").Approve(x.approved)
	})
	testkit.Check(t, err)
	return x
}

func (x *indexedLock) view() LockView {
	view, err := x.home.ViewLock(x.path, lock.Selection{Servers: func(key string) bool { return key == "ops" }})
	testkit.Check(x.t, err)
	return view
}

// usesIndex reports whether a view leaves out the server that was not asked for.
func (x *indexedLock) usesIndex() bool { return x.view().Servers["lab"] == nil }

func (x *indexedLock) wantOnlyTheApprovedTool() {
	x.t.Helper()
	pin := x.view().Servers["ops"].Pin(catalog.Tool, "uptime")
	if !pin.Has(x.approved.Digest) || pin.Has(x.reworded.Digest) {
		x.t.Errorf("got the pin %+v", pin)
	}
}

func (x *indexedLock) editLock(edit func(text string) string) {
	text, err := os.ReadFile(x.path)
	testkit.Check(x.t, err)
	testkit.Check(x.t, os.WriteFile(x.path, []byte(edit(string(text))), PrivateFile))
}

func (x *indexedLock) editIndex(edit func(spans map[string]span)) {
	index, ok := x.home.readIndex(x.path)
	if !ok {
		x.t.Fatal("the lock has no index")
	}
	edit(index.Servers)
	data, err := jsontree.Marshal(index)
	testkit.Check(x.t, err)
	testkit.Check(x.t, writeDerived(x.home.indexPath(x.path), data))
}

func TestAnEditedIndexApprovesNothing(t *testing.T) {
	for name, spanOfOps := range map[string]func(lab, ops span) span{
		"another server's entry": func(lab, _ span) span { return lab },
		"both entries":           func(lab, ops span) span { return span{lab[0], ops[1]} },
		"cut short":              func(_, ops span) span { return span{ops[0], ops[1] - 1} },
		"empty":                  func(_, _ span) span { return span{} },
		"backwards":              func(_, _ span) span { return span{9, 1} },
		"before the start":       func(_, _ span) span { return span{-1, 1} },
		"past the end":           func(_, _ span) span { return span{0, 1 << 62} },
	} {
		t.Run(name, func(t *testing.T) {
			x := newIndexedLock(t)
			x.editIndex(func(spans map[string]span) { spans["ops"] = spanOfOps(spans["lab"], spans["ops"]) })
			x.wantOnlyTheApprovedTool()
		})
	}
}

func TestAnIndexCannotPinAServer(t *testing.T) {
	x := newIndexedLock(t)
	x.editIndex(func(spans map[string]span) { spans["new"] = spans["ops"] })
	view, err := x.home.ViewLock(x.path, lock.Selection{})
	if err != nil || view.Servers["new"] != nil || len(view.Keys) != 2 {
		t.Errorf("got the servers %q, %v", view.Keys, err)
	}
}

func TestDigestsComeFromTheTextAlsoThroughTheIndex(t *testing.T) {
	x := newIndexedLock(t)
	x.editLock(strings.NewReplacer(string(x.approved.Digest), string(x.reworded.Digest)).Replace)
	testkit.Eventually(t, "an index of the edited lock", x.usesIndex)
	x.wantOnlyTheApprovedTool()
}

// A cache of version 1 held a copy of the pins.
func TestAnOlderCacheIsNotRead(t *testing.T) {
	x := newIndexedLock(t)
	current, err := stampOf(x.path)
	testkit.Check(t, err)
	written, err := jsontree.Marshal(current)
	testkit.Check(t, err)
	header := `{"version":1,"stamp":` + string(written) + `,"sections":{}}`
	testkit.Check(t, writeDerived(x.home.indexPath(x.path), []byte(header+"\n")))
	x.wantOnlyTheApprovedTool()
	testkit.Eventually(t, "a new index", x.usesIndex)
}

func TestALockIsIndexedHoweverItIsLaidOut(t *testing.T) {
	for name, layout := range map[string]*strings.Replacer{
		"CRLF":        strings.NewReplacer("\n", "\r\n"),
		"one line":    strings.NewReplacer("\n", "", "  ", ""),
		"escaped key": strings.NewReplacer(`"ops"`, `"\u006fps"`),
	} {
		t.Run(name, func(t *testing.T) {
			x := newIndexedLock(t)
			x.editLock(layout.Replace)
			testkit.Eventually(t, "an index", x.usesIndex)
			x.wantOnlyTheApprovedTool()
		})
	}
}
