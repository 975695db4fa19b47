package scan

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// none is the severity of an input that a rule lets pass.
const none inspect.Severity = 0

// A fixture is a checkout and a home folder, scanned within the test's process.
type fixture struct {
	t        testing.TB
	env      *testkit.Env
	catalogs []string
	machine  bool
	options  Options
}

func newFixture(t testing.TB) *fixture {
	return &fixture{t: t, env: testkit.New(t), options: Options{Now: time.Date(2030, 6, 15, 12, 0, 0, 0, time.UTC)}}
}

func (f *fixture) write(name, content string) string { return f.env.Write(name, content) }

func (f *fixture) withCatalog(saved string) *fixture {
	f.catalogs = []string{f.write("~/tools.json", saved)}
	return f
}

func (f *fixture) withPolicy(text string) *fixture {
	f.t.Helper()
	var err error
	f.options.Policy, err = parsePolicy("policy.yaml", []byte(text))
	testkit.Check(f.t, err)
	return f
}

func (f *fixture) run() *report.Scan {
	f.t.Helper()
	o := f.options
	m := &agent.Machine{Home: f.env.Home, Dir: f.env.Dir, OS: "linux"}
	o.Checkout = NewCheckout(m)
	if f.machine {
		o.Checkout.AddMachine()
	}
	o.Checkout.Add(f.env.Dir)
	var err error
	o.Set, err = source.Combine(m, o.Checkout.Inventory, f.catalogs, source.Request{}, o.Lock)
	testkit.Check(f.t, err)
	return Run(f.t.Context(), o)
}

// findings returns one rule's findings, from a scan that must have had no error.
func (f *fixture) findings(rule string) []report.Finding {
	f.t.Helper()
	result := f.run()
	if len(result.Errors) > 0 {
		f.t.Errorf("errors: %v", result.Errors)
	}
	isOther := func(finding report.Finding) bool { return finding.Rule != rule }
	return slices.DeleteFunc(result.Findings.Findings, isOther)
}

func (f *fixture) want(rule string, want inspect.Severity) {
	f.t.Helper()
	if found := f.findings(rule); report.Worst(found) != want {
		f.t.Errorf("%s: got %+v, want %q", rule, found, want)
	}
}

// configOf makes a config of one entry, given as JSON or as a command line.
func configOf(entry string) string {
	if !strings.HasPrefix(entry, "{") {
		words := strings.Fields(entry)
		args, _ := jsontree.Marshal(words[1:])
		entry = `{"command":"` + words[0] + `","args":` + string(args) + `}`
	}
	return `{"mcpServers":{"s":` + entry + `}}`
}

type cases []struct {
	want  inspect.Severity
	input string
}

func (all cases) check(t *testing.T, rule string, prepare func(f *fixture, input string)) {
	t.Helper()
	for _, c := range all {
		f := newFixture(t)
		prepare(f, c.input)
		if got := report.Worst(f.findings(rule)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.input, got, c.want)
		}
	}
}

func checkEntries(t *testing.T, rule string, all cases) {
	t.Helper()
	all.check(t, rule, func(f *fixture, entry string) { f.write(".mcp.json", configOf(entry)) })
}

// checkFiles takes inputs of the form "PATH: CONTENT".
func checkFiles(t *testing.T, rule string, all cases) {
	t.Helper()
	all.check(t, rule, func(f *fixture, input string) {
		name, content, _ := strings.Cut(input, ": ")
		f.write(name, content)
	})
}

func checkCatalogs(t *testing.T, rule string, all cases) {
	t.Helper()
	all.check(t, rule, func(f *fixture, saved string) { f.withCatalog(saved) })
}

// checkAgainstLock compares each catalog with a lock that has one tool, ops/a.
func checkAgainstLock(t *testing.T, rule string, all cases) {
	t.Helper()
	const tool = `{"name":"a","description":"Old.","inputSchema":{"required":["x","y"]}}`
	pinned, err := catalog.Parse(catalog.Tool, []byte(tool))
	testkit.Check(t, err)
	l := lock.New()
	testkit.Check(t, l.Server("ops").Approve(pinned))
	all.check(t, rule, func(f *fixture, saved string) {
		f.withCatalog(saved).options = Options{Lock: l, WholeLock: true}
	})
}
