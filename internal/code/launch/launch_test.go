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
		"uv --directory d run a":              "uv run",
		"uv --new x tool -q run a":            "uv tool run",
		"pnpm --package=a dlx b":              "pnpm dlx",
		"npm --prefix exec run a":             "",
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

		"podman run --replace a b":                      "[a]  [b]",
		"uvx --index-strategy x a":                      "[a]  []",
		"uvx -qwb -p3.12 a":                             "[a b]  []",
		"uvx --with b[x,y]>=1,<2,c,,d a":                "[a b[x,y]>=1,<2 c d]  []",
		"uvx --with-requirements r --with-editable . a": "[a r .]  []",
		"npm exec a --package=b":                        "[b] a []",
		"npm exec a x -- --package=b":                   "[a]  [x --package=b]",
		"npm exec -p a b":                               "[a]  [b]",
		"npm --package b exec -y true a":                "[b] a []",
		"pnpm --package=a dlx --allow-build b c":        "[a] c []",
		"npx a --package=b":                             "[a]  [--package=b]",
		"npx --no-audit a --package=b":                  "[b] a []",
		"npx --no-audit true a":                         "[a]  []",
		"npx -n a b":                                    "[b]  []",
		"npx -- -p a":                                   "[-p]  [a]",

		"uv run --with a --with b x.py":          "[a b] x.py []",
		"uv run x.py --with a":                   "[] x.py [--with a]",
		"go run -x=a@b m.example/a@v1 x":         "[m.example/a@v1]  [x]",
		"go run . --user a@b.example":            "[] . [--user a@b.example]",
		"go -C d@1 run -tags a@b m.example/a@v1": "[m.example/a@v1]  []",
		"uv run https://h.example/a.py":          "[https://h.example/a.py]  []",
		"uv --directory d run -wa --with=b x":    "[a b] x []",
		"deno run x.ts npm:a https://h.example":  "[] x.ts [npm:a https://h.example]",
		"deno run -c https://h.example/c d/x.ts": "[] d/x.ts []",
		"deno run --preload ./x.ts npm:a":        "[a ./x.ts]  []",
		"deno -A jsr:@s/a@1":                     "[jsr:@s/a@1]  []",
		"deno serve -RN http://h.example/a.ts":   "[http://h.example/a.ts]  []",
		"deno x a":                               "[a]  []",
		"deno run -A npm:a@1.2.3/main.js":        "[a@1.2.3]  []",
		"deno run npm:@s/a/main.js":              "[@s/a]  []",
		"deno run https://h.example/a.ts":        "[https://h.example/a.ts]  []",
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

// Each result is the option that makes the line unclear, and the words that may be its package.
func TestAnUnknownOptionMakesNoPackageCertain(t *testing.T) {
	for line, want := range map[string]string{
		"uvx --new a b":              "--new [a b]",
		"uv --new x run --with a b":  "--new [x run a b]",
		"docker run --new a b":       "--new [a b]",
		"docker run -iZ a b":         "-Z [a b]",
		"docker run --new -e a b":    "--new [a b]",
		"npx -y --new a b":           "--new [a b]",
		"npx -package=a b":           "-package [a b]",
		"npx --yes=a b":              "--yes [a b]",
		"npx --cache --package=a b":  "--cache [a b]",
		"npm exec a --script-shel b": "--script-shel [a b]",
		"bunx --cache a b":           "--cache [a b]",
		"npm exec -y null a":         "-y [null a]",
		"pipx run --sp=a b":          "--sp [a b]",
		"deno run --lock a npm:b":    "--lock [a b]",

		"uvx --new a":                        " []",
		"uvx --new -q a":                     " []",
		"uvx --new=x a b":                    " []",
		"uvx a --new b c":                    " []",
		"podman run --new a":                 " []",
		"npx --new a":                        " []",
		"npx --yes=true --@s:registry=r a b": " []",
	} {
		parsed := parseWords(line)
		var specs []string
		for _, p := range parsed.Candidates {
			specs = append(specs, p.Spec)
		}
		main, certain := parsed.Main()
		if got := fmt.Sprint(parsed.Unclear, " ", specs); got != want || certain != (want == " []") {
			t.Errorf("%s: got %q, want %q; certain is %t", line, got, want, certain)
		} else if certain && main.Spec != "a" {
			t.Errorf("%s: the package is %q", line, main.Spec)
		}
	}
}

func TestRunsOtherCode(t *testing.T) {
	for want, lines := range map[bool][]string{
		true: {
			"npx -p a ./x", "npx -p a sh -c x", "npx -p a -c x", "npx --shell=./x a", "pnpm dlx -c a",
			"npx --node-options=--require=./x a", "uvx --from a python3.12 x", "uvx -p ./x a", "uvx --overrides x a",
			"uv run --with a serve", "uv run --no-project --with a x.py", "uv run --no-project --with a -m x",
			"pipx run --path a", "go run -exec x a@v1", "deno run x",
		},
		false: {
			"npx a ./x", "npx -p a serve ./x", "npx --node-options=--max-old-space-size=4096 a", "uvx -p 3.12 a",
			"uv run --no-project --with a serve",
			"docker run a sh", "go run a@v1", "deno run -A npm:a",
		},
	} {
		for _, line := range lines {
			if got := parseWords(line).RunsOtherCode(); got != want {
				t.Errorf("%s: got %t", line, got)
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

// checkUnknownOptions puts an option that the table lacks before each of a clear line's own, as a switch and with
// a value. The line must then name the same packages, or be unclear and still have each of them as a candidate.
func checkUnknownOptions(t *testing.T, command string, args []string, line *Line) {
	main, hasMain := line.Main()
	hasOperand := line.Program != "" || hasMain && main.Option == "" // or else the added value would be the operand
	if line.Unclear != "" || !hasOperand || len(args) > 20 {
		return
	}
	isPlain := func(p Package) bool { return p.Spec != "" && p.Spec == args[p.Arg] && !isOption(p.Spec) }
	places := []int{len(strings.Fields(line.Runner.Name)) - 1}
	if !slices.Equal(args[:places[0]], strings.Fields(line.Runner.Name)[1:]) {
		return
	}
	for _, option := range line.Options {
		if _, arity := lookUp(line.Runner.syntax, option.Name); arity == takesValue && option.Value != "" {
			places = append(places, option.valueArg+1)
		}
	}
	for _, place := range places {
		for _, added := range [][]string{{"--future"}, {"--future", "value"}} {
			longer := slices.Insert(slices.Clone(args), place, added...)
			again := Parse(command, longer)
			if again.Unclear == "" && len(again.Packages) != len(line.Packages) {
				t.Errorf("%q is clear, with the packages %+v", longer, again.Packages)
			}
			seen := slices.Concat(again.Packages, again.Candidates)
			for _, p := range line.Packages {
				isSeen := slices.ContainsFunc(seen, func(other Package) bool { return other.Spec == p.Spec })
				if !isSeen && (again.Unclear == "" || isPlain(p)) {
					t.Errorf("%q hides %q", longer, p.Spec)
				}
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"npx -y -p a@1 --package=@b/c@npm:d serve", "npx @ -", "npx -p", "pnpm dlx u/r#main",
		"uvx --from= --with a[b]==1;c d", "uvx a(>=1,==2)", "uv run --with a", "go run a@v1", "deno npm:@s/a/b",
		"docker --context c container run -itv/:/h -e= h:1/a:2@sha256:3 x",
		"npm -y exec a --package=b -- c", "uv -q run -wa,b[c,d] --with-editable . e", "npx --no-audit a -p b",
		"podman run --replace a b", "uvx --index-strategy x a", "pipx run --spec a b", "deno -A --preload a npm:b",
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
		checkUnknownOptions(t, command, args, line)
		for _, p := range slices.Concat(line.Packages, line.Candidates) {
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
