package firstrun_test

import (
	"os"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// newcomer has two servers in Claude Code. One is started by a stand-in for npx, at its latest version.
func newcomer(t *testing.T) (e *testkit.Env, notes, files *testkit.Server) {
	e = testkit.New(t)
	notes = e.Server(mock.Script{Tools: []string{mock.Tool("find_note", "Find a note by its \x1b[2Jwords.")}})
	files = e.Server(mock.Script{Tools: []string{
		mock.Tool("delete_file", "Delete a file."),
		mock.Tool("read_file", "Read a file."),
	}})
	for name, script := range map[string]string{
		"npx":       "exec " + strings.Join(files.Argv, " "),
		"systemctl": "exit 0",
		"launchctl": "exit 0",
	} {
		testkit.Check(t, os.Chmod(e.Write("~/bin/"+name, "#!/bin/sh\n"+script+"\n"), 0o700))
	}
	e.Vars["PATH"] = e.Path("~/bin") + ":" + e.Vars["PATH"]
	e.Vars["NO_COLOR"] = "1"
	const filesEntry = `{"command": "npx", "args": ["-y", "files@latest"]}`
	e.Write("~/.claude.json", `{"mcpServers": {"notes": `+notes.Entry()+`, "files": `+filesEntry+`}}`)
	return e, notes, files
}

func TestFromNothingToProtectedAndBack(t *testing.T) {
	e, notes, _ := newcomer(t)
	original := e.Read("~/.claude.json")
	term := e.Terminal().Expect("npx -y files@latest").Expect("Start them?")
	if len(notes.PIDs()) > 0 {
		t.Fatal("a server was started before the person agreed")
	}
	term.Type("y\n").Expect(freezeQuestion).Type("n\n").
		Expect("2 tools, about").Expect("delete_file").Expect("Approve them").
		Type("t\n").Expect("Find a note by its <U+001B>[2Jwords.").Expect("Approve them").Type("y\n").
		Expect("type the word").Type("confirm\n").
		Expect("Use hold?").Type("y\n").
		Expect("Make these changes?").Type("d\n").Expect(`"guard"`).Expect("Make these changes?").Type("y\n").
		Expect("whenever you are logged in?").Type("y\n")
	screen := term.Wait().Want(0, "2 guarded.", "policy hold", "agents run a copy", "watch is running").
		Without("waiting")
	t.Log(screen.Stdout)

	settings := e.Read("~/.claude.json")
	if !strings.Contains(settings, e.Path("~/.mcptack/bin/mcptack")) || !strings.Contains(settings, "files@latest") {
		t.Errorf("the settings are now %s", settings)
	}
	e.Terminal().Wait().Want(0, "2 guarded.") // later, it is the status
	e.Run("check").Want(0)
	e.Run("uninstall", "--yes").Want(0, "Stopped watch")
	if got := e.Read("~/.claude.json"); got != original {
		t.Errorf("after the uninstall: %s", got)
	}
	e.Run("check").Want(0)
}

func TestChoosingSomeAndAddingOneLater(t *testing.T) {
	e, notes, files := newcomer(t)
	e.Terminal().Expect("Start them?").Type("c\n").
		Expect("Start files?").Type("n\n").Expect("Start notes?").Type("y\n").
		Expect("Approve them").Type("y\n").Expect("type the word").Type("confirm\n").
		Expect("Use hold?").Type("\n").Expect("Make these changes?").Type("y\n").
		Expect("whenever you are logged in?").Type("n\n").
		Wait().Want(0, "1 guarded, 1 unprotected.", "it starts whatever files@latest resolves to")
	if len(files.PIDs()) > 0 {
		t.Error("a server that the person left out was started")
	}
	e.Terminal().Wait().Want(1, "not pinned") // and they are not asked about it again

	e.Write("~/.cursor/mcp.json", `{"mcpServers": {"later": `+notes.Entry()+`}}`)
	e.Run().Want(1, "added after the last install")
	e.Terminal().Expect("Start them?").Type("c\nn\ny\n").
		Expect("Approve them").Type("y\n").Expect("type the word").Type("confirm\n").
		Expect("Make these changes?").Type("y\n").
		Wait().Want(0, "2 guarded, 1 unprotected.")
}

func TestNothingChangesWithoutAYes(t *testing.T) {
	e, notes, _ := newcomer(t)
	original := e.Read("~/.claude.json")
	e.Run().Want(1, "run `mcptack` in your own terminal")
	e.Terminal().Expect("Start them?").Type("\n").Wait().Want(1, "Nothing was approved or changed")
	e.Run("install").Want(2, "--yes")
	e.Vars["CLAUDECODE"] = "1"
	e.Terminal().Wait().Want(1, "in your own terminal")
	e.Run("uninstall", "--yes").Want(2, "agent's shell")
	_, err := os.Stat(e.Path("~/.mcptack"))
	madeHome := err == nil
	if madeHome || len(notes.PIDs()) > 0 || e.Read("~/.claude.json") != original {
		t.Error("something was started or written")
	}
}
