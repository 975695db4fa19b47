package status_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/testkit"
)

// machine is one person's, with the server "notes" in Claude Code.
type machine struct {
	*testkit.Env
	notes *testkit.Server
}

// newMachine has a stand-in for the service manager, which starts nothing.
func newMachine(t *testing.T) *machine {
	m := &machine{Env: testkit.New(t)}
	m.notes = m.Server(tools("Approved."))
	m.Vars["NO_COLOR"] = "1"
	m.Vars["PATH"] = m.Path("~/bin") + string(os.PathListSeparator) + m.Vars["PATH"]
	m.Write("~/.claude.json", settings(m.notes.Entry()))
	testkit.Check(t, os.Mkdir(m.Path("~/bin"), 0o700))
	for _, manager := range []string{"systemctl", "launchctl"} {
		testkit.Check(t, os.Symlink("/usr/bin/true", m.Path("~/bin/"+manager)))
	}
	return m
}

func settings(notes string) string { return `{"mcpServers": {"notes": ` + notes + `}}` }

// protect pins the servers in a lock, or with "" in the personal one, and installs with these flags.
func (m *machine) protect(lock string, flags ...string) {
	m.T.Helper()
	var onLock []string
	if lock != "" {
		onLock = []string{"--lock", lock}
	}
	m.agree("t", append([]string{"pin"}, onLock...)...).Want(0)
	m.Run(slices.Concat([]string{"install", "--yes"}, onLock, flags)...).Want(0)
}

// widen gives the server one more argument in a settings file.
func (m *machine) widen(file string) {
	m.T.Helper()
	last := m.notes.Argv[len(m.notes.Argv)-1] + `"`
	before := m.Read(file)
	if !strings.Contains(before, last) {
		m.T.Fatalf("%s lacks the server: %s", file, before)
	}
	m.Write(file, strings.Replace(before, last, last+`, "/wider"`, 1))
}

// leave makes the working folder one that is no project.
func (m *machine) leave() {
	m.Dir = m.Path("~/elsewhere")
	testkit.Check(m.T, os.MkdirAll(m.Dir, 0o700))
}

// agree runs a command at a terminal, says yes to all that it asks, and makes the one choice on every card.
func (m *machine) agree(choice string, args ...string) testkit.Result {
	m.T.Helper()
	return m.Terminal(args...).Converse(func(asked string) string { return answerTo(asked, choice) })
}

func answerTo(asked, choice string) string {
	switch {
	case strings.Contains(asked, "Your choice"):
		return choice
	case strings.Contains(asked, "[a]ccept"):
		return "a"
	case strings.Contains(asked, "Use hold?"), strings.Contains(asked, "logged in?"):
		return "n"
	}
	return "y"
}

func (m *machine) decide(choice string, flags ...string) testkit.Result {
	m.T.Helper()
	return m.agree(choice, append([]string{"decide", "--terminal"}, flags...)...)
}

var advised = regexp.MustCompile("run (`[^`]+`(?:, then `[^`]+`)*)")

// followAdvice takes the first advice of status until that exits 0, and returns the commands. Each must succeed.
func (m *machine) followAdvice() (commands []string) {
	m.T.Helper()
	for range 4 {
		status := m.Run("status")
		if status.Code == 0 {
			return commands
		}
		advice := advised.FindStringSubmatch(status.Stdout)
		if advice == nil {
			m.T.Fatalf("after %q, status exits %d with no advice:\n%s", commands, status.Code, status.Stdout)
		}
		for command := range strings.SplitSeq(strings.Trim(advice[1], "`"), "`, then `") {
			commands = append(commands, strings.ReplaceAll(command, strings.TrimSuffix(m.Home, "home"), "/"))
			m.obey(launch.SplitWords(command))
		}
	}
	m.T.Fatalf("the advice goes round in a circle: %q\n%s", commands, m.Run("status").Stdout)
	return nil
}

func (m *machine) obey(words []string) {
	m.T.Helper()
	switch {
	case words[0] == "cd":
		here := m.Dir
		m.Dir = words[1]
		m.obey(words[3:])
		m.Dir = here
	case words[0] != "mcptack":
		m.Finish(m.Program(words...), "").Want(0)
	case slices.Contains(words, "decide"):
		m.decide("t", words[2:]...).Want(0)
	default:
		m.agree("t", words[1:]...).Want(0)
	}
}

// notice is the line that Claude Code's hook shows at the start of a conversation.
func (m *machine) notice() string {
	m.T.Helper()
	return m.Finish(m.Command("hook", "claude"), `{"hook_event_name":"SessionStart"}`).Want(0).Stdout
}
