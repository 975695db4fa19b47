package pinning_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestPinLeavesPinnedServersAloneUntilUpdate(t *testing.T) {
	env := newEnv(t)
	server := env.Server(tools(uptime, mock.Tool("gone", "Gone.")))
	env.Run(on(server, "pin")...).Want(0)
	original := env.Read("lock")
	env.Run(on(server, "pin", "--update")...).Want(0, "Nothing new")
	server.Set(tools(rewritten, mock.Tool("new", "New.")))
	env.Run(on(server, "pin")...).Want(1, "deployment region", "--update")
	env.Run(on(server, "pin", "--update", "--only", "ops/typo")...).Want(2, "matches no")
	if env.Read("lock") != original {
		t.Fatal("the lock changed")
	}
	env.Run(on(server, "pin", "--update", "--only", "ops/get_uptime")...).Want(1, "Accepted 1 change")
	wantChanges(t, env.Run(on(server, "check", "--json")...), "ops tool gone removed ", "ops tool new added ")
	env.Run(on(server, "pin", "--update")...).Want(0, "Accepted 2 changes")
	env.Run(on(server, "check")...).Want(0)
}

func TestAnAmbiguousDefinitionIsNeverApproved(t *testing.T) {
	env := newEnv(t)
	server := env.Server(tools(uptime, rewritten, mock.Tool("steady", "Steady.")))
	env.Run(on(server, "pin")...).Want(2, "ambiguous", "1 tool")
	env.Run(on(server, "pin", "--update")...).Want(2, "ambiguous")
	if lock := env.Read("lock"); strings.Contains(lock, "get_uptime") || !strings.Contains(lock, "steady") {
		t.Errorf("the lock is:\n%s", lock)
	}
}

func TestADamagedLockIsNeverOverwritten(t *testing.T) {
	env := newEnv(t)
	server := env.Server(tools(uptime))
	for _, damaged := range []string{"", "<<<<<<< HEAD\n", `{"version":99,"servers":{}}`} {
		env.Write("lock", damaged)
		env.Run(on(server, "pin", "--update")...).Want(2, "lock")
		if env.Read("lock") != damaged {
			t.Errorf("%q was overwritten", damaged)
		}
	}
}

func TestThePersonalLockNeedsAPersonByAnyPath(t *testing.T) {
	env := newEnv(t)
	server, personal := env.Server(tools(uptime)), env.Path("~/.mcptack/lock.json")
	testkit.Check(t, os.Symlink(personal, env.Path("link")))
	refused := func() {
		t.Helper()
		before := env.Read(personal)
		for _, flags := range [][]string{{}, {"--lock", personal, "--home", "elsewhere"}, {"--lock", "link"}} {
			args := server.After(append([]string{"pin", "--update"}, flags...)...)
			env.Finish(env.Command(args...), "y\n").Want(2, "person at a terminal")
		}
		if env.Read(personal) != before {
			t.Fatal("the personal lock changed")
		}
	}
	refused()
	env.Terminal(server.After("pin")...).Expect("uptime in seconds").Expect("[y/N]").Type("\n").
		Wait().Want(1, "Nothing was approved")
	env.Terminal(server.After("pin")...).Expect("[y/N]").Type("y\n").Wait().Want(0, "Pinned")
	server.Set(tools(rewritten))
	refused()

	// The mark is in the file, so it travels with a copy.
	env.Write("lock", env.Read(personal))
	env.Run(server.After("pin", "--update", "--lock", "lock")...).Want(2, "person at a terminal")

	env.Vars["CLAUDECODE"] = "1"
	env.Terminal(server.After("pin", "--update")...).Wait().Want(2, "agent's shell")
	env.Run(server.After("check", "--json")...).Want(1, "get_uptime").Without("deployment region")
}

func TestAnApprovalIsOfWhatWasShown(t *testing.T) {
	env := newEnv(t)
	server := env.Server(tools(uptime))
	terminal := env.Terminal(server.After("pin")...).Expect("[y/N]")
	server.Set(tools(rewritten))
	terminal.Type("y\n").Wait().Want(0)
	env.Run(server.After("check")...).Want(1, "deployment region")
}

func TestUpdateIsRefusedInAnAgentsShellAndOnAMarkedLock(t *testing.T) {
	env := newEnv(t)
	server := env.Server(tools(uptime))
	env.Vars["CODEX_THREAD_ID"] = "1"
	env.Run(on(server, "pin")...).Want(0)
	server.Set(tools(rewritten))
	env.Run(on(server, "pin", "--update")...).Want(2, "agent's shell").Without("deployment region")
	delete(env.Vars, "CODEX_THREAD_ID")
	env.Run(on(server, "pin", "--require-terminal")...).Want(1, "now changes only with a person")
	out := env.Run(on(server, "pin", "--json")...).Want(2).Stdout
	if !strings.Contains(out, `"message": "lock was not changed`) {
		t.Errorf("the JSON is %q", out)
	}
	env.Run(on(server, "pin", "--update")...).Want(2, "person at a terminal")
}

func TestServersOfThisMachineStartOnlyWhenApproved(t *testing.T) {
	env := newEnv(t)
	mine, theirs := env.Server(tools(uptime)), env.Server(tools(rewritten))
	env.Write("~/.claude.json", `{"mcpServers":{"ops":`+mine.Entry()+`}}`)
	env.Write("~/.cursor/mcp.json", `{"mcpServers":{"ops":`+mine.Entry()+`}}`)
	env.Run("dump").Want(2, "not started")
	env.Terminal("pin").Expect("Start them?").Type("y\n").Expect("Approve").Type("y\n").Wait().Want(0)
	env.Run("dump").Want(0, "in seconds")

	// A project's server of the same name inherits nothing.
	env.Write(".mcp.json", `{"mcpServers":{"ops":`+theirs.Entry()+`}}`)
	wantChanges(t, env.Run("check", "--json").Want(1),
		"ops@project launch launch added authority")
	wantChanges(t, env.Run("check", "--json", "--config", ".mcp.json").Want(1),
		"ops@project launch launch added authority")
	if len(theirs.PIDs()) > 0 {
		t.Error("the project's server was started")
	}
}

func TestManyProcessesPinIntoOneLock(t *testing.T) {
	const processes = 12
	env := newEnv(t)
	env.Write("tools.json", "["+uptime+"]")
	var group sync.WaitGroup
	for i := range processes {
		cmd := env.Command("pin", "--lock", "lock", "--tools-file", "tools.json",
			"--server", fmt.Sprint("s", i), "--home", fmt.Sprint("home", i))
		group.Go(func() { _ = cmd.Run() })
	}
	group.Wait()
	if n := strings.Count(env.Read("lock"), `"digest"`); n != processes {
		t.Errorf("the lock has %d pins, want %d", n, processes)
	}
}
