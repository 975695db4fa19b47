package source_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// config writes a config with those members of mcpServers, and returns its path.
func config(t *testing.T, entries ...string) string {
	return testkit.New(t).Write("mcp.json", `{"mcpServers":{`+strings.Join(entries, ",")+`}}`)
}

// entry is a server whose command has the server's name.
func entry(name string) string { return `"` + name + `":{"command":"` + name + `"}` }

func find(t *testing.T, r source.Request, l *lock.Lock) *source.Set {
	t.Helper()
	set, err := source.Find(r, l)
	testkit.Check(t, err)
	return set
}

func findIn(t *testing.T, l *lock.Lock, files ...string) *source.Set {
	t.Helper()
	return find(t, source.Request{Configs: files}, l)
}

// pinned returns a lock that approves the launches of some targets.
func pinned(t *testing.T, targets ...*source.Target) *lock.Lock {
	l := lock.New()
	for _, target := range targets {
		testkit.Check(t, l.Server(target.Key).Approve(*target.Launch()))
		l.Server(target.Key).Scope = source.ScopeFor(target.Entries, false)
	}
	return l
}

func keys(targets []*source.Target) string {
	var all []string
	for _, target := range targets {
		all = append(all, target.Key)
	}
	return strings.Join(all, " ")
}

func notes(problems []report.Problem) string {
	var all []string
	for _, p := range problems {
		all = append(all, p.Server+": "+p.Message)
	}
	return strings.Join(all, "\n")
}

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestServerPicksAndSkipLeavesOut(t *testing.T) {
	files := []string{config(t, entry("a"), entry("b"), entry("c"))}

	picked := find(t, source.Request{Configs: files, Servers: []string{"a", "b"}, Skip: []string{"b", "z"}}, nil)
	want(t, "targets", keys(picked.Targets), "a")
	want(t, "skipped", notes(picked.Skipped),
		"b: left out by --skip\nz: left out by --skip, though no server here has that name")

	_, err := source.Find(source.Request{Configs: files, Servers: []string{"z"}}, nil)
	wantError(t, err, `there is no server "z" here; there is: a, b, c`)
}

func TestAServerIsMissingOnlyFromASourceThatWasReadWhole(t *testing.T) {
	set := findIn(t, nil, config(t, entry("a"), `"@acme/notes":{"command":5}`))
	for key, lacks := range map[string]bool{
		"a":                   false,
		"gone":                true,
		"@acme/gone":          true,
		"@acme/notes":         false,
		"@acme/notes@project": false, // it may be the entry that could not be read
	} {
		want(t, "lacks "+key, set.Lacks(key), lacks)
	}
	unreadable := findIn(t, nil, config(t, entry("a")), config(t, "{"))
	want(t, "lacks one, beside an unreadable file", unreadable.Lacks("gone"), false)
}

func TestOnlyAWholeConfigStandsForAProjectsLock(t *testing.T) {
	files := []string{config(t, entry("a"), entry("b"))}
	typed := &transport.Endpoint{Command: "a"}
	want(t, "a config", find(t, source.Request{Configs: files}, nil).IsWhole(false), true)
	want(t, "with --skip", find(t, source.Request{Configs: files, Skip: []string{"b"}}, nil).IsWhole(false), true)
	want(t, "with --server", find(t, source.Request{Configs: files, Servers: []string{"a"}}, nil).IsWhole(false), false)
	want(t, "the personal lock", find(t, source.Request{Configs: files}, nil).IsWhole(true), false)
	want(t, "a command", find(t, source.Request{Endpoint: typed}, nil).IsWhole(false), false)
}

func TestASavedCatalogTakesTheNameThatIsGiven(t *testing.T) {
	tools := "[" + mock.Tool("search", "Search.") + "]"
	set := find(t, source.Request{ToolsFile: "-", Stdin: strings.NewReader(tools), Servers: []string{"notes"}}, nil)
	want(t, "targets", keys(set.Targets), "notes")
	want(t, "left to list", keys(set.Unlisted()), "")

	_, err := source.Find(source.Request{ToolsFile: "-", Stdin: strings.NewReader(`{"a":5}`)}, nil)
	wantError(t, err, "standard input: ")
}

func TestCombineGivesASavedCatalogToTheEntryOfItsName(t *testing.T) {
	env := testkit.New(t)
	tools := "[" + mock.Tool("search", "Search.") + "]"
	saved := []string{env.Write("tools.json", `{"notes":`+tools+`,"other":`+tools+`}`), env.Path("absent.json")}
	m := agent.MachineWithoutHome()
	found := source.ReadConfigs(m, []string{config(t, entry("notes"), entry("wiki"))})

	set, err := source.Combine(m, found, saved, source.Request{}, nil)
	testkit.Check(t, err)
	want(t, "targets", keys(set.Targets), "notes wiki other")
	want(t, "left to list", keys(set.Unlisted()), "wiki")
	want(t, "problems", len(set.Problems), 1)
	notes := set.Targets[0]
	if notes.Launch() == nil || notes.Catalog.Find(catalog.Tool, "search") == nil {
		t.Errorf("notes should have its launch and its saved tool, and has %v", notes.Catalog)
	}
}

func TestRemoteFindsOneRemoteServerOrSaysWhyNot(t *testing.T) {
	remote := func(name, path string) string { return `"` + name + `":{"url":"https://mcp.invalid/` + path + `"}` }
	set := findIn(t, nil, config(t, remote("wiki", "a"), entry("local")), config(t, remote("wiki", "b")))

	found, err := set.Remote(set.Targets[2].Key)
	testkit.Check(t, err)
	want(t, "the URL", found.Endpoint.URL, "https://mcp.invalid/b")

	_, err = set.Remote("local")
	wantError(t, err, "local: it is a local server")
	_, err = set.Remote("absent")
	wantError(t, err, `found no server "absent"`)
}
