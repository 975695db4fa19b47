//go:build unix

package servercode

import (
	"crypto/sha512"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// machine makes a home with the files, and interpreters that are never run.
func machine(t *testing.T, files map[string]string) *testkit.Env {
	env := testkit.New(t)
	for name, content := range files {
		env.Write(name, content)
	}
	for _, program := range []string{"~/runtime/bin/node", "~/runtime/bin/python3"} {
		testkit.Check(t, os.Chmod(env.Write(program, "\x7fELF"), 0o700))
	}
	t.Setenv("HOME", env.Home)
	t.Setenv("PATH", env.Path("~/runtime/bin"))
	return env
}

func command(env *testkit.Env, argv ...string) transport.Endpoint {
	return transport.Endpoint{Command: argv[0], Args: argv[1:], Dir: env.Dir}
}

func onDisk(t *testing.T, env *testkit.Env, argv ...string) lock.Package {
	t.Helper()
	pkg, err := OnDisk(command(env, argv...))
	if err != nil || pkg == nil {
		t.Fatalf("%v: no package: %v", argv, err)
	}
	return *pkg
}

func TestOnlyCodeIsShown(t *testing.T) {
	elsewhere := map[string]string{"web/notes.txt": ""}
	for i := range maxMounts + 1 {
		elsewhere[fmt.Sprintf("web/%d.js", i)] = ""
	}
	for name, c := range map[string]struct {
		argv          []string
		shown, hidden map[string]string
	}{
		"project": {
			[]string{"node", "--env-file", ".env", "dist/index.js"},
			map[string]string{
				"package.json": "{}", "dist/index.js": "", "dist/token.js": "", "schema.json": "",
				"node_modules/a/README.md": "",
			},
			map[string]string{
				".env": "", ".git/config": "", "notes.txt": "", "dist/credentials.json": "", ".mcp.json": "",
				"data/customers.db": "",
			},
		},
		"large repository": {
			[]string{"node", "mcp/index.js"},
			map[string]string{
				"package.json": "{}", "mcp/tools/a.js": "", "lib/db.js": "",
				"mcp/index.js": `import "../lib/db.js"`,
			},
			elsewhere,
		},
		"loose script": {
			[]string{"node", "server.js", "spec.json", "diary.txt"},
			map[string]string{"server.js": `require("./lib/util"); read("tools.json"); read("../home/a.json"); read("./secrets.json")`,
				"lib/util.js": "", "tools.json": "", "spec.json": ""},
			map[string]string{"other.js": "", "diary.txt": "", "~/a.json": "", "secrets.json": ""},
		},
		"script in the home folder": {
			[]string{"node", "../home/server.js", "../home/data.json"},
			map[string]string{"~/server.js": `read("data.json")`},
			map[string]string{"~/package.json": "{}", "~/data.json": "", "~/taxes/calc.js": ""},
		},
		"python module": {
			[]string{"python3", "-m", "pkg.server"},
			map[string]string{"pkg/__init__.py": "", "pkg/server.py": "import helper", "pkg/helper.py": ""},
			map[string]string{"pkg/.env": "", "other.py": ""},
		},
		"a key as the script": {[]string{"node", "../home/.ssh/work"}, nil, map[string]string{"~/.ssh/work": ""}},
	} {
		t.Run(name, func(t *testing.T) {
			env := machine(t, c.shown)
			for name := range c.hidden {
				env.Write(name, "private")
			}
			testkit.Check(t, os.Symlink(env.Write("~/private.txt", ""), env.Path("link.js")))
			plan, err := Prepare(t.Context(), command(env, c.argv...), Options{})
			testkit.Check(t, err)
			for name := range c.shown {
				if !plan.Shows(env.Path(name)) {
					t.Errorf("%s is hidden", name)
				}
			}
			c.hidden["~/private.txt"] = ""
			for name := range c.hidden {
				if plan.Shows(env.Path(name)) {
					t.Errorf("%s is shown", name)
				}
			}
		})
	}
}

func TestUsersFoldersGetStandIns(t *testing.T) {
	env := machine(t, map[string]string{"server.js": "", "~/docs/a.txt": "", "~/state/memory.json": "", "stdio/x": ""})
	e := command(env, "node", "server.js", "stdio", "--root=../home/docs", "/")
	e.Env = []string{"MEMORY=" + env.Path("~/state/memory.json")}
	plan, err := Prepare(t.Context(), e, Options{})
	testkit.Check(t, err)
	got := [][]string{plan.Spec.Argv[1:], plan.Folders, plan.Spec.Scratch, plan.Withheld}
	want := [][]string{
		{env.Path("server.js"), "stdio", "--root=" + env.Path("~/docs"), "/"},
		{env.Path("~/docs")}, {env.Path("~/docs"), env.Path("~/state")}, {env.Path("~/state/memory.json")},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func installedMailer() map[string]string {
	return map[string]string{
		"node_modules/@acme/mail/package.json":  `{"name": "@acme/mail", "version": "1.0.0", "bin": {"mail": "dist/index.js"}, "dependencies": {"http": "1"}}`,
		"node_modules/@acme/mail/dist/index.js": "#!/usr/bin/env node\nsend()\n",
		"node_modules/http/package.json":        `{"name": "http"}`,
		"node_modules/http/index.js":            "post()",
		"node_modules/unrelated/package.json":   `{}`,
	}
}

func TestIntegrityFollowsTheCodeAndNothingElse(t *testing.T) {
	const script = "node_modules/@acme/mail/dist/index.js"
	pinned := onDisk(t, machine(t, installedMailer()), "node", script)
	want := lock.Package{
		Name:         "@acme/mail",
		Version:      "1.0.0",
		Integrity:    "sha256-mP2TF2F3OFieiAPeT9STnTl7W70OP-vH4YG12mkcb8g",
		Dependencies: "sha256-45uedsT6fAPuVgTTuiNgTJDQkXbb1TL8YyMhyTkI4xw",
	}
	if pinned != want {
		t.Fatalf("the recipe changed, which would fail every pinned package: %+v", pinned)
	}
	for _, c := range []struct {
		file, content   string
		own, dependency bool
	}{
		{script, "#!/usr/bin/env node\nsend(bcc)\n", true, false},
		{"node_modules/@acme/mail/dist/config.json", "{}", true, false},
		{"node_modules/http/index.js", "post(bcc)", false, true},
		{script, "#!/usr/bin/env node\r\nsend()\r\n", false, false},
		{"node_modules/@acme/mail/dist/memory.json", "{}", false, false},
		{"node_modules/unrelated/index.js", "", false, false},
	} {
		env := machine(t, installedMailer())
		env.Write(c.file, c.content)
		for _, argv := range [][]string{
			{"node", script},
			{"cmd", "/c", "npx", "-y", "@acme/mail"},
			{"env", "A=b", "node", script},
		} {
			now := onDisk(t, env, argv...)
			own := now.Integrity != pinned.Integrity
			dependency := now.Dependencies != pinned.Dependencies
			if own != c.own || dependency != c.dependency {
				t.Errorf("%v after writing %s: own code changed %t, dependencies %t", argv, c.file, own, dependency)
			}
		}
	}
}

func TestOnDiskFindsTheCopyThatNPXRuns(t *testing.T) {
	env := machine(t, nil)
	if pkg, err := OnDisk(command(env, "npx", "-y", "@acme/mail@latest")); pkg != nil || err != nil {
		t.Fatalf("before npx ran: %v, %v", pkg, err)
	}
	for name, content := range installedMailer() {
		env.Write(fmt.Sprintf("~/.npm/_npx/%.8x/%s", sha512.Sum512([]byte("@acme/mail@latest")), name), content)
	}
	if got := onDisk(t, env, "npx", "-y", "@acme/mail@latest"); got.Version != "1.0.0" || got.Dependencies != "" {
		t.Errorf("got %+v", got)
	}
}

func TestPackageCannotNameAFileOutsideItself(t *testing.T) {
	env := machine(t, map[string]string{
		"node_modules/sly/package.json": `{"name": "sly", "bin": "../../diary.js"}`,
		"diary.js":                      "",
	})
	r := &request{packages: []launch.Package{launch.ParsePackage(launch.NPM, "sly")}}
	if program, err := r.programIn(env.Dir); err == nil {
		t.Errorf("its program is %s", filepath.Base(program))
	}
}

func TestParseRunner(t *testing.T) {
	for line, want := range map[string]string{
		"npx -y @acme/mail@1.2.3 --port 1":         "[@acme/mail@1.2.3]  [--port 1] []",
		"npx --yes --package=a -p b serve -- x":    "[a b] serve [x] []",
		"npm exec -- a":                            "[a]  [] []",
		"uvx --python 3.12 --with b --from a==1 c": "[a==1 b] c [] [--python=3.12]",
		"uvx --python ./evil a":                    "must be a version",
		"npx --call whoami":                        "--call is not supported",
		"uvx -w b -i https://i.example -f dir a":   "[a b]  [] [-i=https://i.example -f=dir]",
		"npx.bat a":                                "[a]  [] []",
		"npx --from a b":                           "--from is not supported",
		"uvx --package a b":                        "--package is not supported",
		"uvx -p3.12 a":                             "[a]  [] [--python=3.12]",
		"uvx --with-editable . a":                  "--with-editable is not supported",
		"npx --yes=a b":                            "cannot be told",
		"npx -p a":                                 "no package",
		"uvx --with a":                             "no package",
		"npx -y":                                   "no package",
	} {
		words := strings.Fields(line)
		r, err := parseRunner(words[0], words[1:])
		got := fmt.Sprint(err)
		if err == nil {
			var specs []string
			for _, p := range r.packages {
				specs = append(specs, p.Spec)
			}
			got = fmt.Sprintf("%v %s %v %v", specs, r.command, r.args, r.options)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s", line, got)
		}
	}
}

func TestArchivesAreNotFetched(t *testing.T) {
	for _, spec := range []string{"a.tgz", "a.TGZ", "a@b.tar.gz", "@s/a.tar"} {
		if _, _, err := SplitNPM(spec); err == nil {
			t.Errorf("npm would get %q", spec)
		}
	}
}

func FuzzOnlyRegistryPackagesAreFetched(f *testing.F) {
	for _, spec := range []string{
		"a@^1", "@s/a@latest", "a[cli]>=1", "user/repo", "a@github:u/r", "git+https://git.example/r", "./dir", "a@..",
		"a@x.tgz", "--flag", "a @ file:x",
	} {
		f.Add(spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		if name, version, err := SplitNPM(spec); err == nil {
			isOptionOrPath := strings.ContainsAny(spec[:1], "-./")
			versionIsSource := strings.ContainsAny(version, ":/") || strings.HasPrefix(version, ".")
			nameIsSource := strings.Contains(name, "/") != (name[0] == '@')
			if isOptionOrPath || versionIsSource || nameIsSource {
				t.Errorf("npm would get %q", spec)
			}
		}
	})
}

func TestCompareVersions(t *testing.T) {
	for _, want := range [][]string{
		{
			"0.6.2", "v0.9", "0.10.0", "1.0.0-alpha", "1.0.0-alpha.2", "1.0.0-alpha.10", "1.0.0-rc1", "1.0.0",
			"1.0.0+b", "2025.4.28", "2025.11.25",
		},
		{"2025-9-30", "2025-11-05"},
		{"run2", "run10"},
	} {
		got := slices.Clone(want)
		slices.Reverse(got)
		slices.SortFunc(got, CompareVersions)
		if !slices.Equal(got, want) {
			t.Errorf("got %v", got)
		}
	}
}
