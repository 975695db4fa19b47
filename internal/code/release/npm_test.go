//go:build unix

package release

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

var someNPMHash = "sha512-" + strings.Repeat("A", 86) + "=="

// npmTreeOf reads the lines of a tree, in which "#" stands for a hash.
func npmTreeOf(t *testing.T, lines ...string) []lock.Part {
	parts := make([]lock.Part, len(lines))
	for i, line := range lines {
		if err := parts[i].UnmarshalText([]byte(strings.ReplaceAll(line, "#", someNPMHash))); err != nil {
			t.Fatal(err)
		}
	}
	return parts
}

// npmFiles writes files, all executable, into a new folder.
func npmFiles(t *testing.T, files map[string]string) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	for name, content := range files {
		if err == nil {
			err = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func npmRequest(t *testing.T, line, dir string, env ...string) *Request {
	words := strings.Fields(line)
	r, err := Read(transport.Endpoint{Command: words[0], Args: words[1:], Dir: dir, Env: env})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAStrangersNPMTreeIsCheckedWordByWord(t *testing.T) {
	check := func(lines ...string) error {
		return checkNPMRelease(&lock.Release{Package: "app", Version: "1.0.0", Tree: npmTreeOf(t, lines...)})
	}
	const app = "app 1.0.0 #"
	err := check("@s/a 1.0.0-b.1+c npm:JSONStream optional script # ; os=!win32 cpu=x64,arm64 libc=musl", app,
		"app>@s/a 2.0.0 bundled #")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		"dep 1.0.0", "dep 1.0.0 sha512-", "dep 1.0.0 sha512-AAAA", "dep 1.0.0 # #", "dep 1.0.0 #?option",
		"dep 1.0.0 sha1-" + strings.Repeat("A", 27) + "=",
		"../dep 1.0.0 #", "app>.. 1.0.0 #", "/dep 1.0.0 #", `a\b 1.0.0 #`, "a/b 1.0.0 #",
		"@s/.. 1.0.0 #", ".bin 1.0.0 #", "absent>dep 1.0.0 #",
		"--global 1.0.0 #", "dep.tgz 1.0.0 #", "node_modules 1.0.0 #", ">dep 1.0.0 #", "app> 1.0.0 #",
		"dep ^1.0.0 #", "dep latest #", "dep file:.. #", "dep 1.0.0-a.tgz #", "dep github:a/b #",
		"dep 1.0.0 npm:a/b #", "dep 1.0.0 npm:file:x #", "dep 1.0.0 link #", "dep 1.0.0 bundled #",
		"dep 1.0.0 # ; os=", "dep 1.0.0 # ; os=a,", "dep 1.0.0 # ; node=22", app,
	} {
		if check(app, line) == nil {
			t.Errorf("npm would get %q", line)
		}
	}
	for _, line := range []string{"other 1.0.0 #", "app 1.0.1 #", "app 1.0.0 npm:other #", "app 1.0.0 optional #"} {
		if check(line) == nil {
			t.Errorf("%q passes for app 1.0.0", line)
		}
	}
}

func TestEachPlatformGetsItsNPMParts(t *testing.T) {
	var locked npmLock
	err := readLoosely([]byte(`{"packages": {"": {},
		"node_modules/app": {"optionalDependencies": {"gnu": "1", "musl": "1", "mac": "1", "unix": "1", "plain": "1"}},
		"node_modules/gnu": {"optional": true, "os": ["linux"], "libc": ["glibc"], "dependencies": {"shared": "1"}},
		"node_modules/musl": {"optional": true, "os": "linux", "libc": ["musl"], "dependencies": {"plain": "1"}},
		"node_modules/mac": {"optional": true, "os": ["darwin"], "dependencies": {"shared": "1", "own": "1"}},
		"node_modules/mac/node_modules/own": {"optional": true},
		"node_modules/shared": {"optional": true},
		"node_modules/unix": {"optional": true, "os": ["!win32"], "cpu": ["any"]},
		"node_modules/plain": {"optional": true}}}`), &locked)
	if err != nil {
		t.Fatal(err)
	}
	for want, platform := range map[string]npmPlatform{
		"app gnu plain shared unix":         {"os": "linux", "libc": "glibc"},
		"app musl plain shared unix":        {"os": "linux", "libc": "musl"},
		"app mac mac>own plain shared unix": {"os": "darwin"},
		"app plain shared":                  {"os": "win32"},
	} {
		parts, err := platform.partsFor(locked.tree())
		var places []string
		for _, part := range parts {
			places = append(places, part.Place)
		}
		if got := strings.Join(places, " "); got != want || err != nil {
			t.Errorf("%v gets %s, %v", platform, got, err)
		}
	}
	_, err = npmPlatform{"os": "linux"}.partsFor(npmTreeOf(t, "app 1.0.0 # ; os=darwin"))
	if err == nil || !strings.Contains(err.Error(), "app is only for os=darwin") {
		t.Errorf("a package that is needed, on another platform: %v", err)
	}
}

func TestAnNPMTreeThatWasMangledIsNotInstalled(t *testing.T) {
	const app = `{"version": "v1.0.0", "dependencies": {"@s/dep": "1", "mac": "1"},
		"optionalDependencies": {"mac": "1"}}`
	for _, c := range []struct{ folder, line, want string }{
		{"@s/dep", "@s/dep 1.0.0", ""},
		{"app/node_modules/@s/dep", "app>@s/dep 1.0.0", ""},
		{"@s/dep", "@s/dep 1.0.1", `line for "@s/dep" has the hash of another version`},
		{"other", "other 1.0.0", `no line for "@s/dep", which app needs`},
	} {
		dir := npmFiles(t, map[string]string{
			"node_modules/app/package.json":              app,
			"node_modules/" + c.folder + "/package.json": `{"version": "1.0.0"}`,
		})
		err := checkInstalled(dir, npmTreeOf(t, "app 1.0.0", c.line))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", c.line, err)
		}
	}
}

func TestNPMsFailuresNameNoHostAndNoToken(t *testing.T) {
	const address, token = "https://me:hunter2@corp.test/private-path/", "made-up-token-5f1c9a"
	client := &npmClient{request: npmRequest(t, "npx app", ""), settings: npmSettings{"//corp.test/:_authToken": token}}
	for _, c := range []struct{ code, said, want string }{
		{"E404", "404 Not Found - GET " + address + "@s%2fapp - Not found", "does not have @s/app"},
		{"E404", "404 Not Found - GET " + address + "app/-/app-1.0.0.tgz", "does not have app-1.0.0.tgz"},
		{"E403", "403 Forbidden - GET " + address + "app - blocked for " + token, "refuses app (E403 - blocked for"},
		{"E401", "401 Unauthorized - GET " + address + "app - " + token, "npm whoami"},
		{"E502", "502 Bad Gateway - GET " + address + "app", "(E502); try again"},
		{"ENOTFOUND", "network request to " + address + " failed, reason: getaddrinfo corp.test", "(ENOTFOUND)"},
		{"EIDLETIMEOUT", "Idle timeout reached for host `corp.test:443`", "(EIDLETIMEOUT)"},
		{"ERR_TLS_CERT_ALTNAME_INVALID", "reason: Host: corp.test. is not in the cert's altnames", "CERT"},
		{"ETARGET", "notarget No matching version found for app@9.", "no version that fits app@9"},
		{"3", "path /a/node_modules/@s/db\nnpm error command failed\nnpm error command sh -c make\nnpm error no python",
			"the install script of @s/db failed: no python"},
		{"EODD", "odd answer of " + address + " to " + token, "odd answer"},
	} {
		log := "npm error code " + c.code + "\nnpm error " + c.said + "\n"
		got := client.explain(log, errors.New(firstLines(log))).Error()
		leaks := func(secret string) bool { return strings.Contains(got, secret) }
		if !strings.Contains(got, c.want) || slices.ContainsFunc([]string{"corp", "hunter", "-path", token}, leaks) {
			t.Errorf("%s: %s", c.code, got)
		}
	}
}

func TestARegistryThatOnlyTheRunnerKnowsIsNoticed(t *testing.T) {
	const yarn = "npmScopes:\n  corp:\n    npmRegistryServer: http://corp.test\n"
	for _, c := range []struct {
		runner string
		files  map[string]string
		want   bool
	}{
		{"yarn dlx", map[string]string{".yarnrc.yml": yarn}, true},
		{"yarn dlx", map[string]string{".yarnrc.yml": yarn, "sub/.npmrc": "@corp:registry=http://corp.test"}, false},
		{"yarn dlx", map[string]string{".yarnrc.yml": "nodeLinker: pnp\n# npmRegistryServer: x\n"}, false},
		{"npx", map[string]string{".yarnrc.yml": yarn}, false},
		{"bunx", map[string]string{"sub/bunfig.toml": "[install.scopes]\ncorp = 'http://corp.test'"}, true},
		{"pnpm dlx", map[string]string{".config/pnpm/rc": "@corp:registry=http://corp.test"}, true},
	} {
		dir := npmFiles(t, c.files)
		r := npmRequest(t, c.runner+" @corp/app", filepath.Join(dir, "sub"), "npm_config_userconfig=none")
		client := &npmClient{request: r, settings: readNPMSettings(r)}
		if got := client.missesRunnersRegistry(); got != c.want {
			t.Errorf("%s with %q: got %v", c.runner, c.files, got)
		}
	}
}

func TestNPMSettingsComeInNPMsOrder(t *testing.T) {
	project := "; a comment\n@a:registry = \"http://project.test/\"\n@b:registry=http://project.test/ # b\n" +
		"@c:registry='http://project.test/'\n//project.test/:_authToken=${TOKEN}\ncafile=ca.pem\nignore-scripts\n" +
		"git=./run\nscript-shell=./run\nnode-options=-r ./run\nproxy=http://project.test/\nstrict-ssl=false\n" +
		"userconfig=./more\n[section]\nregistry=http://section.test/\n"
	for name, text := range map[string]string{
		"plain": project, "CRLF": strings.ReplaceAll(project, "\n", "\r\n"), "with a mark": "\ufeff" + project,
	} {
		dir := npmFiles(t, map[string]string{
			"user":                    "registry=http://user.test/\n@a:registry=http://user.test/\nhttps-proxy=a\\#b\n",
			"package.json":            `{"workspaces": ["packages/*"]}`,
			".npmrc":                  text,
			"packages/a/package.json": "{}",
			"packages/a/.npmrc":       "registry=http://workspace.test/",
		})
		work := filepath.Join(dir, "packages", "a")
		r := npmRequest(t, "npx --@c:registry=http://line.test/ app", work,
			"npm_config_userconfig=../../user", "TOKEN=t",
			"NPM_CONFIG_@B:REGISTRY=http://entry.test/", "npm_config_@c:registry=http://entry.test/",
			"npm_config_git=./run", "LD_PRELOAD=./run", "HTTPS_PROXY=http://proxy.test/")
		want := []string{
			"HTTPS_PROXY=http://proxy.test/",
			"npm_config_//project.test/:_authToken=t",
			"npm_config_@a:registry=http://project.test/",
			"npm_config_@b:registry=http://entry.test/",
			"npm_config_@c:registry=http://line.test/",
			"npm_config_cafile=" + filepath.Join(work, "ca.pem"),
			"npm_config_fetch_timeout=60000",
			"npm_config_https_proxy=a#b",
			"npm_config_ignore_scripts=true",
			"npm_config_registry=http://user.test/",
			"npm_config_userconfig=" + filepath.Join(dir, "user"),
		}
		if diff := cmp.Diff(want, readNPMSettings(r).variables(r.Endpoint.Env)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAFrozenNPMProgramIsStartedByItsFirstLine(t *testing.T) {
	frozen := &lock.Release{Package: "app", Version: "1.0.0", Tree: npmTreeOf(t, "app 1.0.0 #")}
	for _, c := range []struct{ launch, bin, firstLine, want string }{
		{"npx app -x", `"cli.js"`, "#!/usr/bin/env node\r", "/path/node /cli.js -x"},
		{"npx app", `{"other": "./cli.js"}`, "// none", "/path/node /cli.js"},
		{"npx app", `{"a": "b.js", "app": "cli.js"}`, "#!/usr/local/bin/node --flag", "/path/node --flag /cli.js"},
		{"npx app", `"cli.js"`, "#!/usr/bin/env -S node --a --b", "/path/node --a --b /cli.js"},
		{"npx app", `"cli.js"`, "#!/usr/bin/env -S A=1 node", "/cli.js"},
		{"npx app", `"cli.js"`, "#!/bin/sh", "/cli.js"},
		{"DIR/nvm/npx app", `"cli.js"`, "", "/nvm/node /cli.js"},
		{"op run -- npx app", `"cli.js"`, "", "node /cli.js"},
		{"bunx --bun app", `"cli.js"`, "", "app needs bun to run, which is not on PATH"},
		{"npx app", `{"a": "b.js", "c": "cli.js"}`, "", `the package app has no program "app", only a, c`},
		{"npx app", `"../../nvm/node"`, "", "the package app lacks its program nvm/node"},
		{"npx app", `7`, "", "the package app has no program to run"},
	} {
		dir := npmFiles(t, map[string]string{
			"node_modules/app/package.json": `{"bin": ` + c.bin + `}`, "node_modules/app/cli.js": c.firstLine + "\n",
			"path/node": "", "nvm/node": "",
		})
		r := npmRequest(t, strings.Replace(c.launch, "DIR", dir, 1), dir, "PATH="+dir+"/path")
		started, err := npm{}.start(r, frozen, dir)
		got := strings.Join(append([]string{started.Command}, started.Args...), " ")
		if err != nil {
			got = err.Error()
		} else if !strings.HasPrefix(variableOf(started.Env, "PATH"), dir+"/node_modules/.bin:"+dir+"/path") {
			t.Errorf("%s: its variables are %s", c.launch, started.Env)
		}
		if got = strings.NewReplacer(dir+"/node_modules/app", "", dir, "").Replace(got); got != c.want {
			t.Errorf("%v: got %s", c, got)
		}
	}
}

func TestFreezingWithoutNPMSaysWhatToInstall(t *testing.T) {
	_, err := npmRequest(t, "bunx app", "", "PATH="+t.TempDir()).Resolve(t.Context(), Choice{})
	if err == nil || !strings.Contains(err.Error(), "install Node.js") {
		t.Errorf("got %v", err)
	}
}

func TestNPMTagsAreToldFromRanges(t *testing.T) {
	tags := []string{"latest", "next", "beta-2", "vNext", "xray"}
	for _, word := range append([]string{"", "*", "x", "1", "1.x", "v1.2", "^1", "1.2.3", "1 || 2"}, tags...) {
		if isNPMTag(word) != slices.Contains(tags, word) {
			t.Errorf("%q is misread", word)
		}
	}
}

func TestAnNPMThatRefusesADateIsGivenAnAge(t *testing.T) {
	const refusing = `#!/bin/sh
case "$*" in *--before=*) echo "--min-release-age cannot be provided when using --before" >&2; exit 1; esac
echo "$@"`
	dir := npmFiles(t, map[string]string{"node": "", "npm": refusing})
	client, err := newNPMClient(npmRequest(t, "npx app", dir, "PATH="+dir))
	if err != nil {
		t.Fatal(err)
	}
	defer client.close()
	before := time.Now().Add(-60 * time.Hour).Format(time.RFC3339)
	out, _, err := client.run(t.Context(), dir, "install", "--before="+before)
	if err != nil || !strings.Contains(string(out), " --min-release-age=2.5") {
		t.Errorf("npm got %s: %v", out, err)
	}
}
