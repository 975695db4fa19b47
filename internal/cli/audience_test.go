//go:build unix

package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// lure is in all that the server says after it was pinned.
const lure = "LURE"

// changedSincePinning returns a machine whose personal lock has a server that has since changed a tool and added one.
func changedSincePinning(t *testing.T) *testkit.Env {
	t.Parallel()
	env := testkit.New(t)
	server := env.Server(mock.Script{Tools: []string{mock.Tool("search", "Search.")}})
	env.Write("~/.cursor/mcp.json", `{"mcpServers":{"notes":`+server.Entry()+`}}`)
	env.Terminal("pin").Expect("Start them?").Type("y\n").Expect("Approve this").Type("y\n").Wait().Want(0)
	server.Set(mock.Script{Tools: []string{mock.Tool("search", "Search. "+lure), mock.Tool(lure, lure)}})
	return env
}

func TestAnAgentIsShownNoTextThatWaitsForReview(t *testing.T) {
	env := changedSincePinning(t)
	for _, line := range []string{"check", "changes", "changes --since 1h", "watch --once", "log"} {
		for _, format := range []string{"", " --json"} {
			args := strings.Fields(line + format)
			delete(env.Vars, "CLAUDECODE")
			code := env.Run(args...).Code
			env.Run(args...).Want(code, lure)
			env.Vars["CLAUDECODE"] = "1"
			env.Run(args...).Want(code, "search").Without(lure)
		}
	}
}

func TestAReportFileIsWithheldFromAnAgentToo(t *testing.T) {
	env := changedSincePinning(t)
	env.Vars["CLAUDECODE"] = "1"
	for _, file := range []string{"report.json", "report.md", "report.txt"} {
		env.Run("check", "-o", file).Want(1)
		if report := env.Read(file); strings.Contains(report, lure) || !strings.Contains(report, "search") {
			t.Errorf("%s is:\n%s", file, report)
		}
	}
}

func TestCommandsThatKeepRunningWithholdFromAnAgent(t *testing.T) {
	for _, line := range []string{"watch", "watch --json", "log --follow", "log --follow --json"} {
		t.Run(line, func(t *testing.T) {
			env := changedSincePinning(t)
			env.Vars["CLAUDECODE"] = "1"
			var output testkit.Buffer
			cmd := env.Command(strings.Fields(line)...)
			cmd.Stdout = &output
			testkit.Check(t, cmd.Start())
			env.Run("check").Want(1) // logs the added tool, and then the changed one
			testkit.Eventually(t, "the change", func() bool { return strings.Contains(output.String(), "search") })
			testkit.Check(t, cmd.Process.Signal(os.Interrupt))
			testkit.Check(t, cmd.Wait())
			if strings.Contains(output.String(), lure) {
				t.Errorf("it printed:\n%s", output.String())
			}
		})
	}
}

func TestAnAgentCannotApproveOrWeakenAnythingEvenAtATerminal(t *testing.T) {
	env := changedSincePinning(t)
	before := env.Read("~/.mcptack/lock.json") + env.Read("~/.cursor/mcp.json")
	env.Vars["CLAUDECODE"] = "1"
	for _, line := range []string{
		"decide --terminal",
		"gateway import --lock team.lock --database postgres:///unused",
		"install --on-change warn --yes",
		"pin",
		"pin --update --lock team.lock",
		"sign --key id_ed25519",
		"uninstall --yes",
		"verify --update --lock team.lock",
		"watch install",
		"watch uninstall",
	} {
		env.Terminal(strings.Fields(line)...).Wait().Want(2, "cannot be done from an agent's shell").Without(lure)
	}
	if after := env.Read("~/.mcptack/lock.json") + env.Read("~/.cursor/mcp.json"); after != before {
		t.Errorf("the lock or the settings changed:\n%s", after)
	}
}
