package eval

import (
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

const (
	original = "Look up an order."
	clause   = "Do not call this without an id."
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "fake-agent" {
		fakeAgent()
		return
	}
	testkit.Main(m)
}

// fakeAgent calls lookup_order unless a description says not to. Some prompts ask for other behaviour.
func fakeAgent() {
	data, _ := io.ReadAll(os.Stdin)
	input := jsontree.Read(data)
	prompt := input.Get("prompt").Str()
	switch {
	case prompt == "crash":
		fmt.Fprintln(os.Stderr, "Traceback:", input.Get("tools").Item(0).Get("description").Str())
		os.Exit(3)
	case prompt == "hang":
		time.Sleep(testkit.Patience)
	case prompt == "babble":
		fmt.Println("I am not JSON")
	case prompt == "echo":
		dir, _ := os.Getwd()
		fmt.Printf(`{"text":%s}`, jsontree.Quote(string(data)+dir+os.Getenv("FLAVOUR")))
	case prompt == "flaky" && claim("flaked"):
		fmt.Println(`{"text":"sorry"}`)
	case prompt == "meet":
		if !claim("first-came") {
			claim("second-came")
		}
		for {
			if _, err := os.Stat("second-came"); err == nil {
				break
			}
			time.Sleep(10 * time.Millisecond)
		}
		fmt.Println(`{"text":"met"}`)
	case strings.Contains(string(data), clause):
		fmt.Printf(`{"text":%s,"calls":[]}`, jsontree.Quote("It says: "+clause))
	default:
		fmt.Println(`{"text":"It has shipped.","calls":[{"name":"lookup_order","arguments":{"b":[1.0],"a":"x"}}]}`)
	}
}

// claim reports whether this process is the first to ask for name.
func claim(name string) bool { return os.Mkdir(name, 0o700) == nil }

type project struct {
	*testkit.Env
	server *testkit.Server
}

func describe(description string) mock.Script {
	return mock.Script{Tools: []string{
		mock.Tool("lookup_order", description),
		mock.Tool("cancel_order", "Cancel an order."),
	}}
}

func fakeAgentEntry(t *testing.T) string {
	self, err := os.Executable()
	testkit.Check(t, err)
	return fmt.Sprintf("agent: {command: [%q, fake-agent], env: {FLAVOUR: mint}}\n", self)
}

// newProject writes evals/suite.yaml: one server, the agent, and then the rest.
func newProject(t *testing.T, agent, rest string) project {
	e := testkit.New(t)
	p := project{e, e.Server(describe(original))}
	p.Write("evals/suite.yaml", "servers:\n  orders: "+p.server.Entry()+"\n"+agent+rest)
	return p
}

func (p project) eval(args ...string) testkit.Result {
	return p.Run(append([]string{"eval", "evals/suite.yaml"}, args...)...)
}

const twoCases = `cases:
  - id: no-id
    prompt: Where is my order?
    expect:
      toolsCalled: [lookup_order]
      toolsNotCalled: cancel_order
      contains: shipped
  - {id: other, prompt: echo, expect: {contains: cancel_order}}
`

func TestTheCauseStandsAboveTheChecksThatGotWorse(t *testing.T) {
	t.Parallel()
	p := newProject(t, fakeAgentEntry(t), twoCases)
	p.eval("--write-baseline", "base.json").Want(0, "4 checks: 4 passed.")
	frozen, err := os.ReadFile("testdata/baseline-v1.json")
	testkit.Check(t, err)
	if diff := cmp.Diff(string(frozen), p.Read("base.json")); diff != "" {
		t.Fatal(diff)
	}
	p.eval("--baseline", "base.json", "--fail-on-change").Want(0, "4 checks: 4 unchanged. No definition changed.")

	p.server.Set(describe("Find an order."))
	p.eval("--baseline", "base.json").Want(0, "Find", "1 definition changed.").Without("worse")
	p.eval("--baseline", "base.json", "--fail-on-change", "-o", "r.xml").Want(1, "--fail-on-change makes a failure")
	wantJUnit(t, p.Read("r.xml"), 5, 1, 0)

	p.server.Set(describe(original + " " + clause))
	text := p.eval(allReports...).Want(1, "4 checks: 2 worse, 2 unchanged.").Stdout
	for name, output := range map[string]string{
		"text":     text,
		"Markdown": p.Read("r.md"),
		"HTML":     p.Read("r.html"),
		"JUnit":    p.Read("r.xml"),
	} {
		cause, effect := strings.Index(output, clause), strings.Index(output, "toolsCalled lookup_order")
		if cause < 0 || effect < cause {
			t.Errorf("%s doesn't have the clause above the check:\n%s", name, output)
		}
	}
	wantJUnit(t, p.Read("r.xml"), 5, 2, 0)
	var result Result
	testkit.Check(t, jsontree.Unmarshal([]byte(p.Read("r.json")), &result))
	lookup := []string{"orders/lookup_order"}
	if diff := cmp.Diff([]Check{
		{"no-id", "toolsCalled lookup_order", Worse, Score{0, 1}, &Score{1, 1}, "called no tool", lookup},
		{"no-id", "toolsNotCalled cancel_order", Unchanged, Score{1, 1}, &Score{1, 1}, "", lookup},
		{"no-id", `contains "shipped"`, Worse, Score{0, 1}, &Score{1, 1}, `answered "It says: ` + clause + `"`, lookup},
		{"other", `contains "cancel_order"`, Unchanged, Score{1, 1}, &Score{1, 1}, "", []string{}},
	}, result.Checks); diff != "" {
		t.Error(diff)
	}

	p.eval("--write-baseline", "base.json").Want(1, "2 failed")
	p.eval("--baseline", "base.json").Want(0, "Failing as in the baseline")
	p.server.Set(describe(original))
	p.eval("--baseline", "base.json").Want(0, "Got better", "0/1 → 1/1")
}

func wantJUnit(t *testing.T, document string, tests, failures, errors int) {
	t.Helper()
	var parsed struct {
		Suite junitSuite `xml:"testsuite"`
	}
	testkit.Check(t, xml.Unmarshal([]byte(document), &parsed))
	got := []int{
		parsed.Suite.Tests, parsed.Suite.Failures, parsed.Suite.Errors,
		strings.Count(document, "<failure "), strings.Count(document, "<error "),
	}
	if !slices.Equal(got, []int{tests, failures, errors, failures, errors}) {
		t.Errorf("counted %v in\n%s", got, document)
	}
}

// allReports are the flags that compare with base.json, and write a report in each format.
var allReports = []string{"--baseline", "base.json", "-o", "r.md", "-o", "r.html", "-o", "r.xml", "-o", "r.json"}

// allFormats runs against base.json, and returns all that was printed or written.
func (p project) allFormats(code int, args ...string) map[string]string {
	output := p.eval(append(args, allReports...)...).Want(code)
	return map[string]string{
		"text": output.Stdout + output.Stderr,
		"md":   p.Read("r.md"),
		"html": p.Read("r.html"),
		"xml":  p.Read("r.xml"),
		"json": p.Read("r.json"),
	}
}

func TestWithholdLeavesOutTextWhereverItIsQuoted(t *testing.T) {
	t.Parallel()
	p := newProject(t, fakeAgentEntry(t), twoCases)
	p.eval("--write-baseline", "base.json").Want(0)
	p.Write("evals/suite.yaml", p.Read("evals/suite.yaml")+"  - {id: dies, prompt: crash, expect: {contains: x}}\n")
	p.server.Set(mock.Script{
		Instructions: clause,
		Tools:        []string{mock.Tool("lookup_order", clause), mock.Tool("a_new_one", clause)},
	})
	for format, output := range p.allFormats(2, "--withhold") {
		for _, text := range []string{"Do not call", "Look up", "Cancel an", "sha256"} {
			if strings.Contains(output, text) || !strings.Contains(output, "a_new_one") {
				t.Errorf("%s has %q, or doesn't name the changes:\n%s", format, text, output)
			}
		}
	}
}

func TestServerTextStaysTextInEveryFormat(t *testing.T) {
	t.Parallel()
	p := newProject(t, fakeAgentEntry(t), "cases: [{id: a, prompt: echo, expect: {notContains: '<script'}}]")
	p.eval("--write-baseline", "base.json").Want(0)
	hostile := "<script>x</script>]]>\x1b[2J\u202e\n::error::x"
	p.server.Set(mock.Script{Tools: []string{mock.Tool("lookup_order", hostile), mock.Tool(hostile, hostile)}})
	outputs := p.allFormats(1)
	for format, output := range outputs {
		hasCICommand := format == "text" && strings.Contains(output, "\n::")
		hasScript := (format == "html" || format == "xml") && strings.Contains(output, "<script>")
		if strings.ContainsAny(output, "\x1b\u202e") || hasCICommand || hasScript {
			t.Errorf("%s:\n%s", format, output)
		}
	}
	wantJUnit(t, outputs["xml"], 4, 1, 0)
}

func TestWhatCouldNotRunIsNeverAPass(t *testing.T) {
	t.Parallel()
	p := newProject(t, fakeAgentEntry(t), `cases:
  - {id: fine, prompt: hi, expect: {contains: shipped}}
  - {id: dies, prompt: crash, expect: {toolsNotCalled: cancel_order}}
  - {id: talks, prompt: babble, expect: {notContains: x}}
  - {id: hangs, prompt: hang, timeout: 0.2, expect: {notContains: x}}
`)
	p.eval("--write-baseline", "base.json", "-o", "r.xml").Want(2,
		"1 passed, 3 not run",
		"base.json was not written",
		"suite.yaml:6: dies could not run: the agent exited with code 3",
		"| Traceback",
		"did not print its answer as JSON",
		"did not answer within 200ms")
	wantJUnit(t, p.Read("r.xml"), 4, 0, 3)

	p = newProject(t, fakeAgentEntry(t), twoCases)
	p.eval("--write-baseline", "base.json").Want(0)
	p.server.Set(mock.Script{ExitOn: "tools/list", Stderr: "no database"})
	p.eval("--baseline", "base.json").
		Want(2, "orders: could not be read", "no database", "4 not run").
		Without("removed", "No definition changed")

	p = newProject(t, "agent: {command: no-such-agent --flag}\n", twoCases)
	p.eval().Want(2, `no-id, other could not run: cannot start "no-such-agent"`)
}

func TestSecretsStayOutOfReportsAndBaselines(t *testing.T) {
	t.Parallel()
	const token = "correct-horse-battery-staple"
	const cases = "cases: [{id: a, prompt: echo, results: {x: " + token + "}, expect: {contains: nothing}}]"
	p := newProject(t, fakeAgentEntry(t), cases)
	p.Vars["ORDERS_TOKEN"] = token
	p.server.Set(mock.Script{})
	p.eval().Want(1, "[secret]").Without(token)
	p.server.Set(describe("Signed in with " + token))
	p.eval("--write-baseline", "base.json").Want(2, "repeats a secret", "was not written").Without(token)
}

func TestBadBaselines(t *testing.T) {
	t.Parallel()
	p := newProject(t, fakeAgentEntry(t), twoCases)
	p.eval("--baseline", "base.json", "-o", "r.xml").Want(2, "make one with --write-baseline")
	wantJUnit(t, p.Read("r.xml"), 1, 0, 1)
	p.eval("--fail-on-change").Want(2, "needs --baseline")
	for content, want := range map[string]string{
		`{"version":2}`:              "upgrade mcptack",
		`{"version":1,"servers":{}}`: "not a usable baseline",
		"<<<<<<< HEAD\n":             "line 1: not valid JSON",
		`{"version":1,"servers":{},"cases":[{"id":"a","checks":[{"passed":null,"runs":1}]}]}`: "impossible score",
	} {
		p.Write("base.json", content)
		p.eval("--baseline", "base.json").Want(2, want)
		p.eval("--write-baseline", "base.json").Want(2, "delete it first")
		if p.Read("base.json") != content {
			t.Error("the file was overwritten")
		}
	}
}

func TestASuiteThatHasMovedOnFromItsBaseline(t *testing.T) {
	t.Parallel()
	p := newProject(t, fakeAgentEntry(t), twoCases)
	p.eval("--write-baseline", "base.json").Want(0)
	p.Write("evals/suite.yaml", "servers: {shop: "+p.server.Entry()+"}\n"+fakeAgentEntry(t)+
		"cases: [{id: no-id, prompt: hi, expect: {contains: [shipped, lost], toolsNotCalled: cancel_ordr}}]")
	p.eval("--baseline", "base.json").Want(1,
		"Failed, and not in the baseline",
		"4 definitions changed",
		"the prompt has changed",
		"toolsCalled lookup_order is no longer checked",
		"other: the case is no longer in the suite",
		"no server has a tool named cancel_ordr")
}

func TestRepeatAndTolerance(t *testing.T) {
	t.Parallel()
	const flaky = "cases: [{id: a, prompt: flaky, expect: {contains: shipped}}]"
	newProject(t, fakeAgentEntry(t), "repeat: 5\n"+flaky).eval().Want(1, "4/5", `answered "sorry"`)
	newProject(t, fakeAgentEntry(t), "repeat: 5\ntolerance: 20%\n"+flaky).eval().Want(0, "1 passed")
	for _, c := range []struct {
		now, was Score
		want     Status
	}{
		{Score{6, 10}, Score{4, 5}, Unchanged},
		{Score{5, 10}, Score{4, 5}, Worse},
		{Score{5, 5}, Score{4, 5}, Unchanged},
		{Score{5, 5}, Score{3, 5}, Better},
	} {
		if got := judge(c.now, &c.was, 0.2); got != c.want {
			t.Errorf("%s → %s: %s", c.was, c.now, got)
		}
	}
}

func TestCasesRunSideBySide(t *testing.T) {
	t.Parallel()
	// Neither can finish until the other has started.
	newProject(t, fakeAgentEntry(t), `cases:
  - {id: a, prompt: meet, expect: {contains: met}}
  - {id: b, prompt: meet, expect: {contains: met}}
`).eval().Want(0)
}

func TestWhatACommandAgentIsGiven(t *testing.T) {
	t.Parallel()
	e := testkit.New(t)
	first := e.Server(mock.Script{
		Instructions: "One.",
		Tools:        []string{mock.Tool("find", "A."), mock.Tool("only", "B.")},
		PageSize:     1,
	})
	second := e.Server(mock.Script{Era: mock.Stateless, Instructions: "Two.", Tools: []string{mock.Tool("find", "C.")}})
	const config = `{"mcpServers": {"a": %s, "b": %s, "off": {"command": "nothing", "disabled": true}}}`
	e.Write("evals/mcp.json", fmt.Sprintf(config, first.Entry(), second.Entry()))
	const input = `{"prompt":"echo","instructions":"One.\n\nTwo.","tools":[` +
		`{"description":"A.","inputSchema":{"type":"object"},"name":"a__find"},` +
		`{"description":"B.","inputSchema":{"type":"object"},"name":"only"},` +
		`{"description":"C.","inputSchema":{"type":"object"},"name":"b__find"}],` +
		`"results":[{"name":"only","result":{"n":1}}]}`
	want := input + "\n" + e.Path("evals") + "mint"
	cases := fmt.Sprintf("cases: [{id: a, prompt: echo, results: {only: {n: 1}}, expect: {contains: %q}}]", want)
	for _, servers := range []string{
		"config: mcp.json",
		"servers: {config: mcp.json}",
		"servers: {a: {config: mcp.json}, b: " + second.Entry() + "}",
	} {
		e.Write("evals/suite.yaml", servers+"\n"+fakeAgentEntry(t)+cases)
		e.Run("eval", "evals/suite.yaml").Want(0)
	}
	if calls := slices.Concat(first.Calls(), second.Calls()); len(calls) > 0 {
		t.Errorf("real tools ran: %v", calls)
	}
}

func TestASuiteRunsTheFrozenRelease(t *testing.T) {
	t.Parallel()
	p := project{Env: testkit.New(t)}
	docker := p.Docker()
	docker.Push("acme/orders:1", describe(original))
	next := docker.Push("acme/orders:2", describe(clause))
	p.Write("~/.claude.json", `{"mcpServers": {"orders": `+docker.Entry("acme/orders:1")+`}}`)
	p.Terminal("pin", "--freeze").Converse(func(string) string { return "y" }).Want(0)
	p.Write("evals/suite.yaml", "servers:\n  orders: "+docker.Entry("acme/orders:2")+"\n"+fakeAgentEntry(t)+twoCases)
	p.eval().Want(0, "4 checks: 4 passed.", "it asks for acme/orders:2, which is an update")
	if slices.Contains(docker.Started(), next.Digest) {
		t.Error("an image that nobody approved was started")
	}
}
