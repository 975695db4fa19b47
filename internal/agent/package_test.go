package agent

import (
	"strconv"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent/configtree"
)

func TestFloatingPackagesAndFreezingThem(t *testing.T) {
	for line, want := range map[string]string{
		"npx -y @acme/notes@latest /data":           "npx -y @acme/notes@9.9.9 /data",
		"npx --registry https://r.example notes@^1": "npx --registry https://r.example notes@9.9.9",
		"npx --package=notes notes-cli":             "npx --package=notes@9.9.9 notes-cli",
		"cmd /c npx notes":                          "npx notes@9.9.9",
		"uvx --python 3.12 notes":                   "uvx --python 3.12 notes==9.9.9",
		"uvx --from notes>=2 notes-cli":             "uvx --from notes==9.9.9 notes-cli",
		"docker run -i --rm -e KEY acme/notes:1":    "docker run -i --rm -e KEY acme/notes@9.9.9",
		"npx -c notes-cli -p notes":                 "npx -c notes-cli -p notes@9.9.9",
		"npx wiki@npm:notes":                        "npx wiki@npm:notes@9.9.9",
		"uvx -w extra --project dir notes[cli]":     "uvx -w extra --project dir notes[cli]==9.9.9",
		"docker container run -eDEBUG acme/notes":   "docker container run -eDEBUG acme/notes@9.9.9",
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
			s := readOne(t, newMachine(t, "linux"), ".mcp.json", text)
			got := ""
			if edit, err := s.Freeze("9.9.9"); err == nil {
				document, _ := configtree.Parse([]byte(text), configtree.JSON)
				if document, err = document.Apply([]configtree.Edit{edit}); err != nil {
					t.Fatal(err)
				}
				got = Reread(document.Root, s)[0].Shown().String()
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
