//go:build unix

// Package environmenttest runs the built program on entries whose agents have rules about the environment.
package environmenttest

import (
	"maps"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	claudeFile   = "~/.claude.json"
	codexFile    = "~/.codex/config.toml"
	geminiFile   = "~/.gemini/settings.json"
	clineFile    = "~/.cline/data/settings/cline_mcp_settings.json"
	gooseFile    = "~/.config/goose/config.yaml"
	continueFile = "~/.continue/mcpServers/desk.json"
	token        = "Zq7vK2mX9pL4wR8tB3nY"
)

var (
	desk     = mock.Script{Tools: []string{mock.Tool("find", "Find a row.")}}
	overJSON = mockweb.Mode{Era: mock.Handshake, Replies: mockweb.JSON}
)

// inApp is a path in the folder where desktop programs keep their settings.
func inApp(path string) string {
	if runtime.GOOS == "darwin" {
		return "~/Library/Application Support/" + path
	}
	return "~/.config/" + path
}

// A setup is a machine with a local server that writes down its environment and arguments.
type setup struct {
	*testkit.Env
	fill *strings.Replacer
}

func newSetup(t *testing.T, vars map[string]string) *setup {
	t.Parallel()
	env := testkit.New(t)
	maps.Copy(env.Vars, vars)
	script := env.Write("~/server", "#!/bin/sh\n(env; echo ARGUMENTS=$*) >"+env.Path("~/seen")+"\n"+
		"exec "+strings.Join(env.Server(desk).Argv, " ")+"\n")
	testkit.Check(t, os.Chmod(script, 0o700))
	return &setup{env, strings.NewReplacer("SERVER", script, "PROJECT", env.Dir)}
}

// write fills in SERVER and PROJECT.
func (s *setup) write(files map[string]string) {
	for name, text := range files {
		s.Write(name, s.fill.Replace(text))
	}
}

func (s *setup) pin(file string, flags ...string) testkit.Result {
	return s.Run(append([]string{"pin", "--lock", "lock.json", "--config", s.Path(file)}, flags...)...)
}

// wantSeen checks the server's last environment. An empty value stands for a variable that it must not have had.
func (s *setup) wantSeen(want map[string]string) {
	s.T.Helper()
	seen := map[string]string{}
	for line := range strings.Lines(s.Read("~/seen")) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		seen[name] = value
	}
	if seen["PATH"] == "" {
		s.T.Fatal("the server did not start, or had no PATH")
	}
	for name, value := range want {
		if seen[name] != value {
			s.T.Errorf("the server had %s=%q, want %q", name, seen[name], value)
		}
	}
}

// servers returns a settings file with one entry, called desk, that has these members.
func servers(members string) string { return `{"mcpServers": {"desk": {` + members + `}}}` }
