package status_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestALockThatCannotBeUsed(t *testing.T) {
	const personal = "~/.mcptack/lock.json"
	cases := []struct {
		name, lock, file, content string
		flags, advice             []string
	}{
		{"missing", "team.lock", "team.lock", "", nil, []string{"mcptack pin --server notes --lock team.lock"}},
		{"missing and personal", "", personal, "", nil, []string{"mcptack pin --server notes"}},
		{"damaged", "a b.lock", "a b.lock", "<<<<<<< ours", nil, []string{
			`mv "a b.lock" "a b.lock.damaged"`, `mcptack pin --server notes --lock "a b.lock"`,
		}},
		{"damaged, with only the hook", "", personal, "{", []string{"--hook-only"}, []string{
			"mv /home/.mcptack/lock.json /home/.mcptack/lock.json.damaged", "mcptack pin --server notes",
			"mcptack watch install",
		}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.protect(c.lock, c.flags...)
			m.Write(c.file, c.content)
			if c.content == "" {
				m.remove(c.file)
			}
			m.Run("status").Want(2, "1 refused.", "refusing", "cannot be used").
				Without("guarded", "hook only", "active")
			m.Run("changes").Want(2).Without("Nothing waits")
			m.decide("q").Want(2).Without("Nothing waits")
			if notice := m.notice(); c.lock == "" && !strings.Contains(notice, "the lock cannot be used") {
				t.Errorf("the notice is %q", notice)
			}
			if followed := m.followAdvice(); !slices.Equal(followed, c.advice) {
				t.Errorf("the advice was %q, want %q", followed, c.advice)
			}
		})
	}
}

func TestNoLockIsNotNothingWaiting(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Run("changes").Want(0, "There is no lock").Without("Nothing waits")
	m.decide("q").Want(0, "There is no lock").Without("Nothing waits")

	// A guard names this one, and has never run.
	m.Write(claudeFile, settings(`{"command": "mcptack", "args": ["guard", "--server", "notes", "--lock", "x", "--", "x"]}`))
	m.Run("changes").Want(2, "there is no lock at").Without("Nothing waits")
}

func TestOnlyAServerThatIsSurelyGoneIsOfferedForForgetting(t *testing.T) {
	t.Parallel()
	const offer = "to forget it"
	m := newMachine(t)
	m.protect("")
	m.agree("t", m.notes.After("pin", "--server", "typed")...).Want(0)
	m.agree("t", "pin", "--config", m.Write("ci.json", `{"mcpServers": {"ci": `+m.notes.Entry()+`}}`)).Want(0)
	m.Run("status").Want(0).Without(offer)
	m.Write(claudeFile, `{"mcpServers": `)
	m.Run("status").Want(2).Without(offer)
	m.Write(claudeFile, settings(`{"type": "ws"}`))
	m.Run("status").Want(2).Without(offer)
	m.Write(claudeFile, "{}")
	m.Run("status").Want(0, offer+", run `mcptack revoke notes`").Without("typed", "ci ")
	m.Run("status", "--json").Want(0, `"gone": true`)
	m.agree("t", "revoke", "notes").Want(0)
	m.Run("status").Want(0).Without(offer)
}

func TestAnotherProjectsUnreadableSettingsAreNoFailure(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.inProject()
	m.protect("")
	m.Write(".mcp.json", "{")
	m.leave()
	m.Run("status").Want(0, "skipped", ".mcp.json").Without("to forget it")
	m.Run("changes").Want(0, "skipped", ".mcp.json")
}

func TestAWatchLooksOnlyAtItsOwnServers(t *testing.T) {
	t.Parallel()
	const blind = "nothing is looking"
	m := newMachine(t)
	m.protect("team $1&.lock", "--hook-only")
	onLock := func(args ...string) []string { return append(args, "--lock", "team $1&.lock") }

	m.Run(onLock("watch", "--once")...).Want(0)
	m.Run("status").Want(1, blind)
	watch := m.Command(onLock("watch")...)
	testkit.Check(t, watch.Start())
	testkit.Eventually(t, "status to see the watch", func() bool { return m.Run("status").Code == 0 })
	testkit.Check(t, watch.Process.Kill())
	_ = watch.Wait()
	m.Run("status").Want(1, blind)

	m.Run("pin", "--lock", "other.lock", "--config", m.Path(claudeFile)).Want(0)
	for _, other := range [][]string{
		{"watch", "install", "--lock", "other.lock"},
		onLock("watch", "install", "--skip", "notes"),
		onLock("watch", "install", "--config", m.Write("ci.json", "{}")),
	} {
		m.Run(other...).Want(0)
		m.Run("status").Want(1, blind, "the installed watch has other servers")
	}
	m.Run(onLock("watch", "install")...).Want(0)
	m.Run("status").Want(0, "watch is installed, but was not found running")
}

func TestAdviceNamesAnotherHomeFolder(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	home := m.Path("~/other home")
	m.agree("t", "pin", "--home", home).Want(0)
	m.Run("install", "--yes", "--home", home).Want(0)
	m.widen(claudeFile)
	hook := m.Command("hook", "claude", "--home", home)
	m.Finish(hook, `{"hook_event_name":"SessionStart"}`).Want(0, "1 change", "`mcptack decide --home", home)
	want := []string{`mcptack decide --home "/home/other home"`}
	if followed := m.followAdvice(); !slices.Equal(followed, want) {
		t.Errorf("the advice was %q, want %q", followed, want)
	}
}

func TestALostGuardComesWithTheOfferToPutItBack(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.protect("team.lock")
	m.addAgain()
	m.Run("status").Want(1, "run `mcptack install --reguard`, then `mcptack watch install --lock team.lock`")
	m.Run("install", "--reguard", "--yes").Want(0)
	m.addAgain()
	m.Run("status").Want(1, "its guard was taken out").Without("--reguard")
}

func TestADecisionIsBoundToTheLaunchThatWasShown(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.protect("team.lock")
	m.widen(claudeFile)
	before := m.Read("team.lock")
	review := m.Terminal("decide", "--terminal").Expect("Your choice")
	m.Write(claudeFile, strings.Replace(m.Read(claudeFile), "/wider", "/widest", 1))
	review.Type("t\n").Expect("othing was saved").Expect("/widest").Expect("Your choice").Type("q\n").Wait().Want(1)
	if m.Read("team.lock") != before {
		t.Error("a launch that nobody saw was trusted")
	}
}

func TestEachChangeSaysWhetherCallsRun(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Write(cursorFile, settings(m.notes.Entry()))
	m.Write("~/.gemini/settings.json", settings(m.notes.Entry()))
	m.Write("~/.kiro/settings/mcp.json", settings(m.notes.Entry()))
	m.Write(zedFile, `{"context_servers": {"notes": `+m.notes.Entry()+`}}`)
	m.protect("team.lock", "--agent", "claude")
	for _, flags := range []string{"cursor --on-change hold", "gemini --hook-only", "kiro --on-change warn"} {
		m.Run(strings.Fields("install --yes --lock team.lock --agent " + flags)...).Want(0)
	}
	m.changeTo("Reworded.")
	m.Run("changes").Want(1,
		"In Claude Code, the guard shows the approved text, and calls are refused.",
		"In Cursor, the guard shows the approved text, and calls run.",
		"In Gemini CLI, the hook refuses calls, but the model reads the new text.",
		"In Kiro, the guard only warns, so the model reads the new text and calls run.",
		"In Zed, there is no guard, so the model reads the new text and calls run.")
	got := strings.Join(strings.Fields(m.Run("changes", "--json").Stdout), " ")
	want := `{ "agent": "cursor", "protection": "guarded", "onChange": "hold", "runs": true, "readsText": false }`
	if !strings.Contains(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestTheDesktopHearsOfAHeldChangeOnlyIfItIsAlarming(t *testing.T) {
	m := newMachine(t)
	for _, program := range []string{"notify-send", "osascript"} {
		script := "#!/bin/sh\necho \"$@\" >> '" + m.Path("shown") + "'\n"
		testkit.Check(t, os.Chmod(m.Write("~/bin/"+program, script), 0o700))
	}
	t.Parallel() // after the programs are written: a fork meanwhile would hold them open
	delete(m.Vars, "MCPTACK_NOTIFY")
	m.protect("team.lock", "--on-change", "hold")
	for _, want := range []struct {
		text  string
		shown int
	}{{"Reworded.", 0}, {poisoned, 1}} {
		m.changeTo(want.text)
		m.Run("watch", "--once", "--lock", "team.lock").Want(1)
		if got := strings.Count(m.Read("shown"), "to review"); got != want.shown {
			t.Errorf("after %q, the desktop has shown %d notices, want %d", want.text, got, want.shown)
		}
	}
}

func TestWatchReportsTheConfigThatItIsGiven(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.protect("team.lock")
	m.Write("ci.json", settings(m.notes.Entry()))
	once := []string{"watch", "--once", "--lock", "team.lock", "--config", "ci.json"}
	m.Run(once...).Want(0)
	m.widen("ci.json")
	m.Run(once...).Want(1, "1 change waits", "run mcptack decide")
}

func TestWatchDoesNotAdviseDecideForALaunchThatTheSettingsHide(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Write("ci.json", settings(m.notes.Entry()))
	m.Run("pin", "--lock", "team.lock", "--config", "ci.json").Want(0)
	m.Run("install", "--yes", "--lock", "team.lock").Want(0)
	once := []string{"watch", "--once", "--lock", "team.lock", "--config", "ci.json"}
	m.widen("ci.json")
	m.Run(once...).Want(1, "1 change waits", "run mcptack pin --update --lock team.lock --config ci.json")
	m.agree("t", "pin", "--update", "--lock", "team.lock", "--config", "ci.json").Want(0)
	m.Run(once...).Want(0)
}

func TestAPersonalLockThatNothingUsesMayBeDeleted(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.protect("")
	m.protect("team.lock")
	m.remove("~/.mcptack/lock.json")
	m.Run("status").Want(0)
	m.Run("changes").Want(0, "no longer exists")
}

func TestAChangeIsNotClaimedForAnAgentThatRunsAnotherLaunch(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Write(cursorFile, settings(m.notes.Entry()))
	m.protect("team.lock")
	m.widen(claudeFile)
	m.decide("b").Want(0)
	home := store.Home{Dir: m.Path("~/.mcptack")}
	pins, err := home.ReadLock(m.Path("team.lock"))
	testkit.Check(t, err)
	changed, err := catalog.Parse(catalog.Tool, []byte(mock.Tool("find", "Reworded.")))
	testkit.Check(t, err)
	seen := store.Sighting{Lock: m.Path("team.lock"), Server: "notes", Viewer: "claude-code"}
	seen.Catalog = catalog.Catalog{catalog.Tool: {changed}}
	_, err = home.Record(seen, pins.Servers["notes"])
	testkit.Check(t, err)
	m.Run("changes").Want(1, "In Claude Code, the guard shows the approved text").Without("Cursor")
}

func TestOneHookWithNoLockRefusesWhatAnotherWouldPass(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.protect("team.lock", "--hook-only")
	m.Write(".claude/settings.json", strings.ReplaceAll(m.Read("~/.claude/settings.json"), "team.lock", "lost.lock"))
	m.Run("status").Want(2, "1 refused.", "lost.lock cannot be used").Without("hook only")
}

func TestANamesakeIsNoChangeToAnotherAgentsLock(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Write(cursorFile, settings(m.notes.Entry()))
	m.protect("team.lock", "--agent", "cursor")
	m.Write(claudeFile, `{"mcpServers": {"mail": `+m.notes.Entry()+`}}`)
	m.agree("t", "pin", "--server", "mail").Want(0)
	m.Run("install", "--yes", "--agent", "claude", "--lock", m.Path("~/.mcptack/lock.json")).Want(0)
	m.Write(claudeFile, settings(m.notes.Entry()))
	m.widen(claudeFile)

	team := m.Read("team.lock")
	m.Run("changes").Want(0)
	m.followAdvice()
	if m.Read("team.lock") != team {
		t.Error("the advice put a person's own launch into the team's lock")
	}
}

func TestAdviceWorksOnALockThatAColleagueSigned(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.protect("team.lock")
	own, ownSigners := m.SSHKey("~/.ssh/id_ed25519")
	ann, annSigners := m.SSHKey("ann")
	m.Write("signers", m.Read(ownSigners)+m.Read(annSigners))
	m.Run("sign", "--lock", "team.lock", "--key", ann).Want(0)
	m.Run("install", "--yes", "--signers", "signers").Want(0)
	m.widen(claudeFile)
	m.followAdvice()

	m.remove("team.lock.sig")
	m.Write("KEY", m.Read(own))
	m.followAdvice()

	m.remove("signers")
	m.Run("status").Want(2, "put its signers file back").Without("mcptack sign")
}

func TestAWatchThatCannotListAServerIsNotLooking(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Write("start.sh", `exec "$@"`)
	m.notes.Argv = append([]string{"sh", m.Path("start.sh")}, m.notes.Argv...)
	m.Write(claudeFile, settings(m.notes.Entry()))
	m.protect("", "--hook-only")
	m.Write("start.sh", "exit 1")
	watch := m.Command("watch")
	testkit.Check(t, watch.Start())
	defer func() {
		_ = watch.Process.Kill()
		_ = watch.Wait()
	}()
	testkit.Eventually(t, "status to hear of the failure", func() bool {
		return strings.Contains(m.Run("status").Stdout, "watch cannot list it")
	})
	m.Run("status").Want(1)
	m.Write("start.sh", `exec "$@"`)
	m.followAdvice()
}

func TestAChangeThatComesBackCountsAgain(t *testing.T) {
	t.Parallel()
	const apart = 60 * time.Millisecond // entries that are closer are of one listing
	m := newMachine(t)
	m.protect("team.lock")
	for _, description := range []string{"Reworded.", "Approved.", "Reworded."} {
		m.notes.Set(tools(description))
		m.Run("check", "--lock", "team.lock")
		time.Sleep(apart)
	}
	m.Run("status").Want(1, "changed 3 times")
}

func TestChangesNamesTheFlagsThatDecideNeeds(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.agree("t", "pin", "--lock", "team.lock").Want(0)
	m.widen(claudeFile)
	flags := []string{"--lock", "team.lock", "--home", m.Path("other")}
	m.Run(append([]string{"changes"}, flags...)...).Want(1, "run mcptack decide "+strings.Join(flags, " "))
}
