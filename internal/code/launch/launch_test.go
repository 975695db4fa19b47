package launch

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func parseWords(line string) *Line {
	words := strings.Split(line, " ")
	return Parse(words[0], words[1:])
}

func TestALineHasAllItsParts(t *testing.T) {
	want := &Line{
		Runner: Runner{Name: "uv tool run", Registry: PyPI},
		Options: []Option{
			{Name: "-q", Role: Incidental},
			{Name: "--with", Value: "b", Role: AddsPackage},
			{Name: "--from", Value: "a[x]==1", Role: NamesPackage},
		},
		Packages: []Package{
			{
				Registry: PyPI, Spec: "a[x]==1", Name: "a", Extras: "[x]", Version: "==1", Exact: "1",
				Option: "--from", Arg: 5, Offset: len("--from="),
			},
			{Registry: PyPI, Spec: "b", Name: "b", Option: "--with", Extra: true, Arg: 4},
		},
		Program: "serve",
		Args:    []string{"--with", "c"},
	}
	got := parseWords("uv tool run -q --with b --from=a[x]==1 serve --with c")
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Runner{}, Option{})); diff != "" {
		t.Error(diff)
	}
}

func TestRunners(t *testing.T) {
	for line, want := range map[string]string{
		"/usr/bin/npx a":                      "npx",
		`C:\node\NPX.CMD a`:                   "npx",
		"npx.bat a":                           "npx",
		"npm exec a":                          "npm exec",
		"uvx.exe a":                           "uvx",
		"uv run a":                            "uv run",
		"nerdctl run a":                       "nerdctl run",
		"finch run a":                         "finch run",
		"docker container run a":              "docker run",
		"docker -D run a":                     "docker run",
		"docker --context mcp run a":          "docker run",
		"podman --url=u --remote run a":       "podman run",
		"docker":                              "",
		"docker --debug compose run a":        "",
		"docker compose run a":                "",
		"docker -H=h mcp gateway run":         "",
		"docker exec -i running npm run mail": "",
		"npm run a":                           "",
		"uv tool":                             "",
		"node a":                              "",
	} {
		got := ""
		if parsed := parseWords(line); parsed != nil {
			got = parsed.Runner.Name
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

// Each result is the packages, the program and its arguments.
func TestWhereThePackagesAre(t *testing.T) {
	for line, want := range map[string]string{
		"npx -y a --port 1":              "[a]  [--port 1]",
		"npx a -- x":                     "[a]  [-- x]",
		"npm exec -- a":                  "[a]  []",
		"npx --package=a -p b serve x":   "[a b] serve [x]",
		"npx -c serve -p a":              "[a]  []",
		"npx --call serve":               "[]  []",
		"pnpm dlx -c a":                  "[a]  []",
		"npx --unknown a":                "[a]  []",
		"npx --from=a b":                 "[b]  []", // npx has no such option
		"npx --python 3.12 a":            "[3.12]  [a]",
		"npx -y":                         "[]  []",
		"uvx -w b a":                     "[a b]  []",
		"uvx --with b":                   "[b]  []",
		"pipx run --spec a serve":        "[a] serve []",
		"docker run -e K -it a serve -v": "[a]  [serve -v]",
		"docker run -eK a":               "[a]  []",
		"docker run -ie K a":             "[a]  []",
		"docker run -- a":                "[a]  []",
		"docker run --name run":          "[]  []",

		"uv run --with a --with b x.py":   "[a]  []",
		"uv run x.py":                     "[]  []",
		"go run -x=a@b m.example/a@v1 x":  "[m.example/a@v1]  []",
		"deno run -A npm:a@1.2.3/main.js": "[a@1.2.3]  []",
		"deno run npm:@s/a/main.js":       "[@s/a]  []",
		"deno run https://h.example/a.ts": "[https://h.example/a.ts]  []",
	} {
		parsed := parseWords(line)
		var specs []string
		for _, p := range parsed.Packages {
			specs = append(specs, p.Spec)
		}
		if got := fmt.Sprintf("%v %s %v", specs, parsed.Program, parsed.Args); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestOptionsDontHideThePackage(t *testing.T) {
	for _, c := range []struct{ runner, value, options string }{
		{"npx", " v", "-c --call -w --workspace --shell --registry --cache --prefix --userconfig --loglevel"},
		{"uvx", " v", "-p -w -i -f -c --find-links --project --with-requirements --with-editable --constraints"},
		{"uvx", " v", "--cache-dir --exclude-newer --refresh-package --directory --env-file"},
		{"pipx run", " v", "--pip-args --python --index-url"},
		{"docker run", "", "--detach --publish-all --sig-proxy --no-healthcheck --oom-kill-disable --use-api-socket"},
	} {
		for option := range strings.FieldsSeq(c.options) {
			line := c.runner + " " + option + c.value + " a"
			if p, _ := parseWords(line).Main(); p.Spec != "a" {
				t.Errorf("%s: the package is %q", line, p.Spec)
			}
		}
	}
}

func TestContainerOptions(t *testing.T) {
	for options, want := range map[string]string{
		"-v /:/h":            "[-v /:/h]",
		"-v/:/h":             "[-v /:/h]",
		"-v=/:/h":            "[-v /:/h]",
		"-itv /:/h":          "[-i -t -v /:/h]",
		"-itv/:/h":           "[-i -t -v /:/h]",
		"-eK=V":              "[-e K=V]",
		"-it=false":          "[-i -t false]",
		"--rm --pid host":    "[--rm --pid host]",
		"--privileged=false": "[--privileged false]",
	} {
		if got := fmt.Sprint(parseWords("docker run " + options + " a").Options); got != want {
			t.Errorf("%s: got %s, want %s", options, got, want)
		}
	}
}

func TestFetches(t *testing.T) {
	for line, want := range map[string]bool{
		"npx a":              true,
		"npx a --no":         true, // the server's own option
		"npx --no -y a":      true,
		"npx -y --no a":      false,
		"npx --no-install a": false,
	} {
		if got := parseWords(line).Fetches(); got != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"npx -y -p a@1 --package=@b/c@npm:d serve", "npx @ -", "npx -p", "pnpm dlx u/r#main",
		"uvx --from= --with a[b]==1;c d", "uvx a(>=1,==2)", "uv run --with a", "go run a@v1", "deno npm:@s/a/b",
		"docker --context c container run -itv/:/h -e= h:1/a:2@sha256:3 x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		words := strings.Split(text, " ")
		command, args := words[0], words[1:]
		line := Parse(command, args)
		if line == nil {
			return
		}
		for _, p := range line.Packages {
			if !strings.HasPrefix(args[p.Arg][p.Offset:], p.Spec) || !strings.HasPrefix(p.Spec, p.Alias+p.Name) {
				t.Errorf("%+v is not where it says in %q", p, args)
			}
			if p.Floats() && (p.Exact != "" || p.Commit != "") {
				t.Errorf("%+v floats", p)
			}
		}

		// Writing a version in its place must fix the package, and move nothing else.
		p, ok := line.Main()
		isPlainName := p.Name != "" && !strings.ContainsFunc(p.Name, func(r rune) bool { return r < 'a' || r > 'z' })
		if !ok || p.Origin != FromRegistry || !isPlainName || line.Runner.RunsProject() {
			return
		}
		version := "1.2.3"
		if p.Registry == Image {
			version = "sha256:ab"
		}
		frozen := slices.Clone(args)
		frozen[p.Arg] = args[p.Arg][:p.Offset] + p.At(version)
		again := Parse(command, frozen)
		if now, _ := again.Main(); now.Name != p.Name || now.Arg != p.Arg || !slices.Equal(again.Args, line.Args) {
			t.Errorf("%q is read as %+v", frozen, again)
		} else if now.Exact != version && p.Extras == "" {
			t.Errorf("%q is not exact", frozen)
		}
	})
}
