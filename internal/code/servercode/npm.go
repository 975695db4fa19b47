package servercode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// A manifest is the part of package.json that we use.
type manifest struct {
	Name                 string            `json:"name"`
	Version              string            `json:"version"`
	Main                 string            `json:"main"`
	OS                   jsontext.Value    `json:"os"`
	Dependencies         map[string]string `json:"dependencies"`
	Scripts              jsontext.Value    `json:"scripts"`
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

// checkNPM refuses Git, URL and folder sources, whose scripts npm runs to pack them even when told to run none.
func checkNPM(p launch.Package) error {
	if p.Alias != "" || !release.IsNPMSpec(p) {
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

// fetchNPM returns a folder whose node_modules holds the packages.
func (r *request) fetchNPM(ctx context.Context, cache string) (string, error) {
	var exact []string
	for _, p := range r.packages {
		if err := checkNPM(p); err != nil {
			return "", err
		}
		version := p.Version
		if !release.IsNPMVersion(version) {
			versions, err := release.NPMVersions(ctx, p.At(cmp.Or(version, "latest")), r.options)
			if err != nil {
				return "", err
			}
			version = slices.MaxFunc(versions, CompareVersions)
		}
		exact = append(exact, p.At(version))
	}
	key := slices.Concat([]string{"install", "--ignore-scripts", "--no-audit", "--no-fund"}, r.options, exact)
	return cached(cache, key, func(dir string) error {
		err := release.InstallNPM(ctx, dir, exact, r.options)
		if reason, ok := errors.AsType[release.Unfreezable](err); ok {
			err = errors.New(string(reason))
		}
		if err != nil {
			return fmt.Errorf("fetching %s: %w", exact[0], err)
		}
		return nil
	})
}

// programIn finds the requested program among the packages installed in dir.
func (r *request) programIn(dir string) (string, error) {
	var names []string
	for _, p := range r.packages {
		if err := checkNPM(p); err != nil {
			return "", err
		}
		names = append(names, p.Name)
	}
	_, program, err := release.NPMProgram(dir, names, r.command)
	return resolve(program), err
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
	program, _ := r.programIn(release.NPXFolder(npmCache(), r.packages...))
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
