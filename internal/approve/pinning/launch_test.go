package pinning_test

import (
	"fmt"
	"io/fs"
	"math/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/secrets"
)

type entry struct {
	Command       string            `json:"command,omitzero"`
	Args          []string          `json:"args,omitempty"`
	Env           map[string]string `json:"env,omitempty"`
	URL           string            `json:"url,omitzero"`
	Headers       map[string]string `json:"headers,omitempty"`
	HeadersHelper string            `json:"headersHelper,omitzero"`
}

func writeConfig(env *testkit.Env, name string, entries map[string]entry) {
	text, err := jsontree.Marshal(map[string]map[string]entry{"mcpServers": entries})
	testkit.Check(env.T, err)
	env.Write(name, string(text))
}

func onConfig(command string, flags ...string) []string {
	return append([]string{command, "--lock", "lock", "--config", ".mcp.json"}, flags...)
}

// pinAsBefore pins the config, and then puts each launch in the form that the first recipe gave it.
func pinAsBefore(env *testkit.Env) {
	env.Run(onConfig("pin", "--home", env.T.TempDir())...).Want(0)
	l, err := lock.Parse([]byte(env.Read("lock")))
	testkit.Check(env.T, err)
	for _, server := range agent.MachineWithoutHome().ReadFile(env.Path(".mcp.json")).Servers {
		l.Servers[server.Name].Launch().Variants[0] = server.FirstLaunch()
		l.Servers[server.Name].Launch().Variants = l.Servers[server.Name].Launch().Variants[:1]
	}
	text, err := l.Marshal()
	testkit.Check(env.T, err)
	env.Write("lock", string(text))
}

func TestACommandInAMaskedDefaultIsNotRun(t *testing.T) {
	for name, pin := range map[string]func(*testkit.Env){
		"new pin": func(env *testkit.Env) { env.Run(onConfig("pin")...).Want(0) },
		"old pin": pinAsBefore,
	} {
		t.Run(name, func(t *testing.T) {
			env := newEnv(t)
			start := strings.Join(env.Server(tools(uptime)).Argv, " ")
			write := func(fallback string) {
				script := "KEY=${API_KEY:-" + fallback + "}; exec " + start
				writeConfig(env, ".mcp.json", map[string]entry{"ops": {Command: "sh", Args: []string{"-c", script}}})
			}
			write("none")
			pin(env)
			write("Hunter2")
			env.Run(onConfig("check")...).Want(0, "No changes")
			write("x;touch marker")
			env.Run(onConfig("check")...).Want(1, "touch marker", "not started").Without("recipe")
			env.Run("scan", "--live", "--lock", "lock", ".").Without("No findings")
			if _, err := os.Stat(env.Path("marker")); err == nil {
				t.Error("the new command ran")
			}
		})
	}
}

func TestAnOldLockShowsNoChangeUntilItIsBroughtUpToDate(t *testing.T) {
	env := newEnv(t)
	argv := env.Server(tools(uptime)).Argv
	write := func(file, readOnly, extra string) {
		args := append(argv[1:len(argv):len(argv)], "app:Hunter2@tcp(db:3306)/shop", extra)
		ops := entry{Command: argv[0], Args: args, Env: map[string]string{"READ_ONLY": readOnly}}
		writeConfig(env, file, map[string]entry{"ops": ops})
	}
	write(".mcp.json", "true", "a")
	write("other/.mcp.json", "false", "a") // one server, as far as the old pin goes
	both := []string{"--config", "other/.mcp.json"}
	pinAsBefore(env)
	old := env.Read("lock")

	env.Run(onConfig("check", both...)...).Want(0, "No changes", "looks like a password").Without("Hunter2")
	env.Run(onConfig("pin", both...)...).Want(0, "Nothing new to pin")
	write(".mcp.json", "true", "b")
	env.Run(onConfig("check")...).Want(1, "app:[secret]@tcp").Without("Hunter2")
	env.Run("changes", "--lock", "lock").Want(1).Without("Hunter2")
	if env.Read("lock") != old {
		t.Errorf("the lock became %s", env.Read("lock"))
	}

	write(".mcp.json", "true", "a")
	env.Run(onConfig("pin", append(both, "--update")...)...).
		Want(0, "up to date", "an older mcptack can no longer read this lock").Without("Accepted", "Hunter2")
	env.Run(onConfig("check", both...)...).Want(0, "No changes").Without("password")
	env.Run("changes", "--lock", "lock").Want(0)
	env.Run(onConfig("pin", append(both, "--update")...)...).Want(0, "Nothing new to pin")
	write(".mcp.json", "no", "a")
	env.Run(onConfig("check")...).Want(1, "READ_ONLY")
	env.Run(onConfig("pin", "--update")...).Want(0, "Accepted").Without("no longer read")
	if written := allWritten(env); strings.Contains(written, "Hunter2") {
		t.Errorf("the password is in %s", written)
	}
}

// allWritten returns the text of every file in the test's folders but the configs.
func allWritten(env *testkit.Env) string {
	var all strings.Builder
	for _, root := range []string{env.Path("."), env.Home} {
		testkit.Check(env.T, filepath.WalkDir(root, func(path string, file fs.DirEntry, err error) error {
			if err == nil && file.Type().IsRegular() && file.Name() != ".mcp.json" {
				all.WriteString(env.Read(path))
			}
			return err
		}))
	}
	return all.String()
}

func TestNoGeneratedSecretIsInAnyFileOrOutput(t *testing.T) {
	env := newEnv(t)
	random := rand.New(rand.NewSource(2))
	var generated []string
	write := func(change string) {
		entries := map[string]entry{}
		for i, place := range secrets.Places {
			value := place.Generate(random)
			generated = append(generated, value)
			words, table := secrets.Fill(place.Template, value)
			table["CHANGE"] = change
			made := entry{Command: words[0], Args: words[1:], Env: table}
			if strings.HasPrefix(words[0], "https://") {
				made = entry{URL: words[0], Headers: table, HeadersHelper: strings.Join(words[1:], "")}
			}
			entries[fmt.Sprint("s", i)] = made
		}
		writeConfig(env, ".mcp.json", entries)
	}
	outputs := map[string]string{}
	run := func(args ...string) testkit.Result {
		result := env.Run(args...)
		outputs[strings.Join(args, " ")] += result.Stdout + result.Stderr
		return result
	}

	// None of these servers exists, so their launches are pinned without starting them.
	write("true")
	l := lock.New()
	for _, server := range agent.MachineWithoutHome().ReadFile(env.Path(".mcp.json")).Servers {
		testkit.Check(t, l.Server(server.Name).Approve(server.Launch()))
	}
	text, err := l.Marshal()
	testkit.Check(t, err)
	env.Write("lock", string(text))
	write("true")
	run(onConfig("check", "--offline")...).Want(0, "No changes")
	run("install", "--dry-run", "--project", "--lock", "lock").Want(0, "guard")

	write("false")
	run(onConfig("check", "-o", "report.md", "-o", "report.json")...).Want(1, "CHANGE")
	run("changes", "--lock", "lock").Want(1, "CHANGE")
	run("changes", "--lock", "lock", "--json").Want(1)
	run("scan", "--lock", "lock", ".", "-o", "scan.sarif", "-o", "scan.html").Want(1, "definition-changed")
	run("status", "--json", "--lock", "lock")
	run("servers", "--json").Want(0, "[secret]")
	decided := env.Terminal("decide", "--terminal", "--lock", "lock", "--server", "s4").
		Expect("Your choice").Type("t\n").Wait().Want(0, "Trusted")
	outputs["decide"] = decided.Stdout + decided.Stderr
	run("log", "--json").Want(0)
	outputs["files"] = allWritten(env)
	for _, value := range generated {
		for where, output := range outputs {
			if part := secrets.PartIn(output, value); part != "" {
				at := strings.Index(output, part)
				t.Errorf("%q is in %s: %s", value, where, output[max(0, at-60):at+len(part)])
			}
		}
	}
}
