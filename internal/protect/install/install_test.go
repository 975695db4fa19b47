package install

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/text/textfile"
	"github.com/mcptack/mcptack/internal/ui/report"
)

const (
	local  = `"notes": {"command": "node", "args": ["./notes.js",], /* read only */ "env": {"KEY": "hunter2"}}, "bare": { "command": "bare" }`
	remote = `"wiki": {"type": "http", "url": "https://wiki.example.invalid/mcp", "headers": {"Authorization": "Bearer hunter2"}}`
	usual  = "{\n  // mine\n  \"mcpServers\": {\n    " + local + ",\n    " + remote + "\n  },\n}\n"
)

// everyAgent has a file for each agent, in its own format and in several layouts.
var everyAgent = map[string]string{
	"~/.claude.json": `{
  "mcpServers": {
    "line": {
      "command": "npx -y 'my server'"
    },
    "wiki": {
      "type": "streamable-http",
      "url": "https://wiki.example.invalid/mcp?key=hunter2",
      "headers": {
        "Authorization": "Bearer hunter2"
      }
    }
  },
  "projects": {"/elsewhere": {"mcpServers": {"win": {"command": "cmd", "args": ["/c", "npx", "x"]}}}}
}`,
	"~/.claude/settings.json": "{\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n" +
		"\t\t\t{\"matcher\": \"Bash\", \"hooks\": [{\"type\": \"command\", \"command\": \"mine\"}]}\n" +
		"\t\t]\n\t}\n}\n",
	"~/.codex/config.toml": `# mine
[mcp_servers.atlas]
command = 'C:\atlas.exe' # slow
startup_timeout_sec = 180

[mcp_servers.atlas.env]
KEY = "hunter2"

[mcp_servers.wiki]
url = "https://wiki.example.invalid/mcp"
bearer_token_env_var = "WIKI_TOKEN"

[mcp_servers.wiki.http_headers]
X-Team = "hunter2"
`,
	"~/.gemini/settings.json": "{\r\n    \"mcpServers\": {\r\n        " + local + ",\r\n        " +
		strings.Replace(remote, `"type": "http", "url"`, `"httpUrl"`, 1) + "\r\n    }\r\n}",
	"~/.config/opencode/opencode.jsonc": `{"mcp": {"notes": {"type": "local", "command": ["node", "{env:NOTES}"]},
  "wiki": {"type": "remote", "url": "https://wiki.example.invalid/mcp", ` +
		`"headers": {"Authorization": "{env:WIKI}"}, "oauth": false}}}`,
	"~/.cursor/mcp.json":                          usual,
	"~/.cursor/hooks.json":                        `{"version": 1, "hooks": {}}`,
	"~/.codeium/windsurf/mcp_config.json":         strings.Replace(usual, `"url"`, `"serverUrl"`, 1),
	"~/.kimi-code/mcp.json":                       usual,
	"~/.kimi-code/config.toml":                    "model = 'k'\n\n[[hooks]]\nevent = 'Stop'\ncommand = 'mine'\n",
	"~/.config/Code/User/mcp.json":                strings.Replace(usual, "mcpServers", "servers", 1),
	"~/.copilot/mcp-config.json":                  usual,
	"~/.config/Claude/claude_desktop_config.json": "\uFEFF" + strings.ReplaceAll(usual, "\n", "\r\n"),
	"~/.config/zed/settings.json": `{"context_servers": ` +
		`{"old": {"command": {"path": "node", "args": ["old.js"]}}, ` + local + `}}`,
	"~/.cline/data/settings/cline_mcp_settings.json": `{"mcpServers": {"nested": {"transport": {"type": "stdio", "command": "node", "args": []}}}}`,
	".roo/mcp.json":               usual,
	"~/.kiro/settings/mcp.json":   usual,
	"~/.config/amp/settings.json": strings.Replace(usual, "mcpServers", "amp.mcpServers", 1),
	"~/.config/goose/config.yaml": `extensions:
  developer: {type: builtin}
  notes:
    type: stdio
    cmd: node   # mine
    args:
    - ./notes.js
    timeout: 300
  wiki:
    type: streamable_http
    uri: https://wiki.example.invalid/mcp
    headers:
      Authorization: Bearer hunter2
`,
	"~/.continue/config.yaml": "mcpServers:\n  - command: \"node\"\n    name: é\n" +
		"  - name: b\n    command: node\n    args: [b.js, '1']\n",
	"~/.junie/mcp/mcp.json":                 usual,
	"~/.lmstudio/mcp.json":                  usual,
	"~/.warp/.mcp.json":                     usual,
	"~/.gemini/antigravity/mcp_config.json": usual,
	"~/.aws/amazonq/mcp.json":               usual,
}

func fullWorld(t *testing.T) *world {
	w := newWorld(t)
	for name, text := range everyAgent {
		w.Write(name, text)
	}
	w.pin(w.home.PersonalLock())
	return w
}

func TestEveryAgentIsGuardedAndRestored(t *testing.T) {
	w := fullWorld(t)
	w.Write("~/.junie/mcp/mcp.json", string(textfile.Encoding{BOM: true, UTF16: true}.Encode([]byte(usual))))
	testkit.Check(t, os.Chmod(w.Path("~/.kiro/settings/mcp.json"), 0o640))
	testkit.Check(t, os.Rename(w.Path("~/.cursor/mcp.json"), w.Path("~/dotfile.json")))
	testkit.Check(t, os.Symlink("../dotfile.json", w.Path("~/.cursor/mcp.json")))
	original, before := w.snapshot(), w.machine.Discover().Servers

	w.install(Options{})
	after := w.machine.Discover().Servers
	for i, s := range after {
		if !s.Guarded || !s.SameAs(before[i]) || s.Launch().Digest != before[i].Launch().Digest {
			t.Errorf("%s of %s: guarded %v, launch %s", s.Name, s.Agent, s.Guarded, s.Launch().JSON)
		}
		words := slices.Concat(s.Entry.Get("args").Strings(), s.Entry.Get("command").Strings())
		if line := strings.Join(words, " "); strings.Contains(line, "hunter2") {
			t.Errorf("%s of %s has a secret on its command line: %s", s.Name, s.Agent, line)
		}
	}
	for _, a := range agent.All() {
		if !slices.ContainsFunc(after, func(s *agent.Server) bool { return s.Agent == a.ID }) {
			t.Errorf("%s is not tested", a.ID)
		}
		if hooks := w.machine.InstalledHooks(a); a.Hook != nil && (len(hooks) != 1 || hooks[0].Binary != program) {
			t.Errorf("%s has the hooks %+v", a.ID, hooks)
		}
	}
	installed := w.snapshot()
	for name, was := range original {
		if mode, _, _ := strings.Cut(was, "\n"); !strings.HasPrefix(installed[name], mode) {
			t.Errorf("%s lost its mode %s", name, mode)
		}
	}

	w.install(Options{})
	w.wantSame("a second install", installed)
	w.install(Options{Policy: guard.Hold, Strict: new(true)})
	if plan := w.plan(Options{}); len(plan.Files()) > 0 || !strings.Contains(w.Read("~/.claude.json"), `"hold"`) {
		t.Errorf("the policy is not kept: %v would change", plan.Result(true).Files)
	}
	w.uninstall()
	w.wantSame("uninstall", original)
}

// With a line added to each file, nothing can be restored from a backup. Removing our edits must give the same text.
func TestUninstallKeepsLaterEdits(t *testing.T) {
	w := fullWorld(t)
	touch := func() {
		for name := range everyAgent {
			comment := "\n// later"
			if strings.HasSuffix(name, "ml") {
				comment = "# later\n"
			}
			w.Write(name, w.Read(name)+comment)
		}
	}
	touch()
	want := w.snapshot()
	for _, again := range []bool{false, true} {
		for name, text := range everyAgent {
			w.Write(name, text)
		}
		w.install(Options{})
		touch()
		if again {
			w.install(Options{Policy: guard.Hold})
		}
		w.uninstall()
		w.wantSame("uninstall", want)
	}
}

func TestUninstallWorksWithoutItsRecord(t *testing.T) {
	w := fullWorld(t)
	before := w.machine.Discover().Servers
	w.install(Options{})
	testkit.Check(t, os.RemoveAll(w.home.Dir))
	w.uninstall()
	for name, text := range w.snapshot() {
		if strings.Contains(strings.ToLower(text), "mcptack") {
			t.Errorf("%s still has us:\n%s", name, text)
		}
	}
	for i, s := range w.machine.Discover().Servers {
		if !s.SameAs(before[i]) {
			t.Errorf("%s of %s is not what it was", s.Name, s.Agent)
		}
	}
}

func TestWhatInstallWrites(t *testing.T) {
	w := fullWorld(t)
	w.install(Options{})
	w.wantText("~/.codex/config.toml", `# mine
[mcp_servers.atlas]
command = "/opt/my tools/mcptack" # slow
args = ["guard", "--server", "atlas", "--", 'C:\atlas.exe']
startup_timeout_sec = 180

[mcp_servers.atlas.env]
KEY = "hunter2"

[mcp_servers.wiki]
command = "/opt/my tools/mcptack"
args = ["guard", "--server", "wiki@user", "--url", "https://wiki.example.invalid/mcp", `+
		`"--header-env", "X-Team=MCPTACK_HEADER_X_TEAM", "--bearer-env", "WIKI_TOKEN"]
env_vars = ["WIKI_TOKEN", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy", `+
		`"SSL_CERT_FILE", "SSL_CERT_DIR", "CODEX_CA_CERTIFICATE", "NODE_EXTRA_CA_CERTS", "DBUS_SESSION_BUS_ADDRESS", `+
		`"ALL_PROXY", "all_proxy", "MCPTACK_HOME"]

[mcp_servers.wiki.env]
MCPTACK_HEADER_X_TEAM = "hunter2"
`)
	w.wantText("~/.cursor/hooks.json", `{"version": 1, "hooks": {`+
		`"beforeMCPExecution": [{ "command": "'/opt/my tools/mcptack' hook cursor", "timeout": 60, "failClosed": true }], `+
		`"sessionStart": [{ "command": "'/opt/my tools/mcptack' hook cursor", "timeout": 60 }]}}`)
	w.wantText("~/.codex/hooks.json", `{
  "hooks": {
    "PreToolUse": [
      {
        "matcher": "mcp__.*",
        "hooks": [
          {
            "type": "command",
            "command": "'/opt/my tools/mcptack' hook codex",
            "timeout": 60,
            "onFailure": "block"
          }
        ]
      }
    ],
    "SessionStart": [
      {
        "hooks": [
          {
            "type": "command",
            "command": "'/opt/my tools/mcptack' hook codex",
            "timeout": 60
          }
        ]
      }
    ]
  }
}
`)
}

func TestServersThatAreLeftAreNamed(t *testing.T) {
	w := newWorld(t)
	const entries = `{"mcpServers": {
		"stranger": {"command": "stranger"},
		"moved": {"command": "v1"},
		"shell": {"command": "KEY=hunter2 run"},
		"helper": {"url": "https://x.example.invalid", "headersHelper": "get-token"},
		"socket": {"type": "ws", "url": "wss://x.example.invalid"}}}`
	w.Write("~/.claude.json", entries)
	plugin := w.Write("~/.gemini/extensions/e/gemini-extension.json", `{"mcpServers": {"plug": {"command": "plug"}}}`)
	w.Write("~/.config/goose/config.yaml", "extensions:\n  anchored: &a\n    cmd: x\n")
	w.pin(w.home.PersonalLock(), "stranger")
	w.Write("~/.claude.json", strings.Replace(entries, "v1", "v2", 1))
	pins := w.Read(w.home.PersonalLock())

	plan := w.install(Options{})
	for name, want := range map[string]string{
		"stranger": "not pinned", "moved": "launch changed", "shell": "line for a shell", "helper": "helper command",
		"anchored": "cannot be edited safely",
	} {
		if got := left(plan)[name]; !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	if len(plan.Unread) != 1 || strings.Contains(w.Read("~/.claude.json")+w.Read(plugin), "mcptack") {
		t.Errorf("unread %v, or a file was edited", plan.Unread)
	}
	if len(w.machine.InstalledHooks(agent.Of("gemini"))) != 1 || w.Read(w.home.PersonalLock()) != pins {
		t.Error("the plugin's agent has no hook, or the lock changed")
	}
}

func TestBrokenAndChangedFilesAreNotWritten(t *testing.T) {
	w := newWorld(t)
	const broken = "{\n\"hooks\": oops"
	w.Write("~/.claude.json", usual)
	w.Write("~/.claude/settings.json", broken)
	w.Write("~/.warp/.mcp.json", usual)
	w.pin(w.home.PersonalLock())
	plan := w.plan(Options{})
	w.Write("~/.claude.json", usual+" ")
	testkit.Check(t, plan.Apply())

	var got []string
	for _, p := range plan.Problems {
		got = append(got, w.machine.Short(p.Where() + p.Message)[:40])
	}
	want := []string{"~/.claude/settings.json:2: not valid JSO", "~/.claude.json: it changed while mcptack"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	w.wantText("~/.claude/settings.json", broken)
	w.wantText("~/.claude.json", usual+" ")
	if !strings.Contains(w.Read("~/.warp/.mcp.json"), program) {
		t.Error("one file's trouble held up another")
	}
}

func TestSharedFilesNeedProjectAndArePortable(t *testing.T) {
	w := newWorld(t)
	w.Finish(w.Program("git", "init", "-q"), "").Want(0)
	const entry = `{"mcpServers": {"notes": {"command": "node"}}}`
	w.Write(".mcp.json", entry)
	w.Write(".cursor/mcp.json", entry)
	w.Write(".roo/mcp.json", entry)
	w.Write(".gitignore", ".roo\n")
	w.Write("~/.warp/.mcp.json", entry)
	w.pin(w.home.PersonalLock())
	w.pin(w.Path("ci/mcp.lock"))
	original := w.snapshot()

	w.install(Options{})
	w.wantText(".mcp.json", entry)
	if !strings.Contains(w.Read(".roo/mcp.json"), program) {
		t.Error("an ignored file is private, and should be guarded")
	}
	w.uninstall()

	w.install(Options{Project: true, Lock: "ci/mcp.lock"})
	w.wantText(".mcp.json", `{"mcpServers": {"notes": {"command": "mcptack", "args": ["guard", "--server", "notes", "--lock", "ci/mcp.lock", "--", "node"]}}}`)
	w.wantText("~/.warp/.mcp.json", entry)
	if !strings.Contains(w.Read(".cursor/mcp.json"), `"${workspaceFolder}/ci/mcp.lock"`) ||
		!strings.Contains(w.Read(".claude/settings.json"), `"mcptack hook claude --lock ci/mcp.lock"`) {
		t.Errorf("not portable:\n%s\n%s", w.Read(".cursor/mcp.json"), w.Read(".claude/settings.json"))
	}
	w.uninstall()
	w.wantSame("uninstall", original)

	for _, path := range []string{"", w.Write("~/outside.lock", w.Read("ci/mcp.lock"))} {
		if _, err := NewPlan(t.Context(), w.machine, w.home, Options{Project: true, Lock: path}); err == nil {
			t.Errorf("--project took the lock %q", path)
		}
	}
}

func TestHomeIsWrittenWhereItWouldNotBeFound(t *testing.T) {
	w := newWorld(t)
	w.Write("~/.warp/.mcp.json", `{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b", "env": {"HOME": "/srv"}}}}`)
	for dir, want := range map[string][2]bool{w.home.Dir: {false, true}, w.Path("other"): {true, true}} {
		w.home.Dir = dir
		w.pin(w.home.PersonalLock())
		w.install(Options{})
		for i, s := range w.machine.Discover().Servers {
			if (s.Guard.Home == dir) != want[i] {
				t.Errorf("with the home %s, %s has --home %q", dir, s.Name, s.Guard.Home)
			}
		}
	}
}

func TestDiffShowsNoSecret(t *testing.T) {
	w := fullWorld(t)
	w.Write("~/.warp/.mcp.json", "{\"mcpServers\": {\"a\": {\"command\": \"a\", // token=hunter2\n"+
		"\"args\": [\"--key\",\n\"hunter2\"]}}}")
	w.pin(w.home.PersonalLock())
	original := w.snapshot()
	var text strings.Builder
	w.plan(Options{}).Result(true).WriteText(&text, report.Style{})
	got := text.String()
	if strings.Contains(got, "hunter2") || !strings.Contains(got, "+command = \"/opt/my tools/mcptack\" # slow\n") {
		t.Errorf("got:\n%s", got)
	}
	w.wantSame("a dry run", original)
}

func TestRecordOfVersion1IsRead(t *testing.T) {
	w := newWorld(t)
	for _, fixture := range []string{"testdata/install-v1.json", "testdata/install-v1-terms.json"} {
		frozen, err := os.ReadFile(fixture)
		testkit.Check(t, err)
		w.Write("~/.mcptack/install.json", string(frozen))
		record, err := ReadRecord(w.home)
		testkit.Check(t, err)
		testkit.Check(t, record.save(w.home))
		w.wantText("~/.mcptack/install.json", string(frozen))
		db := &agent.Server{Agent: "claude", File: "/home/user/.claude.json", Project: "/home/user/shop", Name: "db"}
		if !record.IsDeclined(db) {
			t.Errorf("%s: the person would be asked again", fixture)
		}
	}

	w.Write("~/.mcptack/install.json", `{"version": 2}`)
	if _, err := PlanUndo(w.machine, w.home, nil, false); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("got %v", err)
	}
}
