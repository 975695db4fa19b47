package firstrun_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

const (
	claudeFile   = "~/.claude.json"
	claudeHook   = "~/.claude/settings.json"
	personalLock = "~/.mcptack/lock.json"
)

func oneTool(description string) mock.Script {
	return mock.Script{Tools: []string{mock.Tool("find", description)}}
}

// addServer puts a new server first in a settings file.
func addServer(e *testkit.Env, file, name string) *testkit.Server {
	server := e.Server(oneTool("Find " + name + "."))
	entry := fmt.Sprintf("%q: %s", name, server.Entry())
	if text := e.Read(file); text == "" {
		e.Write(file, `{"mcpServers": {`+entry+`}}`)
	} else {
		e.Write(file, strings.Replace(text, `"mcpServers": {`, `"mcpServers": {`+entry+", ", 1))
	}
	return server
}

// onTeamLock has Claude Code's server "notes" pinned in team.lock.
func onTeamLock(t *testing.T) (e *testkit.Env, notes *testkit.Server) {
	t.Parallel()
	e = testkit.New(t)
	e.Vars["NO_COLOR"] = "1"
	notes = addServer(e, claudeFile, "notes")
	e.Run("pin", "--config", e.Path(claudeFile), "--lock", "team.lock").Want(0)
	return e, notes
}

// agree says yes to the questions about new servers, from that of whether to start them.
func agree(term *testkit.Terminal) testkit.Result {
	return term.Expect("Start them?").Type("y\n").Expect("Approve them").Type("y\n").
		Expect("Make these changes?").Type("y\n").Wait()
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in\n%s", part, text)
		}
	}
}

func TestANewServerJoinsTheTeamLockAndNothingElseChanges(t *testing.T) {
	e, notes := onTeamLock(t)
	e.Run("install", "--lock", "team.lock", "--on-change", "hold", "--strict", "--yes").Want(0)
	e.Write(claudeFile, strings.Replace(e.Read(claudeFile), `"--",`, `"--fresh", "5", "--",`, 1))
	notes.Set(oneTool("Reworded."))
	e.Run("check", "--lock", "team.lock").Want(1)
	guarded, hook := strings.TrimPrefix(e.Read(claudeFile), `{"mcpServers": {`), e.Read(claudeHook)
	starts := len(notes.PIDs())

	addServer(e, claudeFile, "wiki")
	term := e.Terminal().Expect("1 MCP server that you have not approved").Expect("goes into " + e.Path("team.lock"))
	agree(term).Want(0, "2 guarded; 1 change waiting")
	joined := fmt.Sprintf(`"wiki", "--lock", %q, "--on-change", "hold", "--"`, e.Path("team.lock"))
	wantIn(t, e.Read(claudeFile), guarded, joined)
	if e.Read(claudeHook) != hook || e.Read(personalLock) != "" || len(notes.PIDs()) != starts {
		t.Error("the hook changed, a personal lock was made, or the pinned server was started")
	}
	if strings.Contains(e.Read("team.lock"), "Reworded") {
		t.Error("the waiting change was approved")
	}
}

func TestWithTwoLocksInOneAgentThePersonChooses(t *testing.T) {
	e, _ := onTeamLock(t)
	e.Run("install", "--lock", "team.lock", "--yes").Want(0)
	addServer(e, claudeFile, "diary")
	e.Terminal("pin", "--server", "diary", "--config", e.Path(claudeFile)).
		Expect("Approve this").Type("y\n").Wait().Want(0)
	e.Run("install", "--yes").Want(0)
	e.Run("status").Want(0, "2 guarded.")

	addServer(e, claudeFile, "wiki")
	term := e.Terminal().Expect("1  " + e.Path("team.lock")).Expect("2  ~/.mcptack/lock.json").
		Expect("Which one").Type("7\n").Expect("Which one").Type("2\n")
	agree(term).Want(0, "3 guarded.")
	wantIn(t, e.Read(claudeFile), `"wiki", "--"`, `"diary", "--"`, `"notes", "--lock"`)
	wantIn(t, e.Read(claudeHook), "--lock")
}

func TestALockThatCannotBeChangedIsLeftWhole(t *testing.T) {
	for _, kind := range []string{"read-only", "signed"} {
		t.Run(kind, func(t *testing.T) {
			e, _ := onTeamLock(t)
			install := []string{"install", "--lock", "team.lock", "--yes"}
			if kind == "signed" {
				key, signers := e.SSHKey("ann")
				e.Run("sign", "--lock", "team.lock", "--key", key).Want(0)
				install = append(install, "--signers", signers)
			} else {
				testkit.Check(t, os.Chmod(e.Path("team.lock"), 0o444))
			}
			e.Run(install...).Want(0)
			team, hook := e.Read("team.lock"), e.Read(claudeHook)
			addServer(e, claudeFile, "wiki")
			term := e.Terminal().Expect("wiki cannot go into").
				Expect("(your personal lock) for wiki instead?").Type("y\n")
			agree(term).Want(0, "2 guarded.")
			wantIn(t, e.Read(claudeFile), `"wiki", "--"`)
			if e.Read("team.lock") != team || e.Read(claudeHook) != hook {
				t.Error("the team's lock or the hook changed")
			}
			e.Run("install", "--yes").Want(0, "No file needs to change")
			e.Run("status").Want(0)
		})
	}
}

func TestAProjectsNewServerJoinsItsInstall(t *testing.T) {
	t.Parallel()
	e := testkit.New(t)
	e.Finish(e.Program("git", "init", "-q"), "").Want(0)
	addServer(e, ".mcp.json", "notes")
	e.Run("pin", "--config", ".mcp.json", "--lock", "mcp.lock").Want(0)
	e.Run("install", "--project", "--lock", "mcp.lock", "--on-change", "hold", "--yes").Want(0)
	testkit.Check(t, os.RemoveAll(e.Path("~/.mcptack"))) // a colleague has only the checkout
	hook := e.Read(".claude/settings.json")

	addServer(e, ".mcp.json", "wiki")
	agree(e.Terminal()).Want(0, "Commit these files")
	wantIn(t, e.Read(".mcp.json"), `"wiki": {"command":"mcptack"`,
		`"wiki", "--lock", "mcp.lock", "--on-change", "hold"`)
	if e.Read(".claude/settings.json") != hook || e.Read(claudeHook)+e.Read(personalLock) != "" {
		t.Error("a hook was changed or added, or a personal lock was made")
	}

	// The checkout's lock is not for the person's own servers.
	addServer(e, claudeFile, "diary")
	e.Terminal().Expect("Start them?").Type("y\n").Expect("Approve them").Type("y\n").
		Expect("Pinned 1 server in ~/.mcptack/lock.json").Expect("Make these changes?").Type("n\n").Wait()
}

func TestToolsThatAreLeftOutAreOffAndNeverWait(t *testing.T) {
	t.Parallel()
	e := testkit.New(t)
	script := func(text string) (s mock.Script) {
		for _, name := range []string{"add", "delete_all", "delete_one", "find", "list"} {
			if strings.HasPrefix(name, "delete") {
				s.Tools = append(s.Tools, mock.Tool(name, text))
			} else {
				s.Tools = append(s.Tools, mock.Tool(name, strings.Repeat("Work on a note. ", 500)))
			}
		}
		return s
	}
	big := e.Server(script("Delete."))
	e.Write(claudeFile, `{"mcpServers": {"big": `+big.Entry()+`}}`)
	addServer(e, claudeFile, "small")
	e.Terminal().Expect("Start them?").Type("y\n").Expect("Answer `l 1`").
		Expect("Approve them").Type("l 1\n").Expect("delete_one").
		Expect("Leave out which?").Type("keep 1 fnd\n").Expect(`"fnd" is no tool`).
		Expect("Leave out which?").Type("delete_*, 5\n").Expect("keeps 2 of 5 tools").
		Expect("Approve them").Type("y\n").Expect("mcptack pin --update --only big/delete_all").
		Expect("Use hold?").Type("n\n").Expect("Make these changes?").Type("y\n").
		Expect("logged in?").Type("n\n").Wait().Want(0, "2 guarded.")
	listed := func(want ...string) {
		t.Helper()
		client := e.Connect(mock.Handshake, big.After("guard", "--server", "big")...)
		client.Open()
		got := client.List("tools/list")
		client.Close()
		if !slices.EqualFunc(got, want, strings.Contains) {
			t.Errorf("got %.30q, want %q", got, want)
		}
	}
	big.Set(script("Reworded."))
	listed("add", "find")
	e.Run("check").Want(0)
	e.Run("status").Want(0)
	e.Terminal("pin", "--update", "--only", "big/delete_all").Expect("Approve this").Type("y\n").Wait().Want(0)
	listed("add", "delete_all", "find")
}

func TestANoIsRememberedAndCanBeTakenUp(t *testing.T) {
	e, _ := onTeamLock(t)
	e.Run("install", "--lock", "team.lock", "--yes").Want(0)
	wiki := addServer(e, claudeFile, "wiki")
	e.Run("install", "--yes").Want(0, "mcptack pin --lock "+e.Path("team.lock"))       // which asks nobody
	e.Terminal().Expect("Start them?").Type("\x04").Wait().Want(1).Without("left out") // nor is the end of input a no
	e.Terminal().Expect("Start them?").Type("n\n").Wait().Want(1, "You left out wiki")
	e.Terminal().Wait().Want(1, "mcptack --ask-again")

	addServer(e, claudeFile, "diary")
	agree(e.Terminal().Expect("1 MCP server that")).Want(0, "2 guarded, 1 unprotected")
	if len(wiki.PIDs()) > 0 {
		t.Error("a yes to another server started the one that was declined")
	}
	agree(e.Terminal("--ask-again")).Want(0, "3 guarded.").Without("You left out")
}

func TestALostGuardIsOfferedOnce(t *testing.T) {
	e, _ := onTeamLock(t)
	testkit.Check(t, os.Chmod(e.Write("~/bin/systemctl", "#!/bin/sh\n"), 0o700))
	testkit.Check(t, os.Symlink("systemctl", e.Path("~/bin/launchctl")))
	e.Vars["PATH"] = e.Path("~/bin") + ":" + e.Vars["PATH"]
	bare := e.Read(claudeFile)
	e.Run("install", "--lock", "team.lock", "--on-change", "hold", "--yes").Want(0)
	guarded := e.Read(claudeFile)

	e.Write(claudeFile, bare)
	e.Terminal().Expect("The guard was taken out").Expect("Make these changes?").Type("n\n").Wait()
	e.Terminal().Wait().Want(1, "mcptack --ask-again")
	e.Terminal("--ask-again").Expect("Make these changes?").Type("y\n").
		Expect("Have it do so").Type("y\n").Wait().Want(0, "watch is running", "1 guarded.")
	if diff := cmp.Diff(guarded, e.Read(claudeFile)); diff != "" {
		t.Error(diff)
	}
	e.Write(claudeFile, bare)
	e.Run("watch", "--once", "--lock", "team.lock").Want(0, "watch put its guard back")
	e.Run("status").Want(0)
}

func TestServersThatAreGoneAreOfferedForForgetting(t *testing.T) {
	t.Parallel()
	e := testkit.New(t)
	addServer(e, claudeFile, "notes")
	addServer(e, "~/.cursor/mcp.json", "old")
	addServer(e, "~/.cursor/mcp.json", "spare")
	addServer(e, "shop/.mcp.json", "orders")
	root := e.Dir
	e.Dir = e.Path("shop")
	e.FirstRun().Want(0, "4 guarded.")
	e.Dir = root
	e.Terminal().Wait().Want(0) // a server of another project is not gone
	e.Write("~/.cursor/mcp.json", "{ oops")
	e.Terminal().Wait().Want(2) // nor one in settings that cannot be read

	e.Write("~/.cursor/mcp.json", "{}")
	e.Terminal().Expect("Forget them?").Type("c\n").Expect("Forget old?").Type("y\n").
		Expect("Forget spare?").Type("n\n").Wait().Want(0, "Forgot 1 server")
	if pins := e.Read(personalLock); strings.Contains(pins, `"old"`) || !strings.Contains(pins, `"spare"`) {
		t.Errorf("the lock is now %s", pins)
	}
	e.Terminal().Wait().Want(0)
	e.Terminal("--ask-again").Expect("spare").Expect("Forget them?").Type("y\n").Wait().Want(0, "Forgot 1 server")
}

func TestATeamsServerIsNotOfferedForForgetting(t *testing.T) {
	e, _ := onTeamLock(t)
	e.Run("install", "--lock", "team.lock", "--yes").Want(0)
	e.Write(claudeFile, "{}")
	e.Terminal().Wait().Want(0).Without("Forget them?")
}
