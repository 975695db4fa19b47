package agent

import (
	"cmp"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"howett.net/plist"
)

// Each agent has the local server "notes" and the remote one "wiki".
var policyEntries = map[string]string{
	"codex": "[mcp_servers.notes]\ncommand = 'npx'\nargs = ['notes']\n" +
		"[mcp_servers.wiki]\nurl = 'https://wiki.example/mcp'\n",
	"goose": "extensions:\n  notes: {type: stdio, cmd: /usr/bin/npx, args: [notes]}\n" +
		"  wiki: {type: streamable_http, uri: 'https://wiki.example/mcp'}\n",
	"": `{"TABLE": {"notes": {"command": "npx", "args": ["notes"]},
		"wiki": {"type": "http", "url": "https://wiki.example/mcp"}}}`,
}

const (
	claudePolicy  = "/etc/claude-code/managed-settings.json"
	codexPolicy   = "/etc/codex/requirements.toml"
	copilotPolicy = "/etc/github-copilot/managed-settings.json"
	geminiPolicy  = "/etc/gemini-cli/settings.json"
	vscodePolicy  = "/etc/vscode/policy.json"
	clinePolicy   = "~/.config/Code/User/globalStorage/saoudrizwan.claude-dev/cache/remote_config_org.json"
	profiles      = "/Library/Managed Preferences/"

	byCommand    = `{"serverCommand": ["npx", "notes"]}`
	byURL        = `{"serverUrl": "https://*.example/*"}`
	byNames      = `{"serverName": "notes"}, {"serverName": "wiki"}`
	byGuardLines = `{"serverCommand": ["/opt/mcptack", "guard", "--server", "notes", "--", "npx", "notes"]},
		{"serverCommand": ["/opt/mcptack", "guard", "--server", "wiki", "--url", "https://wiki.example/mcp",
			"--transport", "http"]}`
	allowBoth = `{"allowedMcpServers": [` + byCommand + "," + byURL + `]}`
	denyBoth  = `{"deniedMcpServers": [` + byCommand + "," + byURL + `]}`
)

type policyFiles map[string]string

// policyMachine writes files into a home folder ("~/"), a system ("/") and a project. WORK stands for the project.
func policyMachine(t *testing.T, system string, files policyFiles) *Machine {
	root := t.TempDir()
	m := &Machine{Home: join(root, "home"), Dir: join(root, "work"), OS: cmp.Or(system, "linux")}
	m.Env = []string{"MCPTACK_SYSTEM_ROOT=" + join(root, "system"), "USER=pat", "PACKAGE=notes"}
	for name, text := range files {
		path := join(m.Dir, name)
		if rest, isHome := strings.CutPrefix(name, "~/"); isHome {
			path = m.home(rest)
		} else if strings.HasPrefix(name, "/") || strings.HasPrefix(name, "C:") {
			path = m.system(name)
		}
		writePolicyFile(t, path, strings.ReplaceAll(text, "WORK", filepath.ToSlash(m.Dir)))
	}
	return m
}

func writePolicyFile(t *testing.T, path, text string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func binaryProfile(t *testing.T, values map[string]any) string {
	data, err := plist.Marshal(values, plist.BinaryFormat)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// policyOutcome says in a word or two whether an entry loads as it stands, and what a guard would do to it.
func policyOutcome(s *Server) string {
	w := Wrapper{Binary: "/opt/mcptack", Key: s.Name}
	if s.Guarded {
		w = *s.Guard
	}
	var outcome string
	switch against := s.PolicyAgainst(w); {
	case against == "":
		outcome = "wrap"
	case strings.Contains(against, "would not load it behind the guard"):
		outcome = "breaks"
	case strings.Contains(against, "a guard hides it"):
		outcome = "evades"
	case strings.Contains(against, "is unknown"):
		outcome = "unknown"
	default:
		outcome = "leave"
	}
	if s.Forbidden != "" {
		return "forbidden-" + outcome
	}
	return outcome
}

func policyOutcomes(m *Machine, a *Agent) string {
	var outcomes []string
	for _, s := range m.Discover(a).Servers {
		if s.Scope != Managed {
			outcomes = append(outcomes, policyOutcome(s))
		}
	}
	return strings.Join(outcomes, " ")
}

func TestAGuardNeverChangesWhatAPolicyDecides(t *testing.T) {
	const (
		bothEvade   = "forbidden-evades forbidden-evades"
		bothRefused = "forbidden-leave forbidden-leave"
		codexNotes  = "[mcp_servers.notes.identity]\ncommand = 'npx'\n"
	)
	codexCache := func(expiry string) string {
		return `{"signed_payload": {"expires_at": "` + expiry + `", "bundle": {"requirements_toml":
			{"enterprise_managed": [{"contents": "[mcp_servers.wiki.identity]\nurl = 'https://wiki.example/mcp'"}]}}}}`
	}
	for _, c := range []struct {
		agent, name, system string
		files               policyFiles
		want                string
	}{
		{"claude", "no policy", "", nil, "wrap wrap"},
		{"claude", "allowed", "", policyFiles{claudePolicy: allowBoth}, "breaks breaks"},
		{"claude", "denied", "", policyFiles{claudePolicy: denyBoth}, bothEvade},
		{"claude", "names", "", policyFiles{claudePolicy: `{"allowedMcpServers": [` + byNames + `]}`}, "wrap wrap"},
		{"claude", "names count only without commands", "", policyFiles{
			claudePolicy: `{"allowedMcpServers": [` + byNames + "," + byCommand + `]}`}, "breaks breaks"},
		{"claude", "names count only without URLs", "", policyFiles{
			claudePolicy: `{"allowedMcpServers": [` + byNames + `, {"serverUrl": "https://other.example"}]}`,
		}, "wrap forbidden-evades"},
		{"claude", "only behind the guard", "", policyFiles{
			claudePolicy: `{"allowedMcpServers": [` + byGuardLines + `]}`}, "forbidden-wrap forbidden-wrap"},
		{"claude", "a denial outranks the guard's line", "", policyFiles{
			claudePolicy: `{"allowedMcpServers": [` + byGuardLines + `]}`, "~/.claude/settings.json": denyBoth,
		}, bothEvade},
		{"claude", "a variable", "", policyFiles{
			claudePolicy: `{"deniedMcpServers": [{"serverCommand": ["npx", "${PACKAGE}"]}]}`}, "forbidden-evades wrap"},
		{"claude", "a variable of the settings", "", policyFiles{claudePolicy: `{"env": {"RUNNER": "npx"},
			"deniedMcpServers": [{"serverCommand": ["${RUNNER}", "notes"]}]}`}, "forbidden-evades wrap"},
		{"claude", "drop-ins add up", "", policyFiles{
			claudePolicy: allowBoth,
			"/etc/claude-code/managed-settings.d/1.json":  `{"allowedMcpServers": [` + byGuardLines + `]}`,
			"/etc/claude-code/managed-settings.d/.2.json": denyBoth,
		}, "wrap wrap"},
		{"claude", "the person widens the list", "", policyFiles{
			claudePolicy: `{"allowedMcpServers": []}`, "~/.claude/settings.json": allowBoth}, "breaks breaks"},
		{"claude", "the person cannot widen it", "", policyFiles{
			claudePolicy:              `{"allowedMcpServers": [], "allowManagedMcpServersOnly": true}`,
			"~/.claude/settings.json": allowBoth,
		}, bothRefused},
		{"claude", "cached", "", policyFiles{"~/.claude/remote-settings.json": denyBoth}, bothEvade},
		{"claude", "a list that the cache outranks", "", policyFiles{
			"~/.claude/remote-settings.json": `{"model": "m"}`, claudePolicy: allowBoth}, "breaks breaks"},
		{"claude", "an untrusted project", "", policyFiles{".claude/settings.json": denyBoth}, "evades evades"},
		{"claude", "a fixed set", "", policyFiles{"/etc/claude-code/managed-mcp.json": "{"}, bothRefused},
		{"claude", "a provided namesake", "", policyFiles{
			claudePolicy: `{"managedMcpServers": {"wiki": {"type": "http", "url": "https://a.example"}}}`,
		}, "wrap forbidden-leave"},
		{"claude", "plugins only", "", policyFiles{
			claudePolicy: `{"strictPluginOnlyCustomization": true}`}, bothRefused},
		{"claude", "damaged", "", policyFiles{claudePolicy: `{"deniedMcp`}, "unknown unknown"},
		{"claude", "no object", "", policyFiles{claudePolicy: `[]`}, "unknown unknown"},
		{"claude", "no file", "", policyFiles{claudePolicy + "/x": ""}, "unknown unknown"},
		{"claude", "empty", "", policyFiles{claudePolicy: ""}, "wrap wrap"},
		{"claude", "a helper", "", policyFiles{claudePolicy: `{"policyHelper": {"path": "/p"}}`}, "unknown unknown"},
		{"claude", "Windows", "windows", policyFiles{
			"C:/Program Files/ClaudeCode/managed-settings.json": denyBoth}, bothEvade},
		{"claude", "macOS", "darwin", policyFiles{
			"/Library/Application Support/ClaudeCode/managed-settings.json": denyBoth}, bothEvade},
		{"claude", "a profile", "darwin", policyFiles{
			profiles + "pat/com.anthropic.claudecode.plist": binaryProfile(t, map[string]any{
				deniedKey: []any{map[string]any{"serverCommand": []string{"npx", "notes"}}},
			}),
		}, "forbidden-evades wrap"},
		{"claude", "a damaged profile", "darwin", policyFiles{
			profiles + "com.anthropic.claudecode.plist": "bplist00\xff"}, "unknown unknown"},

		{"codex", "listed", "", policyFiles{codexPolicy: codexNotes}, "breaks forbidden-leave"},
		{"codex", "no list", "", policyFiles{codexPolicy: "allowed_sandbox_modes = ['read-only']"}, "wrap wrap"},
		{"codex", "the guard is listed", "", policyFiles{
			codexPolicy: "[mcp_servers.wiki.identity]\ncommand = '/opt/mcptack'\n"}, "forbidden-leave forbidden-wrap"},
		{"codex", "cached and on disk", "", policyFiles{
			codexPolicy: codexNotes, "~/.codex/cloud-config-bundle-cache.json": codexCache("2999-01-01T00:00:00Z"),
		}, "breaks breaks"},
		{"codex", "a stale cache", "", policyFiles{
			"~/.codex/cloud-config-bundle-cache.json": codexCache("2001-01-01T00:00:00Z")}, "wrap breaks"},
		{"codex", "the older cache", "", policyFiles{
			"~/.codex/cloud-requirements-cache.json": `{"signed_payload": {"contents": "[mcp_servers]"}}`,
		}, bothRefused},
		{"codex", "damaged", "", policyFiles{codexPolicy: "["}, "unknown unknown"},
		{"codex", "Windows", "windows", policyFiles{
			"C:/ProgramData/OpenAI/Codex/requirements.toml": codexNotes}, "breaks forbidden-leave"},
		{"codex", "a profile", "darwin", policyFiles{
			profiles + "com.openai.codex.plist": binaryProfile(t, map[string]any{
				"requirements_toml_base64": base64.StdEncoding.EncodeToString([]byte(codexNotes)),
			}),
		}, "breaks forbidden-leave"},

		{"gemini", "allowed", "", policyFiles{geminiPolicy: `{"mcp": {"allowed": ["notes"]}}`}, "wrap forbidden-leave"},
		{"gemini", "excluded", "", policyFiles{
			"/etc/gemini-cli/system-defaults.json": `{"mcp": {"excluded": ["notes"]}}`}, "forbidden-leave wrap"},
		{"gemini", "admin list", "", policyFiles{
			geminiPolicy: `{"admin": {"mcp": {"config": {"wiki": {"url": "https://a.example"}}}}}`}, "wrap leave"},
		{"gemini", "an admin list may be on the server", "", policyFiles{
			geminiPolicy:     `{"security": {"auth": {"selectedType": "oauth-personal"}}}`,
			"~/.gemini/.env": "GOOGLE_CLOUD_PROJECT=corp",
		}, "wrap leave"},

		{"copilot", "denied", "", policyFiles{copilotPolicy: denyBoth}, bothEvade},
		{"copilot", "allowed", "", policyFiles{copilotPolicy: allowBoth}, "breaks breaks"},
		{"copilot", "cached", "", policyFiles{
			"~/.cache/copilot/managed-settings/a.json": "// A cache.\n" + `{"response": ` + denyBoth + `}`,
		}, "evades evades"},
		{"copilot", "a profile", "darwin", policyFiles{
			profiles + "com.github.copilot.plist": binaryProfile(t, map[string]any{deniedKey: "[" + byURL + "]"}),
		}, "wrap forbidden-evades"},

		{"vscode", "denied", "", policyFiles{
			vscodePolicy: `{"ChatDeniedMcpServers": [` + byCommand + "," + byURL + `]}`}, bothEvade},
		{"vscode", "a list in a string", "", policyFiles{
			vscodePolicy: `{"ChatAllowedMcpServers": "[{\"serverUrl\": \"HTTPS://wiki.example/*\"}]"}`,
		}, "forbidden-leave breaks"},
		{"vscode", "a damaged string", "", policyFiles{
			vscodePolicy: `{"ChatDeniedMcpServers": "[{"}`}, "unknown unknown"},
		{"vscode", "names always count", "", policyFiles{
			vscodePolicy: `{"ChatAllowedMcpServers": [` + byNames + "," + byCommand + `]}`}, "wrap wrap"},
		{"vscode", "the person's list", "", policyFiles{
			"~/.config/Code/User/settings.json": `{"chat.mcp.deniedServers": [` + byURL + `]}`,
		}, "wrap forbidden-evades"},
		{"vscode", "Copilot's", "", policyFiles{copilotPolicy: allowBoth}, "breaks breaks"},
		{"vscode", "no access", "", policyFiles{vscodePolicy: `{"ChatMCP": "none"}`}, bothRefused},

		{"cline", "no personal remotes", "", policyFiles{
			clinePolicy: `{"blockPersonalRemoteMCPServers": true}`}, "wrap forbidden-evades"},
		{"cline", "no local servers", "", policyFiles{
			clinePolicy: `{"mcpMarketplaceEnabled": false}`}, "forbidden-leave breaks"},
		{"cline", "local servers by name", "", policyFiles{
			clinePolicy: `{"allowedMCPServers": [{"id": "notes"}]}`}, "wrap breaks"},

		{"goose", "the malware check", "", nil, "leave wrap"},

		{"amp", "the first fit", "", policyFiles{"/etc/ampcode/managed-settings.json": `{"amp.mcpPermissions": [
			{"matches": {"command": "npx", "args": "no*"}, "action": "allow"},
			{"matches": {"command": "*"}, "action": "reject"}]}`}, "breaks breaks"},
	} {
		t.Run(c.agent+"/"+c.name, func(t *testing.T) {
			m, a := policyMachine(t, c.system, c.files), Of(c.agent)
			entries := cmp.Or(policyEntries[c.agent], policyEntries[""])
			writePolicyFile(t, a.userFiles(m)[0], strings.Replace(entries, "TABLE", a.serverTables()[0][0], 1))
			if got := policyOutcomes(m, a); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOnlyAPolicyThatIsSurelyInForceTakesAGuardOut(t *testing.T) {
	const guarded = `"mcpServers": {"notes":
		{"command": "/opt/mcptack", "args": ["guard", "--server", "notes", "--", "npx", "notes"]}}`
	const state = "~/.claude.json"
	for want, files := range map[string][]policyFiles{
		"forbidden-breaks": {{claudePolicy: allowBoth}},
		"forbidden-wrap":   {{claudePolicy: `{"deniedMcpServers": [` + byNames + `]}`}},
		"evades": {
			{claudePolicy: denyBoth},
			{".claude/settings.json": denyBoth, state: `, "projects": {"WORK": {"hasTrustDialogAccepted": true}}`},
		},
		"wrap": {{claudePolicy: "{"}, {".claude/settings.json": denyBoth}},
	} {
		for _, f := range files {
			f[state] = "{" + guarded + f[state] + "}"
			if got := policyOutcomes(policyMachine(t, "", f), &claude); got != want {
				t.Errorf("got %q, want %q with %v", got, want, f)
			}
		}
	}
}

func TestAPersonsEntryIsJudgedInEachOfTheirProjects(t *testing.T) {
	m := policyMachine(t, "", policyFiles{
		"~/.claude.json": `{"mcpServers": {"notes": {"command": "npx", "args": ["notes"]}},
			"projects": {"WORK/other": {"hasTrustDialogAccepted": true,
				"mcpServers": {"wiki": {"type": "http", "url": "https://wiki.example/mcp"}}}}}`,
		"other/.claude/settings.json": denyBoth,
	})
	if got, want := policyOutcomes(m, &claude), "evades evades"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnOverrideIsJudgedAsThePersonsOwnEntry(t *testing.T) {
	const servers = `{"mcpServers": {"notes": {"command": "npx", "args": ["notes"]}}}`
	for _, c := range []struct{ agent, file, policy, want string }{
		{"claude", claudePolicy, `{"strictPluginOnlyCustomization": ["mcp"]}`, "breaks"},
		{"claude", claudePolicy, denyBoth, "forbidden-evades"},
		{"claude", claudePolicy, `{"deniedMcpServers": [` + byURL + `]}`, "wrap"},
		{"codex", codexPolicy, "[mcp_servers.other.identity]\ncommand = 'other'", "breaks"},
		{"codex", codexPolicy, "[plugins.'other@m'.mcp_servers.notes.identity]\ncommand = 'npx'", "forbidden-evades"},
		{"codex", codexPolicy, "[plugins.'kit@m'.mcp_servers.notes.identity]\ncommand = 'npx'", "wrap"},
	} {
		m := policyMachine(t, "", policyFiles{
			c.file:                    c.policy,
			"kit/.mcp.json":           servers,
			"~/.claude/settings.json": `{"enabledPlugins": {"kit@m": true}}`,
			"~/.claude/plugins/installed_plugins.json": `{"plugins": {"kit@m": [{"installPath": "WORK/kit"}]}}`,

			"~/.codex/config.toml":                                     "[plugins.'kit@m']\nenabled = true\n",
			"~/.codex/plugins/cache/m/kit/1/.mcp.json":                 servers,
			"~/.codex/plugins/cache/m/kit/1/.codex-plugin/plugin.json": `{"name": "kit"}`,
		})
		if got := policyOutcomes(m, Of(c.agent)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.policy, got, c.want)
		}
	}
}

func TestSwitchesThatStopOurHook(t *testing.T) {
	const off, on = `{"disableAllHooks": true}`, `{"disableAllHooks": false}`
	const noHooks, hooks = "[features]\nhooks = false", "[features]\nhooks = true"
	for _, c := range []struct {
		agent string
		files policyFiles
		want  string
	}{
		{"claude", policyFiles{claudePolicy: off}, "sets disableAllHooks"},
		{"claude", policyFiles{claudePolicy: off, "/etc/claude-code/managed-settings.d/1.json": on}, ""},
		{"claude", policyFiles{"~/.claude/remote-settings.json": `{"allowManagedHooksOnly": "yes"}`}, managedHooksKey},
		{"claude", policyFiles{claudePolicy: `{"strictPluginOnlyCustomization": ["hooks"]}`}, pluginOnlyKey},
		{"claude", policyFiles{claudePolicy: `{"strictPluginOnlyCustomization": ["skills"]}`}, ""},
		{"claude", policyFiles{claudePolicy: "{"}, "a policy may turn hooks off"},
		{"codex", policyFiles{codexPolicy: "allow_managed_hooks_only = true"}, "allow_managed_hooks_only"},
		{"codex", policyFiles{codexPolicy: noHooks, "~/.codex/config.toml": hooks}, "turns hooks off"},
		{"codex", policyFiles{"/etc/codex/managed_config.toml": noHooks}, "turns hooks off"},
		{"codex", policyFiles{"/etc/codex/config.toml": noHooks}, "turns hooks off"},
		{"codex", policyFiles{"/etc/codex/config.toml": noHooks, "~/.codex/config.toml": hooks}, ""},
		{"gemini", policyFiles{geminiPolicy: `{"hooksConfig": {"enabled": false}}`}, "hooksConfig.enabled"},
		{"copilot", policyFiles{".github/copilot/settings.json": off}, "sets disableAllHooks"},
		{"copilot", policyFiles{".claude/settings.local.json": off}, "sets disableAllHooks"},
		{"copilot", policyFiles{"~/.copilot/settings.json": off}, "sets disableAllHooks"},
		{"copilot", policyFiles{"~/.copilot/hooks/mcptack.json": off}, "sets disableAllHooks"},
		{"copilot", policyFiles{".github/copilot/settings.json": off, ".github/copilot/settings.local.json": on}, ""},
		{"copilot", policyFiles{"~/.claude/settings.json": off}, ""},
		{"copilot", policyFiles{copilotPolicy: `{"allowManagedHooksOnly": true}`}, managedHooksKey},
		{"vscode", policyFiles{vscodePolicy: `{"ChatHooks": false}`}, "ChatHooks"},
		{"vscode", policyFiles{copilotPolicy: `{"allowManagedHooksOnly": true}`}, managedHooksKey},
	} {
		s := newSearch(policyMachine(t, "", c.files))
		s.agent = Of(c.agent)
		got := s.hooksForbidden(&InstalledHook{File: s.agent.Hook.File(s.Machine, "")})
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s with %v: got %q, want %q", c.agent, c.files, got, c.want)
		}
	}
}
