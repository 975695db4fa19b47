//go:build e2e

// Package tough_test runs mcptack at its limits and on a machine that fails it:
// nothing may be lost, and nothing unapproved may pass.
package tough_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const unapproved = "UNAPPROVED"

var (
	steady   = mock.Tool("steady", "Steady.")
	original = mock.Script{Tools: []string{steady, mock.Tool("fickle", "Fickle.")}}
	changed  = mock.Script{Tools: []string{steady, mock.Tool("fickle", unapproved)}}
)

// conversation lists, and then calls both tools.
const conversation = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}
{"jsonrpc":"2.0","id":2,"method":"tools/list"}
{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"steady"}}
{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":"fickle"}}
`

// scene is a server that was pinned in ~/mcp.lock and has changed since.
type scene struct {
	*testkit.Env
	server *testkit.Server
}

func newScene(t *testing.T) scene {
	env := testkit.New(t)
	s := scene{env, env.Server(original)}
	s.Finish(s.Program(s.argv("pin")...), "").Want(0)
	s.server.Set(changed)
	return s
}

func (s scene) argv(command string, flags ...string) []string {
	argv := []string{testkit.Binary(s.T), command, "--lock", s.Path("~/mcp.lock"), "--server", "ops"}
	return s.server.After(append(argv, flags...)...)
}

// wantGuarded runs the conversation through the guard, behind a wrapper command if one is given.
func (s scene) wantGuarded(wrapper ...string) testkit.Result {
	s.T.Helper()
	return s.Finish(s.Program(slices.Concat(wrapper, s.argv("guard"))...), conversation).
		Want(0, "ran steady", "changed since it was approved").Without(unapproved, "ran fickle")
}

func shellWords(words []string) string { return "'" + strings.Join(words, "' '") + "'" }
