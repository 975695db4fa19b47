package install

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/testkit"
)

// dotfiles is a machine on which a series of things happens, with what its settings must be once mcptack is out.
type dotfiles struct {
	*world
	random *rand.Rand
	want   map[string]string
	steps  []string
	// former holds the machines that the files were copied from, and that are still there, as they were left.
	former map[*world]map[string]string
}

func (d *dotfiles) install() {
	binary := d.Write("~/bin/mcptack", "")
	options := Options{Binary: Binary{Path: binary}, KeepHome: true}
	options.Policy = []guard.Policy{"", guard.Hold, guard.Block}[d.random.IntN(3)]
	plan, err := NewPlan(d.T.Context(), d.machine, d.home, options)
	testkit.Check(d.T, err)
	testkit.Check(d.T, plan.Apply())
	for _, s := range d.machine.Discover().Servers {
		if s.Guarded && !coverage.Exists(s.Guard.Binary) {
			d.T.Errorf("%v: %s of %s has a dead guard", d.steps, s.Name, s.Agent)
		}
	}
}

func (d *dotfiles) anyFile() string {
	return slices.Sorted(maps.Keys(d.want))[d.random.IntN(len(d.want))]
}

// change rewrites a file through any link, as an editor would.
func (d *dotfiles) change(name string, change func(string) string) {
	testkit.Check(d.T, os.WriteFile(d.Path(name), []byte(change(d.Read(name))), 0o600))
	d.want[name] = change(d.want[name])
}

func (d *dotfiles) edit() {
	d.change(d.anyFile(), func(text string) string { return strings.Replace(text, "mine", "mine, edited", 1) })
}

// freeze writes a version into an entry, as a person or an older mcptack does.
func (d *dotfiles) freeze() {
	d.change(d.anyFile(), func(text string) string { return strings.Replace(text, "files@latest", "files@1.2.3", 1) })
	d.pin(d.home.PersonalLock())
}

// link moves a file into a folder of dotfiles, or puts a copy in the place of its link.
func (d *dotfiles) link() {
	name := d.anyFile()
	if _, err := os.Readlink(d.Path(name)); err == nil {
		d.Write(name, d.Read(name))
		return
	}
	kept := d.Write("~/dotfiles/"+strings.ReplaceAll(name[2:], "/", "-"), d.Read(name))
	relative, err := filepath.Rel(filepath.Dir(d.Path(name)), kept)
	testkit.Check(d.T, err)
	testkit.Check(d.T, os.Remove(d.Path(name)))
	testkit.Check(d.T, os.Symlink(relative, d.Path(name)))
}

// move copies the home folder to another machine, but for the program and perhaps mcptack's own folder.
func (d *dotfiles) move() {
	old, next := d.world, newWorld(d.T.(*testing.T))
	old.Finish(old.Program("cp", "-RP", old.Home+"/.", next.Home), "").Want(0)
	d.world = next
	testkit.Check(d.T, os.RemoveAll(d.Path("~/bin")))
	if d.random.IntN(2) == 0 {
		testkit.Check(d.T, os.RemoveAll(d.home.Dir))
	}
	if d.random.IntN(2) == 0 {
		d.pin(d.home.PersonalLock())
	}
	if d.random.IntN(2) == 0 {
		testkit.Check(d.T, os.RemoveAll(old.Home))
	} else {
		d.former[old] = old.snapshot()
	}
}

func TestWhateverHappenedUninstallLeavesTheSettingsWithoutUs(t *testing.T) {
	const files = `"files": {"command": "npx", "args": ["-y", "files@latest"]}`
	settings := map[string]string{
		claudeFile:                `{"note": "mine", "mcpServers": {` + files + `, "bare": {"command": "bare"}}}`,
		"~/.claude/settings.json": `{"note": "mine"}`,
		"~/.gemini/settings.json": `{"note": "mine", "mcpServers": {` + files + `}}`,
		"~/.codex/config.toml": "# mine\n[mcp_servers.files]\n" +
			"command = \"npx\"\nargs = [\"-y\", \"files@latest\"]\n",
		"~/.config/opencode/opencode.json": `{"note": "mine", ` +
			`"mcp": {"notes": {"type": "local", "command": ["node", "notes.js"]}}}`,
	}
	actions := map[string]func(*dotfiles){
		"install": (*dotfiles).install, "install again": (*dotfiles).install, "edit": (*dotfiles).edit,
		"freeze": (*dotfiles).freeze, "link": (*dotfiles).link, "move": (*dotfiles).move,
	}
	names := slices.Sorted(maps.Keys(actions))
	for seed := range uint64(30) {
		d := &dotfiles{world: newWorld(t), random: rand.New(rand.NewPCG(seed, 16)), want: maps.Clone(settings)}
		d.former = map[*world]map[string]string{}
		for name, text := range settings {
			d.Write(name, text)
		}
		d.pin(d.home.PersonalLock())
		d.install()
		for range 5 {
			d.steps = append(d.steps, names[d.random.IntN(len(names))])
			actions[d.steps[len(d.steps)-1]](d)
		}
		d.uninstall()
		for name, want := range d.want {
			d.wantText(name, want)
		}
		for name, text := range d.snapshot() {
			if strings.Contains(text, "mcptack") && !strings.HasPrefix(name, "~/dotfiles") {
				t.Errorf("%s still has us:\n%s", name, text)
			}
		}
		for old, left := range d.former {
			old.wantSame("the machine that the files came from", left)
		}
		if t.Failed() {
			t.Fatalf("with the seed %d, after %q", seed, d.steps)
		}
	}
}

// An older mcptack backed a file up before it froze a version there, and counted the freeze among its own edits.
func TestAFreezeInAnOlderRecordStays(t *testing.T) {
	w := newWorld(t)
	const floating = `{"mcpServers": {"files": {"command": "npx", "args": ["files@latest"]}}}`
	frozen := strings.Replace(floating, "latest", "1.2.3", 1)
	path := w.Write(claudeFile, frozen)
	w.pin(w.home.PersonalLock())
	w.install(Options{})
	testkit.Check(t, UpdateRecord(w.machine, w.home, func(record *Record) error {
		record.Files[path].Written = append(record.Files[path].Written, catalog.Sum([]byte(frozen)))
		return (&Plan{home: w.home}).keep(record.Files[path], []byte(floating))
	}))
	w.Run("uninstall", "--yes").Want(0)
	w.wantText(claudeFile, frozen)
}

func TestUninstallLeavesWhatTheTeamInstalled(t *testing.T) {
	for _, editedSince := range []string{"", "\n"} {
		w := newWorld(t)
		w.Finish(w.Program("git", "init", "-q"), "").Want(0)
		w.Write(".mcp.json", entries("notes"))
		w.pin(w.Path("mcp.lock"))
		w.install(Options{Project: true, Lock: "mcp.lock"})
		testkit.Check(t, os.RemoveAll(w.home.Dir))
		teams, hook := w.Read(".mcp.json"), w.Read(".claude/settings.json")

		w.Write(".mcp.json", strings.Replace(teams, `{"notes"`, `{"wiki": {"command": "wiki"}, "notes"`, 1))
		added := w.Read(".mcp.json")
		w.pin(w.Path("mcp.lock"))
		w.install(Options{Project: true, Lock: "mcp.lock"})
		w.Write(".mcp.json", w.Read(".mcp.json")+editedSince)
		w.Run("uninstall", "--yes").Want(0, "--project takes that out too")
		w.wantText(".mcp.json", added+editedSince)
		w.wantText(".claude/settings.json", hook)
		w.Run("uninstall", "--yes", "--project").Want(0)
		w.wantText(".mcp.json", entries("wiki", "notes")+editedSince)
	}
}

func TestUninstallFindsWhatIsLeftOfUsWithNoRecord(t *testing.T) {
	w := newWorld(t)
	const start = `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "/old/mcptack hook claude"}]}]}}`
	w.Write("~/.claude/settings.json", start)
	w.Write(cursorFile, `{"mcpServers": {"a": {"command": "/old/mcptack", "args": ["guard", "--server", "a", "--", "a"`)
	w.Run("uninstall", "--yes").Want(2, fmt.Sprintf("%s:1", w.Path(cursorFile)), "repair it")
	w.wantText("~/.claude/settings.json", "{}")
}

func TestAServiceFromAnotherMachineIsNamedAndRemoved(t *testing.T) {
	old, w := newWorld(t), newWorld(t)
	for _, machine := range []*world{old, w} {
		testkit.Check(t, os.Chmod(machine.Write("~/bin/systemctl", "#!/bin/sh\n"), 0o700))
		testkit.Check(t, os.Symlink("systemctl", machine.Path("~/bin/launchctl")))
		machine.Vars["PATH"] = machine.Path("~/bin")
	}
	old.Write(claudeFile, entries("notes"))
	old.pin(old.home.PersonalLock())
	old.Run("install", "--yes").Want(0)
	old.Run("watch", "install").Want(0)
	old.Run("install", "--yes").Want(0).Without("watch service")
	testkit.Check(t, os.RemoveAll(w.Home))
	testkit.Check(t, os.Rename(old.Home, w.Home))
	w.Run("install", "--yes").Want(0, "The watch service names a program that is gone")
	w.Run("status").Want(0)
	w.Run("uninstall", "--yes").Want(0, "Stopped watch")
	w.wantText(claudeFile, entries("notes"))
}

func TestUninstallNamesTheGuardsThatInstallDidNotWrite(t *testing.T) {
	w := newWorld(t)
	const byHand = `"mine": {"command": "mcptack", "args": ["guard", "--server", "mine", "--", "a"]}`
	w.Write(cursorFile, `{"mcpServers": {`+byHand+`, "plain": {"command": "b"}}}`)
	w.Run("uninstall", "--dry-run").Want(0, "written by hand or on another machine: mine.")
	w.pin(w.home.PersonalLock())
	w.install(Options{})
	w.Run("uninstall", "--yes").Want(0, "written by hand or on another machine: mine.")
	w.install(Options{})
	w.Run("uninstall", "--yes").Want(0).Without("by hand")
}
