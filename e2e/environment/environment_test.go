//go:build e2e && linux

// Package environment_test holds mcptack's rules about the environment against the real Codex and Gemini CLI.
package environment_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockproxy"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// shell is what the person has exported. These, those with T_ and those for the network are compared.
var shell = map[string]string{
	"T_PLAIN": "plain", "T_TOKEN": "one", "T_LISTED_KEY": "two", "T_BOTH": "shell",
	"T_ADDRESS": "https://me:pw@host.invalid",
	"T_CHAT":    "xoxb-1", "DATABASE_URL": "x", "LANG": "C.UTF-8", "TZ": "UTC", "TMPDIR": os.TempDir(), "USER": "me",
	"GIT_CONFIG_NOSYSTEM": "1", "PIP_CERT": "/ca.pem", "NO_PROXY": "127.0.0.1", "PYTHONPATH": "/shell",
}

// In each, SERVER is a local server, WIKI a remote one behind a proxy, and MODEL a model that refuses all requests.
var agents = map[string]struct {
	file, settings, envFile string
	argv                    []string
}{
	"codex": {
		file: "~/.codex/config.toml", envFile: "~/.codex/.env",
		settings: `model = "none"
model_provider = "none"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.none]
name = "none"
base_url = "MODEL"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[mcp_servers.notes]
command = "SERVER"
required = true
env_vars = ["T_LISTED_KEY", "T_BOTH", "T_FILE", "T_UNSET"]
env = { T_SET = "$T_PLAIN", PYTHONPATH = "/entry" }

[mcp_servers.wiki]
url = "WIKI"
required = true
env_http_headers = { X-Team = "T_UNSET" }
`,
		argv: []string{"codex", "exec", "--skip-git-repo-check", "go"},
	},
	"gemini": {
		file: "~/.gemini/settings.json", envFile: "~/.gemini/.env",
		settings: `{"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false},
			"security": {"auth": {"selectedType": "gemini-api-key"},
				"environmentVariableRedaction": {"allowed": ["T_LISTED_KEY"]}},
			"mcpServers": {"wiki": {"httpUrl": "WIKI"},
				"notes": {"command": "SERVER", "env": {"T_SET": "$T_TOKEN ${T_FILE_TOKEN}", "PYTHONPATH": "/entry"}}}}`,
		argv: []string{"gemini", "-m", "gemini-2.5-flash", "-p", "go"},
	},
}

func TestAProbeAndAGuardGetWhatTheRealAgentGives(t *testing.T) {
	for id, a := range agents {
		t.Run(id, func(t *testing.T) {
			testkit.Isolated(t, func() []string {
				return []string{testkit.Binary(t), testkit.Agents(t)}
			}, func(paths []string) {
				env := testkit.New(t)
				env.Mcptack = paths[0]
				script := mock.Script{Tools: []string{mock.Tool("find", "Find a row.")}}
				line := strings.Join(env.Server(script).Argv, " ")
				server := env.Write("~/server", "#!/bin/sh\nenv >$HOME/seen\nexec "+line)
				testkit.Check(t, os.Chmod(server, 0o700))
				wiki := mockweb.NewTLS(t, mockweb.Mode{Era: mock.Handshake, Replies: mockweb.JSON}, script)
				proxy := mockproxy.New(t, wiki, "sesame")
				model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					http.Error(w, `{"error": {"code": 400, "message": "no"}}`, http.StatusBadRequest)
				}))
				defer model.Close()

				fill := strings.NewReplacer("SERVER", server, "WIKI", proxy.ServerURL, "MODEL", model.URL)
				file := env.Write(a.file, fill.Replace(a.settings))
				env.Write(a.envFile, "T_BOTH=file\nT_FILE=${T_PLAIN}!\nT_FILE_TOKEN=three\nHTTPS_PROXY="+proxy.URL+"\n")
				maps.Copy(env.Vars, shell)
				maps.Copy(env.Vars, map[string]string{
					"NODE_EXTRA_CA_CERTS":        env.Write("~/ca.pem", proxy.Authority),
					"GOOGLE_GEMINI_BASE_URL":     model.URL,
					"GEMINI_API_KEY":             "placeholder",
					"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true",
				})
				env.Run("pin", "--lock", "lock.json", "--config", file).Want(0)
				probed := takeSeen(env)
				env.Run("install", "--lock", "lock.json", "--agent", id, "--yes").Want(0)
				if strings.Count(env.Read(a.file), `"guard"`) != 2 {
					t.Fatalf("not both were wrapped:\n%s", env.Read(a.file))
				}

				listed := len(wiki.Received("tools/list"))
				argv := append([]string{filepath.Join(paths[1], ".bin", a.argv[0])}, a.argv[1:]...)
				result := env.Finish(env.Program(argv...), "")
				if diff := cmp.Diff(takeSeen(env), probed); diff != "" {
					t.Errorf("the environments differ (-agent +probe):\n%s", diff)
				}
				if len(wiki.Received("tools/list")) == listed {
					t.Errorf("the guard did not get through the proxy:\n%s", result.Stderr)
				}
			})
		})
	}
}

// takeSeen returns the variables of the test's own that the local server last had.
func takeSeen(env *testkit.Env) map[string]string {
	seen := map[string]string{}
	for line := range strings.Lines(env.Read("~/seen")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		isForNetwork := name == "HTTPS_PROXY" || name == "NODE_EXTRA_CA_CERTS"
		if strings.HasPrefix(name, "T_") || shell[name] != "" || isForNetwork {
			seen[name] = value
		}
	}
	testkit.Check(env.T, os.Remove(env.Path("~/seen")))
	return seen
}
