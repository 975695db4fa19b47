package servercode

import (
	"context"
	"crypto/sha512"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/lazy"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// A manifest is the part of package.json that we use.
type manifest struct {
	Name                 string            `json:"name"`
	Version              string            `json:"version"`
	Main                 string            `json:"main"`
	Bin                  jsontext.Value    `json:"bin"`
	OS                   jsontext.Value    `json:"os"`
	Dependencies         map[string]string `json:"dependencies"`
	Scripts              map[string]string `json:"scripts"`
	OptionalDependencies map[string]string `json:"optionalDependencies"`
	PeerDependencies     map[string]string `json:"peerDependencies"`
}

// readManifest returns as much as it can read: npm takes almost anything.
func readManifest(dir string) manifest {
	var m manifest
	if file := filepath.Join(dir, "package.json"); isFile(file) {
		data, _ := textfile.Read(file)
		_ = json.Unmarshal(data, &m, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	return m
}

// program returns the file of the named command, or with no name the one that npx would choose.
func (m manifest) program(command string) (string, error) {
	bin := jsontree.Read(m.Bin)
	programs := map[string]string{}
	if bin.Kind == jsontree.String {
		programs[path.Base(m.Name)] = bin.Str()
	}
	for member := range bin.Members() {
		programs[member.Key] = path.Clean(member.Value.Str())
	}
	if files := slices.Compact(slices.Sorted(maps.Values(programs))); command == "" && len(files) == 1 {
		return files[0], nil
	}
	if command == "" {
		command = path.Base(m.Name)
	}
	if file, ok := programs[command]; ok {
		return file, nil
	}
	if len(programs) == 0 {
		return "", quote.Errorf("the package %s has no program to run", quote.Words(m.Name))
	}
	names := strings.Join(slices.Sorted(maps.Keys(programs)), ", ")
	return "", quote.Errorf("the package %s has no program %q, only %s",
		quote.Words(m.Name), command, quote.Words(names))
}

var (
	// plainNPMSpec is all that npm is ever given to fetch.
	plainNPMSpec     = lazy.Regexp(`^(@\w[\w.-]*/)?\w[\w.-]*(@[\w^~<>=*][\w.+^~<>=*| -]*)?$`)
	publishedVersion = lazy.Regexp(`^\d+\.\d+\.\d+([-+][\w.+-]+)?$`)
)

// checkNPM refuses Git, URL and folder sources, whose scripts npm runs to pack them even when told to run none.
func checkNPM(p launch.Package) error {
	if p.Origin != launch.FromRegistry || !plainNPMSpec().MatchString(p.Spec) {
		return fmt.Errorf("%q is not a package in an npm registry; install it yourself and name its script", p.Spec)
	}
	return nil
}

// SplitNPM splits NAME or NAME@VERSION. It refuses whatever Prepare would not fetch.
func SplitNPM(spec string) (name, version string, err error) {
	p := launch.ParsePackage(launch.NPM, spec)
	if err := checkNPM(p); err != nil {
		return "", "", err
	}
	return p.Name, p.Version, nil
}

// npm runs no script of any package, and no Git, which a package could configure.
func npm(ctx context.Context, dir string, args ...string) ([]byte, error) {
	env := []string{
		"npm_config_ignore_scripts=true",
		"npm_config_git=false",
		"npm_config_allow_git=none",
		"npm_config_update_notifier=false",
	}
	return runInstaller(ctx, dir, env, "npm", append(args, "--prefix", dir, "--loglevel=error")...)
}

// NPMVersions lists a package's published versions, in no particular order.
func NPMVersions(ctx context.Context, name string) ([]string, error) {
	return npmView(ctx, name, "versions", nil)
}

func npmView(ctx context.Context, spec, field string, options []string) ([]string, error) {
	dir, err := os.MkdirTemp("", "mcptack-npm-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	out, err := npm(ctx, dir, append([]string{"view", spec, field, "--json"}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("looking up %s: %w", spec, err)
	}
	answer := jsontree.Read(out)
	var values []string
	for _, item := range append(slices.Collect(answer.Items()), answer) { // a single value comes bare
		if IsExactVersion(item.Str()) {
			values = append(values, item.Str())
		}
	}
	if len(values) == 0 {
		return nil, fmt.Errorf("the registry has no version of %s", spec)
	}
	return values, nil
}

// fetchNPM returns a folder whose node_modules holds the packages.
func (r *request) fetchNPM(ctx context.Context, cache string) (string, error) {
	var exact []string
	for _, p := range r.packages {
		if err := checkNPM(p); err != nil {
			return "", err
		}
		version := p.Version
		if !IsExactVersion(version) {
			versions, err := npmView(ctx, p.Spec, "version", r.options)
			if err != nil {
				return "", err
			}
			version = slices.MaxFunc(versions, CompareVersions)
		}
		exact = append(exact, p.At(version))
	}
	args := slices.Concat([]string{"install", "--ignore-scripts", "--no-audit", "--no-fund"}, r.options, exact)
	return cached(cache, args, func(dir string) error {
		if _, err := npm(ctx, dir, args...); err != nil {
			return fmt.Errorf("fetching %s: %w", exact[0], err)
		}
		return nil
	})
}

// programIn finds the requested program among the packages installed in dir.
func (r *request) programIn(dir string) (program string, err error) {
	for _, p := range r.packages {
		if err = checkNPM(p); err != nil {
			continue
		}
		root := resolve(filepath.Join(dir, "node_modules", p.Name))
		var file string
		if file, err = readManifest(root).program(r.command); err != nil {
			continue
		}
		// A package must not make us show or hash a file outside it.
		program = resolve(filepath.Join(root, file))
		if isFile(program) && within(program, root) {
			return program, nil
		}
		err = quote.Errorf("the package %s lacks its program %s", p.Name, quote.Words(file))
	}
	return "", err
}

// inProject returns the copy that npx prefers: one installed where it is run.
func (r *request) inProject(dir string) string {
	p := r.packages[0]
	if checkNPM(p) != nil {
		return ""
	}
	for _, dir := range ancestors(dir) {
		m := readManifest(filepath.Join(dir, "node_modules", p.Name))
		if m.Name != "" && (p.Version == "" || p.Version == m.Version) {
			program, _ := r.programIn(dir)
			return program
		}
		program := filepath.Join(dir, "node_modules", ".bin", p.Name)
		if p.Version == "" && r.command == "" && isFile(program) {
			return program
		}
	}
	return ""
}

// inNPXCache returns the copy that npx installed when it last ran this request, or "".
func (r *request) inNPXCache() string {
	program, _ := r.programIn(NPXFolder(npmCache(), r.packages...))
	return program
}

func npmCache() string {
	if cache := os.Getenv("npm_config_cache"); cache != "" {
		return cache
	}
	if runtime.GOOS == "windows" {
		return filepath.Join(os.Getenv("LocalAppData"), "npm-cache")
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".npm")
}

// NPXFolder returns where in npm's cache npx installs the packages. Each way of writing them has its own folder.
func NPXFolder(cache string, packages ...launch.Package) string {
	var specs []string
	for _, p := range packages {
		specs = append(specs, p.Spec)
	}
	slices.Sort(specs)
	key := sha512.Sum512([]byte(strings.Join(specs, "\n")))
	return filepath.Join(cache, "_npx", fmt.Sprintf("%.8x", key))
}

// dependencyRoots returns the folder of each package that root needs, at any depth.
// Packages for one operating system are left out, so that a team can share the hash.
func dependencyRoots(root string) []string {
	roots := []string{root}
	seen := map[string]bool{root: true}
	for i := 0; i < len(roots); i++ {
		m := readManifest(roots[i])
		for _, needs := range []map[string]string{m.Dependencies, m.OptionalDependencies, m.PeerDependencies} {
			for name := range needs {
				found := findDependency(roots[i], name)
				if found != "" && !seen[found] && readManifest(found).OS == nil {
					seen[found] = true
					roots = append(roots, found)
				}
			}
		}
	}
	return roots[1:]
}

func findDependency(from, name string) string {
	if !filepath.IsLocal(name) {
		return ""
	}
	for _, dir := range ancestors(from) {
		found := resolve(filepath.Join(dir, "node_modules", name))
		if found != "" && isFile(filepath.Join(found, "package.json")) {
			return found
		}
	}
	return ""
}

// IsExactVersion reports whether version is written as an npm registry lists it, so is neither a range nor a tag.
func IsExactVersion(version string) bool { return publishedVersion().MatchString(version) }
