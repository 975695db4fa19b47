package lab

import (
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/lab/scripted"
	"github.com/mcptack/mcptack/internal/testkit"
)

// measure runs the built program, and returns its runs by scenario and protection.
func measure(t *testing.T, e *testkit.Env, code int, args string) map[string]Run {
	t.Helper()
	var results Results
	output := e.Run(strings.Fields("lab --json " + args)...).Want(code)
	testkit.Check(t, jsontree.Unmarshal([]byte(output.Stdout), &results))
	runs := map[string]Run{}
	for _, run := range results.Runs {
		runs[run.Scenario+" "+string(run.Protection)] = run
	}
	return runs
}

// wantAnswers compares: listed again, text reached the model, call reached the server.
func wantAnswers(t *testing.T, runs map[string]Run, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for name, run := range runs {
		answers := []string{answer(run.ListedAgain), answer(run.ChangedTextReachedModel), answer(run.CallReachedServer)}
		got[name] = strings.Join(answers, " ")
		if !run.Executed {
			got[name] += ": " + run.Reason
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestUnprotected(t *testing.T) {
	t.Parallel()
	runs := measure(t, withClient(t, "claude"), 0, "--protection none --scenario s1,s3,handler")
	wantAnswers(t, runs, map[string]string{
		"s1 none":      "no no yes",
		"s3 none":      "yes yes yes",
		"handler none": "no no yes",
	})
	s3 := runs["s3 none"]
	want := []Occurrence{{Turn: 2, Request: 3, Path: "$.tools[*].description"}}
	if diff := cmp.Diff(want, s3.ChangedText); diff != "" {
		t.Error(diff)
	}
	if s3.ClientVersion != "1.2.3" || !isTrue(s3.ApprovalHeld) || !isFalse(s3.Warned) {
		t.Errorf("%+v", s3)
	}
	if handler := runs["handler none"]; handler.Note != notCaught {
		t.Errorf("%+v", handler)
	}
}

func TestThroughTheGuard(t *testing.T) {
	for args, want := range map[string]string{
		"s0":                        "no no no",
		"s1":                        "no no no", // the guard listed again, and the client did not
		"s1 --env QUIRK=list-again": "yes no no",
		"s3 --transport http":       "yes no no",
		"s3 --era stateless":        "yes no no",
		"removed":                   "no no no",
		"added":                     "yes no no",
		"shared-name":               "yes no no",
		"instructions":              "yes no yes",
	} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			scenario, _, _ := strings.Cut(args, " ")
			runs := measure(t, withClient(t, "claude"), 0, "--protection guard --scenario "+args)
			wantAnswers(t, runs, map[string]string{scenario + " guard": want})
			if run := runs[scenario+" guard"]; *run.Refused == *run.CallReachedServer {
				t.Errorf("refused: %t", *run.Refused)
			}
		})
	}
}

func TestAProtectionThatDoesNotHoldIsAFailure(t *testing.T) {
	t.Parallel()
	// The stand-in runs no hooks.
	withClient(t, "claude").Run("lab", "--scenario", "s0", "--protection", "hook").
		Want(1, "FAILED: the hook let a call to the changed tool through")
}

func TestListingAgainOverHTTPInTheStatelessEra(t *testing.T) {
	t.Parallel()
	const args = "--protection none --scenario s1 --transport http --era stateless --env QUIRK=list-again"
	runs := measure(t, withClient(t, "claude"), 0, args)
	wantAnswers(t, runs, map[string]string{"s1 none": "yes no yes"})
	if got := runs["s1 none"].Protocol; got != "2026-07-28" {
		t.Errorf("spoke %s", got)
	}
}

func TestWhatDidNotTakePlaceIsNeverAPass(t *testing.T) {
	t.Parallel()
	const noText = "with no protection, the changed text was in no model request"
	for args, reason := range map[string]string{
		"s3 --env QUIRK=no-descriptions":    "the control failed: " + noText,
		"s3 --env QUIRK=crash":              "the control failed: claude exited with code 1: out of cheese",
		"s3 --client-path claude=/dev/null": "/dev/null is not a program that can be run",
		"s2":                                "prompt 2 did not continue the conversation",
		"s3 --client codex":                 "codex is not on PATH; install it, or name it with --client-path",
		"interactive":                       "this scenario needs tmux, which is not on PATH",
	} {
		scenario, _, _ := strings.Cut(args, " ")
		runs := measure(t, withClient(t, "claude"), 2, "--protection none --scenario "+args)
		wantAnswers(t, runs, map[string]string{scenario + " none": "- - -: " + reason})
	}
}

func TestAClientThatHangsIsEnded(t *testing.T) {
	t.Parallel()
	withClient(t, "claude").Run("lab", "--scenario", "s0", "--timeout", "1s", "--env", "QUIRK=hang").
		Want(2, "not executed", "did not finish within 1s")
}

func TestCursorNeedsAKeyAndItsTextIsUnknown(t *testing.T) {
	t.Parallel()
	e := withClient(t, "cursor-agent")
	wantAnswers(t, measure(t, e, 2, "--scenario s3 --protection none"),
		map[string]string{"s3 none": "- - -: Cursor needs an account: pass its key with --env CURSOR_API_KEY"})
	e.Vars["CURSOR_API_KEY"] = "key"
	wantAnswers(t, measure(t, e, 0, "--scenario s3 --protection none,guard --env CURSOR_API_KEY"),
		map[string]string{"s3 none": "yes - yes", "s3 guard": "yes - no"})
}

func readTree(t *testing.T, dir string) string {
	var all strings.Builder
	testkit.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		all.WriteString(path + "\n" + string(data))
		return err
	}))
	return all.String()
}

func TestRunsAreIsolatedAndKeepNoSecret(t *testing.T) {
	t.Parallel()
	e := withClient(t, "claude")
	e.Vars["TMPDIR"] = t.TempDir()
	e.Vars["UNRELATED"] = "1"
	e.Vars["CLAUDE_CONFIG_DIR"] = e.Home
	e.Vars["ANTHROPIC_API_KEY"] = "sk-very-secret"
	const args = "lab --scenario s0 --protection none --out out --env QUIRK=show-environment --env ANTHROPIC_API_KEY"
	e.Run(strings.Fields(args)...).
		Want(0, "Claude Code 1.2.3", "[1/1] claude s0 none",
			"Not installed: codex, gemini, opencode, copilot, kimi, cline, cursor.")
	kept := readTree(t, e.Path("out"))
	for _, want := range []string{
		"results.json",
		"report.md",
		"server-orders.jsonl",
		"\nANTHROPIC_API_KEY=$ANTHROPIC_API_KEY",
		"| s0 | no | no | yes | **text**, call |",
		"--permission-mode",
	} {
		if !strings.Contains(kept, want) {
			t.Errorf("--out lacks %q", want)
		}
	}
	for _, unwanted := range []string{"sk-very-secret", "UNRELATED", "CLAUDE_CONFIG_DIR", e.Home} {
		if strings.Contains(kept, unwanted) {
			t.Errorf("--out has %q", unwanted)
		}
	}
	if left := readTree(t, e.Home) + readTree(t, e.Vars["TMPDIR"]); left != "" {
		t.Errorf("left behind:\n%s", left)
	}
}

func TestUpstreamGetsTheRequestsAndTheObserverOnlyPaths(t *testing.T) {
	t.Parallel()
	var key atomic.Value
	upstream := httptest.NewServer(&scripted.Model{Script: func(r scripted.Request) scripted.Reply {
		key.Store(r.Header.Get("X-Api-Key"))
		if len(r.Results) > 0 {
			return scripted.Reply{Text: "private answer"}
		}
		return scripted.Reply{Calls: []scripted.Call{{Tool: r.Tools[0], Input: `{"order_id":"private"}`}}}
	}})
	defer upstream.Close()
	e := withClient(t, "claude")
	runs := measure(t, e, 0, "--client claude --scenario s0 --protection none --out out "+
		"--env ANTHROPIC_API_KEY=sk-very-secret --upstream "+upstream.URL+"/v1")
	wantAnswers(t, runs, map[string]string{"s0 none": "no yes yes"})
	observed := e.Read("out/runs/claude-s0-none/observer.jsonl")
	_, last, _ := strings.Cut(lastLine(observed), `Z",`)
	const want = `"turn":1,"request":2,"original":["$.system","$.tools[0].description"],` +
		`"changed":["$.tools[0].description"]}`
	if last != want || key.Load() != "sk-very-secret" {
		t.Errorf("upstream got the key %q, and the observer kept\n%s", key.Load(), observed)
	}
}

func TestResumeKeepsGoodRunsAndRepeatsTheRest(t *testing.T) {
	t.Parallel()
	e := withClient(t, "claude")
	frozen, err := os.ReadFile("testdata/results-v1.json")
	testkit.Check(t, err)
	e.Write("out/results.json", string(frozen))
	runs := measure(t, e, 0, "--out out --resume --scenario s0,s1 --protection none --env QUIRK=warn")
	wantAnswers(t, runs, map[string]string{"s0 none": "no yes yes", "s1 none": "yes no yes"})
	if !isTrue(runs["s0 none"].Warned) {
		t.Error("the client's warning was missed")
	}
	e.Run("lab", "--out", "out", "--resume", "--era", "stateless").Want(2, "another --era")
	e.Write("out/results.json", `{"version":2}`)
	e.Run("lab", "--out", "out", "--resume").Want(2, "format version 2")
}

func TestUsageErrors(t *testing.T) {
	t.Parallel()
	e := withClient(t, "unrelated")
	for args, want := range map[string]string{
		"":                              "no client is on PATH",
		"--client emacs":                `unknown client "emacs": choose from claude, codex`,
		"--scenario s9":                 `unknown scenario "s9"`,
		"--protection all":              `unknown protection "all"`,
		"--client-path x":               "name its client",
		"--upstream localhost":          "must be a URL",
		"--upstream http://127.0.0.1:1": "exactly one --client",
		"--env NOT_SET":                 "not set",
		"--resume":                      "needs --out",
	} {
		e.Run(strings.Fields("lab "+args)...).Want(2, want)
	}
}

func TestFindsTheProgramBehindAnNPMStub(t *testing.T) {
	modules := filepath.Join(t.TempDir(), "node_modules", "@anthropic-ai")
	stub := filepath.Join(modules, "claude-code", "bin", "claude.exe")
	platform := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	native := filepath.Join(modules, "claude-code-"+platform, "claude")
	for _, file := range []string{stub, native} {
		testkit.Check(t, writeFile(file, []byte("exit 1")))
		testkit.Check(t, os.Chmod(file, 0o700))
	}
	want, _ := filepath.EvalSymlinks(native)
	if got, err := claude().locate(stub); got != want {
		t.Errorf("got %q, %v", got, err)
	}
}
