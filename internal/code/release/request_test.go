package release_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

func readLine(line string) (*release.Request, error) {
	words := launch.SplitWords(line)
	return release.Read(transport.Endpoint{Command: words[0], Args: words[1:]})
}

func TestReadLooksThroughPrefixes(t *testing.T) {
	const runner = "npx -y notes@latest --flag -- x"
	prefixes := []string{
		"", "cmd /c", `C:\Windows\System32\CMD.EXE /d /s /C`, "env A=b C=", "/usr/bin/env -i -u X -- A=b", "op run --",
		"op --account me run --env-file .env --no-masking --", "op run --env-file=.env --",
		"doppler run -p a -c dev --",
		"mise exec node@22 --", "mise x node@22 python@3.12 --", "mise exec --", "dotenv", "dotenv -e .env --",
		"dotenv -c --", "dotenv -f .env run", "dotenvx run -f .env --", "infisical run --env=dev --path /a --",
		"aws-vault exec p --", "aws-vault exec --no-session p -d 1h --", "aws-vault exec exec --", "direnv exec /app",
		"fnm exec --using 22", "volta run --node 22", "timeout 1h", "nice -n 5",
	}
	for _, outer := range prefixes {
		for _, inner := range prefixes {
			prefix := strings.Fields(outer + " " + inner)
			r, err := readLine(outer + " " + inner + " " + runner)
			if err != nil {
				t.Fatalf("%q: %v", prefix, err)
			}
			if !slices.Equal(r.Prefix, prefix) || strings.Join(r.Runner, " ") != runner || r.Main.Name != "notes" {
				t.Errorf("%q: the prefix is %q and the runner is %q", prefix, r.Prefix, r.Runner)
			}
		}
	}
}

func TestReadSplitsTheLineOfCmd(t *testing.T) {
	line := `env -u B A=1 npx -y notes "C:\Tom & Jerry" a^&b`
	r, err := release.Read(transport.Endpoint{Command: "cmd", Args: []string{"/c", line}, Env: []string{"Z=0"}})
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{`C:\Tom & Jerry`, "a^&b"}; !slices.Equal(r.Line.Args, want) {
		t.Errorf("the arguments are %q", r.Line.Args)
	}
	if !slices.Equal(r.Endpoint.Env, []string{"Z=0", "A=1"}) {
		t.Errorf("the variables are %q", r.Endpoint.Env)
	}
}

func TestWhatCannotBeFrozenSaysWhy(t *testing.T) {
	for reason, lines := range map[string][]string{
		"another machine": {
			"wsl npx notes", "wsl.exe -d Ubuntu -e npx -y notes", "ssh box npx notes", "docker exec -i box npx notes",
			"kubectl exec -i pod -- npx notes", "op run -- ssh box uvx notes", "docker compose run notes",
		},
		"another user": {"sudo docker run -i notes", "sudo -u me npx notes"},
		"shell's script": {
			`sh -c "npx notes"`, `bash -lc "npx notes"`, `pwsh -Command npx notes`, `cmd /c "npx notes && calc"`,
			`cmd /c npx notes a&calc`, `env -S "npx notes"`, `doppler run --command "npx notes"`,
			`npx -p notes -c notes`,
			`mise exec -c "x" -- npx notes`, `op run -- sh -c "npx notes"`, `infisical run --command=x -- npx notes`,
		},
		"other packages": {"mise exec npm:other@latest -- npx notes"},
		"git repository": {
			"npx github:acme/notes", "npx acme/notes", "uvx --from git+https://example.com/n notes",
			"uvx --with git+https://example.com/n notes", "npx -p notes -p acme/other notes",
		},
		"an address":     {"npx https://example.com/notes.tgz"},
		"file or folder": {"npx ./notes", "npx notes.tgz", "uvx --from . notes", "uvx --with ./other notes"},
		"a variable":     {"npx ${PACKAGE}"},
		"program on this machine": {
			"node x.js", "node x.js -- npx y", "op run node x.js -- npx y", "op run --no-masking node -- npx y",
			"sh x.sh", "npx --no-install notes", "uv run server.py", "go run .", "op read -- npx y", "env", "op run --",
			"cmd /c", "mise exec npx notes", "dotenv node x.js -- npx y", "cmd x.bat /c npx y",
		},
		"can bring in other code": {
			"npx --node-options=--inspect notes", "uvx --with-requirements r.txt notes", "uvx -c c.txt notes",
			"uvx --with-editable . notes", "pipx run --pip-args=x notes", "pnpm dlx -c notes",
		},
		"more than one way": {"npx --odd value notes x", "docker run --odd value notes x"},
		"cannot hold":       {"go run example.com/notes@latest", "deno run npm:notes"},
		"names no":          {"npx", "npx -y", "docker run -i", "npx -p notes", "uvx --with other"},
		"an interpreter":    {"npx -p notes node x.js", "uvx --from notes python x.py", "npx -p notes ./x"},
		"would still float": {
			`npx supergateway --stdio "npx -y other"`, `npx supergateway "--stdio=uvx other"`, "uvx proxy -- npx other",
			"npx dotenv-cli -- npx other", "docker run -i node:22 npx -y other", "npx -p notes npx other",
			`docker run -i node sh -c "cd /;npx other"`, "docker run --entrypoint npx node other",
		},
	} {
		for _, line := range lines {
			_, err := readLine(line)
			if why, _ := errors.AsType[release.Unfreezable](err); !strings.Contains(string(why), reason) {
				t.Errorf("%s: got %v, and want %q", line, err, reason)
			}
		}
	}
}

func TestARunnersNameAloneIsOnlyAnArgument(t *testing.T) {
	for _, line := range []string{
		"npx shell-server --allow npx", `npx shell-server --allow "docker run"`, "npx files /srv/npx /srv/b",
		"uvx --python /usr/bin/python3 notes", "uvx --with other notes", "npx mcp-remote https://example.com/mcp",
	} {
		if _, err := readLine(line); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestUnversionedIsTheSameOnlyForOtherVersions(t *testing.T) {
	groups := [][]string{
		{"npx -y notes a@1", "npx notes@latest a@1", "npm exec -- notes@^1.2 a@1"},
		{"npx -y notes a@2"},
		{"npx -y @acme/notes", "npx -y @acme/notes@2.0.0"},
		{"npx --package=notes@1 serve", "npx -p notes@2 serve"},
		{"op run -- npx notes@1", "op run -- npx notes@2"},
		{"cmd /c npx notes@1", `cmd /c "npx notes@2"`},
		{"uvx notes", "uvx notes@latest", "uvx notes==1.0", "uvx --from notes>=1 notes"},
		{"uvx notes[cli]", "uvx notes[cli]==2"},
		{"uvx --with a==1,b>=2 notes", "uvx --with a,b==30 notes@1"},
		{"docker run -i host:5000/notes", "docker run -i host:5000/notes:2", "docker run -i host:5000/notes@sha256:ab"},
		{"docker run -i host:5001/notes"},
	}
	groupOf := map[string]int{}
	for i, group := range groups {
		for _, line := range group {
			r, err := readLine(line)
			if err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			groupOf[strings.Join(r.Unversioned(), " ")] = i
		}
		if len(groupOf) != i+1 {
			t.Fatalf("after %q there are these: %v", group, groupOf)
		}
	}
}
