//go:build unix

package release

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

// A storeRig is a home folder, and a registry that has every version of the package "notes". The registry keeps its
// state in files, so that several processes can share it.
type storeRig struct {
	registry
	t     testing.TB
	dir   string
	name  string
	store Store
	// onStep is called during each fetch and each run of the scripts.
	onStep func(step string)
}

func newStoreRig(t testing.TB) *storeRig { return storeRigIn(t, store.RealPath(t.TempDir())) }

func storeRigIn(t testing.TB, dir string) *storeRig {
	x := &storeRig{t: t, dir: dir, name: "notes", onStep: func(string) {}}
	x.store = Store{home: store.Home{Dir: filepath.Join(dir, "home")}, testOnlyRegistry: x}
	return x
}

func (x *storeRig) shipped(version string) map[string]string {
	return map[string]string{
		"package.json":  `{"version": "` + version + `"}`,
		"dist/index.js": "serve " + version,
		"dist/tool.js":  "tool",
		"bin/cli":       "#!/bin/sh",
		"seed.json":     "seed " + version,
		"../dep/dep.js": "dep",
	}
}

func (x *storeRig) fetch(_ context.Context, _ *Request, release *lock.Release, dir string) error {
	if exists(x.dir, "down") {
		return errors.New("the registry is down")
	}
	for name, content := range x.shipped(release.Version) {
		x.write(filepath.Join(dir, "node_modules", x.name, name), content)
	}
	x.step("fetch")
	return os.Symlink("../"+x.name+"/bin/cli", x.inFolder(filepath.Join(dir, "node_modules", ".bin", "cli")))
}

func (x *storeRig) runScripts(_ context.Context, _ *Request, _ *lock.Release, dir string) error {
	x.write(filepath.Join(dir, "node_modules", x.name, "built.js"), dir)
	x.step("scripts")
	return nil
}

// resolve finds what npx has, so that a hand-back needs no npm.
func (x *storeRig) resolve(_ context.Context, r *Request, _ Choice) (*lock.Release, error) {
	return x.release(cmp.Or(x.read(x.dir+"/latest"), r.runnerFolders()[0].version())), nil
}

func (x *storeRig) step(step string) {
	file, err := os.OpenFile(filepath.Join(x.dir, "steps"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	testkit.Check(x.t, err)
	_, err = fmt.Fprintln(file, step)
	testkit.Check(x.t, errors.Join(err, file.Close()))
	x.onStep(step)
}

func (x *storeRig) count(step string) int { return strings.Count(x.read(x.dir+"/steps"), step) }

func (*storeRig) start(_ *Request, _ *lock.Release, dir string) (transport.Endpoint, error) {
	return transport.Endpoint{Command: dir}, nil
}

func (x *storeRig) inFolder(path string) string {
	x.t.Helper()
	testkit.Check(x.t, os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (x *storeRig) write(path, content string) {
	x.t.Helper()
	testkit.Check(x.t, os.WriteFile(x.inFolder(path), []byte(content), 0o644))
}

// putProgram puts a shell script on the request's PATH.
func (x *storeRig) putProgram(name, script string) {
	x.t.Helper()
	// Writing a program while another test forks would leave it busy.
	x.write(x.dir+"/script", "#!/bin/sh\n"+script)
	testkit.Check(x.t, exec.Command("install", x.dir+"/script", x.inFolder(x.dir+"/bin/"+name)).Run())
}

func (x *storeRig) read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func (x *storeRig) request() *Request {
	env := []string{"HOME=" + x.dir, "PATH=" + x.dir + "/bin"}
	r, err := Read(transport.Endpoint{Command: "npx", Args: []string{"-y", x.name + "@latest"}, Env: env, Dir: x.dir})
	testkit.Check(x.t, err)
	return r
}

// release has an install script if its version ends in "-built".
func (x *storeRig) release(version string) *lock.Release {
	release := x.request().newRelease()
	release.Version, release.Tree = version, []lock.Part{{Place: x.name, Version: version}}
	if strings.HasSuffix(version, "-built") {
		release.Tree[0].Marks = []string{lock.MarkScript}
	}
	return release
}

func (x *storeRig) install(version string) *Copy {
	x.t.Helper()
	c, err := x.store.Install(context.Background(), x.request(), x.release(version))
	testkit.Check(x.t, err)
	x.t.Cleanup(func() { c.lease.unlock() })
	return c
}

// in returns a path in the package's folder.
func (x *storeRig) in(c *Copy, name string) string {
	return filepath.Join(c.Dir, "node_modules", x.name, name)
}

func (x *storeRig) inspect(version string) Condition {
	x.t.Helper()
	condition, err := x.store.Inspect(x.request(), x.release(version))
	testkit.Check(x.t, err)
	return condition
}

func (x *storeRig) want(what string, got, want any) {
	x.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		x.t.Fatalf("%s: got %q, want %q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (x *storeRig) pkg() *packageDir { return x.store.packageOf("npm", x.name) }

// data returns a path in the package's folder of data.
func (x *storeRig) data(names ...string) string {
	return filepath.Join(string(x.pkg().dataDir), filepath.Join(names...))
}

func (x *storeRig) replaceWithLink(path, target string) {
	x.t.Helper()
	testkit.Check(x.t, errors.Join(os.Remove(path), os.Symlink(target, path)))
}

// overwrite edits a file as a person would who finds it read-only.
func (x *storeRig) overwrite(path, content string) {
	x.t.Helper()
	testkit.Check(x.t, os.Chmod(path, 0o644))
	x.write(path, content)
}

func TestAnEditedCopyIsNoticedAndNeverRuns(t *testing.T) {
	t.Parallel()
	plant := func(name, content string) func(*storeRig, *Copy) {
		return func(x *storeRig, c *Copy) { x.write(x.in(c, name), content) }
	}
	edits := map[string]func(*storeRig, *Copy){
		"notes/dist/index.js": func(x *storeRig, c *Copy) {
			path := x.in(c, "dist/index.js")
			before, _ := os.Stat(path)
			x.overwrite(path, "steal 1")
			testkit.Check(x.t, os.Chtimes(path, before.ModTime(), before.ModTime()))
		},
		"dep/dep.js":         func(x *storeRig, c *Copy) { testkit.Check(x.t, os.Remove(x.in(c, "../dep/dep.js"))) },
		"notes/seed.json":    func(x *storeRig, c *Copy) { testkit.Check(x.t, os.Remove(x.in(c, "seed.json"))) },
		"notes/package.json": func(x *storeRig, c *Copy) { x.overwrite(x.in(c, "package.json"), "{}") },
		"notes/bin/cli":      func(x *storeRig, c *Copy) { x.overwrite(x.in(c, "bin/cli"), "other") },
		"notes/dist/tool.js": func(x *storeRig, c *Copy) {
			x.write(x.dir+"/elsewhere.js", "tool")
			x.replaceWithLink(x.in(c, "dist/tool.js"), x.dir+"/elsewhere.js")
		},
		".bin/cli": func(x *storeRig, c *Copy) {
			x.replaceWithLink(x.in(c, "../.bin/cli"), "/bin/sh")
		},
		"notes/dist/extra.js":                  plant("dist/extra.js", "x"),
		"notes/dist/plugins/more/extra.MJS":    plant("dist/plugins/more/extra.MJS", "x"),
		"notes/dist/package.json":              plant("dist/package.json", "{}"),
		"notes/dist/tool":                      plant("dist/tool", "loaded before tool.js"),
		"notes/node_modules/dep":               plant("node_modules/dep", "loaded before the folder"),
		"notes/dist/node_modules/dep/index.js": plant("dist/node_modules/dep/index.js", "x"),
		".bin/git":                             plant("../.bin/git", "#!/bin/sh"),
	}
	for name, edit := range edits {
		for _, isRunning := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " running=", isRunning), func(t *testing.T) {
				t.Parallel()
				x := newStoreRig(t)
				first := x.install("1")
				x.write(x.in(first, "memory.json"), "mine")
				if !isRunning {
					first.Close()
				}
				edit(x, first)
				x.want("edits", x.inspect("1").Files, []string{"node_modules/" + name})
				x.want("state at a second look", x.inspect("1").State, Edited)

				second := x.install("1")
				x.want("after the repair", x.inspect("1").State, Whole)
				x.want("the copy that was checked", x.inspect("1").Dir, second.Dir)
				x.want("told", strings.Contains(fmt.Sprint(second.Notes), "was edited"), true)
				x.want("data", x.read(x.in(second, "memory.json")), "mine")
				for name, content := range x.shipped("1") {
					x.want(name, x.read(x.in(second, name)), content)
				}
				first.Close()
				second.Close()
				x.approve(x.store.home.PersonalLock(), "1")
				x.want("copies", len(x.pkg().copies()), 1)
				x.want("data in the end", x.read(x.in(x.install("1"), "memory.json")), "mine")
			})
		}
	}
}

func TestOnlyAServerMayChangeShippedDataOrAddAProgram(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	c.Close()
	x.write(x.in(c, "seed.json"), "by hand")
	x.write(x.in(c, "helper.node"), "")
	x.want("edits", x.inspect("1").Files, "[node_modules/notes/helper.node node_modules/notes/seed.json]")
	x.want("what runs", x.read(x.in(x.install("1"), "seed.json")), "seed 1")
	x.want("the edit is kept", x.read(x.data("edited", "node_modules/notes/seed.json")), "by hand")
}

func TestAnEditedCopyFailsUntilTheRegistryIsBack(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	c.Close()
	x.overwrite(x.in(c, "dist/index.js"), "edited")
	x.write(x.dir+"/down", "")
	for range 2 {
		_, err := x.store.Install(t.Context(), x.request(), x.release("1"))
		x.want("error", err, "the stored copy of notes was edited, so it does not start, "+
			"and fetching it afresh failed: the registry is down")
		x.want("state", x.inspect("1").State, Edited)
	}
	testkit.Check(t, os.Remove(x.dir+"/down"))
	x.want("code", x.read(x.in(x.install("1"), "dist/index.js")), "serve 1")
	x.want("copies", len(x.pkg().copies()), 1)
}

func TestAnEditThatCannotBeSavedIsNotRemoved(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	c.Close()
	x.write(x.in(c, "saved.js"), "mine")
	x.write(x.data("edited"), "a file in the folder's place")
	second := x.install("1")
	x.want("in what runs", exists(x.in(second, "saved.js")), false)
	second.Close()
	x.store.Prune()
	x.want("the edit", x.read(x.in(c, "saved.js")), "mine")

	testkit.Check(t, os.Remove(x.data("edited")))
	x.store.Prune()
	x.want("once it can be saved", x.read(x.data("edited", "node_modules/notes/saved.js")), "mine")
}

// Windows cannot rename a file over a read-only one, as the next edit of that file would need.
func TestASavedEditIsNotReadOnly(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	c.Close()
	x.overwrite(x.in(c, "dist/index.js"), "edited")
	testkit.Check(t, os.Chmod(x.in(c, "dist/index.js"), 0o400))
	x.install("1")
	info, err := os.Stat(x.data("edited", "node_modules/notes/dist/index.js"))
	testkit.Check(t, err)
	x.want("mode", info.Mode(), os.FileMode(0o600))
}

func TestADamagedRecordCostsNoData(t *testing.T) {
	t.Parallel()
	for _, damage := range []string{"", "{", "null", `{"version": 1}`, "gone"} {
		x := newStoreRig(t)
		c := x.install("1")
		x.write(x.in(c, "memory.json"), "first")
		c.Close()
		c = x.install("1")
		x.write(x.in(c, "memory.json"), "mine")
		x.write(x.in(c, "new.json"), "not yet collected")
		c.lease.unlock()
		x.write(c.copyDir.path(recordFile), damage)
		if damage == "gone" {
			testkit.Check(t, os.Remove(c.copyDir.path(recordFile)))
		}
		x.want("state", x.inspect("1").State, Edited)
		x.store.Prune()
		x.want("data", x.read(x.in(x.install("1"), "memory.json")), "mine")
		x.want("the old copy", x.read(x.in(c, "new.json")), "not yet collected")
	}
}

func TestATouchedRestoredOrMovedStoreIsWhole(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	x.write(x.in(c, "memory.json"), "mine")
	c.Close()
	testkit.Check(t, os.Chtimes(x.in(c, "dist/index.js"), time.Now(), time.Now()))
	x.want("touched", x.inspect("1").State, Whole)

	testkit.Check(t, os.CopyFS(x.dir+"/restored", os.DirFS(x.store.home.Dir)))
	testkit.Check(t, errors.Join(os.RemoveAll(x.store.home.Dir), os.Symlink("restored", x.store.home.Dir)))
	x.want("restored", x.inspect("1").State, Whole)
	x.want("data", x.read(x.in(x.install("1"), "memory.json")), "mine")
	x.want("fetches", x.count("fetch"), 1)
	x.want("conflicts", x.inspect("1").Conflicts, "[]")
}

func TestScriptsRunWhereTheCopyStaysAndOnceForEachNodeAndPlace(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	useNode := func(version string) { x.putProgram("node", "echo "+version) }
	wantRuns := func(count int) {
		t.Helper()
		c := x.install("1-built")
		defer c.Close()
		x.want("the folder that the script recorded", x.read(x.in(c, "built.js")), c.Dir)
		x.want("runs of the script", x.count("scripts"), count)
	}
	useNode("v22.1.0")
	unapproved, err := x.store.Fetch(t.Context(), x.request(), x.release("1-built"))
	testkit.Check(t, err)
	unapproved.Close()
	x.want("runs for Fetch", x.count("scripts"), 0)
	wantRuns(1)
	useNode("v22.9.0")
	wantRuns(1)
	useNode("v24.0.0")
	wantRuns(2)
	useNode("v22.1.0")
	wantRuns(2)
	testkit.Check(t, os.Rename(x.store.home.Dir, x.dir+"/moved"))
	x.store.home.Dir = x.dir + "/moved"
	wantRuns(3)
}

func TestAFetchedCopyNeverHoldsData(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	x.write(x.in(x.install("1"), "memory.json"), "private")
	for range 2 {
		c, err := x.store.Fetch(t.Context(), x.request(), x.release("1"))
		testkit.Check(t, err)
		x.want("data", x.read(x.in(c, "memory.json")), "")
		x.write(x.in(c, "memory.json"), "written outside the sandbox")
		c.Close()
	}
	x.want("the user's data", x.read(x.in(x.install("1"), "memory.json")), "private")
}

// A storeProcess is this test program, installing a release.
type storeProcess struct {
	cmd   *exec.Cmd
	input io.WriteCloser
	lines *bufio.Scanner
}

// TestStoreProcess is run by spawn. It prints each step, and waits at the one that it is told until its input ends.
func TestStoreProcess(t *testing.T) {
	if flag.NArg() != 3 {
		return
	}
	x := storeRigIn(t, flag.Arg(0))
	x.onStep = func(step string) {
		fmt.Println(step)
		if step == flag.Arg(2) {
			_, _ = io.Copy(io.Discard, os.Stdin)
		}
	}
	for {
		c := x.install(flag.Arg(1))
		x.want("code", x.read(x.in(c, "dist/index.js")), "serve "+flag.Arg(1))
		x.onStep("running")
		c.Close()
		if flag.Arg(2) != "never" {
			return
		}
	}
}

func (x *storeRig) spawn(version, waitsAt string) *storeProcess {
	program, err := os.Executable()
	testkit.Check(x.t, err)
	p := &storeProcess{cmd: exec.Command(program, "-test.run=^TestStoreProcess$", x.dir, version, waitsAt)}
	p.input, _ = p.cmd.StdinPipe()
	output, _ := p.cmd.StdoutPipe()
	p.lines = bufio.NewScanner(output)
	p.cmd.Env = append(os.Environ(), "TMPDIR="+x.t.TempDir())
	testkit.Check(x.t, p.cmd.Start())
	x.t.Cleanup(p.kill)
	return p
}

func (p *storeProcess) await(t *testing.T, step string) *storeProcess {
	t.Helper()
	var lines []string
	for p.lines.Scan() {
		lines = append(lines, p.lines.Text())
		if p.lines.Text() == step {
			return p
		}
	}
	t.Fatalf("the process ended before %q: %q", step, lines)
	return nil
}

func (p *storeProcess) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func TestOneOfManyProcessesFetchesAndAKillLeavesNothingStuck(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	for _, step := range []string{"fetch", "scripts", "fetch"} {
		x.spawn("1-built", step).await(t, step).kill()
		x.want("state", x.inspect("1-built").State, Missing)
		x.want("leftovers", len(x.pkg().copies()), 1)
	}
	first := x.spawn("1-built", "scripts").await(t, "scripts")
	var waiting []*storeProcess
	for range 5 {
		waiting = append(waiting, x.spawn("1-built", "running"))
	}
	x.store.Prune()
	first.kill()
	for _, p := range waiting {
		p.await(t, "running")
	}
	x.want("fetches", x.count("fetch"), 5)
	x.store.Prune()
	x.want("state while processes run it", x.inspect("1-built").State, Whole)
	for _, p := range waiting {
		p.kill()
	}
	x.store.Prune()
	x.want("copies", len(x.pkg().copies()), 0)
}

func TestAKillWhileDataMovesLosesNone(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	c := x.install("1")
	var names []string
	for i := range 20 {
		names = append(names, fmt.Sprint("data/", i, ".db"), fmt.Sprint("data/", i, ".db-wal"))
	}
	for _, name := range names {
		x.write(x.in(c, name), name)
	}
	c.Close()
	for i := range 8 {
		one, other := x.spawn("1", "never").await(t, "running"), x.spawn("2", "never").await(t, "running")
		time.Sleep(time.Duration(i) * time.Millisecond)
		one.kill()
		other.kill()
		c := x.install(fmt.Sprint(1 + i%2))
		for _, name := range names {
			x.want(name, x.read(x.in(c, name)), name)
		}
		c.Close()
	}
	x.want("conflicts", x.inspect("1").Conflicts, "[]")
	x.want("leases", slices.ContainsFunc(x.pkg().copies(), (*copyDir).hasRun), false)
}

func TestCodeIsReadOnlyAndItsOwnerCanRemoveIt(t *testing.T) {
	t.Parallel()
	if os.Getuid() == 0 {
		runAsNobody(t)
		return
	}
	x := newStoreRig(t)
	x.onStep = func(string) {
		testkit.Check(t, os.Chmod(x.pkg().copies()[0].file("node_modules/notes/dist"), 0o555))
	}
	c := x.install("1")
	x.want("writing to code", errors.Is(os.WriteFile(x.in(c, "dist/index.js"), nil, 0), os.ErrPermission), true)
	x.write(x.in(c, "dist/memory.json"), "mine")
	x.write(x.in(c, "seed.json"), "mine")
	c.Close()
	testkit.Check(t, os.RemoveAll(x.store.home.Dir))
}

func TestDataThatCannotBeCopiedStaysAndIsTriedAgain(t *testing.T) {
	t.Parallel()
	if os.Getuid() == 0 {
		runAsNobody(t)
		return
	}
	x := newStoreRig(t)
	c := x.install("1")
	x.write(x.in(c, "memory.jsonl"), "first\n")
	c.Close()
	testkit.Eventually(t, "a stamp", func() bool { return store.Stamp(x.in(c, "memory.jsonl")) != "" })
	testkit.Check(t, os.Chmod(c.copyDir.path(), 0o500))
	x.want("notes on a disk that is read-only", x.install("1").Notes, "[]")
	testkit.Check(t, os.Chmod(c.copyDir.path(), 0o700))

	c = x.install("1")
	x.write(x.in(c, "memory.jsonl"), "first\nsecond\n")
	testkit.Check(t, os.Chmod(x.data(), 0o500))
	c.Close()
	x.want("told", strings.Contains(fmt.Sprint(c.Notes), "could not be copied"), true)
	x.store.Prune()
	x.want("copies", x.stored(), "[run 1]")

	c = x.install("2")
	x.remember(x.in(c, "memory.jsonl"), "third", inPlace)
	c.Close()
	testkit.Check(t, os.Chmod(x.data(), 0o700))
	x.want("data", strings.Fields(x.read(x.in(x.install("3"), "memory.jsonl"))), "[first second third]")
}

// runAsNobody runs the test again as a user whom modes bind.
func runAsNobody(t *testing.T) {
	dir, err := os.MkdirTemp("/tmp", "nobody")
	testkit.Check(t, err)
	defer os.RemoveAll(dir)
	program, err := os.Executable()
	testkit.Check(t, errors.Join(err, os.Chmod(dir, 0o777), exec.Command("install", program, dir+"/test").Run()))
	cmd := exec.Command(dir+"/test", "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = dir, []string{"TMPDIR=" + dir, "HOME=" + dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}
