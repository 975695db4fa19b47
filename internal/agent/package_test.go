package agent

import (
	"strconv"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent/configtree"
)

func TestFloatingPackages(t *testing.T) {
	for line, want := range map[string]string{
		"npx -y @acme/notes@latest /data":           "@acme/notes",
		"npx --registry https://r.example notes@^1": "notes",
		"npx --package=notes notes-cli":             "notes",
		"cmd /c npx notes":                          "notes",
		"uvx --python 3.12 notes":                   "notes",
		"uvx --from notes>=2 notes-cli":             "notes",
		"docker run -i --rm -e KEY acme/notes:1":    "acme/notes",
		"npx -c notes-cli -p notes":                 "notes",
		"npx wiki@npm:notes":                        "notes",
		"uvx -w extra --project dir notes[cli]":     "notes",
		"docker container run -eDEBUG acme/notes":   "acme/notes",
		"npx --no-install notes":                    "",
		"npx notes.tgz":                             "",
		"uvx --with extra notes==1.2":               "",
		"uv run --with notes server.py":             "",
		"go run notes.example/server@latest":        "",
		"npx -y @acme/notes@1.2.3-beta.1":           "",
		"uvx notes==1.2":                            "",
		"docker run -it acme/notes@sha256:ab":       "",
		"npx ./local":                               "",
		"node notes@latest":                         "",
	} {
		words := strings.Fields(line)
		withArgs := `{"command": "` + words[0] + `", "args": ["` + strings.Join(words[1:], `", "`) + `"]}`
		asOneString := `{"command": ` + strconv.Quote(line) + `}`
		for _, entry := range []string{withArgs, asOneString} {
			text := `{"mcpServers": {"n": ` + entry + `}}`
			got := ""
			if p := readOne(t, newMachine(t, "linux"), ".mcp.json", text).Floating(); p != nil {
				got = p.Name
			}
			if got != want {
				t.Errorf("%s: got %q, want %q", text, got, want)
			}
		}
	}
}

func TestHookCommandsAreReadBackOnEverySystem(t *testing.T) {
	binaries := map[string]string{"linux": "/opt/ann's tools/mcptack", "windows": "C:/Program Files/mcptack.exe"}
	for system, binary := range binaries {
		for _, a := range All() {
			if a.Hook == nil || a.Hook.IsScript() {
				continue
			}
			m := newMachine(t, system)
			want := HookCommand{Binary: binary, Agent: a.ID, Lock: "/a b/lock.json", Strict: true}
			syntax, _ := configtree.SyntaxOf(a.Hook.File(m, ""))
			document, _ := configtree.Parse(nil, syntax)
			document, err := document.Apply(a.AddHook(document.Root, want, m))
			if err != nil {
				t.Fatal(err)
			}
			write(t, a.Hook.File(m, ""), string(document.Text))
			if got := m.InstalledHooks(a); len(got) != 1 || got[0].HookCommand != want {
				t.Errorf("%s on %s: got %+v from\n%s", a.ID, system, got, document.Text)
			}
		}
	}
}
