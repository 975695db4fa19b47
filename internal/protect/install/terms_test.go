package install

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/testkit"
)

const (
	claudeFile = "~/.claude.json"
	cursorFile = "~/.cursor/mcp.json"
)

// entries returns a settings file whose servers each run a command of their own name.
func entries(names ...string) string {
	var members []string
	for _, name := range names {
		members = append(members, fmt.Sprintf(`%q: {"command": %[1]q}`, name))
	}
	return `{"mcpServers": {` + strings.Join(members, ", ") + `}}`
}

// wantFlags checks the lock and the policy of each guard and each hook, in the order of the agents.
func (w *world) wantFlags(want string) {
	w.T.Helper()
	var got []string
	describe := func(name string, flags ...string) {
		got = append(got, strings.Join(strings.Fields(name+" "+strings.Join(flags, " ")), " "))
	}
	for _, s := range w.machine.Discover().Servers {
		if s.Guarded {
			describe(s.Name, append([]string{w.machine.Short(s.Guard.Lock), s.Guard.OnChange}, s.Guard.Extra...)...)
		}
	}
	for _, a := range agent.All() {
		for _, hook := range w.machine.InstalledHooks(a) {
			describe(a.ID, w.machine.Short(hook.Lock), hook.OnChange)
		}
	}
	if text := strings.Join(got, "; "); text != want {
		w.T.Errorf("got  %s\nwant %s", text, want)
	}
}

func only(id string) []*agent.Agent { return []*agent.Agent{agent.Of(id)} }

func TestOnlyAFlagMovesAGuardOrAHook(t *testing.T) {
	w := newWorld(t)
	team := w.Path("~/team.lock")
	w.Write(claudeFile, entries("notes"))
	w.Write(cursorFile, entries("diary"))
	w.pin(team, "diary")
	w.pin(w.home.PersonalLock(), "notes")
	w.install(Options{Agents: only("cursor")})
	w.install(Options{Agents: only("claude"), Lock: team, Policy: guard.Hold, Strict: new(true)})
	w.Write(claudeFile, strings.Replace(w.Read(claudeFile), `"--",`, `"--fresh", "5", "--",`, 1))
	installed := w.snapshot()
	w.install(Options{})
	w.wantSame("a plain install", installed)

	// A guard that was lost comes back as it was, and a new one is like those beside it.
	w.Write(claudeFile, entries("notes", "wiki"))
	w.pin(team, "diary")
	w.pin(w.home.PersonalLock(), "wiki")
	w.install(Options{})
	w.wantFlags("notes ~/team.lock hold --fresh 5; wiki ~/team.lock hold; diary; claude ~/team.lock; cursor")

	plan := w.install(Options{Lock: w.home.PersonalLock()})
	w.wantFlags("notes hold --fresh 5; wiki ~/team.lock hold; diary; claude; cursor")
	if notes := strings.Join(plan.Result(false).Notes, "\n"); !strings.Contains(notes, "A guard keeps its lock") {
		t.Errorf("nothing is said of the guard that stayed: %s", notes)
	}
}

func TestAnEntryThatWasAwayFollowsWhatWasAskedMeanwhile(t *testing.T) {
	w := newWorld(t)
	w.Write(claudeFile, entries("notes", "wiki"))
	w.pin(w.Path("~/team.lock"))
	w.pin(w.home.PersonalLock())
	w.install(Options{Policy: guard.Warn})
	for _, step := range []struct {
		options Options
		want    string
	}{
		{Options{Policy: guard.Hold}, "notes hold; wiki hold; claude"},
		{Options{Lock: w.Path("~/team.lock")}, "notes ~/team.lock hold; wiki ~/team.lock hold; claude ~/team.lock"},
	} {
		w.Write(claudeFile, entries("notes"))
		w.install(step.options)
		w.Write(claudeFile, entries("notes", "wiki"))
		w.install(Options{})
		w.wantFlags(step.want)
	}
}

func TestWithNoRecordTheSettingsSayWhichLock(t *testing.T) {
	w := newWorld(t)
	w.Write(claudeFile, entries("notes"))
	w.Write(cursorFile, entries("diary"))
	w.pin(w.Path("~/team.lock"))
	w.pin(w.home.PersonalLock())
	w.install(Options{Agents: only("claude"), Lock: w.Path("~/team.lock"), Policy: guard.Hold})
	testkit.Check(t, os.Remove(recordPath(w.home)))
	w.install(Options{})
	w.wantFlags("notes ~/team.lock hold; diary ~/team.lock hold; claude ~/team.lock; cursor ~/team.lock")
}

func TestAMissingLockIsNamedAndNotReplaced(t *testing.T) {
	w := newWorld(t)
	w.Write(claudeFile, entries("notes"))
	w.pin(w.Path("~/team.lock"))
	w.pin(w.home.PersonalLock())
	w.install(Options{Lock: w.Path("~/team.lock")})
	testkit.Check(t, os.Rename(w.Path("~/team.lock"), w.Path("~/moved.lock")))
	w.Run("install", "--yes").Want(2, "there is no lock at", "mcptack install --lock FILE")
	w.wantFlags("notes ~/team.lock; claude ~/team.lock")
	w.Run("install", "--yes", "--lock", w.Path("~/moved.lock")).Want(0)
	w.Run("status").Want(0)
}

func TestALockThatWasCopiedWithTheHomeFolderIsFollowed(t *testing.T) {
	old, w := newWorld(t), newWorld(t)
	old.Write(claudeFile, entries("notes"))
	old.pin(old.Path("~/team/mcp.lock"))
	old.Run("install", "--yes", "--lock", old.Path("~/team/mcp.lock")).Want(0)
	testkit.Check(t, os.RemoveAll(old.home.Dir))
	testkit.Check(t, os.RemoveAll(w.Home))
	testkit.Check(t, os.Rename(old.Home, w.Home))
	w.Run("status").Want(2, "from another machine; run `mcptack install`")
	w.Terminal().Expect("Use hold?").Type("n\n").Expect("Make these changes?").Type("n\n").Wait()
	w.Run("install", "--yes").Want(0)
	w.wantFlags("notes ~/team/mcp.lock; claude ~/team/mcp.lock")
	w.Run("status").Want(0)
}

func TestSignersAndHomeStayUntilAFlagSaysOtherwise(t *testing.T) {
	w := newWorld(t)
	w.Write(claudeFile, entries("notes"))
	w.pin(w.Path("team.lock"))
	w.pin(w.home.PersonalLock())
	key, signers := w.SSHKey("ann")
	w.Run("sign", "--lock", "team.lock", "--key", key).Want(0)
	w.Run("install", "--yes", "--lock", "team.lock", "--signers", signers, "--home", "other").Want(0)
	w.Run("install", "--yes").Want(0)
	for _, file := range []string{claudeFile, "~/.claude/settings.json"} {
		if text := w.Read(file); !strings.Contains(text, signers) || !strings.Contains(text, w.Path("other")) {
			t.Errorf("a plain install left %s", text)
		}
	}
	back := []string{"install", "--yes", "--lock", w.home.PersonalLock()}
	w.Run(back...).Want(2, `--signers ""`)
	w.Vars["CLAUDECODE"] = "1"
	w.Run(append(back, "--signers", "")...).Want(2, "agent's shell")
	delete(w.Vars, "CLAUDECODE")
	w.Run(append(back, "--signers", "")...).Want(0)
	if text := w.Read(claudeFile) + w.Read("~/.claude/settings.json"); strings.Contains(text, "--lock") ||
		strings.Contains(text, "--signers") || strings.Contains(text, "--home") {
		t.Errorf("back on the personal lock: %s", text)
	}
}

func TestACheckoutsLockDoesNotChooseWhomInstallDials(t *testing.T) {
	w := newWorld(t)
	w.Write(".mcp.json", `{"mcpServers": {"wiki": {"type": "http", "url": "https://wiki.example.invalid/mcp"},
		"notes": {"command": "/usr/bin/mcptack",
			"args": ["guard", "--server", "notes", "--lock", "its.lock", "--", "notes"]}}}`)
	w.pin(w.Path("its.lock"))
	if got := left(w.plan(Options{}))["wiki"]; !strings.Contains(got, "only the project's settings name its lock") {
		t.Errorf("got %q", got)
	}
}
