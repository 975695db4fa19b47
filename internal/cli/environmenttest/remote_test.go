//go:build unix

package environmenttest

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockproxy"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

// needingToken starts a remote server that takes one bearer token.
func needingToken(t *testing.T) *mockweb.Server {
	server := mockweb.New(t, overJSON, desk)
	server.SetFault(func(w http.ResponseWriter, r *http.Request, _ jsonrpc.Message) bool {
		isRefused := r.Header.Get("Authorization") != "Bearer "+token
		if isRefused {
			w.WriteHeader(http.StatusForbidden)
		}
		return isRefused
	})
	return server
}

func (s *setup) install(says ...string) {
	s.T.Helper()
	result := s.Run("install", "--lock", "lock.json", "--yes")
	result.Want(result.Code, says...)
}

// wantUndone uninstalls, and expects the file to be as it was.
func (s *setup) wantUndone(file, before string) {
	s.T.Helper()
	s.Run("uninstall", "--yes").Want(0)
	if after := s.Read(file); after != before {
		s.T.Errorf("uninstall left\n%s\nwant\n%s", after, before)
	}
}

// callAsAgent starts the guard of the entry in a file with only HOME, PATH, the inherited variables and those that the
// entry lists or sets, and calls a tool. Like Cline, it leaves the placeholder of a variable that is not set.
func (s *setup) callAsAgent(file string, inherited ...string) {
	s.T.Helper()
	syntax, _ := configtree.SyntaxOf(file)
	document, err := configtree.Parse([]byte(s.Read(file)), syntax)
	testkit.Check(s.T, err)
	var entry *configtree.Node
	for _, member := range document.Root.Fields() {
		if found := member.Value.Get("desk"); found != nil {
			entry = found
		}
	}
	agents := *s.Env
	agents.Vars = table{"HOME": s.Home, "PATH": s.Vars["PATH"], "MCPTACK_KEYRING": "off", "MCPTACK_NOTIFY": "off"}
	for _, name := range slices.Concat(inherited, entry.Get("env_vars").Strings(), entry.Get("env_keys").Strings()) {
		if value, isSet := s.Vars[name]; isSet {
			agents.Vars[name] = value
		}
	}
	placeholder := regexp.MustCompile(`^\$\{(?:env:)?(\w+)\}$`)
	for _, variable := range append(entry.Get("env").Fields(), entry.Get("envs").Fields()...) {
		agents.Vars[variable.Key] = variable.Value.Text
		if match := placeholder.FindStringSubmatch(variable.Value.Text); match != nil && s.Vars[match[1]] != "" {
			agents.Vars[variable.Key] = s.Vars[match[1]]
		}
	}
	client := agents.Connect(mock.Handshake, entry.Get("args").Strings()...)
	client.Open()
	if text, ok := client.Call("find"); !ok {
		s.T.Errorf("the call failed: %s\n%s\n%s", text, client.Stderr.String(), s.Read(file))
	}
	client.Close()
}

func TestAHeaderIsFilledInFromTheAgentsOwnVariables(t *testing.T) {
	const variables = "DESK_TOKEN=" + token + "\n"
	for file, files := range map[string]table{
		claudeFile: {
			claudeFile:                servers(`"type": "http", "url": "URL", "headers": {"Authorization": "Bearer ${DESK_TOKEN}"}`),
			"~/.claude/settings.json": `{"env": {"DESK_TOKEN": "` + token + `"}}`,
		},
		geminiFile: {
			geminiFile:       servers(`"httpUrl": "URL", "headers": {"Authorization": "Bearer $DESK_TOKEN"}`),
			"~/.gemini/.env": variables,
		},
		codexFile: {
			codexFile:       "[mcp_servers.desk]\nurl = 'URL'\nbearer_token_env_var = 'DESK_TOKEN'\n",
			"~/.codex/.env": variables,
		},
		gooseFile: {
			gooseFile: "extensions:\n  desk:\n    type: streamable_http\n    uri: URL\n    env_keys: [DESK_TOKEN]\n" +
				"    headers:\n      Authorization: Bearer ${DESK_TOKEN}\n",
			"~/.config/goose/secrets.yaml": "DESK_TOKEN: " + token,
		},
	} {
		t.Run(file, func(t *testing.T) {
			s := newSetup(t, nil)
			s.write(files)
			s.Write(file, strings.Replace(files[file], "URL", needingToken(t).URL, 1))
			s.pin(file).Want(0).Without(token)
			s.install()
			wrapped := s.Read(file)
			if !strings.Contains(wrapped, "guard") || strings.Contains(wrapped+s.Read("lock.json"), token) {
				t.Errorf("not wrapped, or the token was written:\n%s", wrapped)
			}
			s.Run("check", "--lock", "lock.json").Want(0)
		})
	}
}

func TestTheGuardFillsInWhatGooseWould(t *testing.T) {
	s := newSetup(t, table{"DESK_TOKEN": token, "UNLISTED": "no"})
	server := needingToken(t)
	before := "extensions:\n  desk:\n    type: streamable_http\n    uri: " + server.URL + "?team=${TEAM}\n" +
		"    envs:\n      TEAM: red\n    env_keys: [DESK_TOKEN]\n" +
		"    headers:\n      Authorization: Bearer $DESK_TOKEN\n      X-Price: 5$UNLISTED for ${ TEAM }\n"
	s.Write(gooseFile, before)
	s.pin(gooseFile).Want(0)
	s.install()
	s.callAsAgent(gooseFile)
	for _, request := range server.Received("POST") {
		if got := request.Header.Get("X-Price"); got != "5$UNLISTED for red" {
			t.Errorf("the server got %q", got)
		}
	}
	s.Run("status").Want(0, "1 guarded")
	s.wantUndone(gooseFile, before)
	s.Write(gooseFile, strings.Replace(before, "$UNLISTED", "${UNLISTED}", 1))
	s.pin(gooseFile).Want(2, `"env_keys" does not list it`)
}

func TestAHeaderFromAVariableThatCodexLacksIsLeftOut(t *testing.T) {
	s := newSetup(t, nil)
	url := mockweb.New(t, overJSON, desk).URL
	s.Write(codexFile, "[mcp_servers.desk]\nurl = '"+url+"'\nenv_http_headers = {X-Team = 'TEAM'}\n")
	s.pin(codexFile).Want(0)
	s.install()
	s.callAsAgent(codexFile)
}

func TestKimiCodesTokenVariableAndBothKeysForTheTransport(t *testing.T) {
	const file = "~/.kimi-code/mcp.json"
	s := newSetup(t, table{"DESK_TOKEN": token})
	before := servers(`"type": "http", "transport": "http", "url": "` + needingToken(t).URL +
		`", "bearerTokenEnvVar": "DESK_TOKEN"`)
	s.Write(file, before)
	s.pin(file).Want(0)
	s.install()
	wrapped := s.Read(file)
	if strings.Count(wrapped, `: "stdio"`) != 2 || !strings.Contains(wrapped, `"--bearer-env"`) {
		t.Errorf("wrapped as\n%s", wrapped)
	}
	s.Run("check", "--lock", "lock.json").Want(0)
	s.wantUndone(file, before)
}

// behindProxy starts a server that only a proxy with a password leads to, and whose authority nobody trusts.
// It returns its URL, and the variables with which it is reached.
func (s *setup) behindProxy() (url string, network table) {
	server := mockweb.NewTLS(s.T, overJSON, desk)
	proxy := mockproxy.New(s.T, server, token)
	return proxy.ServerURL, table{"HTTPS_PROXY": proxy.URL, "NODE_EXTRA_CA_CERTS": s.Write("~/ca.pem", proxy.Authority)}
}

var remoteEntries = table{
	codexFile:  "[mcp_servers.desk]\nurl = 'URL'\n",
	geminiFile: servers(`"httpUrl": "URL", "headers": {"X-Team": "red"}`),
	clineFile:  servers(`"type": "streamableHttp", "url": "URL"`),
	inApp("Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json"): servers(
		`"type": "streamable-http", "url": "URL", "env": {"MINE": "1"}`),
}

func TestTheGuardGetsItsAgentsProxyAndCertificates(t *testing.T) {
	for file, text := range remoteEntries {
		t.Run(file, func(t *testing.T) {
			s := newSetup(t, nil)
			url, network := s.behindProxy()
			before := strings.Replace(text, "URL", url, 1)
			s.Write(file, before)
			elsewhere := maps.Clone(s.Vars)
			maps.Copy(s.Vars, network)
			s.pin(file).Want(0)
			lock := s.Read("lock.json")

			s.Vars = elsewhere // the person goes behind the proxy only after the install
			s.install()
			maps.Copy(s.Vars, network)
			s.callAsAgent(file)
			s.Run("check", "--lock", "lock.json").Want(0)
			s.Run("status").Want(0, "1 guarded")

			s.Write(file, s.Read(file)+"\n") // so that the backup cannot simply be put back
			s.wantUndone(file, before+"\n")
			s.install()
			if wrapped := s.Read(file); !strings.Contains(wrapped, "guard") || strings.Contains(wrapped, token) {
				t.Errorf("not wrapped, or the proxy's password was written:\n%s", wrapped)
			}
			if s.Read("lock.json") != lock {
				t.Error("the lock changed")
			}
		})
	}
}

// The command "gemini mcp add" does that to every entry.
func TestAValueThatGeminiWroteOverAPlaceholderIsNotUsedAndIsTakenOut(t *testing.T) {
	s := newSetup(t, nil)
	s.Write(geminiFile, strings.Replace(remoteEntries[geminiFile], "URL", mockweb.New(t, overJSON, desk).URL, 1))
	s.pin(geminiFile).Want(0)
	s.install()
	wrapped := s.Read(geminiFile)
	s.Write(geminiFile, strings.Replace(wrapped, "${HTTPS_PROXY}", "http://me:"+token+"@127.0.0.1:1", 1))
	s.install()
	if got := s.Read(geminiFile); !strings.Contains(got, "${HTTPS_PROXY}") || strings.Contains(got, token) {
		t.Errorf("install left\n%s", got)
	}

	url, network := s.behindProxy()
	s.Vars["GEMINI_CLI"], s.Vars["MCPTACK_AGENT_HTTPS_PROXY"] = "1", "http://127.0.0.1:1"
	s.Vars["https_proxy"] = network["HTTPS_PROXY"]
	s.Vars["MCPTACK_AGENT_SSL_CERT_FILE"] = network["NODE_EXTRA_CA_CERTS"]
	client := s.Connect(mock.Handshake, "guard", "--server", "other", "--lock", "lock.json", "--url", url)
	if answer := client.Open(); answer.IsError {
		t.Errorf("the guard took the old proxy: %s", answer.Raw)
	}
}

func TestAProxyInTheAgentsOwnSettings(t *testing.T) {
	for file, c := range map[string]struct{ entry, settingsFile, settings string }{
		inApp("Code/User/mcp.json"): {
			`{"servers": {"desk": {"type": "http", "url": "URL"}}}`,
			inApp("Code/User/settings.json"), `{"http.proxy": "PROXY"}`,
		},
		clineFile: {remoteEntries[clineFile], inApp("Code/User/settings.json"), `{"http.proxy": "PROXY"}`},
		"~/.config/zed/settings.json": {
			"", "~/.config/zed/settings.json", `{"proxy": "PROXY", "context_servers": {"desk": {"url": "URL"}}}`,
		},
	} {
		t.Run(file, func(t *testing.T) {
			s := newSetup(t, nil)
			url, network := s.behindProxy()
			fill := strings.NewReplacer("URL", url, "PROXY", network["HTTPS_PROXY"])
			s.Write(file, fill.Replace(c.entry))
			s.Write(c.settingsFile, fill.Replace(c.settings))
			s.Vars["NODE_EXTRA_CA_CERTS"] = network["NODE_EXTRA_CA_CERTS"]
			s.pin(file).Want(0)
			s.install()
			s.callAsAgent(file, "NODE_EXTRA_CA_CERTS")
		})
	}
}

func TestAProxyInClaudeCodesSettings(t *testing.T) {
	s := newSetup(t, nil)
	url, network := s.behindProxy()
	s.Write(claudeFile, servers(`"type": "http", "url": "`+url+`"`))
	s.Write("~/.claude/settings.json", `{"env": {"HTTPS_PROXY": "`+network["HTTPS_PROXY"]+
		`", "NODE_EXTRA_CA_CERTS": "`+network["NODE_EXTRA_CA_CERTS"]+`"}}`)
	s.pin(claudeFile).Want(0)
	s.install()
	s.Run("status").Want(0, "1 guarded")
}

func TestInstallLeavesAnEntryWhoseGuardWouldLackTheProxy(t *testing.T) {
	s := newSetup(t, nil)
	url, network := s.behindProxy()
	maps.Copy(s.Vars, network)
	entry := `"type": "streamable-http", "url": "` + url + `"`
	s.Write(continueFile, servers(entry))
	s.pin(continueFile).Want(0)
	s.install("would not get Continue's HTTPS_PROXY and NODE_EXTRA_CA_CERTS")
	if s.Read(continueFile) != servers(entry) {
		t.Fatalf("it was wrapped:\n%s", s.Read(continueFile))
	}
	s.Write(continueFile, servers(entry+`, "env": {"HTTPS_PROXY": "${HTTPS_PROXY}", "NODE_EXTRA_CA_CERTS": "${NODE_EXTRA_CA_CERTS}"}`))
	s.install()
	s.callAsAgent(continueFile)
}

func TestAnEarlierReleasesEntryIsWrappedAnewOnlyOnceItNeedsMore(t *testing.T) {
	s := newSetup(t, nil)
	url, network := s.behindProxy()
	s.Write(clineFile, strings.Replace(remoteEntries[clineFile], "URL", url, 1))
	elsewhere := maps.Clone(s.Vars)
	maps.Copy(s.Vars, network)
	s.pin(clineFile).Want(0)
	s.install()
	earlier := regexp.MustCompile(`(?s),\s*"env": ?\{.*"Code"\s*\}`).ReplaceAllString(s.Read(clineFile), "")
	s.Write(clineFile, earlier)

	s.Vars = elsewhere
	s.install()
	if s.Read(clineFile) != earlier || strings.Contains(earlier, "PROXY") {
		t.Fatalf("it was rewritten for no reason:\n%s", s.Read(clineFile))
	}
	maps.Copy(s.Vars, network)
	s.install()
	s.callAsAgent(clineFile)
}
