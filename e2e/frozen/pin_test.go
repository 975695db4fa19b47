//go:build e2e

package frozen_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/lab/registry"
	"github.com/mcptack/mcptack/internal/testkit"
)

// A pinner has the server "notes" in Claude Code's settings.
type pinner struct {
	*testkit.Env
	registry *registry.Registry
}

func newPinner(t *testing.T, server testkit.NodeServer) pinner {
	t.Parallel()
	p := pinner{Env: testkit.New(t)}
	p.registry = p.Registry()
	server.Name, server.Version = "notes", "1.0.0"
	p.registry.Publish(server.Package())
	p.Write("~/.claude.json", `{"mcpServers": {"notes": {"command": "npx", "args": ["-y", "notes@latest"]}}}`)
	return p
}

func (p pinner) run(args ...string) testkit.Result {
	p.T.Helper()
	return p.Run(slices.Concat(args, []string{"--lock", "lock", "--config", p.Path("~/.claude.json")})...)
}

func (p pinner) has(file string) bool {
	_, err := os.Stat(p.Path(file))
	return err == nil
}

const otherTools = `[{"name":"version","description":"Says something else.","inputSchema":{"type":"object"}}]`

func TestPinRunsInstallScriptsOnlyOnceApproved(t *testing.T) {
	p := newPinner(t, testkit.NodeServer{
		Scripts: map[string]string{"postinstall": `touch built "$HOME/ran"`},
		Tools: `[{name: 'version', inputSchema: {type: 'object'}}].concat(require('fs').existsSync(__dirname + '/built')
			? [{name: 'late', inputSchema: {type: 'object'}}] : [])`,
	})
	pin := func() *testkit.Terminal {
		return p.Terminal("pin", "--freeze").Expect("Start them?").Type("y\n").Expect("(install scripts: notes)")
	}
	pin().Type("n\n").Wait().Want(1)
	if p.has("~/ran") {
		t.Fatal("the script ran for a release that was turned down")
	}
	pin().Type("y\n").Wait().Want(1, "Froze", "late", "Left unapproved")
	if !p.has("~/ran") {
		t.Fatal("the script did not run")
	}
}

func TestPinAsksBeforeScriptsThatListingNeeds(t *testing.T) {
	p := newPinner(t, testkit.NodeServer{
		Scripts: map[string]string{"postinstall": `touch built "$HOME/ran"`},
		OnStart: `require('fs').readFileSync(__dirname + '/built')`,
	})
	p.Terminal("pin", "--freeze").Expect("Start them?").Type("y\n").Expect("Run them now").Type("n\n").Wait().Want(2)
	if p.has("~/ran") {
		t.Fatal("the script ran after a no")
	}
	p.run("pin", "--freeze").Want(0, "could not be listed without the install scripts of notes", "Froze notes")
	p.run("check").Want(0)
}

func TestCheckReportsAnEditedStoreUntilItIsRepaired(t *testing.T) {
	p := newPinner(t, testkit.NodeServer{})
	p.run("pin", "--freeze").Want(0)
	edit := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "index.js" {
			return err
		}
		testkit.Check(t, os.Chmod(path, 0o755))
		return os.WriteFile(path, []byte(p.Read(path)+"// edited\n"), 0o755)
	}
	testkit.Check(t, filepath.WalkDir(p.Path("~/.mcptack/releases"), edit))
	p.run("check").Want(2, "was edited", "index.js")
	result := p.run("check", "--offline").Want(2, "was edited")
	repair := regexp.MustCompile("`mcptack (pin[^`]*)`").FindStringSubmatch(result.Stderr)
	p.Run(strings.Fields(repair[1])...).Want(0)
	p.run("check").Want(0).Without("edited")
}

func TestAnExistingUserKeepsTheVersionThatTheyRun(t *testing.T) {
	p := newPinner(t, testkit.NodeServer{})
	p.Terminal("pin").Expect("Start them?").Type("y\n").Expect("Approve this").Type("y\n").Wait().Want(0)
	p.Run("install", "--yes").Want(0)
	p.registry.Publish(testkit.NodeServer{Name: "notes", Version: "1.1.0", Tools: otherTools}.Package())
	p.Terminal().Expect("Freeze them").Type("\n").Wait().Want(0, "Froze notes at notes 1.0.0").Without("Approve this")
	p.registry.Stop()
	p.Run("check").Want(0)
}
