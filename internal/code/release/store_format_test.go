//go:build unix

package release

import (
	"errors"
	"os"
	"testing"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/testkit"
)

// The files in testdata/store-v1 are frozen: every later mcptack must read them.
func (x *storeRig) putFixture(name, path string) {
	x.t.Helper()
	text, err := os.ReadFile("testdata/store-v1/" + name)
	testkit.Check(x.t, err)
	x.write(path, string(text))
}

func TestVersion1OfARecordIsRead(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	c.Close()
	x.putFixture("record.json", c.copyDir.path(recordFile))
	x.write(x.in(c, "fetched.node"), "")
	x.overwrite(x.in(c, "dist/tool.js"), "edited")
	x.want("edits", x.inspect("1").Files, "[node_modules/notes/dist/tool.js]")
	x.want("bytes", x.inspect("1").Bytes, 61)
	stored := x.pkg().copies()[0]
	stored.loadRecord()
	x.want("overwritten", stored.record.Overwritten, "[node_modules/notes/seed.json]")
}

func TestVersion1OfTheDataIsRead(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	npx := x.npxInstalls("1")
	x.putFixture("data.json", x.data("data.json"))
	x.putFixture("state.json", npx+"/.mcptack-eba729adadff1fdaeed90a7d.json")
	x.write(x.data("files", "node_modules/notes/notes.jsonl"), "first\nsecond\nours\n")
	x.write(npx+"/notes.jsonl", "second\ntheirs\n")
	x.want("told again", x.handBack(), "[]")
	x.want("merged", x.read(npx+"/notes.jsonl"), "second\nours\ntheirs\n")
}

func TestVersion1OfTheUsesIsRead(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	x.putFixture("uses.json", x.store.home.Path("releases", "uses.json"))
	all, err := x.store.readUsage()
	testkit.Check(t, err)
	u := all.of("/work/project/mcp.lock", "notes")
	x.want("seen", u.Seen.Unix(), 1798694412)
	x.want("current", u.Current, "[ca978112ca1bbdcafac231b3]")
	x.want("previous", u.Previous, "[3e23e8160039594a33894f65]")
	x.want("offered", u.Offered, "map[2e7d2c03a9507ae265ecf5b5:1.2.0]")
}

func TestWhatANewerProgramStoredIsLeftAlone(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	c.Close()
	x.write(c.copyDir.path(recordFile), `{"version": 2}`)
	x.store.Prune()
	x.want("its copy", exists(c.Dir), true)
	x.write(x.data("data.json"), `{"version": 2}`)
	_, err := x.store.Install(t.Context(), x.request(), x.release("1"))
	x.want("a start", errors.Is(err, storefile.ErrNewer), true)
}
