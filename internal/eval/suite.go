package eval

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/eval/llm"
	"github.com/mcptack/mcptack/internal/text/textfile"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// SuiteVersion is the version of the suite format. A suite that names none is of this version.
const SuiteVersion = 1

// Defaults and limits of a suite's settings.
const (
	defaultParallel = 4
	defaultTimeout  = 2 * time.Minute
	defaultMaxSteps = 10
	defaultRetries  = 4
	maxRepeat       = 1000
	maxParallel     = 256
)

// A Suite is a set of cases, with the servers and the agent that they run on.
type Suite struct {
	file string
	// dir is the suite's folder, absolute. Every path in it is relative to this.
	dir      string
	servers  []serverSource
	agent    agentSettings
	parallel int
	cases    []testCase
}

// agentSettings describe a command, or else a model for the built-in agent.
type agentSettings struct {
	command []string
	env     []string

	model    *llm.Model
	keyEnv   string
	system   string
	maxSteps int
}

// A testCase is one prompt, and what is expected of the agent.
type testCase struct {
	id, prompt string
	line       int
	checks     []check
	results    []cannedResult
	caseSettings
}

// caseSettings can be given for the whole suite, and again for one case.
type caseSettings struct {
	repeat int
	// tolerance is how far a check's score, from 0 to 1, may move before it counts.
	tolerance float64
	timeout   time.Duration
	// realTools may be run on their servers by the built-in agent.
	realTools []toolRef
}

var caseSettingKeys = []string{"repeat", "tolerance", "timeout", "realTools"}

// ReadSuite reads a suite from YAML or JSON. It returns every fault that it finds, each with its line.
func ReadSuite(file string) (*Suite, []report.Problem) {
	text, err := textfile.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, []report.Problem{{File: file, Message: "there is no such suite file"}}
	}
	if err != nil {
		return nil, []report.Problem{{Message: err.Error()}}
	}
	return parseSuite(file, text)
}

func parseSuite(file string, text []byte) (*Suite, []report.Problem) {
	syntax, known := configtree.SyntaxOf(file)
	if !known {
		syntax = configtree.YAML
	}
	document, err := configtree.Parse(text, syntax)
	if fault, ok := errors.AsType[*configtree.SyntaxError](err); ok {
		return nil, []report.Problem{{File: file, Line: fault.Line, Message: fault.Error()}}
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, []report.Problem{{File: file, Message: err.Error()}}
	}
	r := &reader{file: file, budget: maxValues}
	suite := r.suite(document.Root)
	if line := secondDocument(text, document.Root.Line); line > 0 {
		r.fail(line, `what follows "---" would be ignored: a suite is one YAML document`)
	}
	if len(r.problems) > 0 {
		slices.SortStableFunc(r.problems, func(a, b report.Problem) int { return a.Line - b.Line })
		return nil, r.problems
	}
	suite.file, suite.dir = file, dir
	return suite, nil
}

// secondDocument returns the line at which a further YAML document starts, or zero.
func secondDocument(text []byte, firstLine int) (start int) {
	for i, line := range strings.Split(string(text), "\n") {
		content, _, _ := strings.Cut(line, "#")
		if strings.TrimRight(content, " \t\r") == "---" && i >= firstLine {
			start = i + 1
		} else if start > 0 && strings.TrimSpace(content) != "" {
			return start
		}
	}
	return 0
}

func (r *reader) suite(root *configtree.Node) *Suite {
	keys := append([]string{"version", "servers", "config", "agent", "cases", "parallel"}, caseSettingKeys...)
	if !r.object(root, "the suite", keys...) {
		return nil
	}
	if len(root.Members) == 0 {
		r.fail(root.Line, `the suite is empty: it needs "servers", "agent" and "cases"`)
		return nil
	}
	if version := root.Get("version"); version != nil && version.Text != fmt.Sprint(SuiteVersion) {
		r.fail(version.Line, "this mcptack reads suites of version %d only: upgrade mcptack", SuiteVersion)
		return nil
	}
	s := &Suite{servers: r.servers(root), parallel: r.integer(root, "parallel", defaultParallel, 1, maxParallel)}
	if r.require(root, "the suite", "agent") {
		s.agent = r.agent(root.Get("agent"))
	}
	defaults := r.caseSettings(root, caseSettings{repeat: 1, timeout: defaultTimeout}, s.agent)
	if !r.require(root, "the suite", "cases") {
		return s
	}
	cases := root.Get("cases")
	if len(cases.Items) == 0 {
		r.fail(root.Member("cases").Line, `"cases" must be a list with at least one case`)
	}
	lines := map[string]int{}
	for _, node := range cases.Items {
		c := r.testCase(node, defaults, s.agent)
		if line, used := lines[c.id]; used && c.id != "" {
			r.fail(node.Line, "the id %q is already used on line %d", c.id, line)
		}
		lines[c.id] = node.Line
		s.cases = append(s.cases, c)
	}
	return s
}

func (r *reader) caseSettings(n *configtree.Node, s caseSettings, agent agentSettings) caseSettings {
	s.repeat = r.integer(n, "repeat", s.repeat, 1, maxRepeat)
	s.tolerance = r.fraction(n, "tolerance", s.tolerance)
	s.timeout = r.duration(n, "timeout", s.timeout)
	if member := n.Member("realTools"); member != nil {
		s.realTools = r.toolRefs(member)
		if agent.command != nil {
			r.fail(member.Line, `"realTools" is for the built-in agent: a command agent runs its own tools`)
		}
	}
	return s
}

func (r *reader) testCase(n *configtree.Node, defaults caseSettings, agent agentSettings) testCase {
	if !r.object(n, "a case", append([]string{"id", "prompt", "expect", "results"}, caseSettingKeys...)...) {
		return testCase{}
	}
	c := testCase{line: n.Line, caseSettings: r.caseSettings(n, defaults, agent), results: r.results(n.Get("results"))}
	if r.require(n, "this case", "id") {
		c.id = r.text(n, "id")
	}
	if r.require(n, "this case", "prompt") {
		c.prompt = r.text(n, "prompt")
	}
	if r.require(n, "this case", "expect") {
		c.checks = r.checks(n.Member("expect"))
	}
	return c
}

func (r *reader) agent(n *configtree.Node) agentSettings {
	var a agentSettings
	if !r.object(n, `"agent"`, "command", "env", "model") {
		return a
	}
	switch command, model := n.Member("command"), n.Member("model"); {
	case command != nil && model != nil:
		r.fail(model.Line, `give the agent "command" or "model", not both`)
	case model != nil && n.Member("env") != nil:
		r.fail(n.Member("env").Line, `"env" is for a command agent`)
	case model != nil:
		a = r.model(model.Value)
	case command != nil:
		a.command = r.command(command)
		for _, variable := range r.mapping(n.Get("env"), `"env"`) {
			a.env = append(a.env, variable.Key+"="+r.text(n.Get("env"), variable.Key))
		}
	default:
		r.require(n, `"agent"`, "command")
	}
	return a
}

// command takes a list of words, or one line that is split as a shell would. No shell is run.
func (r *reader) command(member *configtree.Member) []string {
	var words []string
	if member.Value.Kind == configtree.String {
		var err error
		if words, err = shell.Fields(member.Value.Text, func(name string) string { return "$" + name }); err != nil {
			words = nil
		}
	} else {
		for _, word := range r.scalars(member) {
			words = append(words, word.Text)
		}
	}
	if len(words) == 0 {
		r.fail(member.Line, `"command" must be a program and its arguments, such as [python3, agent.py]`)
	}
	return words
}

func (r *reader) model(n *configtree.Node) agentSettings {
	keys := []string{"api", "url", "name", "keyEnv", "system", "temperature", "maxTokens", "maxSteps", "retries"}
	if !r.object(n, `"model"`, keys...) {
		return agentSettings{}
	}
	m := &llm.Model{
		API:         llm.API(r.text(n, "api")),
		Name:        r.text(n, "name"),
		Temperature: r.number(n, "temperature", 0, 2),
		MaxTokens:   r.integer(n, "maxTokens", 0, 1, 1<<24),
		Retries:     r.integer(n, "retries", defaultRetries, 0, 20),
	}
	a := agentSettings{
		model:    m,
		keyEnv:   r.text(n, "keyEnv"),
		system:   r.text(n, "system"),
		maxSteps: r.integer(n, "maxSteps", defaultMaxSteps, 1, 1000),
	}
	r.require(n, `"model"`, "name")
	if r.require(n, `"model"`, "api") && m.API != llm.OpenAI && m.API != llm.Anthropic {
		r.fail(n.Member("api").Line, `"api" must be openai or anthropic`)
	}
	if !isVariableName(a.keyEnv) {
		r.fail(n.Member("keyEnv").Line, `"keyEnv" must be the name of an environment variable, not the key itself`)
	}
	address := r.text(n, "url")
	if address == "" {
		// A key is sent unasked only to its maker's own API.
		a.keyEnv = cmp.Or(a.keyEnv, strings.ToUpper(string(m.API))+"_API_KEY")
		return a
	}
	var err error
	m.URL, err = url.Parse(address)
	if err != nil || !isWebAddress(m.URL) {
		r.fail(n.Member("url").Line, `"url" must start with http:// or https://`)
	}
	return a
}

func isWebAddress(u *url.URL) bool {
	return u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

func isVariableName(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	})
}

// describe names the agent for a baseline. A command's arguments may hold a secret, or a path of one machine.
func (a agentSettings) describe() string {
	if a.model == nil {
		return "command"
	}
	return string(a.model.API) + " " + a.model.Name
}
