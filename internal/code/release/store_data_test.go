//go:build unix

package release

import (
	"fmt"
	"math/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
)

// A writing is how a server saves a file.
type writing bool

const (
	inPlace    writing = false
	byRenaming writing = true
)

// remember adds a word to a file as a server does, on a line of its own if the file is one of lines. Each write is
// later than all before, however coarse the clock is.
func (x *storeRig) remember(path, word string, how writing) {
	x.t.Helper()
	content, target := x.read(path)+word+" ", path
	if strings.HasSuffix(path, ".jsonl") || strings.HasSuffix(path, "server-memory/dist/memory.json") {
		content = x.read(path) + word + "\n"
	}
	if how == byRenaming {
		target += ".tmp"
	}
	x.write(target, content)
	x.write(x.dir+"/writes", x.read(x.dir+"/writes")+".")
	at := time.Now().Add(time.Duration(len(x.read(x.dir+"/writes"))) * time.Minute)
	testkit.Check(x.t, os.Chtimes(target, at, at))
	testkit.Check(x.t, os.Rename(target, path))
}

// npxInstalls replaces the package in npx's folder, and returns the package's folder.
func (x *storeRig) npxInstalls(version string) string {
	modules := filepath.Join(x.request().runnerFolders()[0].dir, "node_modules")
	testkit.Check(x.t, os.RemoveAll(modules))
	x.write(x.dir+"/installs", x.read(x.dir+"/installs")+".")
	at := testkit.LongAgo.Add(time.Duration(len(x.read(x.dir+"/installs"))) * time.Hour)
	files := x.shipped(version)
	files["only-in-"+version+".json"] = "shipped"
	files[strings.Repeat("../", strings.Count(x.name, "/")+1)+".package-lock.json"] = "{}"
	for name, content := range files {
		x.write(filepath.Join(modules, x.name, name), content)
		testkit.Check(x.t, os.Chtimes(filepath.Join(modules, x.name, name), at, at))
	}
	return filepath.Join(modules, x.name)
}

func (x *storeRig) collect(pkg *packageDir, r *Request) {
	_, err := pkg.withMutex(r, nil, func(p *lockedPackage) { p.collectAll() })
	testkit.Check(x.t, err)
}

func savedFiles(pkg *packageDir) (names []string) {
	storefile.Walk(pkg.dataDir.SavedFolder(), func(name string, _ os.FileMode) { names = append(names, name) })
	return names
}

func (x *storeRig) handBack() string { return fmt.Sprint(x.store.HandBack(x.t.Context(), x.request())) }

func TestDataGoesFromReleaseToReleaseAndCodeDoesNot(t *testing.T) {
	t.Parallel()
	data := []string{"dist/memory.json", "seed.json", "state/2026/a b.bin", "token", "../dep/cache.db",
		"state/notes.db", "state/notes.db-wal", "browser/profile.json"}
	own := []string{"browser/1/linux/chrome", "browser/1/COMPLETE", "browser/1/x.js", "bin/helper", "dist/fast.node",
		"dist/__pycache__/x.pyc", "../.cache/x.js", "dist/.cache/compiled.js", "dist/memory.json.1234.tmp"}
	for _, end := range []func(*Copy){(*Copy).Close, func(c *Copy) { c.lease.unlock() }} {
		x := newStoreRig(t)
		c := x.install("2")
		for _, name := range data {
			x.write(x.in(c, name), "data "+name)
		}
		for _, name := range own {
			x.write(x.in(c, name), "")
		}
		testkit.Check(t, os.Chmod(x.in(c, "browser/1/linux/chrome"), 0o755))
		testkit.Check(t, os.Chmod(x.in(c, "bin/helper"), 0o755))
		end(c)
		for _, version := range []string{"1", "2", "1", "2"} {
			x.want("edits", x.inspect("2").Files, "[]")
			c := x.install(version)
			x.want("notes", c.Notes, "[]")
			for _, name := range data {
				x.want(name, x.read(x.in(c, name)), "data "+name)
			}
			for _, name := range own {
				x.want(name+" in "+version, exists(x.in(c, name)), version == "2")
			}
			end(c)
		}
		x.want("fetches", x.count("fetch"), 2)

		c = x.install("1")
		testkit.Check(t, os.Remove(x.in(c, "token")))
		end(c)
		x.want("a deleted file", exists(x.in(x.install("2"), "token")), false)
	}
}

func TestDataNeverTakesThePlaceOfAnotherReleasesCode(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	for _, name := range []string{"dist/tool", "bin/cli", "dist/index.js", "dist/new.js", "../.bin/git", "../other"} {
		x.write(x.data("files", "node_modules/notes", name), "from a withdrawn release")
	}
	npx := x.npxInstalls("1")
	c := x.install("1")
	x.handBack()
	for _, dir := range []string{c.Dir, filepath.Dir(npx)} {
		storefile.Walk(dir, func(name string, _ os.FileMode) {
			x.want(name, strings.Contains(x.read(dir+"/"+name), "withdrawn"), false)
		})
	}
}

func TestAShippedFileThatTheServerWritesToIsData(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	x.write(x.in(c, "seed.json"), "mine")
	x.want("state", x.inspect("1").State, Whole)
	c.Close()
	c = x.install("2")
	x.want("in the next release", x.read(x.in(c, "seed.json")), "mine")
	c.Close()
	x.want("its state", x.inspect("2").State, Whole)
}

func TestWhatAPersonDeletes(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		folder func(*storeRig, *Copy) string
		want   string
	}{
		"the saved files": {func(x *storeRig, _ *Copy) string { return x.data("files") }, ""},
		"all of data":     {func(x *storeRig, _ *Copy) string { return x.data() }, "theirs mine "},
		"the releases":    {func(x *storeRig, _ *Copy) string { return x.pkg().dir }, "theirs mine "},
		"the code":        {func(x *storeRig, c *Copy) string { return x.in(c, "") }, "theirs mine "},
		"the home":        {func(x *storeRig, _ *Copy) string { return x.store.home.Dir }, "theirs mine "},
		"npx's folder":    {func(x *storeRig, _ *Copy) string { return x.dir + "/.npm" }, "theirs mine "},
	} {
		x := newStoreRig(t)
		x.remember(x.npxInstalls("1")+"/memory.jsonl", "theirs", inPlace)
		c := x.install("1")
		x.remember(x.in(c, "memory.jsonl"), "mine", inPlace)
		c.Close()
		x.handBack()
		testkit.Check(t, os.RemoveAll(test.folder(x, c)))
		got := x.read(x.in(x.install("1"), "memory.jsonl"))
		x.want("after deleting "+name, strings.ReplaceAll(got, "\n", " "), test.want)
	}
}

func TestLinesThatTwoReleasesWroteAreMerged(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	old := x.install("1")
	x.write(x.in(old, "notes.jsonl"), "stays\nold deletes\nnew deletes")
	updated := x.install("2")
	x.write(x.dir+"/next", "stays\nold deletes\nnew adds")
	testkit.Check(t, os.Rename(x.dir+"/next", x.in(updated, "notes.jsonl")))
	x.write(x.in(old, "notes.jsonl"), "stays\nnew deletes\nold adds\n")
	updated.Close()
	old.Close()
	for _, version := range []string{"1", "2"} {
		c := x.install(version)
		lines := strings.Split(strings.TrimSpace(x.read(x.in(c, "notes.jsonl"))), "\n")
		slices.Sort(lines)
		x.want("lines", strings.Join(lines, ", "), "new adds, old adds, stays")
		c.Close()
	}
	x.want("conflicts", x.inspect("2").Conflicts, "[]")
}

func TestTwoReleasesAtOnce(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, writes     string // a capital writes by renaming
		winner, conflict string
	}{
		{"in place", "onon", "0 o n o n ", ""},
		{"the old one renames", "OnOn", "0 O n O n ", ""},
		{"only the new one writes", "NN", "0 N N ", ""},
		{"both rename", "NO", "0 O ", "0 N "},
		{"both rename, the new one last", "NON", "0 N N ", "0 O "},
	} {
		x := newStoreRig(t)
		old := x.install("1")
		x.remember(x.in(old, "memory.json"), "0", inPlace)
		copies := map[string]*Copy{"o": old, "n": x.install("2")}
		for _, write := range strings.Split(test.writes, "") {
			x.remember(x.in(copies[strings.ToLower(write)], "memory.json"), write, writing(write < "a"))
		}
		old.Close()
		copies["n"].Close()
		x.want(test.name, x.read(x.in(x.install("2"), "memory.json")), test.winner)
		kept := ""
		for _, path := range x.inspect("2").Conflicts {
			kept += x.read(path)
		}
		x.want(test.name, kept, test.conflict)
		x.want("told", len(old.Notes)+len(copies["n"].Notes) > 0, kept != "")
	}
}

func TestADatabaseIsNeverPartedFromItsLog(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"notes.db", "notes"} {
		x := newStoreRig(t)
		c := x.install("1")
		x.remember(x.in(c, name), "ours", inPlace)
		x.remember(x.in(c, name+"-wal"), "our log", inPlace)
		second := x.install("2")
		x.want("a link to the log", storefile.IsPresent(x.in(second, name+"-wal")), false)
		second.Close()
		c.lease.unlock()
		x.remember(x.npxInstalls("1")+"/"+name, "theirs", inPlace)

		c = x.install("1")
		x.want("database and log", x.read(x.in(c, name))+x.read(x.in(c, name+"-wal")), "ours our log ")
		x.want("the other", x.read(x.inspect("1").Conflicts[0]), "theirs ")

		// The log is gone after a checkpoint, and must not stay beside the next version.
		x.remember(x.in(c, name), "checkpoint", inPlace)
		testkit.Check(t, os.Remove(x.in(c, name+"-wal")))
		c.Close()
		c = x.install("2")
		x.want("in the next release", x.read(x.in(c, name))+x.read(x.in(c, name+"-wal")), "ours checkpoint ")
	}
}

func TestMemoryGoesBackToAReleaseThatNeverRanHere(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	x.name = "@modelcontextprotocol/server-memory"
	x.remember(x.npxInstalls("2026.1.26")+"/dist/memory.jsonl", "mine", byRenaming)
	c := x.install("2025.4.25")
	x.remember(x.in(c, "dist/memory.json"), "more", inPlace)
	c.Close()
	npx := x.npxInstalls("0.6.2")
	x.handBack()
	x.want("under npx", x.read(npx+"/dist/memory.json"), "mine\nmore\n")
}

func TestMemoryKeepsTheNameThatItsEntryChose(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	x.name = "@modelcontextprotocol/server-memory"
	c := x.install("2025.9.25")
	x.write(x.in(c, "dist/memory.json"), "mine")
	c.Close()
	r := x.request()
	r.Endpoint.Env = append(r.Endpoint.Env, "MEMORY_FILE_PATH=./memory.json")
	c, err := x.store.Install(t.Context(), r, x.release("2026.8.31"))
	testkit.Check(t, err)
	defer c.Close()
	x.want("data", x.read(x.in(c, "dist/memory.json")), "mine")
}

func TestAnUndoReachesMemoryWhileItsOldReleaseStillRuns(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	x.name = "@modelcontextprotocol/server-memory"
	old := x.install("2025.9.25")
	x.remember(x.in(old, "dist/memory.json"), "old", inPlace)
	updated := x.install("2026.8.31")
	x.remember(x.in(updated, "dist/memory.jsonl"), "new", byRenaming)
	updated.Close()
	x.want("data", x.read(x.in(old, "dist/memory.json")), "old\nnew\n")
}

func TestDataComesFromNPXAndGoesBack(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	x.want("before any freeze", x.handBack(), "[]")
	x.want("a home folder", exists(x.store.home.Dir), false)
	npx := x.npxInstalls("0")
	x.remember(npx+"/memory.json", "a", inPlace)
	x.remember(npx+"/gone-here.json", "a", inPlace)
	x.remember(npx+"/gone-there.json", "a", inPlace)
	x.write(npx+"/dist/made.js", "code")
	x.install("1").Close()
	x.remember(npx+"/memory.json", "still-running", inPlace)

	c := x.install("1")
	x.want("frozen", x.read(x.in(c, "memory.json")), "a still-running ")
	x.want("not data", exists(x.in(c, "only-in-0.json")) || exists(x.in(c, "dist/made.js")), false)
	x.remember(x.in(c, "memory.json"), "b", byRenaming)
	testkit.Check(t, os.Remove(x.in(c, "gone-here.json")))
	x.want("told", strings.Contains(x.handBack(), "was copied to npx's own folder"), true)
	x.want("unfrozen", x.read(npx+"/memory.json"), "a still-running b ")
	x.want("a second time", x.handBack(), "[]")
	x.remember(x.in(c, "memory.json"), "c", byRenaming)
	c.Close()
	x.want("after the last frozen server", x.read(npx+"/memory.json"), "a still-running b c ")
	x.want("deleted while frozen", exists(npx, "gone-here.json"), false)

	x.remember(npx+"/memory.json", "d", inPlace)
	testkit.Check(t, os.Remove(npx+"/gone-there.json"))
	c = x.install("2")
	x.want("frozen again", x.read(x.in(c, "memory.json")), "a still-running b c d ")
	x.want("deleted under npx", exists(x.in(c, "gone-there.json")), false)
	x.want("conflicts", x.inspect("2").Conflicts, "[]")
	c.Close()

	// When npx empties its folder, the person has deleted nothing, and what is written there next starts from nothing.
	x.npxInstalls("3")
	c = x.install("2")
	x.want("after npx's upgrade", x.read(x.in(c, "memory.json")), "a still-running b c d ")
	c.Close()
	x.handBack()
	x.remember(x.npxInstalls("4")+"/memory.json", "afresh", inPlace)
	x.want("ours", x.read(x.in(x.install("2"), "memory.json")), "a still-running b c d ")
	x.want("the other", x.read(x.inspect("2").Conflicts[0]), "afresh ")
}

func TestAHandBackWithNowhereToGoSaysSoAndIsTriedAgain(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	x.write(x.in(c, "memory.json"), "mine")
	c.lease.unlock()
	x.want("told", strings.Contains(x.handBack(), "The data is safe in "+x.data("files")), true)
	npx := x.npxInstalls("2")
	x.handBack()
	x.want("data", x.read(npx+"/memory.json"), "mine")
}

func TestAHandBackRunsNoInstallScriptAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	x.npxInstalls("1")
	c := x.install("1")
	x.remember(x.in(c, "notes.db"), "mine", inPlace)
	c.Close()
	x.write(x.dir+"/latest", "2-built")
	x.want("told", strings.Contains(x.handBack(), "npx has yet to install 2-built"), true)
	npx := x.npxInstalls("2-built")
	x.remember(npx+"/notes.db", "empty", inPlace)
	x.handBack()
	x.want("data", x.read(npx+"/notes.db"), "mine ")
}

func TestDataComesFromUVAndGoesBack(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	r, err := Read(transport.Endpoint{Command: "uvx", Args: []string{"My.Notes"}, Env: []string{"HOME=" + x.dir}})
	testkit.Check(t, err)
	site := x.dir + "/.cache/uv/archive-v0/abc/lib/python3.9/site-packages/"
	testkit.Check(t, os.Symlink("../../archive-v0/abc", x.inFolder(x.dir+"/.cache/uv/environments-v2/one/two")))
	record := ""
	for _, name := range []string{"my_notes/__init__.py", "my_notes/seed.json", "my_notes/same.json"} {
		x.write(site+name, "shipped")
		record += name + ",sha256=" + storefile.Sum(site+name) + ",7\n"
	}
	x.write(site+"my_notes-1.0.dist-info/RECORD", record+"my_notes-1.0.dist-info/RECORD,,\n../../../bin/x,,\n")
	for _, name := range []string{"seed.json", "notes.db", "made.py", "__pycache__/x.pyc"} {
		x.remember(site+"my_notes/"+name, "mine", inPlace)
	}
	pkg := x.store.packageOf("pypi", "my-notes")
	x.collect(pkg, r)
	names := savedFiles(pkg)
	x.want("data", names, "[site-packages/my_notes/notes.db site-packages/my_notes/seed.json]")

	x.remember(filepath.Join(pkg.dataDir.SavedFolder(), names[0]), "more", inPlace)
	x.store.HandBack(t.Context(), r)
	x.want("under uvx", x.read(site+"my_notes/notes.db"), "mine more ")

	// For a newer version, uvx makes another environment.
	site = x.dir + "/.cache/uv/environments-v2/one/three/lib/python3.9/site-packages/"
	x.write(site+"my_notes-1.1.dist-info/RECORD", "my_notes/__init__.py,,\n")
	x.remember(site+"my_notes/notes.db", "empty", inPlace)
	x.store.HandBack(t.Context(), r)
	x.want("in the new environment", x.read(site+"my_notes/notes.db"), "mine more ")
}

// Whatever happens, each word that a server was told is in its file or in a conflict. It is in the file if that can be
// merged, or if the server never runs as two releases at once.
func TestNoStoryLosesAWord(t *testing.T) {
	t.Parallel()
	for seed := range int64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			x, random, mayOverlap := newStoreRig(t), rand.New(rand.NewSource(seed)), seed%3 > 0
			name := []string{"memory.json", "seed.json", "a.jsonl", "a.jsonl"}[seed%4]
			var running []*Copy
			var words []string
			version := "1"
			for step := range 50 {
				i := random.Intn(max(len(running), 1))
				switch action := random.Intn(10); {
				case action < 2 || len(running) == 0:
					if mayOverlap || len(running) == 0 {
						version = fmt.Sprint(1 + random.Intn(3))
					}
					running = append(running, x.install(version))
				case action < 6:
					words = append(words, fmt.Sprint("w", step))
					x.remember(x.in(running[i], name), words[len(words)-1], writing(random.Intn(2) == 0))
				case action == 6:
					running[i].lease.unlock()
					running = slices.Delete(running, i, i+1)
				case action == 7:
					x.store.Prune()
				default:
					running[i].Close()
					running = slices.Delete(running, i, i+1)
				}
			}
			for _, c := range running {
				c.Close()
			}
			all := x.read(x.in(x.install("4"), name))
			for _, path := range x.inspect("4").Conflicts {
				x.want("a conflict", mayOverlap && name != "a.jsonl", true)
				all += x.read(path)
			}
			for _, word := range words {
				x.want(word, strings.Contains(strings.ReplaceAll(all, "\n", " "), word+" "), true)
			}
		})
	}
}

// Loggers keep a link to their newest file, and a browser's profile has one as its lock.
func TestALinkDoesNotMakeADownloadOfTheDataAroundIt(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	x.write(x.in(c, "profile/Cookies"), "mine")
	testkit.Check(t, os.Symlink("host-1234", x.in(c, "profile/SingletonLock")))
	c.Close()
	x.want("state", x.inspect("1").State, Whole)
	x.store.Prune()
	x.want("data", x.read(x.in(x.install("2"), "profile/Cookies")), "mine")
}

func TestAFileThatIsOnlyNamedLikeADatabasesLogIsData(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	x.write(x.in(c, "notes/work/monday"), "a folder is no database")
	x.write(x.in(c, "notes/work-journal"), "mine")
	c.Close()
	x.want("data", x.read(x.in(x.install("2"), "notes/work-journal")), "mine")
}

func TestAFileBrowsersNotesAreNeitherEditsNorData(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	c.Close()
	for _, name := range []string{".DS_Store", "../.bin/.DS_Store", "Thumbs.db", "../.bin/desktop.ini"} {
		x.write(x.in(c, name), "icons")
	}
	x.want("edits", x.inspect("1").Files, "[]")
	x.install("1").Close()
	x.want("data", savedFiles(x.pkg()), "[]")
}

func TestResettingDataBringsBackWhatWasShipped(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	x.write(x.in(c, "seed.json"), "mine")
	c.Close()
	x.install("2").Close()
	testkit.Check(t, os.RemoveAll(x.data("files")))
	for _, version := range []string{"1", "2"} {
		c = x.install(version)
		x.want("the shipped file", x.read(x.in(c, "seed.json")), "seed "+version)
		x.want("notes", c.Notes, "[]")
		c.Close()
	}
}

// Unlike npx, "uv tool upgrade" keeps the folder, and so the state that we keep in it.
func TestAnUpgradeOfAUVToolDoesNotOverwriteData(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	r, err := Read(transport.Endpoint{Command: "uvx", Args: []string{"notes"}, Env: []string{"HOME=" + x.dir}})
	testkit.Check(t, err)
	site := x.dir + "/.local/share/uv/tools/notes/lib/python3.9/site-packages/"
	pkg := x.store.packageOf("pypi", "notes")
	upgrade := func() {
		x.write(site+"notes/seed.json", "shipped ")
		x.remember(site+"notes-1.0.dist-info/RECORD", "notes/seed.json,,\n", inPlace)
	}
	upgrade()
	x.remember(site+"notes/seed.json", "mine", inPlace)
	x.collect(pkg, r)
	upgrade()
	x.collect(pkg, r)
	x.want("data", x.read(filepath.Join(pkg.dataDir.SavedFolder(), "site-packages/notes/seed.json")), "shipped mine ")
}

// npm installs into the nearest folder that has a package.json or a node_modules, which may be the user's home.
func TestAHandBackInstallsOnlyInNPXsFolder(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	x.write(x.in(c, "memory.json"), "mine")
	c.Close()
	x.write(x.dir+"/latest", "2.0.0")
	x.putProgram("node", "")
	x.putProgram("npm", "test -f package.json && echo own folder > "+x.dir+"/installed")
	x.handBack()
	x.want("npm's project", x.read(x.dir+"/installed"), "own folder\n")
}

func TestAHandBackGivesNoAdviceThatCannotWork(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	x.write(x.in(c, "memory.json"), "mine")
	c.Close()
	r, err := Read(transport.Endpoint{Command: "bunx", Args: []string{"notes"}})
	testkit.Check(t, err)
	x.want("told", x.store.HandBack(t.Context(), r), "[notes starts without the data that it kept beside its code, "+
		"since bunx has no lasting folder for it. The data is safe in "+x.data("files")+".]")
}
