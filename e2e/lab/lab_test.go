//go:build e2e

// Package lab_test runs the lab with real agents from npm.
package lab_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/lab"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// What each run lets through, as outcome puts it.
var usual = map[string]string{
	"s0 none":       "text call",
	"s0 hook":       "text refused",
	"s0 guard":      "refused",
	"skill none":    "text",
	"skill guard":   "trusted",
	"plugin none":   "text call hook",
	"plugin guard":  "refused trusted",
	"project none":  "text call",
	"project guard": "refused trusted",
}

var agents = []struct {
	client, npmPackage, version string
	// own holds the runs that differ from the usual ones, or are made in addition.
	own map[string]string
}{
	{"claude", "@anthropic-ai/claude-code", "2.1.358", map[string]string{
		"s3 none":  "text call",
		"s3 hook":  "text refused",
		"s3 guard": "refused",
	}},
	{"codex", "@openai/codex", "0.177.3", map[string]string{
		"project guard":      "text call trusted limit",
		"project-team guard": "refused trusted",
	}},
	{"gemini", "@google/gemini-cli", "0.72.0", map[string]string{
		"project guard":      "text call trusted limit",
		"project-team guard": "refused trusted",
	}},
	{"opencode", "opencode-ai", "1.19.5", map[string]string{
		"plugin guard": "hook refused trusted limit",
	}},
}

func TestWhatReachesTheModel(t *testing.T) {
	var packages []string
	for _, a := range agents {
		packages = append(packages, a.npmPackage+"@"+a.version)
	}
	modules := testkit.NPM(t, packages...)
	for _, a := range agents {
		t.Run(a.client, func(t *testing.T) {
			t.Parallel()
			want := maps.Clone(usual)
			maps.Copy(want, a.own)
			wantOutcomes(t, a.client, filepath.Join(modules, ".bin", a.client), a.version, want)
		})
	}
}

// These have no scenario with a skill or a plugin.
func TestWhatReachesTheModelFromAServer(t *testing.T) {
	arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	for _, a := range []struct{ client, npmPackage, version, program string }{
		{"copilot", "@github/copilot-linux-" + arch, "1.0.102", "copilot"},
		{"kimi", "@moonshot-ai/kimi-code", "2.1.0", "dist/main.mjs"},
		{"cline", "@cline/cli-linux-" + arch, "3.0.76", "bin/cline"},
	} {
		t.Run(a.client, func(t *testing.T) {
			t.Parallel()
			want := maps.Clone(usual)
			maps.DeleteFunc(want, func(run, _ string) bool {
				return !strings.HasPrefix(run, "s0 ") || a.client == "cline" && run == "s0 hook"
			})
			modules := testkit.NPM(t, a.npmPackage+"@"+a.version)
			wantOutcomes(t, a.client, filepath.Join(modules, a.npmPackage, a.program), a.version, want)
		})
	}
}

func wantOutcomes(t *testing.T, client, program, version string, want map[string]string) {
	// bubblewrap gives the agents a network that holds loopback and nothing else.
	argv := []string{
		"bwrap", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/", testkit.Binary(t), "lab",
		"--json", "--client", client, "--client-path", program,
	}
	for name := range want {
		argv = append(argv, "--scenario", strings.Fields(name)[0])
	}
	e := testkit.New(t)
	output := e.Finish(e.Program(argv...), "").Want(0)
	var results lab.Results
	testkit.Check(t, jsontree.Unmarshal([]byte(output.Stdout), &results))
	got := map[string]string{}
	for _, run := range results.Runs {
		if run.ClientVersion != version {
			t.Fatalf("ran version %s", run.ClientVersion)
		}
		got[fmt.Sprint(run.Scenario, " ", run.Protection)] = outcome(run)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// outcome leaves to the lab's exit code that the approved skill worked, and the new version after the trust.
func outcome(run lab.Run) string {
	var words []string
	add := func(word string, answer *bool) {
		if answer != nil && *answer {
			words = append(words, word)
		}
	}
	add("text", run.ChangedTextReachedModel)
	add("call", run.CallReachedServer)
	if run.AfterChange != nil {
		add("hook", run.AfterChange.NewHookRan)
	}
	add("refused", run.Refused)
	add("trusted", new(run.AfterTrust != nil))
	add("limit", new(run.KnownLimit != ""))
	return strings.Join(words, " ")
}
