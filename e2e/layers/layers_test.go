//go:build e2e && linux

// Package layers_test holds mcptack's merging of settings against the real Codex and OpenCode. Each entry of the
// person's is paired with each of a project's, and the agent says what it makes of them, before and after an install.
package layers_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// server is an entry as someone sees it. Line is the command and its arguments.
type server struct {
	Line              []string
	URL               string
	Disabled, Guarded bool
}

// behindGuard returns the server that a guard starts.
func (s server) behindGuard() server {
	if len(s.Line) < 2 || s.Line[1] != "guard" {
		return s
	}
	s.Guarded = true
	if i := slices.Index(s.Line, "--url"); i >= 0 {
		s.URL, s.Line = s.Line[i+1], nil
	} else {
		s.Line = s.Line[slices.Index(s.Line, "--")+1:]
	}
	return s
}

// pairing has entries of the person's, and the project's entries that the agent can merge with each.
// In them, SCRIPT starts a local server and URL is a remote one.
type pairing struct{ user, project []string }

type subject struct {
	userFile, projectFile string
	pairings              []pairing
	// entry and file are formats for one entry with its name, and for a file of them with the project's folder.
	entry, separator, file string
	list                   func(e *testkit.Env, modules string) map[string]server
}

var subjects = map[string]subject{
	"codex": {
		userFile: "~/.codex/config.toml", projectFile: ".codex/config.toml",
		entry: "%s = { %s }", separator: "\n", file: "projects.%q.trust_level = \"trusted\"\n[mcp_servers]\n%s\n",
		pairings: []pairing{{
			user: []string{`command = "SCRIPT"`, `command = "SCRIPT", args = ["own"], enabled = false`},
			project: []string{
				``, `enabled = true`, `enabled = false`, `disabled = true`, `args = ["shop"]`, `command = "SCRIPT2"`,
				`env = { TEAM = "shop" }`, `cwd = "/"`, `command = "SCRIPT2", args = []`, `tool_timeout_sec = 5`,
			},
		}, {
			user: []string{`url = "URL"`},
			project: []string{
				`url = "URL"`, `http_headers = { X-Team = "shop" }`, `enabled = false`, `scopes = ["read"]`,
				`enabled_tools = ["find"]`,
			},
		}},
		list: listInCodex,
	},
	"opencode": {
		userFile: "~/.config/opencode/opencode.json", projectFile: "opencode.json",
		entry: "%q: {%s}", separator: ",\n", file: `{"username": %q, "mcp": {%s}}`,
		pairings: []pairing{{
			user: []string{
				`"type": "local", "command": ["SCRIPT", "own"], "enabled": false`,
				`"type": "local", "command": ["SCRIPT"], "disabled": true`,
				`"type": "remote", "url": "URL", "headers": {"X-Key": "own"}`,
			},
			project: []string{
				`"enabled": true`, `"enabled": false`, `"enabled": true, "command": ["ignored"]`,
				`"type": "local", "command": ["SCRIPT2"]`, `"type": "local", "command": ["SCRIPT2"], "disabled": false`,
				`"type": "remote", "url": "URL"`,
			},
		}},
		list: listInOpenCode,
	},
}

func listInCodex(e *testkit.Env, modules string) map[string]server {
	var listed []struct {
		Name      string
		Enabled   bool
		Transport struct {
			Command, URL string
			Args         []string
		}
	}
	decode(e, e.Finish(e.Program(filepath.Join(modules, ".bin/codex"), "mcp", "list", "--json"), ""), &listed)
	servers := map[string]server{}
	for _, one := range listed {
		s := server{URL: one.Transport.URL, Disabled: !one.Enabled}
		if s.URL == "" {
			s.Line = append([]string{one.Transport.Command}, one.Transport.Args...)
		}
		servers[one.Name] = s.behindGuard()
	}
	return servers
}

func listInOpenCode(e *testkit.Env, modules string) map[string]server {
	var config struct {
		MCP map[string]struct {
			Type, URL string
			Command   []string
			Enabled   *bool
		}
	}
	list := e.Program(filepath.Join(modules, "opencode-linux-x64/bin/opencode"), "--pure", "debug", "config")
	list.Env = append(list.Env, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true")
	decode(e, e.Finish(list, ""), &config)
	servers := map[string]server{}
	for name, one := range config.MCP {
		s := server{Line: one.Command, Disabled: one.Enabled != nil && !*one.Enabled}
		if one.Type == "remote" {
			s.Line, s.URL = nil, one.URL
		}
		servers[name] = s.behindGuard()
	}
	return servers
}

// listInMcptack takes a project's entry in place of the person's, which is listed before it.
func listInMcptack(e *testkit.Env) map[string]server {
	var listing struct {
		Servers []struct {
			Name, Command, URL string
			Args               []string
			Disabled, Guarded  bool
		}
	}
	decode(e, e.Run("servers", "--json"), &listing)
	servers := map[string]server{}
	for _, one := range listing.Servers {
		s := server{URL: one.URL, Disabled: one.Disabled, Guarded: one.Guarded}
		if s.URL == "" {
			s.Line = append([]string{one.Command}, one.Args...)
		}
		servers[one.Name] = s
	}
	return servers
}

func decode(e *testkit.Env, result testkit.Result, into any) {
	e.T.Helper()
	testkit.Check(e.T, json.Unmarshal([]byte(result.Want(0).Stdout), into))
}

func (s subject) write(e *testkit.Env, fill *strings.Replacer) {
	var users, projects []string
	for _, p := range s.pairings {
		for _, user := range p.user {
			for _, project := range p.project {
				name := fmt.Sprintf("s%d", len(users))
				users = append(users, fmt.Sprintf(s.entry, name, fill.Replace(user)))
				projects = append(projects, fmt.Sprintf(s.entry, name, fill.Replace(project)))
			}
		}
	}
	e.Write(s.userFile, fmt.Sprintf(s.file, e.Dir, strings.Join(users, s.separator)))
	e.Write(s.projectFile, fmt.Sprintf(s.file, e.Dir, strings.Join(projects, s.separator)))
}

func TestTheAgentRunsWhatMcptackSaysAndAnInstallChangesNoneOfIt(t *testing.T) {
	for id, s := range subjects {
		t.Run(id, func(t *testing.T) {
			testkit.Isolated(t, func() []string {
				return []string{testkit.Binary(t), testkit.Agents(t)}
			}, func(paths []string) {
				e := testkit.New(t)
				e.Mcptack = paths[0]
				s.setUp(e)
				s.compare(e, paths[1])
			})
		})
	}
}

func (s subject) setUp(e *testkit.Env) {
	e.Finish(e.Program("git", "init", "--quiet"), "").Want(0)
	e.Write(".gitignore", "*\n") // so that install may edit the project's file
	script := mock.Script{Tools: []string{mock.Tool("find", "Finds a note.")}}
	start := "#!/bin/sh\nexec " + strings.Join(e.Server(script).Argv, " ") + "\n"
	first, second := e.Write("~/first", start), e.Write("~/second", start)
	e.Finish(e.Program("chmod", "+x", first, second), "").Want(0)
	url := mockweb.New(e.T, mockweb.Modes[0], script).URL
	s.write(e, strings.NewReplacer("SCRIPT2", second, "SCRIPT", first, "URL", url))
}

func (s subject) compare(e *testkit.Env, modules string) {
	before := s.list(e, modules)
	if diff := cmp.Diff(before, listInMcptack(e)); diff != "" {
		e.T.Errorf("before the install (-agent +mcptack):\n%s", diff)
	}
	e.Terminal("pin").Converse(func(string) string { return "y" }).Want(0)
	e.Run("install", "--yes").Want(0)
	after := s.list(e, modules)
	if diff := cmp.Diff(after, listInMcptack(e)); diff != "" {
		e.T.Errorf("after the install (-agent +mcptack):\n%s", diff)
	}
	if diff := cmp.Diff(before, after, cmpopts.IgnoreFields(server{}, "Guarded")); diff != "" {
		e.T.Errorf("the install changed what the agent runs (-before +after):\n%s", diff)
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(after)), func(s server) bool { return s.Guarded }) {
		e.T.Error("nothing was guarded")
	}
}
