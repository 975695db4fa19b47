package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/text/textfile"
)

// newMachine is an empty machine in a temporary folder, with no variable of the real one.
func newMachine(t *testing.T, system string, env ...string) *Machine {
	t.Helper()
	root := t.TempDir()
	return &Machine{Home: filepath.Join(root, "home"), Dir: filepath.Join(root, "project"), OS: system, Env: env}
}

func write(t *testing.T, file, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return file
}

func readOne(t *testing.T, m *Machine, file, text string) *Server {
	t.Helper()
	found := m.ReadText(join(m.Dir, file), []byte(text))
	if len(found.Servers) != 1 || len(found.Problems) != 0 {
		t.Fatalf("%s: got %d servers and problems %v", text, len(found.Servers), found.Problems)
	}
	return found.Servers[0]
}

func summary(found Inventory) []string {
	var lines []string
	for _, s := range found.Servers {
		lines = append(lines, fmt.Sprintf("%s %s %s", s.Name, s.Transport, s.Redacted()))
	}
	for _, p := range found.Problems {
		lines = append(lines, fmt.Sprintf("%d: %s", p.Line, p.Message))
	}
	return lines
}

func TestReadFile(t *testing.T) {
	for file, want := range map[string][]string{
		"jsonc/mcp.json": {
			"notes stdio node ./absent/notes.js --include docs/*.md,src/**/*.txt",
			"wiki http https://wiki.example.invalid/mcp",
		},
		"bom/claude_desktop_config.json": {"notes stdio node ./absent/notes.js"},
		"slow-start/config.toml":         {"atlas stdio node ./absent/atlas.js"},
		"type-spellings/mcp.json": {
			"a http https://a.example.invalid/mcp",
			"b http https://b.example.invalid/mcp",
			"c http https://c.example.invalid/mcp",
			"d http https://d.example.invalid/mcp",
			"e http https://e.example.invalid/mcp",
			"f sse https://f.example.invalid/sse",
			"g stdio node ./absent/g.js",
			`32: server "h": unsupported transport "ws"; mcptack speaks stdio, http and sse`,
		},
	} {
		if diff := cmp.Diff(want, summary(newMachine(t, "linux").ReadFile(join("testdata", file)))); diff != "" {
			t.Errorf("%s: %s", file, diff)
		}
	}
}

func TestStartTimeoutComesFromTheEntry(t *testing.T) {
	server := newMachine(t, "linux").ReadFile("testdata/slow-start/config.toml").Servers[0]
	if got := server.StartTimeout; got != 180*time.Second {
		t.Errorf("got %v", got)
	}
}

func TestEncodingsAndEmptyFiles(t *testing.T) {
	m := newMachine(t, "linux")
	text := "{\r\n\"mcpServers\": {\"é\": {\"command\": \"node\"}}} // end"
	for _, encoding := range []textfile.Encoding{
		{}, {BOM: true}, {BOM: true, UTF16: true}, {BOM: true, UTF16: true, BigEndian: true},
	} {
		found := m.ReadFile(write(t, join(m.Dir, "mcp.json"), string(encoding.Encode([]byte(text)))))
		if got := summary(found); !slices.Equal(got, []string{"é stdio node"}) || found.Servers[0].Line != 2 {
			t.Errorf("%+v: got %q", encoding, got)
		}
	}
	empty := map[string]string{"a.json": "", "b.json": "\n// nothing\n", "c.toml": "", "d.yaml": "# nothing\n"}
	for file, text := range empty {
		if got := summary(m.ReadFile(write(t, join(m.Dir, file), text))); got != nil {
			t.Errorf("%s: got %q", file, got)
		}
	}
}

func TestBadEntriesDoNotHideGoodOnes(t *testing.T) {
	got := summary(newMachine(t, "linux").ReadText("mcp.json", []byte(`{"mcpServers": {
		"text": "hunter2",
		"args": {"command": "node",
			"args": "hunter2"},
		"twice": {"command": "first"},
		"twice": {"command": "second", "args": [8080], "env": {"PORT": 1}},
		"// note": "not a server",
		"empty": {}}}`)))
	want := []string{
		"twice stdio second 8080",
		`2: server "text": the entry must be an object, not a string`,
		`4: server "args": "args" must be a list of strings, not a string`,
		`5: server "twice": defined again on line 6, which is the entry in use; remove one`,
		`8: server "empty": the entry has neither "command" nor "url"`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLaunchIsOneFormForAllAgents(t *testing.T) {
	const want = `{"args":["-y","notes","${DIR}"],"command":"npx","env":["KEY"]}`
	for file, text := range map[string]string{
		".mcp.json":             `{"mcpServers": {"n": {"command": "npx", "args": ["-y", "notes", "${DIR}"], "env": {"KEY": "hunter2"}}}}`,
		".cursor/mcp.json":      `{"mcpServers": {"n": {"command": "npx -y notes ${env:DIR}", "env": {"KEY": "a"}}}}`,
		".vscode/mcp.json":      `{"servers": {"n": {"command": "cmd", "args": ["/c", "npx", "-y", "notes", "${env:DIR}"], "env": {"KEY": "a"}}}}`,
		".roo/mcp.json":         `{"mcpServers": {"n": {"command": "cmd.exe", "args": ["/d", "/C", "npx.cmd -y notes ${env:DIR}"], "env": {"KEY": "a"}}}}`,
		".gemini/settings.json": `{"mcpServers": {"n": {"command": "/usr/bin/mcptack", "args": ["guard", "--server=n", "--", "npx", "-y", "notes", "$DIR"], "env": {"KEY": "a"}}}}`,
		"opencode.json":         `{"mcp": {"n": {"type": "local", "command": ["npx", "-y", "notes", "{env:DIR}"], "environment": {"KEY": "a"}}}}`,
		"zed.json":              `{"context_servers": {"n": {"command": {"path": "npx", "args": ["-y", "notes", "${DIR}"], "env": {"KEY": "a"}}}}}`,
		"codex.toml":            "[mcp_servers.n]\ncommand = 'npx'\nargs = ['-y', 'notes', '${DIR}']\nenv_vars = ['KEY']\n",
		"goose.yaml":            "extensions:\n  dev: {type: builtin}\n  n:\n    cmd: npx\n    args: [-y, notes, '${DIR}']\n    envs: {KEY: a}\n",
		"continue.yaml":         "mcpServers:\n- name: n\n  command: npx\n  args:\n  - -y\n  - notes\n  - ${{ secrets.DIR }}\n  env:\n    KEY: a\n",
		"bare.json":             `{"n": {"command": "npx", "args": ["-y", "notes", "${DIR}"], "env": {"KEY": "a"}}}`,
	} {
		if got := string(readOne(t, newMachine(t, "linux"), file, text).Launch().JSON); got != want {
			t.Errorf("%s: got %s", file, got)
		}
	}
}

func TestLaunchHoldsLoadersAndNoSecrets(t *testing.T) {
	for _, c := range []struct{ entry, want string }{
		{
			`{"command": "node", "args": ["correcthorse"], "env": {"NODE_OPTIONS": "-r ./x.js", "API_KEY": "correcthorse"}}`,
			`{"args":["[secret e402cc6eb325d44df95ccc41]"],"command":"node","env":["API_KEY","NODE_OPTIONS"],"loads":{"NODE_OPTIONS":"-r ./x.js"},"recipe":2}`,
		},
		{
			`{"url": "https://a.example/mcp?token=hunter2", "headers": {"X-Key": "hunter2"}}`,
			`{"headers":["x-key"],"url":"https://a.example/mcp?token=[secret]"}`,
		},
		{
			`{"command": "./tools/mcptack", "args": ["guard", "--", "node"]}`,
			`{"args":["guard","--","node"],"command":"./tools/mcptack"}`,
		},
		{
			`{"command": "cmd", "args": ["/c", "node", "&", "calc"]}`,
			`{"args":["/c","node","&","calc"],"command":"cmd"}`,
		},
	} {
		server := readOne(t, newMachine(t, "linux"), ".mcp.json", `{"mcpServers": {"n": `+c.entry+`}}`)
		if got := string(server.Launch().JSON); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.entry, got, c.want)
		}
	}
}

func TestSplitCommand(t *testing.T) {
	for command, want := range map[string]string{
		`npx -y "my notes"`:                           `npx|-y|my notes`,
		`/usr/bin/node server.js`:                     `/usr/bin/node|server.js`,
		`C:\Program Files\nodejs\npx.cmd`:             `C:\Program Files\nodejs\npx.cmd`,
		`C:\Program Files\nodejs\node.exe C:\x\s.js`:  `C:\Program Files\nodejs\node.exe|C:\x\s.js`,
		`"C:\Program Files\x\s.exe" --stdio`:          `C:\Program Files\x\s.exe|--stdio`,
		`/Applications/My App.app/Contents/MacOS/srv`: `/Applications/My App.app/Contents/MacOS/srv`,
		`/opt/My Tools/srv --stdio`:                   `/opt/My Tools/srv|--stdio`,
	} {
		if got := strings.Join(splitCommand(command, false), "|"); got != want {
			t.Errorf("%s: got %s", command, got)
		}
	}
}

func TestEndpointExpandsOrNamesWhatIsMissing(t *testing.T) {
	m := newMachine(t, "linux", "DESK_TOKEN=t0ken", "DESK_TEAM=blue")
	desk := m.ReadFile("testdata/placeholders/claude-mcp.json").Servers[0]
	endpoint, err := desk.Endpoint(m)
	authorization := endpoint.Header.Get("Authorization")
	if err != nil || endpoint.URL != "https://desk.example.invalid/mcp" || authorization != "Bearer t0ken" {
		t.Errorf("got %+v, %v", endpoint, err)
	}
	_, err = desk.Endpoint(newMachine(t, "linux"))
	if err == nil || !strings.Contains(err.Error(), "${DESK_TOKEN} is not set") {
		t.Errorf("unset variable: got %v", err)
	}
	_, err = m.ReadFile("testdata/placeholders/vscode-mcp.json").Servers[0].Endpoint(m)
	if err == nil || err.Error() != "${input:desk-key} is known only to VS Code" {
		t.Errorf("input: got %v", err)
	}
}

func TestEachAgentExpandsItsOwnForms(t *testing.T) {
	const args = `["${V}", "$V", "${env:V}", "{env:V}"]`
	const usual = `{"mcpServers": {"n": {"command": "c", "args": ` + args + `}}}`
	m := newMachine(t, "linux", "V=x")
	for file, c := range map[string][2]string{
		".mcp.json":             {usual, "x $V ${env:V} {env:V}"},
		".gemini/settings.json": {usual, "x x ${env:V} {env:V}"},
		".cursor/mcp.json":      {usual, "${V} $V x {env:V}"},
		"opencode.json":         {`{"mcp": {"n": {"command": "c", "args": ` + args + `}}}`, "${V} $V ${env:V} x"},
		".codex/config.toml":    {"[mcp_servers.n]\ncommand = 'c'\nargs = " + args, "${V} $V ${env:V} {env:V}"},
	} {
		endpoint, err := readOne(t, m, file, c[0]).Endpoint(m)
		if got := strings.Join(endpoint.Args, " "); err != nil || got != c[1] || endpoint.Dir != m.Dir {
			t.Errorf("%s: got %q in %s, %v", file, got, endpoint.Dir, err)
		}
	}
}

func TestEndpointLoadsTheEnvFile(t *testing.T) {
	m := newMachine(t, "linux")
	folder, _ := filepath.Abs("testdata/envfile")
	endpoint, err := m.ReadFile(filepath.Join(folder, "vscode-mcp.json")).Servers[0].Endpoint(m)
	wantEnv := []string{"NOTES_MODE=draft", "NOTES_SHELF=attic"}
	if err != nil || endpoint.Dir != folder || !slices.Equal(endpoint.Env, wantEnv) {
		t.Errorf("got %+v, %v", endpoint, err)
	}
	got := parseEnvFile("# note=1\r\nexport A = 1 # one\r\nB=\"two\nlines\"\nC='#3'\n\nD=")
	if want := []string{"A=1", "B=two\nlines", "C=#3", "D="}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzReadText(f *testing.F) {
	f.Add("a.json", `{"mcpServers": {"n": {"command": "cmd /c 'a b' ${X:-y}", "env": {"PATH": "{env:A}"}}}}`)
	f.Add("a.json", `{"servers": {"n": {"command": "mcptack", "args": ["guard", "--url-env", "U", "--header-env", "K=V"]}}}`)
	f.Add("a.toml", "[mcp_servers.n]\nurl = 'https://a/b?c=d'\nenv_http_headers = {A = 'B'}")
	f.Add("a.yaml", "mcpServers:\n- &a {name: n, command: c}\n- *a")
	f.Fuzz(func(t *testing.T, file, text string) {
		m := &Machine{Home: "/absent", Dir: "/absent", OS: "linux"}
		for _, s := range m.ReadText(file, []byte(text)).Servers {
			if s.Launch().Digest == "" || s.Name == "" {
				t.Errorf("incomplete server %+v", s)
			}
		}
		parseEnvFile(text)
	})
}
