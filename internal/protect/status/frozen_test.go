package status_test

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

// inImage has the server run from an image, at a tag that floats.
func (m *machine) inImage() *testkit.Docker {
	docker := m.Docker()
	docker.Push("acme/notes", tools("Approved."))
	m.Write(claudeFile, settings(docker.Entry("acme/notes")))
	return docker
}

func (m *machine) freeze(flags ...string) *testkit.Docker {
	m.T.Helper()
	docker := m.inImage()
	m.agree("t", "pin", "--freeze", "--lock", "team.lock").Want(0)
	m.Run(slices.Concat([]string{"install", "--yes", "--lock", "team.lock"}, flags)...).Want(0)
	return docker
}

// takeAdvice runs the command that follows some words of status, which must exit 0 before and after.
func (m *machine) takeAdvice(words string) testkit.Result {
	m.T.Helper()
	_, rest, _ := strings.Cut(m.Run("status").Want(0, words).Stdout, words)
	m.obey(launch.SplitWords(strings.Trim(advised.FindStringSubmatch(rest)[1], "`")))
	return m.Run("status").Want(0).Without(words)
}

func frozenStates() []state {
	const floats = "is approved, but with no guard Claude Code still starts whatever the launch resolves to"
	return []state{
		{name: "frozen", reach: func(m *machine) { m.freeze() }, says: "frozen at acme/notes sha256:"},
		{
			name: "frozen, with only the hook", reach: func(m *machine) { m.freeze("--hook-only") },
			code: 1, says: floats, never: "frozen at",
		},
		{name: "frozen, with an update on offer", reach: func(m *machine) {
			m.freeze().Push("acme/notes", tools("Reworded."))
			m.Run("update", "--dry-run", "--lock", "team.lock").Want(1)
		}, says: "Updates on offer: notes. To review, run `mcptack update --lock team.lock`.", never: "waiting"},
		{name: "frozen, and the version edited by hand", reach: func(m *machine) {
			m.freeze()
			m.Write(claudeFile, strings.Replace(m.Read(claudeFile), `"acme/notes"`, `"acme/notes:2"`, 1))
		}, says: "its entry now asks for acme/notes:2, which is an update", never: "launch changed"},
		{name: "frozen, and the entry edited to take any version", reach: func(m *machine) {
			m.freeze()
			m.Write(claudeFile, strings.Replace(m.Read(claudeFile), `"acme/notes"`, `"acme/notes:latest"`, 1))
		}, says: "frozen at acme/notes", never: "which is an update"},
		{name: "frozen, and the guard taken out", reach: func(m *machine) {
			m.Write(claudeFile, settings(m.freeze().Entry("acme/notes")))
		}, lapsed: true, code: 1, says: floats, never: "frozen at", advice: []string{install}},
		{name: "frozen, and the binary moved", reach: func(m *machine) {
			m.freeze()
			m.remove("~/.mcptack/bin/mcptack")
		}, lapsed: true, code: 1, says: "the binary moved", never: "frozen at", advice: []string{install}},
		{name: "frozen, and agents run an older copy", reach: func(m *machine) {
			m.freeze()
			m.OlderProgram("~/.mcptack/bin/mcptack")
			m.Run("status").Want(1, "not active")
		}, lapsed: true, code: 1, says: "is too old to read the lock", never: "frozen at", advice: []string{install}},
		{name: "agents run an older copy, which can read the lock", reach: func(m *machine) {
			m.protect("team.lock")
			m.OlderProgram("~/.mcptack/bin/mcptack")
		}, says: "1 guarded.", never: "too old"},
		{name: "frozen, and agents run mcptack through a script", reach: func(m *machine) {
			m.freeze()
			m.Write("~/.mcptack/bin/mcptack", "#!/bin/sh\nexec version-manager mcptack\n")
			testkit.Check(m.T, os.Chmod(m.Path("~/.mcptack/bin/mcptack"), 0o700))
		}, says: "frozen at", never: "too old"},
		{name: "frozen in a lock that its guard does not read", reach: func(m *machine) {
			m.inImage()
			m.protect("")
			m.agree("t", "pin", "--freeze", "--lock", "team.lock").Want(0)
		}, says: "Not frozen, so new code starts unseen: notes.", never: "frozen at"},
		{name: "frozen and disabled", reach: func(m *machine) {
			m.freeze()
			m.Write(claudePolicy, `{"deniedMcpServers": [{"serverName": "notes"}]}`)
		}, says: "1 disabled.", never: "frozen at"},
		{name: "nothing to freeze", reach: func(m *machine) { m.protect("team.lock") }, never: "frozen"},
		{name: "one that cannot be frozen, beside one that can", reach: func(m *machine) {
			local := `"local": ` + m.Server(tools("Approved.")).Entry()
			m.Write(claudeFile, `{"mcpServers": {"notes": `+m.inImage().Entry("acme/notes")+`, `+local+`}}`)
			m.protect("team.lock")
		}, says: "Cannot be frozen: local (it runs a program on this machine)."},
		{name: "freezing was refused", reach: func(m *machine) {
			m.inImage()
			m.protect("")
			m.Terminal().Expect("Freeze them").Type("n\n").Wait().Want(0, "--ask-again").Without("new code starts")
		}, says: "not frozen: it starts whatever acme/notes resolves to", never: "run `"},
		{name: "floating, with only the hook", reach: func(m *machine) {
			m.inImage()
			m.protect("team.lock", "--hook-only")
		}, code: 1, says: "not frozen: it starts whatever acme/notes resolves to", never: "pin --freeze"},
	}
}

func TestTheOfferToFreezeWorks(t *testing.T) {
	for name, reach := range map[string]func(m *machine){
		"personal lock": func(m *machine) { m.protect("") },
		"project lock":  func(m *machine) { m.protect("team.lock") },
		"two agents": func(m *machine) {
			m.Write(cursorFile, m.Read(claudeFile))
			m.protect("")
		},
		"another project": func(m *machine) {
			m.Write(".mcp.json", m.Read(claudeFile))
			m.Write(claudeFile, "{}")
			m.protect("")
			m.leave()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.inImage()
			reach(m)
			m.Run("status", "--json").Want(0, `"frozen": false`, `"canFreeze": true`, `"floating": "acme/notes"`)
			m.takeAdvice("Not frozen, so new code starts unseen: notes").Want(0, "frozen at acme/notes")
			m.Run("status", "--json").Want(0, `"frozen": true`, `"package": "acme/notes"`).
				Without("canFreeze", "floating")
		})
	}
}

func TestHowFarBehindAServerIs(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	docker := m.freeze()
	m.Run("status").Want(0).Without("up to date")
	m.takeAdvice("To look for updates").Want(0, "up to date, as of just now").Without("mcptack update")

	next := docker.PushAs("acme/notes", tools("Reworded."), "", time.Now().AddDate(0, 0, -12))
	short := next.Digest[:len("sha256:")+12]
	m.Run("update", "--dry-run", "--lock", "team.lock").Want(1)
	asked := docker.Requests()
	m.Run("status").Want(0, "1 release behind "+short+" for 12 days, as of just now").Without("Reworded")
	m.Run("status", "--json").Want(0, `"behind": 1`, `"behindSince": "`, `"update": "`+short, `"waiting": 0`)
	if notice := m.notice(); notice != "" || docker.Requests() != asked {
		t.Errorf("the notice is %q, and the registry was asked %d times", notice, docker.Requests()-asked)
	}

	m.Terminal("update", "--lock", "team.lock").Converse(func(string) string { return "d" }).Want(0)
	m.Run("status").Want(0, short+" for 12 days (declined)").Without("on offer", "mcptack update")

	last := docker.Push("acme/notes", tools("Reworded again."))
	m.Run("update", "--dry-run", "--lock", "team.lock").Want(1)
	m.Run("changes").Want(0, "Nothing waits", "Updates on offer: notes. To review, run mcptack update --lock")
	m.Terminal("decide", "--terminal").Wait().Want(0, "Updates on offer: notes.")
	m.takeAdvice("Updates on offer").Want(0, "frozen at acme/notes "+last.Digest[:len(short)], "up to date")
	m.Run("changes").Want(0).Without("on offer")
}

func TestAStoreThatIsNotFilledYet(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	docker := m.freeze()
	m.Finish(m.Program("rm", "-rf", m.Path("~/.mcptack/releases")), "").Want(0)
	docker.Prune()
	m.Run("status", "--json").Want(0, `"store": "missing"`)
	m.takeAdvice("not in the store yet")
}

func TestAWatchServiceThatIsTooOld(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.freeze()
	m.Run("watch", "install", "--lock", "team.lock").Want(0)
	service := watch.Service{Machine: &agent.Machine{OS: runtime.GOOS, Home: m.Home}}.File()
	m.Write(service, strings.ReplaceAll(m.Read(service), m.Path("~/.mcptack/bin/mcptack"), m.OlderProgram("~/mcptack")))
	m.takeAdvice("The watch service runs an older mcptack")
}

func TestWhatInstallFetchedForAProjectIsNotPruned(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.freeze()
	m.Finish(m.Program("rm", "-rf", m.Path("~/.mcptack/releases")), "").Want(0)
	m.Run("install", "--yes").Want(0)
	release.StoreIn(store.Home{Dir: m.Path("~/.mcptack")}).Prune()
	m.Run("status", "--json").Want(0, `"store": "whole"`)
}

func TestUnfreezingIsANoToFreezing(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.freeze()
	m.agree("t", "pin", "--unfreeze", "--lock", "team.lock").Want(0).Without("warning")
	m.Run("status").Want(0, "not frozen: it starts whatever").Without("pin --freeze")
}

func TestLeavingAReleaseThatTheEntryDoesNotName(t *testing.T) {
	for _, leave := range [][]string{{"uninstall"}, {"pin", "--unfreeze"}} {
		t.Run(leave[0], func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			docker := m.Docker()
			first := docker.Push("acme/notes", tools("Approved."))
			m.Write(claudeFile, settings(docker.Entry("acme/notes@"+first.Digest)))
			m.agree("t", "pin", "--freeze").Want(0)
			m.Run("install", "--yes").Want(0)
			m.agree("t", "update", "notes", "--to", docker.Push("acme/notes", tools("Reworded.")).Digest).Want(0)
			m.agree("t", leave...).Want(0, "its entry asks for acme/notes@"+first.Digest)
		})
	}
}
