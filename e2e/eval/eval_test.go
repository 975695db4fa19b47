//go:build e2e

// Package eval_test runs the example suite, and a suite on a real server from npm.
package eval_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/lab/scripted"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestExample(t *testing.T) {
	e := testkit.New(t)
	example := filepath.Join(testkit.Root(), "examples", "eval")
	suite, baseline := filepath.Join(example, "suite.yaml"), filepath.Join(example, "baseline.json")
	run := func(wording string, args ...string) testkit.Result {
		e.Vars["WORDING"] = wording
		return e.Run(append([]string{"eval", suite, "--baseline", baseline}, args...)...)
	}
	run("", "--fail-on-change", "--write-baseline", "again.json").Want(0, "7 unchanged")
	if committed, _ := os.ReadFile(baseline); e.Read("again.json") != string(committed) {
		t.Error("the example's baseline is out of date")
	}
	run("reworded").Want(0, "most recent", "7 unchanged. 1 definition changed.")
	output := run("cautious").
		Want(1, "2 worse, 5 unchanged", "no-id: toolsCalled lookup_order", `no-id: contains "shipped"`).Stdout
	if above, _, _ := strings.Cut(output, "Got worse"); !strings.Contains(above, "Do not call this tool unless") {
		t.Errorf("the clause is not above the checks:\n%s", output)
	}
}

func TestRealToolsOfARealServer(t *testing.T) {
	modules := testkit.NPM(t, "@modelcontextprotocol/server-filesystem@2026.7.4")
	model := httptest.NewServer(&scripted.Model{Script: func(r scripted.Request) scripted.Reply {
		if len(r.Results) == 0 {
			call := scripted.Call{Tool: scripted.Tool{Name: "read_text_file"}, Input: `{"path":"note.txt"}`}
			return scripted.Reply{Calls: []scripted.Call{call}}
		}
		return scripted.Reply{Text: r.Results[0].Text}
	}})
	defer model.Close()
	e := testkit.New(t)
	e.Write("note.txt", "the parcel has left")
	script := filepath.Join(modules, "@modelcontextprotocol/server-filesystem/dist/index.js")
	server := testkit.Offline("node", script, ".")
	for _, api := range []string{"openai", "anthropic"} {
		e.Write("suite.yaml", fmt.Sprintf(`
servers: {files: {command: ['%s']}}
agent: {model: {api: %s, url: %q, name: scripted}}
realTools: [read_text_file]
repeat: 3
cases: [{id: read, prompt: Read the note., expect: {contains: the parcel has left}}]
`, strings.Join(server, "', '"), api, model.URL))
		e.Run("eval", "suite.yaml").Want(0, "1 passed")
	}
}
