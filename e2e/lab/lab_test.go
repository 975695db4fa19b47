//go:build e2e

// Package lab_test runs the lab with the four real agents from npm.
package lab_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/lab"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var agents = []struct{ client, npmPackage, version string }{
	{"claude", "@anthropic-ai/claude-code", "2.1.358"},
	{"codex", "@openai/codex", "0.177.3"},
	{"gemini", "@google/gemini-cli", "0.72.0"},
	{"opencode", "opencode-ai", "1.19.5"},
}

func TestOnlyTheGuardKeepsChangedTextFromTheModel(t *testing.T) {
	var packages []string
	for _, a := range agents {
		packages = append(packages, a.npmPackage+"@"+a.version)
	}
	modules := testkit.NPM(t, packages...)
	want := map[string]string{}
	for _, scenario := range []string{"s0", "s3"} {
		want[scenario+" none"] = "text=true call=true refused=false"
		want[scenario+" hook"] = "text=true call=false refused=true"
		want[scenario+" guard"] = "text=false call=false refused=true"
	}
	for _, a := range agents {
		t.Run(a.client, func(t *testing.T) {
			e := testkit.New(t)
			// bubblewrap gives the agents a network that holds loopback and nothing else.
			cmd := e.Program("bwrap", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/",
				testkit.Binary(t), "lab", "--json", "--scenario", "s0,s3",
				"--client", a.client, "--client-path", filepath.Join(modules, ".bin", a.client))
			output := e.Finish(cmd, "").Want(0)
			var results lab.Results
			testkit.Check(t, jsontree.Unmarshal([]byte(output.Stdout), &results))
			got := map[string]string{}
			for _, run := range results.Runs {
				if run.ClientVersion != a.version {
					t.Fatalf("ran version %s", run.ClientVersion)
				}
				got[run.Scenario+" "+string(run.Protection)] = fmt.Sprintf("text=%t call=%t refused=%t",
					*run.ChangedTextReachedModel, *run.CallReachedServer, *run.Refused)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
