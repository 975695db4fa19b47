package eval

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

const sampleSuite = `servers:
  orders: {command: node, args: [server.js]}
agent:
  command: [python3, agent.py]
cases:
  - id: no-id
    prompt: Where is my order?
    expect:
      toolsCalled: [lookup_order]
      contains: shipped
`

func TestEachFaultHasItsLine(t *testing.T) {
	const model = "model: {api: openai, name: m"
	for _, c := range []struct{ old, new, want string }{
		{"toolsCalled", "toolCalled", `9: unknown key "toolCalled" in "expect": did you mean "toolsCalled"?`},
		{"toolsCalled", "tools_called", `9: unknown key "tools_called" in "expect": did you mean "toolsCalled"?`},
		{"prompt", "promtp", `7: unknown key "promtp" in a case: did you mean "prompt"?`},
		{"cases", "case", `5: unknown key "case" in the suite: did you mean "cases"?`},
		{"args", "arg", `2: unknown key "arg" in the server "orders": did you mean "args"?`},
		{
			"  command: [py", "  run: x\n  command: [py",
			`4: unknown key "run" in "agent": the keys are command, env, model`,
		},
		{"    prompt: Where is my order?\n", "", `6: this case has no "prompt"`},
		{"Where is my order?", "[a]", `7: "prompt" must be text, not a list; put it in quotes`},
		{"contains: shipped", "contains: ''", `10: "contains" is empty`},
		{"contains: shipped", "contains:", `10: "contains" must be text or a list of texts, not null`},
		{"contains: shipped", "contains: a\n      contains: b", `11: `},
		{"contains: shipped", "matches: '(?<=a'", `10: "matches" takes a regular expression in RE2 syntax`},
		{"contains: shipped", "calledWith: {lookup_order: 5}", `10: "lookup_order" must hold a tool's arguments`},
		{
			"contains: shipped", "calledWith: {name: a, argument: {}}",
			`10: unknown key "argument" in "calledWith": did you mean "arguments"?`,
		},
		{
			"\n      toolsCalled: [lookup_order]\n      contains: shipped", " {contains: []}",
			`8: "expect" checks nothing`,
		},
		{
			"shipped\n", "shipped\n  - {id: no-id, prompt: a, expect: {contains: a}}",
			`11: the id "no-id" is already used on line 6`,
		},
		{"shipped\n", "shipped\n    results: [{name: a}]", `11: a result must have either "result" or "error"`},
		{"cases:", "repeat: 0\ncases:", `5: "repeat" must be a whole number from 1 to 1,000`},
		{"cases:", "tolerance: 1\ncases:", `5: "tolerance" must be a share of the runs`},
		{"cases:", "timeout: soon\ncases:", `5: "timeout" must be a time`},
		{"cases:", "realTools: [a]\ncases:", `5: "realTools" is for the built-in agent`},
		{"cases:", "version: 2\ncases:", `5: this mcptack reads suites of version 1 only`},
		{"agent:\n", "agent:\n  " + model + "}\n", `4: give the agent "command" or "model", not both`},
		{"command: [python3, agent.py]", "model: {api: gemini, name: m}", `4: "api" must be openai or anthropic`},
		{"command: [python3, agent.py]", model + ", url: 'localhost:11434'}", `4: "url" must start with http://`},
		{
			"command: [python3, agent.py]", model + ", keyEnv: sk-secret}",
			`4: "keyEnv" must be the name of an environment variable`,
		},
		{"[python3, agent.py]", "[]", `4: "command" must be a program`},
		{"[lookup_order]", "[lookup_order", "not valid YAML"},
		{sampleSuite, "# nothing", "1: the suite is empty"},
		{sampleSuite, "---\n" + sampleSuite + "---\n" + sampleSuite, `12: what follows "---" would be ignored`},
		{sampleSuite, "- a", "1: the suite must be made of keys and values, not a list"},
	} {
		_, problems := parseSuite("s.yaml", []byte(strings.Replace(sampleSuite, c.old, c.new, 1)))
		found := len(problems) == 1 && strings.Contains(problems[0].Where()+problems[0].Message, c.want)
		if !found || strings.Contains(problems[0].Message, "sk-secret") {
			t.Errorf("%q: got %+v, want %s", c.new, problems, c.want)
		}
	}
}

func TestSuiteAsWindowsSavesIt(t *testing.T) {
	text := []byte(strings.ReplaceAll(sampleSuite, "\n", "\r\n"))
	saved := textfile.Encoding{BOM: true, UTF16: true}.Encode(text)
	suite, problems := ReadSuite(testkit.New(t).Write("s.yml", string(saved)))
	if problems != nil {
		t.Fatal(problems)
	}
	if c := suite.cases[0]; c.prompt != "Where is my order?" || c.checks[1].label != `contains "shipped"` {
		t.Errorf("%+v", suite)
	}
}

func TestAliasesCannotBlowUp(t *testing.T) {
	bomb := "x-0: &a0 [1, 1]\n"
	for i := range 60 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [*a%[2]d, *a%[2]d]\n", i+1, i)
	}
	_, problems := parseSuite("s.yaml", []byte(bomb+sampleSuite+"    results: {a: *a60}\n"))
	if len(problems) != 1 || !strings.Contains(problems[0].Message, "more than 1,000,000 values") {
		t.Error(problems)
	}
}

func sampleToolbox(t testing.TB) *toolbox {
	tools, err := catalog.ParseList(catalog.Tool, []byte("["+mock.Tool("find", "")+"]"))
	testkit.Check(t, err)
	return newToolbox(catalog.Servers{"a": {catalog.Tool: tools}, "b": {catalog.Tool: tools}})
}

func TestAssertions(t *testing.T) {
	given, err := parseAnswer([]byte(`{"text":"Order 00123 costs 1.10","calls":[
		{"name":"a__find","arguments":{"zip":"00123","n":1.0,"deep":{"x":[1,2],"y":null}}}]}`), sampleToolbox(t))
	testkit.Check(t, err)
	for expect, want := range map[string]bool{
		"toolsCalled: find":         true,
		"toolsCalled: a/find":       true,
		"toolsCalled: a__find":      true,
		"toolsCalled: b/find":       false,
		"toolsCalled: []":           false,
		"toolsNotCalled: b/find":    true,
		"toolsNotCalled: find":      false,
		"contains: 1.10":            true,
		"contains: 00123":           true,
		"contains: order":           false,
		"notContains: order":        true,
		"notContains: Order":        false,
		`matches: '(?i)^order \d+'`: true,
		"matches: ^costs":           false,

		"calledWith: {find: {deep: {y: ~, x: [1, 2]}, n: 1, zip: 00123}}":      true,
		"calledWith: {find: {deep: {y: ~, x: [2, 1]}, n: 1, zip: 00123}}":      false,
		"calledWith: {find: {deep: {y: ~, x: [1, 2]}, n: '1', zip: 00123}}":    false,
		"calledWith: {find: {n: 1}}":                                           false,
		"calledWith: [{name: find, arguments: {n: 1}, partial: true}]":         true,
		"calledWith: {tool: find, arguments: {deep: {y: ~}}, partial: true}":   true,
		"calledWith: {name: find, arguments: {deep: {z: ~}}, partial: true}":   false,
		"calledWith: {name: b/find, arguments: {zip: '00123'}, partial: true}": false,
	} {
		head, _, _ := strings.Cut(sampleSuite, "toolsCalled")
		suite, problems := parseSuite("s.yaml", []byte(head+expect))
		if problems != nil || suite.cases[0].checks[0].passes(given) != want {
			t.Errorf("%s: want %t (%v)", expect, want, problems)
		}
	}
}

func TestReadingAnAgentsAnswer(t *testing.T) {
	const amongLogs = `loading
{"level":"info"}
{
 "text": "hi",
 "calls": [
  {"name": "x", "text": "no"}
 ]
}
bye
`
	for output, want := range map[string]string{
		"\uFEFF{\"text\":\"hi\"}": "hi",
		amongLogs:                 "hi x{}",

		`{"text":null,"calls":[{"name":"x","arguments":"{\"b\":1,\"a\":2}"}]}`: ` x{"a":2,"b":1}`,

		"":                                    "error",
		"{}":                                  "error",
		`{"text":5}`:                          "error",
		`{"text":"hi","calls":{}}`:            "error",
		`{"text":"hi","calls":[{}]}`:          "error",
		`{"text":"hi","tool_calls":[]}`:       "error",
		`{"text":"hi","calls":[{"name":"x"}]`: "error",
	} {
		a, err := parseAnswer([]byte(output), sampleToolbox(t))
		got := a.text
		for _, call := range a.calls {
			got += " " + call.name + string(call.arguments.JSON())
		}
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%q: got %q, %v", output, got, err)
		}
	}
}

func FuzzSuite(f *testing.F) {
	f.Add(sampleSuite)
	f.Add("config: a\nagent: {model: {api: openai, name: m}}\n" +
		"cases: [{id: a, prompt: b, results: [{name: a, error: b}], expect: {matches: a, calledWith: {a: {}}}}]")
	f.Fuzz(func(t *testing.T, text string) {
		suite, problems := parseSuite("s.yaml", []byte(text))
		if problems != nil {
			return
		}
		hasAgent := suite.agent.model != nil || len(suite.agent.command) > 0
		if len(suite.cases) == 0 || len(suite.servers) == 0 || !hasAgent {
			t.Fatal("took a suite that can't run")
		}
		for _, c := range suite.cases {
			if len(c.checks) == 0 {
				t.Fatal("took a case that checks nothing")
			}
			for _, k := range c.checks {
				k.passes(answer{})
			}
		}
	})
}

func FuzzAnswer(f *testing.F) {
	f.Add(`log` + "\n" + `{"text":"a","calls":[{"name":"a__find","arguments":"{}"}]}`)
	box := sampleToolbox(f)
	f.Fuzz(func(t *testing.T, output string) {
		a, _ := parseAnswer([]byte(output), box)
		for _, call := range a.calls {
			if call.name == "" || !call.arguments.Exists() {
				t.Errorf("took %+v", call)
			}
		}
	})
}

func FuzzBaseline(f *testing.F) {
	frozen, err := os.ReadFile("testdata/baseline-v1.json")
	testkit.Check(f, err)
	f.Add(frozen)
	f.Fuzz(func(t *testing.T, data []byte) {
		if b, err := parseBaseline(data); err == nil {
			_, err = b.catalogs.Marshal()
			testkit.Check(t, err)
		}
	})
}
