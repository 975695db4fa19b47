//go:build e2e && linux

package remote

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
)

const (
	suitePackage = "@modelcontextprotocol/conformance@0.2.0-alpha.12"
	references   = "github.com/modelcontextprotocol/go-sdk/conformance/"
)

var revisions = []string{protocol.HandshakeVersion, protocol.StatelessVersion}

// differences are the checks whose status is not the same through the guard.
// docs/evidence/conformance.md gives the reasons.
var differences = map[string][]string{
	"server-sse-polling":           {"server-sse-retry-field"},
	"auth/offline-access-scope":    {"sep-2207-offline-access-requested"},
	"tasks-capability-negotiation": {"sep-2663-server-rejects-undeclared-client"},
	"tasks-lifecycle":              {"tasks-sync-tool-call"},
	"tasks-dispatch-and-envelope": {
		"sep-2663-legacy-task-param-ignored",
		"tasks-immediate-result-shortcut",
		"tasks-result-type-complete-on-non-task-responses",
	},
}

func suiteScript(t *testing.T) string {
	return filepath.Join(testkit.NPM(t, suitePackage), "@modelcontextprotocol", "conformance", "dist", "index.js")
}

// results are the statuses of each scenario's checks, but for those that only inform.
type results map[string][]string

// runSuite runs the suite, which must find every scenario that the revision requires passed.
func runSuite(t *testing.T, script string, args ...string) results {
	env := testkit.New(t)
	run := env.Finish(env.Program(slices.Concat([]string{"node", script}, args, []string{"-o", "results"})...), "")
	if run.Code != 0 {
		t.Errorf("%v: exit %d\n%s%s", args, run.Code, run.Stdout, run.Stderr)
	}
	files, _ := filepath.Glob(env.Path("results/*/checks.json"))
	nested, _ := filepath.Glob(env.Path("results/*/*/checks.json"))
	found := results{}
	decoration := regexp.MustCompile(`^.*/results/(server-)?|-\d{4}-\d\d-\d\dT.*$`)
	for _, file := range slices.Concat(files, nested) {
		var checks []struct {
			ID     string `json:"id"`
			Status string `json:"status"`
		}
		if err := json.Unmarshal([]byte(env.Read(file)), &checks); err != nil {
			t.Error(err)
		}
		statuses := []string{}
		for _, check := range checks {
			if check.Status != "INFO" {
				statuses = append(statuses, check.ID+" "+check.Status)
			}
		}
		slices.Sort(statuses)
		found[decoration.ReplaceAllString(file, "")] = slices.Compact(statuses)
	}
	if len(found) < 20 {
		t.Errorf("%v: only %d scenarios ran\n%s%s", args, len(found), run.Stdout, run.Stderr)
	}
	return found
}

func (r results) passes(scenario string) bool {
	failed := func(check string) bool { return strings.HasSuffix(check, " FAILURE") }
	return len(r[scenario]) > 0 && !slices.ContainsFunc(r[scenario], failed)
}

func compare(t *testing.T, direct, guarded results) {
	passed := 0
	for _, scenario := range slices.Sorted(maps.Keys(direct)) {
		if guarded.passes(scenario) {
			passed++
		}
		if direct.passes(scenario) != guarded.passes(scenario) {
			t.Errorf("%s: the result differs\ndirect:  %q\nguarded: %q", scenario, direct[scenario], guarded[scenario])
			continue
		}
		for _, check := range slices.Concat(direct[scenario], guarded[scenario]) {
			id, _, _ := strings.Cut(check, " ")
			inDirect := slices.Contains(direct[scenario], check)
			inGuarded := slices.Contains(guarded[scenario], check)
			if inDirect != inGuarded && !slices.Contains(differences[scenario], id) {
				t.Errorf("%s: %s, only where the guard is absent: %v", scenario, check, inDirect)
			}
		}
	}
	t.Logf("%d scenarios, of which %d pass through the guard", len(direct), passed)
}

// The suite plays the client, against the Go SDK's reference server: alone, pinned behind guard --listen,
// and pinned behind the gateway.
func TestConformanceAsServer(t *testing.T) {
	for _, revision := range revisions {
		t.Run(revision, func(t *testing.T) {
			testkit.Isolated(t, func() []string {
				return []string{testkit.Binary(t), suiteScript(t), testkit.Build(t, references+"everything-server")}
			}, func(paths []string) {
				env, mcptack, suite, server := testkit.New(t), paths[0], paths[1], paths[2]
				stateless := fmt.Sprint("-stateless=", revision == protocol.StatelessVersion)
				// Scenarios change the server, so each run has its own.
				for _, address := range []string{"127.0.0.1:3001", "127.0.0.1:3002", "127.0.0.1:3004"} {
					serve(env, address, server, "-http="+address, stateless)
				}
				source := []string{"--lock", "lock.json", "--server", "reference", "--url", "http://127.0.0.1:3002/mcp"}
				env.Finish(env.Program(append([]string{mcptack, "pin"}, source...)...), "").Want(0)
				guard := append([]string{mcptack, "guard", "--listen", "127.0.0.1:3003"}, source...)
				serve(env, "127.0.0.1:3003", guard...)

				gatewayURL := behindGateway(env, mcptack, "http://127.0.0.1:3004/mcp")

				run := func(url string) results {
					return runSuite(t, suite, "server", "--requirements", revision, "--url", url)
				}
				var direct, served results
				var group sync.WaitGroup
				group.Go(func() { direct = run("http://127.0.0.1:3001/mcp") })
				group.Go(func() { served = run(gatewayURL) })
				guarded := run("http://127.0.0.1:3003/mcp")
				group.Wait()
				compare(t, direct, guarded)
				if diff := cmp.Diff(guarded, served); diff != "" {
					t.Errorf("checks differ between the guard (-) and the gateway (+):\n%s", diff)
				}
			})
		})
	}
}

// The suite plays servers and authorization servers. The SDK's reference client talks to it alone,
// and through guard --listen, where it sees no challenge and mcptack is the OAuth client.
func TestConformanceAsClient(t *testing.T) {
	for _, revision := range revisions {
		t.Run(revision, func(t *testing.T) {
			testkit.Isolated(t, func() []string {
				return []string{testkit.Binary(t), suiteScript(t), testkit.Build(t, references+"everything-client")}
			}, func(paths []string) {
				mcptack, suite, client := paths[0], paths[1], paths[2]
				run := func(command ...string) results {
					return runSuite(t, suite, "client", "--requirements", revision, "--timeout", "120000",
						"--command", strings.Join(command, " "))
				}
				compare(t, run(client), run(self(), clientArgument, mcptack, client))
			})
		})
	}
}

const clientArgument, browserArgument = "guarded-client", "browser"

// runClient runs the reference client through a guard. Its arguments are the two programs and the server's URL.
func runClient(args []string) int {
	mcptack, client, url := args[0], args[1], args[2]
	home, err := os.MkdirTemp(os.Getenv("HOME"), "guard")
	if err != nil {
		panic(err)
	}
	// Pinning first would use up the responses that a scenario scripts for its first requests, hence warn.
	guard := exec.Command(mcptack, "guard", "--home", home, "--server", "scenario", "--url", url,
		"--listen", "127.0.0.1:0", "--on-change", "warn",
		"--login", "--client-metadata-url", "https://conformance-test.local/client-metadata.json")
	var given struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
	}
	_ = json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &given) // most scenarios have none
	guard.Env = append(os.Environ(), "BROWSER="+self()+" "+browserArgument, "CLIENT_SECRET="+given.Secret)
	if given.Secret != "" {
		guard.Args = append(guard.Args, "--client-id", given.ID, "--client-secret-env", "CLIENT_SECRET")
	}
	pipe, _ := guard.StderrPipe()
	if err := guard.Start(); err != nil {
		panic(err)
	}
	defer func() {
		_ = guard.Process.Signal(syscall.SIGTERM)
		_ = guard.Wait()
	}()
	messages := bufio.NewReader(pipe)
	listening, _ := messages.ReadString('\n')
	go func() { _, _ = io.Copy(os.Stderr, messages) }()
	cmd := exec.Command(client, strings.TrimSpace(listening[strings.LastIndex(listening, " ")+1:]))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	_ = cmd.Run()
	return cmd.ProcessState.ExitCode()
}

// browse plays the person, whom the suite's authorization servers redirect at once.
func browse(page string) int {
	reply, err := http.Get(page)
	if err != nil || reply.Body.Close() != nil {
		return 1
	}
	return 0
}
