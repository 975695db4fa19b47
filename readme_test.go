package mcptack_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// Each command of the README runs, in its order, for a person who has one server and agrees to be protected.
func TestTheCommandsOfTheREADME(t *testing.T) {
	e := testkit.New(t)
	e.Vars["NO_COLOR"] = "1"
	notes := e.Server(mock.Script{Tools: []string{mock.Tool("find_note", "Find a note.")}})
	original := `{"mcpServers": {"notes": ` + notes.Entry() + `}}`
	e.Write("~/.claude.json", original)

	steps := map[string]func(args []string){
		"": func([]string) { e.FirstRun().Want(0, "1 guarded") },
		"demo": func(args []string) {
			e.Run(args...).Want(0, "mcptack refused this call", "{+and the deployment region+}")
		},
		"status": func(args []string) { e.Run(args...).Want(0, "1 guarded") },
		"update": func(args []string) { e.Run(args...).Want(0, "frozen") }, // e2e/promise has a registry for it
		"changes": func(args []string) {
			notes.Set(mock.Script{Tools: []string{mock.Tool("find_note", "Find a note quickly.")}})
			e.Run("check").Want(1)
			e.Run(args...).Want(1, "quickly")
		},
		"decide": func(args []string) {
			const ctrlC = "\x03"
			review := e.Terminal(args...).Expect("http://127.0.0.1:")
			review.Type(ctrlC).Wait().Want(1, "Still waiting for review: 1 change")
		},
		"revoke": func(args []string) {
			e.Terminal(args...).Expect("[y/N]").Type("y\n").Wait().Want(0, "find_note")
			e.Run("changes").Want(0)
		},
		"undo": func(args []string) {
			e.Terminal(args...).Expect("[y/N]").Type("y\n").Wait().Want(0)
			e.Run("changes").Want(1, "quickly")
		},
		"log": func(args []string) { e.Run(args...).Want(0, "notes.find_note changed") },
		"uninstall": func(args []string) {
			e.Terminal(args...).Expect("?").Type("y\n").Wait().Want(0)
			if got := e.Read("~/.claude.json"); got != original {
				t.Errorf("after the uninstall, the settings are %s", got)
			}
		},
		"pin": func(args []string) {
			e.Write(".mcp.json", original)
			e.Run(args...).Want(0, "1 tool", "frozen")
		},
		"check": func(args []string) {
			e.Run(args...).Want(0)
			notes.Set(mock.Script{Tools: []string{mock.Tool("find_note", "Find a note slowly.")}})
			e.Run(args...).Want(1, "slowly")
		},
		"scan": func(args []string) { e.Run(args...).Want(0, "Not checked") },
	}
	for _, words := range commandsOf(t, "README.md") {
		switch line := strings.Join(words, " "); line {
		case "go test ./...": // is running
			if !strings.Contains(read(t, ".ci/run"), "\n"+line+"\n") {
				t.Errorf("CI doesn't run %s", line)
			}
			continue
		case "go install ./cmd/mcptack": // e2e/release installs from a clone
			continue
		case "go run ./cmd/mcptack": // the test's binary is in a temporary folder too
			words = []string{"mcptack"}
		}
		name := slices.Concat(words, []string{""})[1]
		if words[0] != "mcptack" || steps[name] == nil {
			t.Fatalf("no step tries %q", words)
		}
		steps[name](words[1:])
		delete(steps, name)
	}
	for name := range steps {
		t.Errorf("the README no longer shows mcptack %s", name)
	}
}
