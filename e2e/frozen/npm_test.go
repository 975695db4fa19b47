//go:build e2e

package frozen_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/lab/registry"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

// An npmUser has a registry, an ~/.npmrc, a cache and a store of their own.
type npmUser struct {
	*testkit.Env
	registry *registry.Registry
	// entry holds the variables of each launch.
	entry []string
}

func newNPMUser(t *testing.T, packages ...registry.Package) *npmUser {
	env := testkit.New(t)
	u := &npmUser{Env: env, registry: env.Registry()}
	u.entry = []string{"npm_config_userconfig=" + env.Path("~/.npmrc"), "npm_config_cache=" + env.Path("~/.npm")}
	for _, p := range packages {
		u.registry.Publish(p)
	}
	return u
}

func (u *npmUser) configure(lines ...string) {
	u.Write("~/.npmrc", u.Read("~/.npmrc")+strings.Join(lines, "\n")+"\n")
}

func (u *npmUser) request(line string) *release.Request {
	u.T.Helper()
	words := strings.Fields(line)
	r, err := release.Read(transport.Endpoint{Command: words[0], Args: words[1:], Env: u.entry, Dir: u.Dir})
	testkit.Check(u.T, err)
	return r
}

func (u *npmUser) tryFreeze(line string) (*lock.Release, error) {
	return u.request(line).Resolve(u.T.Context(), release.Choice{})
}

func (u *npmUser) freeze(line string) *lock.Release {
	u.T.Helper()
	frozen, err := u.tryFreeze(line)
	testkit.Check(u.T, err)
	return frozen
}

func (u *npmUser) tryInstall(line string, frozen *lock.Release) (*release.Copy, error) {
	releases := release.StoreIn(store.Home{Dir: u.Path("~/.mcptack")})
	installed, err := releases.Install(u.T.Context(), u.request(line), frozen)
	u.T.Cleanup(installed.Close)
	return installed, err
}

func (u *npmUser) install(line string, frozen *lock.Release) *release.Copy {
	u.T.Helper()
	installed, err := u.tryInstall(line, frozen)
	testkit.Check(u.T, err)
	return installed
}

func (u *npmUser) output(e transport.Endpoint) string {
	u.T.Helper()
	cmd := u.Program(append([]string{e.Command}, e.Args...)...)
	cmd.Env = append(cmd.Env, e.Env...)
	return strings.TrimSpace(u.Finish(cmd, "").Want(0).Stdout)
}

// pretend puts a Node first on the entry's PATH that says it runs on another platform.
func (u *npmUser) pretend(system, processor string) {
	node, err := exec.LookPath("node")
	testkit.Check(u.T, err)
	answer := fmt.Sprintf(`{"os":%q,"cpu":%q,"libc":""}`, system, processor)
	script := fmt.Sprintf("#!/bin/sh\n[ \"$1\" = platform.cjs ] && exec echo '%s'\nexec %s \"$@\"\n", answer, node)
	testkit.Check(u.T, os.Chmod(u.Write("~/bin/node", script), 0o700))
	u.entry = append(u.entry, "PATH="+u.Path("~/bin")+":"+os.Getenv("PATH"))
}

// npmPackage has a program of its own name, and the dependencies given as NAME, RANGE, NAME, RANGE...
func npmPackage(name, version, script string, dependencies ...string) registry.Package {
	p := testkit.NodeLibrary(name, version)
	if script != "" {
		p.Files["cli.js"] = "#!/usr/bin/env node\n" + script
		p.Bin = map[string]string{filepath.Base(name): "cli.js"}
	}
	p.Dependencies = map[string]string{}
	for pair := range slices.Chunk(dependencies, 2) {
		p.Dependencies[pair[0]] = pair[1]
	}
	return p
}

func withFields(p registry.Package, fields string) registry.Package {
	p.Manifest = map[string]any{}
	for member := range jsontree.Read([]byte(fields)).Members() {
		p.Manifest[member.Key] = member.Value.JSON()
	}
	return p
}

// installedIn lists each package under dir as "PLACE VERSION".
func installedIn(t *testing.T, dir string) []string {
	var found []string
	testkit.Check(t, filepath.WalkDir(dir+"/node_modules", func(file string, _ fs.DirEntry, err error) error {
		if filepath.Base(file) == "package.json" {
			manifest, _ := os.ReadFile(file)
			place := strings.TrimPrefix(filepath.Dir(file), dir+"/node_modules/")
			version := jsontree.Read(manifest).Get("version").Str()
			found = append(found, strings.ReplaceAll(place, "/node_modules/", ">")+" "+version)
		}
		return err
	}))
	slices.Sort(found)
	return found
}

func wantNPMError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("the error lacks %q: %v", text, err)
		}
	}
}

// tangledPackages has each thing that makes a tree more than a list.
func tangledPackages() []registry.Package {
	const script = `console.log(require('old'), require('renamed'), require('wrapped'))`
	app := withFields(npmPackage("@acme/app", "1.0.0", script,
		"old", "^1", "dep", "^2", "renamed", "npm:dep@^1", "bundler", "1", "wrapped", "1", "weak", "1", "bare", "1"),
		`{"optionalDependencies": {"for-mac": "1", "for-linux": "1", "unpublished": "1"},
		  "peerDependencies": {"peer": "1", "unneeded": "1"},
		  "peerDependenciesMeta": {"unneeded": {"optional": true}}}`)
	old := npmPackage("old", "1.0.0", "", "dep", "^1")
	old.Files["index.js"] = "module.exports = require('dep')"
	bundler := withFields(npmPackage("bundler", "1.0.0", "", "inside", "1"), `{"bundleDependencies": ["inside"]}`)
	bundler.Files["node_modules/inside/package.json"] = `{"name": "inside", "version": "1.0.3"}`
	wrapped := npmPackage("wrapped", "1.0.0", "", "dep", "^1")
	wrapped.Files["index.js"] = "module.exports = require('dep')"
	wrapped.Files["npm-shrinkwrap.json"] = `{"lockfileVersion": 3, "packages": {
		"": {"name": "wrapped", "version": "1.0.0", "dependencies": {"dep": "^1"}},
		"node_modules/dep": {"version": "1.0.0"}}}`
	wrapped.Listed = map[string]any{"_hasShrinkwrap": true}
	weak, bare := npmPackage("weak", "1.0.0", ""), npmPackage("bare", "1.0.0", "")
	weak.DistLacks, bare.DistLacks = []string{"integrity"}, []string{"integrity", "shasum"}
	return []registry.Package{
		app, old, bundler, wrapped, weak, bare,
		npmPackage("dep", "1.0.0", ""), npmPackage("dep", "1.1.0", ""), npmPackage("dep", "2.0.0", ""),
		npmPackage("peer", "1.0.0", ""), npmPackage("unneeded", "1.0.0", ""), npmPackage("mac-helper", "1.0.0", ""),
		withFields(npmPackage("for-mac", "1.0.0", "", "mac-helper", "1"), `{"os": ["darwin"], "cpu": ["arm64"]}`),
		withFields(npmPackage("for-linux", "1.0.0", ""), `{"os": "linux"}`),
	}
}

func TestNPMTreeIsThatOfAPlainInstallOnEveryMachine(t *testing.T) {
	t.Parallel()
	const line = "npx -y @acme/app"
	first := newNPMUser(t, tangledPackages()...)
	first.Write("~/plain/package.json", "{}")
	plain := first.Program("npm", "install", "@acme/app")
	plain.Dir = first.Path("~/plain")
	first.Finish(plain, "").Want(0)
	// A package that names no platform is installed on all, even if only another platform's package needs it.
	want := slices.Compact(slices.Sorted(slices.Values(append(installedIn(t, plain.Dir), "mac-helper 1.0.0"))))
	wantOutput := first.output(transport.Endpoint{Command: first.Path("~/plain/node_modules/.bin/app")})

	habits := []string{
		"omit[]=optional", "omit[]=peer", "package-lock=false", "install-strategy=linked", "save=false", "global=true",
		"save-exact=true", "prefer-offline=true", "workspaces=true", "dry-run=true", "bin-links=false", "json=true",
		"lockfile-version=1", "omit-lockfile-registry-resolved=true", "loglevel=silent", "prefix=" + first.Path("~/g"),
	}
	first.configure(habits...)
	frozen := first.freeze(line)
	text, err := jsontree.Marshal(frozen)
	testkit.Check(t, err)
	if strings.Contains(string(text), "127.0.0.1") {
		t.Errorf("the release names its registry: %s", text)
	}
	first.registry.Stop()

	// The second machine has another registry, which has moved on.
	second := newNPMUser(t, tangledPackages()...)
	second.registry.Publish(npmPackage("dep", "1.2.0", ""))
	second.registry.Publish(npmPackage("dep", "2.1.0", ""))
	second.configure(append(habits, "legacy-peer-deps=true", "before=2010-01-01", "package-lock-only=true")...)
	installed := second.install(line, frozen)
	if diff := cmp.Diff(want, installedIn(t, installed.Dir)); diff != "" {
		t.Errorf("against a plain install: %s", diff)
	}
	if got := second.output(installed.Endpoint); got != wantOutput {
		t.Errorf("it printed %q, want %q", got, wantOutput)
	}

	mac := newNPMUser(t, tangledPackages()...)
	mac.pretend("darwin", "arm64")
	want = slices.DeleteFunc(want, func(p string) bool { return p == "for-linux 1.0.0" })
	want = slices.Sorted(slices.Values(append(want, "for-mac 1.0.0")))
	if diff := cmp.Diff(want, installedIn(t, mac.install(line, frozen).Dir)); diff != "" {
		t.Errorf("on a Mac: %s", diff)
	}
}

func TestNPMReplacedOrMissingTarballIsNotInstalled(t *testing.T) {
	t.Parallel()
	app := withFields(npmPackage("app", "1.0.0", "0", "weak", "1"), `{"optionalDependencies": {"native": "1"}}`)
	native := withFields(npmPackage("native", "1.0.0", ""), `{"os": ["`+runtime.GOOS+`"]}`)
	weak := npmPackage("weak", "1.0.0", "")
	weak.DistLacks = []string{"integrity"}
	frozen := newNPMUser(t, app, native, weak).freeze("npx app@latest")
	changed := func(p registry.Package, lacks ...string) registry.Package {
		p.Files, p.DistLacks = map[string]string{"index.js": "// other code"}, lacks
		return p
	}
	const wasReplaced = "@1.0.0 does not match the release's hash, so it was replaced"
	for _, c := range []struct {
		name   string
		tamper func(*registry.Registry)
		want   string
	}{
		{"optional", func(r *registry.Registry) { r.ReplaceTarball(changed(native)) }, "native" + wasReplaced},
		{"with its hash", func(r *registry.Registry) { r.Publish(changed(app)) }, "app" + wasReplaced},
		{"with no SHA-1", func(r *registry.Registry) { r.Publish(changed(weak, "shasum")) }, "weak" + wasReplaced},
		{"with no SHA-512", func(r *registry.Registry) { r.Publish(changed(app, "integrity")) }, "app" + wasReplaced},
		{"dropped", func(r *registry.Registry) { r.Fail(weak.TarballPath(), http.StatusNotFound) }, "weak-1.0.0.tgz"},
		{"out of order", func(r *registry.Registry) { r.Fail(native.TarballPath(), http.StatusBadGateway) }, "502"},
		{"down", (*registry.Registry).Stop, "try again when the registry can be reached"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			u := newNPMUser(t, app, native, weak)
			c.tamper(u.registry)
			_, err := u.tryInstall("npx app@latest", frozen)
			wantNPMError(t, err, c.want)
		})
	}
}

func TestNPMOptionalPackageIsNotLostToAFailingRegistry(t *testing.T) {
	t.Parallel()
	u := newNPMUser(t, withFields(npmPackage("app", "1.0.0", "0"), `{"optionalDependencies": {"for-mac": "1"}}`))
	u.registry.Fail("for-mac", http.StatusServiceUnavailable)
	_, err := u.tryFreeze("npx app@latest")
	wantNPMError(t, err, "did not answer for for-mac")
}

func TestNPMDependencyOutsideARegistryIsNamedAndNeverRuns(t *testing.T) {
	t.Parallel()
	u := newNPMUser(t, npmPackage("other", "1.0.0", ""))
	ran := u.Path("ran")
	u.Write("forked.git/package.json",
		`{"name": "forked", "version": "1.0.0", "scripts": {"prepare": "touch `+ran+`"}}`)
	address := u.registry.URL + npmPackage("other", "1.0.0", "").TarballPath()
	u.Finish(u.Program("sh", "-c", "cd forked.git && git init -q && git add . && "+
		"git -c user.name=A -c user.email=a@example.com commit -qm one"), "").Want(0)
	for name, fields := range map[string]string{
		"git":      `{"dependencies": {"forked": "git+file://` + u.Path("forked.git") + `"}}`,
		"optional": `{"optionalDependencies": {"forked": "git+file://` + u.Path("forked.git") + `"}}`,
		"folder":   `{"dependencies": {"forked": "file:` + u.Path("forked.git") + `"}}`,
		"address":  `{"dependencies": {"forked": "` + address + `"}}`,
	} {
		u.registry.Publish(withFields(npmPackage("deep-"+name, "1.0.0", ""), fields))
		u.registry.Publish(npmPackage(name, "1.0.0", "0", "deep-"+name, "1"))
		_, err := u.tryFreeze("npx " + name + "@latest")
		reason, _ := errors.AsType[release.Unfreezable](err)
		if !strings.Contains(string(reason), "forked") && !strings.Contains(string(reason), "other") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("a dependency's script ran")
	}
}

func TestNPMRunsOnlyTheScriptsThatAReleaseAnnounces(t *testing.T) {
	t.Parallel()
	scripted := func(p registry.Package, then string) registry.Package {
		p.Scripts = map[string]string{"postinstall": `echo ` + p.Name + ` >> "$LOG"` + then}
		return p
	}
	hidden := scripted(npmPackage("hidden", "1.0.0", ""), "")
	hidden.Listed = map[string]any{"scripts": map[string]string{}}
	hidden.Files["binding.gyp"] = "not what node-gyp can build"
	packages := []registry.Package{
		withFields(scripted(npmPackage("app", "1.0.0", "0", "hidden", "1", "tool", "1"), " && tool"),
			`{"optionalDependencies": {"unbuildable": "1"}}`),
		hidden, npmPackage("tool", "1.0.0", "0"), scripted(npmPackage("unbuildable", "1.0.0", ""), "; false"),
	}
	const line = "npx app@latest"
	frozen := newNPMUser(t, packages...).freeze(line)
	unmarked := *frozen
	unmarked.Tree = slices.Clone(frozen.Tree)
	unmarked.Tree[0].Marks = nil
	for _, c := range []struct {
		name, setting string
		release       *lock.Release
		want          string
	}{
		{"as frozen", "", frozen, "unbuildable\napp\n"},
		{"with a mark taken off", "", &unmarked, "unbuildable\n"},
		{"for a user who wants none", "ignore-scripts=true", frozen, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			u := newNPMUser(t, packages...)
			u.configure(c.setting)
			// npm 12 runs no scripts but those that are allowed.
			u.entry = append(u.entry, "LOG="+u.Path("log"), "npm_config_allow_scripts=app,hidden,unbuildable")
			installed := u.install(line, c.release)
			if got := u.Read("log"); got != c.want {
				t.Errorf("ran %q, want %q", got, c.want)
			}
			if isSaid := len(installed.Notes) > 0; isSaid != (c.want == "") {
				t.Errorf("the notes are %q", installed.Notes)
			}
			if isKept := slices.Contains(installedIn(t, installed.Dir), "unbuildable 1.0.0"); isKept != (c.want == "") {
				t.Errorf("the optional package is there: %v", isKept)
			}
			if c.setting != "" {
				u.configure("ignore-scripts=false")
				u.install(line, c.release)
				if u.Read("log") == "" {
					t.Error("no script ran once the setting was gone")
				}
			}
		})
	}
}

func TestNPMUsesTheLaunchesRegistriesAndLeaksNoToken(t *testing.T) {
	t.Parallel()
	const token, line = "made-up-token-5f1c9a", "npx -y @corp/app@latest"
	private := newNPMUser(t, npmPackage("@corp/app", "1.0.0", "0", "dep", "1")).registry
	private.RequireToken(token)
	u := newNPMUser(t, npmPackage("dep", "1.0.0", ""))
	loader := u.Write("loader.cjs", "require('fs').writeFileSync("+string(jsontree.Quote(u.Path("loaded")))+", 'yes')")
	u.Write("package.json", "{}")
	login := strings.TrimPrefix(private.URL, "http:") + ":_authToken=${CORP}\n"
	u.Write(".npmrc", "@corp:registry="+private.URL+"\n"+login+
		"node-options=--require "+loader+"\nscript-shell=/bin/false\n")
	u.Write("sub/folder", "")
	u.Dir = u.Path("sub")

	u.entry = append(u.entry, "NODE_OPTIONS=--require "+loader, "CORP=wrong-"+token)
	_, err := u.tryFreeze(line)
	wantNPMError(t, err, "E401", "npm whoami")
	if text := fmt.Sprint(err); strings.Contains(text, token) || strings.Contains(text, "127.0.0.1") {
		t.Errorf("the error has the token or the host: %v", err)
	}
	u.entry = append(u.entry, "CORP="+token)
	u.install(line, u.freeze(line))
	u.Finish(u.Program("grep", "-rlE", token+"|127.0.0.1", u.Path("~/.mcptack")), "").Want(1)
	if u.Read("../loaded") != "" {
		t.Error("the checkout's code ran")
	}

	// The command line comes before the user's file.
	elsewhere := newNPMUser(t, npmPackage("dep", "7.0.0", "0")).registry
	if got := u.freeze("npx --registry " + elsewhere.URL + " dep@latest").Version; got != "7.0.0" {
		t.Errorf("--registry gave %s", got)
	}
}

func TestNPMStartsWhatNPXWould(t *testing.T) {
	t.Parallel()
	const report = `console.log(require('path').basename(process.argv[1]), process.argv.slice(2).join(), ` +
		`process.execArgv.join(), require('child_process').execSync('helper').toString())`
	app := npmPackage("app", "1.0.0", report, "helper", "1")
	app.Files["flags.js"] = "#!/usr/bin/env -S node --no-warnings\n" + report
	app.Files["shell"] = "#!/bin/sh\necho shell \"$@\""
	app.Bin["flags"], app.Bin["shell"], app.Bin["another-name"] = "flags.js", "shell", "cli.js"
	u := newNPMUser(t, app, npmPackage("helper", "1.0.0", "console.log('helped')"))
	u.registry.Publish(npmPackage("second", "1.0.0", report))
	one, two := u.freeze("npx app"), u.freeze("npx -p app -p second second")
	for line, frozen := range map[string]*lock.Release{
		"npx -y app -- --port 1":            one,
		"npx -y -p app flags a":             one,
		"npx -y -p app another-name":        one,
		"npx -y --package=app -- shell -x":  one,
		"npx -y -p app helper":              one,
		"npx -y -p app -p second second -y": two,
	} {
		words := strings.Fields(line)
		want := u.output(transport.Endpoint{Command: words[0], Args: words[1:]})
		if got := u.output(u.install(line, frozen).Endpoint); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
	_, err := u.tryFreeze("npx -p app@latest absent")
	wantNPMError(t, err, "cannot be frozen", "in none of its packages")
}

func TestNPMLocalCopyIsNotTakenForTheRegistrys(t *testing.T) {
	t.Parallel()
	u := newNPMUser(t, npmPackage("app", "1.0.0", "0"), npmPackage("app", "2.0.0", "0"))
	u.Write("node_modules/app/package.json", `{"name": "app", "version": "1.0.0"}`)
	u.Write("~/global/lib/node_modules/tool/package.json", `{"name": "tool", "version": "0.1.0"}`)
	u.configure("prefix=" + u.Path("~/global"))
	for line, isLocal := range map[string]bool{
		"npx app": true, "npx app@1.0.0": true, "npx app@^1": true, "npx tool": true,
		"npx app@^2": false, "npx app@latest": false, "pnpm dlx app": false,
	} {
		_, err := u.tryFreeze(line)
		if _, isRefused := errors.AsType[release.Unfreezable](err); isRefused != isLocal || !isLocal && err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestNPMVersionsAndFacts(t *testing.T) {
	t.Parallel()
	u := newNPMUser(t)
	day := func(n int) time.Time { return testkit.LongAgo.AddDate(0, 0, n) }
	for i, version := range []string{"1.0.0", "1.1.0", "1.2.0-beta.1", "1.10.0", "1.11.0", "2.0.0-beta.1"} {
		p, dep := npmPackage("app", version, "0", "dep", "*"), npmPackage("dep", fmt.Sprintf("1.%d.0", i), "")
		p.Published, dep.Published = day(2*i), day(2*i+1)
		switch version {
		case "1.1.0":
			p.Listed = map[string]any{"deprecated": "Use\nanother."}
			p.Publisher, p.HasProvenance = "ann", true
		case "1.11.0", "2.0.0-beta.1":
			p.Tag = "next"
		}
		u.registry.Publish(p)
		u.registry.Publish(dep)
	}
	for spec, want := range map[string]string{
		"app":       "1.0.0 1.10.0",
		"app@^1.1":  "1.10.0",
		"app@~1.1":  "1.1.0",
		"app@1.0.0": "1.0.0",
		"app@next":  "1.0.0 1.10.0 1.11.0 2.0.0-beta.1",
	} {
		versions, err := u.request("npx " + spec).Versions(t.Context())
		testkit.Check(t, err)
		var allowed []string
		for i, published := range versions {
			if published.Allowed {
				allowed = append(allowed, published.Version)
			}
			if !published.At.Equal(day(2 * i)) {
				t.Errorf("%s was published at %v", published.Version, published.At)
			}
		}
		if got := strings.Join(allowed, " "); got != want {
			t.Errorf("%s allows %s, want %s", spec, got, want)
		}
	}

	// The version is later than the limit, and gets the dependencies of its own day.
	r := u.request("npx app")
	chosen, err := r.Resolve(t.Context(), release.Choice{Version: "1.1.0", Before: day(0)})
	testkit.Check(t, err)
	if chosen.Version != "1.1.0" || chosen.Tree[1].Version != "1.0.0" {
		t.Errorf("resolved %v", chosen.Tree)
	}
	facts, err := r.Facts(t.Context(), chosen)
	testkit.Check(t, err)
	want := release.Facts{Published: day(2), Publisher: "ann", HasProvenance: true, Deprecated: "Use another."}
	if diff := cmp.Diff(want, facts); diff != "" {
		t.Error(diff)
	}
}
