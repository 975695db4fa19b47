//go:build e2e && linux

// Package managed_test holds mcptack's reading of a policy against real Claude Code and Codex. Each run of an agent has
// a mount namespace of its own, in which the test's folder is /etc.
package managed_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	claudeState  = "~/.claude.json"
	claudePolicy = "~/system/etc/claude-code/managed-settings.json"
	codexConfig  = "~/.codex/config.toml"
	codexPolicy  = "~/system/etc/codex/requirements.toml"
)

// machine has one real agent.
type machine struct {
	*testkit.Env
	agent, modules string
}

func withAgent(t *testing.T, id string, test func(*machine)) {
	testkit.Isolated(t, func() []string {
		return []string{testkit.Binary(t), testkit.Agents(t)}
	}, func(paths []string) {
		m := &machine{testkit.New(t), id, paths[1]}
		m.Mcptack = paths[0]
		m.Vars["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
		m.Write("~/system/etc/hosts", "127.0.0.1 localhost\n")
		test(m)
	})
}

func (m *machine) runAgent(program string, args ...string) string {
	const script = `mount --bind "$MCPTACK_SYSTEM_ROOT/etc" /etc && exec "$@"`
	argv := []string{"unshare", "--mount", "--propagation", "private", "sh", "-c", script, "sh"}
	argv = append(argv, filepath.Join(m.modules, program))
	return m.Finish(m.Program(append(argv, args...)...), "").Want(0).Stdout
}

var claudeListed = regexp.MustCompile(`(?m)^(\S+): .* - `)

// loaded asks the agent which servers it loads.
func (m *machine) loaded() (names []string) {
	if m.agent == "claude" {
		program := "@anthropic-ai/claude-code-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1) + "/claude"
		for _, match := range claudeListed.FindAllStringSubmatch(m.runAgent(program, "mcp", "list"), -1) {
			names = append(names, match[1])
		}
		return slices.Sorted(slices.Values(names))
	}
	listed, err := jsontree.Parse([]byte(m.runAgent(".bin/codex", "mcp", "list", "--json")))
	testkit.Check(m.T, err)
	for i := 0; listed.Item(i).Exists(); i++ {
		if server := listed.Item(i); server.Get("enabled").Text() == "true" {
			names = append(names, server.Get("name").Str())
		}
	}
	return slices.Sorted(slices.Values(names))
}

// ours returns the names of the entries that mcptack finds, and for which keep is true.
func (m *machine) ours(keep func(*agent.Server) bool) (names []string) {
	machine := agent.Machine{Home: m.Home, Dir: m.Dir, OS: "linux", Env: m.Program("true").Env}
	for _, s := range machine.Discover(agent.Of(m.agent)).Servers {
		if keep(s) {
			names = append(names, s.Name)
		}
	}
	return slices.Sorted(slices.Values(names))
}

// wantAgreement returns what the agent loads, which must be what mcptack says that it does.
func (m *machine) wantAgreement(when string) []string {
	m.T.Helper()
	theirs, ours := m.loaded(), m.ours(func(s *agent.Server) bool { return s.Forbidden == "" })
	if !slices.Equal(theirs, ours) {
		m.T.Errorf("%s: the agent loads\n%q, and mcptack expects\n%q", when, theirs, ours)
	}
	return theirs
}

func TestClaudeCodeMatchesURLsAsWeDo(t *testing.T) {
	// Each pattern has a host of its own, so that one run of the agent tries them all.
	patterns := []string{
		"http://HOST:9/mcp", "http://HOST", "http://HOST:*", "http://*.HOST:9/*", "*://HOST:9/*", "http://HOST:9/",
		"http://HOST/*", "http://HOST:80/m*p", "*HOST*",
	}
	addresses := []string{
		"http://HOST:9/mcp", "http://HOST/mcp", "http://HOST:80/mcp", "http://HOST.:9/mcp", "http://HOST:9/MCP",
		"http://HOST:9/mcp?x=1", "http://HOST:9/mcp/", "http://A.HOST:9/mcp", "http://other.localhost:9/.HOST/mcp",
		"http://u:p@HOST:9/mcp", "http://HOST:9", "https://HOST:9/mcp", "http://HOST:9/x/../mcp",
	}
	withAgent(t, "claude", func(m *machine) {
		var items, names, entries []string
		for i, pattern := range patterns {
			withHost := strings.NewReplacer("HOST", fmt.Sprintf("h%d.localhost", i)).Replace
			items = append(items, fmt.Sprintf(`{"serverUrl": %q}`, withHost(pattern)))
			for j, address := range addresses {
				name := fmt.Sprintf(`"p%d-a%d"`, i, j)
				names = append(names, name)
				entries = append(entries, fmt.Sprintf(`%s: {"type": "http", "url": %q}`, name, withHost(address)))
			}
		}
		// It lists a server that is switched off without trying to reach it.
		m.Write(claudeState, fmt.Sprintf(`{"mcpServers": {%s}, "projects": {%q: {"disabledMcpServers": [%s]}}}`,
			strings.Join(entries, ","), m.Dir, strings.Join(names, ",")))
		for _, key := range []string{"allowedMcpServers", "deniedMcpServers"} {
			m.Write(claudePolicy, fmt.Sprintf(`{%q: [%s]}`, key, strings.Join(items, ",")))
			if loaded := m.wantAgreement(key); len(loaded) == 0 || len(loaded) == len(entries) {
				t.Errorf("%s: the agent loads %d of %d", key, len(loaded), len(entries))
			}
		}
	})
}

func TestCodexMatchesIdentitiesAsWeDo(t *testing.T) {
	const exactA = `{match = "exact", value = "a"}`
	identities := []string{
		`command = "true"`, `command = "/bin/true"`, `command = {executable = "true", args = []}`,
		`command = {executable = "true", args = [` + exactA + `]}`,
		`command = {executable = "true", args = [` + exactA + `, {match = "prefix", value = "--x"}]}`,
		`command = {executable = "true", args = [{match = "regex", expression = "a|b"}]}`,
		`url = "http://h.localhost/mcp"`, `url = {match = "prefix", value = "http://h.localhost/"}`,
		`url = {match = "regex", expression = "http://h[.]localhost/m.."}`,
	}
	launches := []string{
		`command = "true"`, `command = "true", args = ["a"]`, `command = "true", args = ["ab"]`,
		`command = "true", args = ["a", "--x=1"]`, `url = "http://h.localhost/mcp"`, `url = "http://H.localhost/mcp"`,
		`url = "http://h.localhost/mcp/"`,
	}
	withAgent(t, "codex", func(m *machine) {
		config, policy := "[mcp_servers]\nunlisted = {command = 'true'}\n", "[mcp_servers]\n"
		for i, identity := range identities {
			for j, launch := range launches {
				config += fmt.Sprintf("i%d-l%d = {%s}\n", i, j, launch)
				policy += fmt.Sprintf("i%d-l%d = {identity = {%s}}\n", i, j, identity)
			}
		}
		m.Write(codexConfig, config)
		m.Write(codexPolicy, policy)
		if loaded := m.wantAgreement("identities"); len(loaded) != 12 {
			t.Errorf("the agent loads %q", loaded)
		}
	})
}

// addServers gives the agent the local server "notes", the remote one "wiki", and a plugin with the server "plug".
// It returns what fills in the placeholders of a policy.
func (m *machine) addServers() *strings.Replacer {
	script := mock.Script{Tools: []string{mock.Tool("find", "Find a thing.")}}
	notes, plug, wiki := m.Server(script), m.Server(script), mockweb.New(m.T, mockweb.Modes[0], script)
	words := func(argv []string) string { return `"` + strings.Join(argv, `", "`) + `"` }
	plugin := m.Path("~/." + m.agent + "/plugins/cache/market/kit/1.0.0")
	m.Write(plugin+"/.mcp.json", `{"mcpServers": {"plug": `+plug.Entry()+`}}`)
	m.Write(plugin+"/."+m.agent+"-plugin/plugin.json", `{"name": "kit"}`)
	if m.agent == "claude" {
		m.Write(claudeState, fmt.Sprintf(`{"mcpServers": {"notes": %s, "wiki": {"type": "http", "url": %q}}}`,
			notes.Entry(), wiki.URL))
		market := m.Path("~/.claude/plugins/marketplaces/market")
		m.Write(market+"/.claude-plugin/marketplace.json",
			`{"name": "market", "owner": {"name": "Test"}, "plugins": [{"name": "kit", "source": "./kit"}]}`)
		m.Write("~/.claude/plugins/known_marketplaces.json", fmt.Sprintf(`{"market": {"installLocation": %q,
			"source": {"source": "github", "repo": "test/market"}, "lastUpdated": "2026-01-01T00:00:00Z"}}`, market))
		m.Write("~/.claude/plugins/installed_plugins.json", fmt.Sprintf(`{"version": 2,
			"plugins": {"kit@market": [{"scope": "user", "version": "1.0.0", "installPath": %q}]}}`, plugin))
		m.Write("~/.claude/settings.json", `{"enabledPlugins": {"kit@market": true}}`)
	} else {
		const config = "[mcp_servers.notes]\ncommand = %q\nargs = [%s]\n[mcp_servers.wiki]\nurl = %q\n" +
			"[plugins.'kit@market']\nenabled = true\n"
		m.Write(codexConfig, fmt.Sprintf(config, notes.Argv[0], words(notes.Argv[1:]), wiki.URL))
	}
	return strings.NewReplacer("NOTES", words(notes.Argv), "PLUG", words(plug.Argv), "WIKI", wiki.URL,
		"MOCK", notes.Argv[0], "GUARD", m.Path("~/.mcptack/bin/mcptack"))
}

func TestAnInstallChangesNothingThatAPolicyDecides(t *testing.T) {
	const plug = "plugin:kit:plug"
	const allThree = `[{"serverCommand": [NOTES]}, {"serverCommand": [PLUG]}, {"serverUrl": "WIKI"}]`
	for name, c := range map[string]struct {
		agent, file, policy string
		loaded, guarded     []string
	}{
		"claude-allowed": {
			"claude", claudePolicy, `{"allowedMcpServers": ` + allThree + `}`, []string{"notes", plug, "wiki"}, nil},
		"claude-denied": {"claude", claudePolicy, `{"deniedMcpServers": ` + allThree + `}`, nil, nil},
		"claude-named": {
			"claude", claudePolicy, `{"allowedMcpServers": [{"serverName": "notes"}, {"serverName": "wiki"}]}`,
			[]string{"notes", "wiki"}, []string{"notes", "wiki"}},
		"claude-plugins-only": {"claude", claudePolicy, `{"strictPluginOnlyCustomization": true}`, []string{plug}, nil},
		"codex-listed": {
			"codex", codexPolicy, "[mcp_servers]\nnotes.identity.command = 'MOCK'\nwiki.identity.url = 'WIKI'",
			[]string{"notes", "plug", "wiki"}, nil},
		"codex-other-plugins": {
			"codex", codexPolicy, "plugins.'other@market'.mcp_servers.plug.identity.command = 'MOCK'",
			[]string{"notes", "wiki"}, []string{"notes", "wiki"}},
	} {
		t.Run(name, func(t *testing.T) {
			withAgent(t, c.agent, func(m *machine) {
				policy := m.addServers().Replace(c.policy)
				m.Terminal("pin").Converse(func(string) string { return "y" }).Want(0)
				m.Write(c.file, policy)
				want := func(when string) {
					if got := m.wantAgreement(when); !slices.Equal(got, c.loaded) {
						t.Errorf("%s: the agent loads %q, want %q", when, got, c.loaded)
					}
				}
				want("before the install")
				installed := m.Run("install", "--yes")
				want("after the install")
				if got := m.ours(func(s *agent.Server) bool { return s.Guarded }); !slices.Equal(got, c.guarded) {
					t.Errorf("the guards are on %q, want %q\n%s", got, c.guarded, installed.Stdout)
				}
			})
		})
	}
}

func TestAnAdministratorCanAllowAServerOnlyBehindTheGuard(t *testing.T) {
	for id, c := range map[string]struct{ file, policy string }{
		"claude": {claudePolicy, `{"allowedMcpServers": [
			{"serverCommand": ["${HOME}/.mcptack/bin/mcptack", "guard", "--server", "notes", "--", NOTES]}]}`},
		"codex": {codexPolicy, "mcp_servers.notes.identity.command = 'GUARD'\nplugins.none.mcp_servers = {}"},
	} {
		t.Run(id, func(t *testing.T) {
			withAgent(t, id, func(m *machine) {
				policy := m.addServers().Replace(c.policy)
				m.Terminal("pin").Converse(func(string) string { return "y" }).Want(0)
				m.Write(c.file, policy)
				installed := m.Run("install", "--yes")
				if got := m.wantAgreement("after the install"); !slices.Equal(got, []string{"notes"}) {
					t.Errorf("the agent loads %q\n%s", got, installed.Stdout)
				}
			})
		})
	}
}

func TestClaudeCodeNamesAPluginsServerAsWeDo(t *testing.T) {
	withAgent(t, "claude", func(m *machine) {
		m.addServers()
		for _, key := range []string{"allowedMcpServers", "deniedMcpServers"} {
			for _, name := range []string{"plug", "plugin:kit:plug"} {
				m.Write(claudePolicy, fmt.Sprintf(`{%q: [{"serverName": %q}]}`, key, name))
				m.wantAgreement(key + " has " + name)
			}
		}
	})
}
