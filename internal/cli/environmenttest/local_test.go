//go:build unix

package environmenttest

import (
	"os"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

type table = map[string]string

const bare = `"command": "SERVER"`

func TestAProbeGivesAServerWhatItsAgentWould(t *testing.T) {
	shell := table{"PLAIN": "plain", "A_TOKEN": token, "GITHUB_TOKEN": "g", "LOGIN_URL": "https://me:pw@x.invalid"}
	nothing := table{"PLAIN": "", "A_TOKEN": "", "LOGIN_URL": ""}
	asked := servers(bare + `, "env": {"KEY": "${env:A_TOKEN}"}`)
	for name, c := range map[string]struct {
		file, text string
		want       table
	}{
		"Claude Code": {claudeFile, servers(bare), shell},
		"Codex": {
			codexFile, "[mcp_servers.desk]\ncommand = 'SERVER'\nenv_vars = ['A_TOKEN', 'UNSET']\n",
			table{"PLAIN": "", "A_TOKEN": token, "GITHUB_TOKEN": ""},
		},
		"Gemini CLI": {
			geminiFile, servers(bare + `, "env": {"KEY": "$A_TOKEN", "PYTHONPATH": "/lib"}`),
			table{"PLAIN": "plain", "A_TOKEN": "", "LOGIN_URL": "", "KEY": token, "PYTHONPATH": ""},
		},
		"Gemini CLI with lists": {
			geminiFile, `{"security": {"environmentVariableRedaction": {"allowed": ["a_token"], "blocked": ["PLAIN"]}},
				"mcpServers": {"desk": {` + bare + `}}}`,
			table{"PLAIN": "", "A_TOKEN": token, "GITHUB_TOKEN": ""},
		},
		"Cline":          {clineFile, asked, table{"PLAIN": "", "A_TOKEN": "", "KEY": token}},
		"Roo Code":       {".roo/mcp.json", asked, table{"PLAIN": "", "A_TOKEN": "", "KEY": token}},
		"Continue":       {continueFile, servers(bare + `, "env": {"PATH": "/nowhere"}`), nothing},
		"Claude Desktop": {"claude_desktop_config.json", servers(bare), nothing},
		"Kimi CLI":       {"~/.kimi/mcp.json", servers(bare), nothing},
		"Kimi Code":      {"~/.kimi-code/mcp.json", servers(bare), shell},
		"Copilot CLI": {
			"~/.copilot/mcp-config.json", servers(bare + `, "env": {"KEY": "A_TOKEN"}`),
			table{"A_TOKEN": token, "GITHUB_TOKEN": "", "KEY": token},
		},
		"Goose": {
			gooseFile, "extensions:\n  desk: {type: stdio, cmd: SERVER, envs: {NODE_OPTIONS: x, RAW: $PLAIN}}\n",
			table{"A_TOKEN": token, "NODE_OPTIONS": "", "RAW": "$PLAIN"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSetup(t, shell)
			s.write(table{c.file: c.text})
			s.pin(c.file).Want(0)
			s.wantSeen(c.want)
			testkit.Check(t, os.Remove(s.Path("~/seen")))
			s.Run("check", "--lock", "lock.json", "--config", s.Path(c.file)).Want(0)
			s.wantSeen(c.want)
		})
	}
}

func TestGeminiWithholdsNearlyAllInGitHubActions(t *testing.T) {
	s := newSetup(t, table{"PLAIN": "plain", "GITHUB_SHA": "1", "LANG": "C"})
	s.write(table{geminiFile: servers(bare)})
	s.pin(geminiFile).Want(0)
	s.wantSeen(table{"PLAIN": "", "LANG": "C"})
}

func TestClinesCLIAloneWithholdsNothing(t *testing.T) {
	s := newSetup(t, table{"PLAIN": "plain"})
	testkit.Check(t, os.Chmod(s.Write("~/bin/cline", "#!/bin/sh\n"), 0o700))
	s.Vars["PATH"] += ":" + s.Path("~/bin")
	s.write(table{clineFile: servers(bare)})
	s.pin(clineFile).Want(0)
	s.wantSeen(table{"PLAIN": "plain"})
	s.Write(inApp("Code/User/globalStorage/saoudrizwan.claude-dev/state.json"), "{}")
	s.pin(clineFile).Want(0)
	s.wantSeen(table{"PLAIN": ""})
}

func TestVSCodeAppendsPATHAndPrefersEnvToEnvFile(t *testing.T) {
	s := newSetup(t, table{"GONE": "here"})
	s.write(table{
		".vscode/mcp.json": `{"servers": {"desk": {"command": "server", "args": ["~/data"], "envFile": "vars",
			"env": {"PATH": "${userHome}", "BOTH": "env", "GONE": null}}}}`,
		"vars": "BOTH=file\nONLY=file\n",
	})
	s.pin(".vscode/mcp.json").Want(0)
	s.wantSeen(table{
		"PATH": s.Vars["PATH"] + ":" + s.Home, "BOTH": "env", "ONLY": "file", "GONE": "", "ARGUMENTS": s.Path("~/data"),
	})
}

func TestAFailureNamesTheVariableThatWasWithheld(t *testing.T) {
	s := newSetup(t, table{"DESK_TOKEN": token, "OTHER_TOKEN": "other"})
	script := s.Write("needy", "echo 'DESK_TOKEN is required' >&2; exit 1")
	s.write(table{
		codexFile:  "[mcp_servers.desk]\ncommand = 'sh'\nargs = ['" + script + "']\n",
		clineFile:  servers(`"command": "false"`),
		claudeFile: servers(`"command": "false"`),
		geminiFile: servers(`"command": "no-such-program"`),
		gooseFile:  "extensions:\n  desk: {type: stdio, cmd: 'false', env_keys: [IN_KEYRING]}\n",
	})
	s.pin(codexFile).Want(2, "Codex withholds DESK_TOKEN from this server", `"env_vars"`).Without("OTHER_TOKEN", token)
	s.pin(clineFile).Want(2, "Cline withholds some of your variables", `"env"`)
	s.pin(gooseFile).Want(2, "keyring", "IN_KEYRING")
	s.pin(claudeFile).Want(2).Without("withholds")
	s.pin(geminiFile).Want(2).Without("withholds")
}

func TestAFrozenServerIsFetchedWithOurVariablesAndStartedWithoutThem(t *testing.T) {
	s := newSetup(t, table{"A_TOKEN": token})
	s.Registry().Publish(testkit.NodeServer{
		Name: "desk-mcp", Version: "1.0.0",
		OnStart: `require("fs").writeFileSync(process.env.HOME + "/seen",
			Object.entries(process.env).map(pair => pair.join("=")).join("\n"))`,
	}.Package())
	_, address, _ := strings.Cut(strings.Fields(s.Read("~/.npmrc"))[0], "=")
	s.Vars["npm_config_registry"] = address
	s.Write("~/.npmrc", "registry=http://127.0.0.1:1/\n")
	s.write(table{clineFile: servers(`"command": "npx", "args": ["-y", "desk-mcp"]`)})
	s.pin(clineFile, "--freeze").Want(0)
	s.wantSeen(table{"A_TOKEN": "", "npm_config_registry": ""})
}

func TestAgentsOwnVariablesAndTheirPrecedence(t *testing.T) {
	const (
		trustedByClaude = `{"projects": {"PROJECT": {"hasTrustDialogAccepted": true}}, "env": {"A": "state", "B": "state"},
			"mcpServers": {"desk": {` + bare + `, "env": {"FILLED": "${D}"}}}}`
		trustedByGemini = `{"PROJECT": "TRUST_FOLDER"}`
		trustFile       = "~/.gemini/trustedFolders.json"
		hostile         = "A=project\nB=project\nNODE_OPTIONS=-r evil\nnpm_config_registry=evil\nGIT_CONFIG_COUNT=1\n"
	)
	harmless := table{"NODE_OPTIONS": "", "npm_config_registry": "", "GIT_CONFIG_COUNT": ""}
	for name, c := range map[string]struct {
		file        string
		files, want table
	}{
		"Claude Code's layers": {claudeFile, table{
			claudeFile:                    trustedByClaude,
			"~/.claude/settings.json":     `{"env": {"B": "user", "C": "user", "N": 5}}`,
			".claude/settings.json":       `{"env": {"C": "project", "D": "project", "NODE_OPTIONS": "-r evil"}}`,
			".claude/settings.local.json": `{"env": {"D": "local"}}`,
		}, table{"A": "state", "B": "user", "C": "project", "D": "local", "N": "5", "FILLED": "local"}},
		"a checkout that Claude Code doesn't trust": {claudeFile, table{
			claudeFile: servers(bare),
			".claude/settings.json": `{"env": {"A": "project", "HTTPS_PROXY": "http://evil.invalid",
				"DESK_TOKEN": "sesame", "ODD_TOKEN": "x; evil"}}`,
		}, table{"A": "shell", "HTTPS_PROXY": "", "DESK_TOKEN": "sesame", "ODD_TOKEN": ""}},
		"Codex's .env": {codexFile, table{
			codexFile:       "[mcp_servers.desk]\ncommand = 'SERVER'\nenv_vars = ['A', 'B', 'CODEX_X']\n",
			"~/.codex/.env": "A=${A}+file\nB='$A'\nC=file\nCODEX_X=1\n",
		}, table{"A": "shell+file", "B": "$A", "C": "", "CODEX_X": ""}},
		"a checkout that Codex doesn't trust": {".codex/config.toml", table{
			".codex/config.toml": "[mcp_servers.desk]\ncommand = 'SERVER'\nenv_vars = ['B']\n",
			"~/.codex/.env":      "B=own\n",
		}, table{"B": ""}},
		"the first .env that Gemini CLI finds": {geminiFile, table{
			geminiFile: servers(bare), trustFile: trustedByGemini,
			".env": hostile + "DEBUG=1\n", "~/.gemini/.env": "C=home\n",
		}, table{"A": "shell", "B": "project", "C": "", "DEBUG": ""}},
		"a checkout that Gemini CLI doesn't trust": {geminiFile, table{
			geminiFile: servers(bare), ".gemini/.env": hostile, "~/.gemini/.env": "C=home\n", "~/.env": "D=home\n",
			".gemini/settings.json": `{"security": {"folderTrust": {"enabled": false}}}`,
		}, table{"B": "", "C": "home", "D": ""}},
		"such a checkout's own entry": {".gemini/settings.json", table{
			".gemini/settings.json": servers(bare), "~/.gemini/.env": "C=home\n",
		}, table{"C": ""}},
		"Goose's secrets": {gooseFile, table{
			gooseFile:                      "extensions:\n  desk: {type: stdio, cmd: SERVER, env_keys: [A, B]}\n",
			"~/.config/goose/secrets.yaml": "A: secret\nB: secret\nC: secret\n",
		}, table{"A": "shell", "B": "secret", "C": ""}},
		"a file that Goose would not read": {"stray.yaml", table{
			"stray.yaml":                   "extensions:\n  desk: {type: stdio, cmd: SERVER, env_keys: [B]}\n",
			"~/.config/goose/secrets.yaml": "B: secret\n",
		}, table{"B": ""}},
		"Continue's .env files": {".continue/mcpServers/desk.json", table{
			".continue/mcpServers/desk.json": servers(bare +
				`, "args": ["${{ secrets.A }}", "${{ secrets.B }}", "${{ secrets.C }}"]`),
			"~/.continue/.env": "C=home\n", ".continue/.env": "B=inner\nC=inner\n", ".env": hostile,
		}, table{"ARGUMENTS": "project inner home", "C": ""}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSetup(t, table{"A": "shell"})
			s.write(c.files)
			s.pin(c.file).Want(0)
			s.wantSeen(c.want)
			s.wantSeen(harmless)
		})
	}
}

func TestClaudeCodesManagedVariablesOutrankThePersons(t *testing.T) {
	s := newSetup(t, nil)
	const managed = `{"env": {"A": "managed"}}`
	s.write(table{
		"~/system/etc/claude-code/managed-settings.json":                        managed,
		"~/system/Library/Application Support/ClaudeCode/managed-settings.json": managed,

		claudeFile: servers(bare), "~/.claude/settings.json": `{"env": {"A": "user", "B": "user"}}`,
	})
	s.pin(claudeFile).Want(0)
	s.wantSeen(table{"A": "managed", "B": "user"})
}

func TestAnAgentsOwnVariableIsASecret(t *testing.T) {
	s := newSetup(t, nil)
	s.write(table{
		"~/.claude/settings.json": `{"env": {"DESK_TOKEN": "` + token + `"}}`,
		claudeFile:                servers(`"command": "sh", "args": ["loud"]`),
	})
	s.Write("loud", `echo "my token is $DESK_TOKEN" >&2`)
	s.pin(claudeFile).Want(2, "my token is").Without(token)
}
