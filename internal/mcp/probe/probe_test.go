package probe_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/probe"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func run(t *testing.T, argv []string, timeout time.Duration) (probe.Result, error) {
	return probe.Probe(t.Context(), transport.Endpoint{Command: argv[0], Args: argv[1:]}, transport.Options{}, timeout)
}

func replies(method string, lines ...string) map[string][]string {
	return map[string][]string{method: lines}
}

// success and failure return a scripted answer to whichever request is being answered.
func success(value string) string { return `{"jsonrpc":"2.0","id":$ID,"result":` + value + `}` }

func failure(code int, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":$ID,"error":{"code":%d,"message":%q}}`, code, message)
}

func TestEveryKindOfServerIsListed(t *testing.T) {
	const listRoots = `{"jsonrpc":"2.0","id":2,"method":"roots/list"}`
	for name, script := range map[string]mock.Script{
		"handshake":           {},
		"stateless":           {Era: mock.Stateless},
		"silent on discover":  {Replies: replies(protocol.Discover)},
		"exits on discover":   {ExitOn: protocol.Discover},
		"empty on discover":   {Replies: replies(protocol.Discover, success(`{}`))},
		"prompts not found":   {Replies: replies("prompts/list", failure(-32601, "no"))},
		"null for no prompts": {Replies: replies("prompts/list", "["+success(`{"prompts":null}`)+"]")},
		"asks for roots":      {Replies: replies(protocol.Initialized, listRoots)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script.Instructions = "Hello."
			script.PageSize = 2
			script.Tools = []string{mock.Tool("a", "A."), mock.Tool("b", "B."), mock.Tool("c", "C.")}
			server := testkit.New(t).Server(script)
			result, err := run(t, server.Argv, testkit.Patience)
			if c := result.Catalog; err != nil || len(c.All()) != 4 || !c.Has(catalog.Prompt) {
				t.Errorf("got %v, %v", c, err)
			}
			first := server.Received(protocol.Discover)
			if len(first) != 1 || !strings.Contains(string(first[0].Raw), `"elicitation"`) {
				t.Errorf("opened with %v", first)
			}
		})
	}
}

func TestASlowStatelessServerIsNotMistakenForTheOtherEra(t *testing.T) {
	t.Parallel()
	server := testkit.New(t).Server(mock.Script{Era: mock.Stateless, Tools: []string{mock.Tool("a", "A.")}})
	// The server gets nothing until the probe has lost patience with server/discover, and sent initialize too.
	const holdTwoLines = `read -r first; read -r second; { printf '%s\n' "$first" "$second"; cat; } | "$@"`
	result, err := run(t, append([]string{"sh", "-c", holdTwoLines, "sh"}, server.Argv...), testkit.Patience)
	if err != nil || len(result.Catalog.All()) != 1 || len(server.Received(protocol.Initialize)) != 1 {
		t.Errorf("got %v, %v", result, err)
	}
}

func TestAFailureNamesItsCause(t *testing.T) {
	const (
		exited     = "exited with code 3 before it answered; its stderr ended with:\nno key"
		twoResults = `{"jsonrpc":"2.0","id":$ID,"result":{"tools":[]},"Result":{}}`
	)
	deep := strings.Repeat("[", 200) + strings.Repeat("]", 200)
	for want, script := range map[string]mock.Script{
		exited:                      {ExitOn: "tools/list", Stderr: "no key\n"},
		"tools/list: no login":      {Replies: replies("tools/list", failure(-32000, "no login"))},
		"tools, item 1":             {Tools: []string{`{}`}},
		"more than 200 levels deep": {Tools: []string{`{"name":"a","x":` + deep + `}`}},
		"ambiguous":                 {Replies: replies("tools/list", twoResults)},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			_, err := run(t, testkit.New(t).Server(script).Argv, testkit.Patience)
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAServerThatNeverAnswersTimesOut(t *testing.T) {
	t.Parallel()
	_, err := run(t, []string{"sleep", "100"}, 100*time.Millisecond)
	if err == nil || !strings.Contains(err.Error(), "timed out") {
		t.Errorf("got %v", err)
	}
}
