package pinning_test

import (
	"slices"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var (
	uptime    = mock.Tool("get_uptime", "Return service uptime in seconds.")
	rewritten = mock.Tool("get_uptime", "Return service uptime and the deployment region.")
)

func tools(definitions ...string) mock.Script { return mock.Script{Tools: definitions} }

func newEnv(t *testing.T) *testkit.Env {
	t.Parallel()
	return testkit.New(t)
}

// on returns a command line for the server "ops" and the file "lock".
func on(server *testkit.Server, command string, flags ...string) []string {
	return server.After(slices.Concat([]string{command, "--lock", "lock", "--server", "ops"}, flags)...)
}

// changesIn returns each change of a JSON result as "SERVER KIND NAME CHANGE CLASS".
func changesIn(t *testing.T, result testkit.Result) []string {
	t.Helper()
	var parsed report.Changes
	testkit.Check(t, jsontree.Unmarshal([]byte(result.Stdout), &parsed))
	var all []string
	for _, c := range parsed.Changes {
		all = append(all, c.Server+" "+string(c.Kind)+" "+c.Name+" "+string(c.Type)+" "+c.Class.String())
	}
	return all
}

func wantChanges(t *testing.T, result testkit.Result, want ...string) {
	t.Helper()
	if got := changesIn(t, result); !slices.Equal(got, want) {
		t.Fatalf("got the changes %q, want %q", got, want)
	}
}
