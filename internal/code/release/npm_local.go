package release

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// A runner may take its package from elsewhere than the registry that npm would ask. That registry may have another
// package altogether under the name, such as a stranger's in place of a private one, so such a launch is not frozen.

// runnerSettings has the files and variables in which a runner may name a registry, besides npm's.
var runnerSettings = []struct{ runners, files, variable string }{
	{"yarn", ".yarnrc.yml", "YARN_NPM_REGISTRY_SERVER"},
	{"bun bunx", "bunfig.toml .bunfig.toml .config/.bunfig.toml", "BUN_CONFIG_REGISTRY"},
	{"pnpm pnpx", "pnpm-workspace.yaml .config/pnpm/* Library/Preferences/pnpm/* AppData/Local/pnpm/config/*",
		"pnpm_config_registry"},
}

var namesRegistry = lazy.Regexp(`(?im)^[^#;\n]*(registr(y|ies|yServer)"?\s*[=:]|install\.scopes)`)

// missesRunnersRegistry reports whether the runner's own settings name a registry, and npm's name none for the package.
func (c *npmClient) missesRunnersRegistry() bool {
	r := c.request
	scope, _, _ := strings.Cut(r.Main.Name, "/")
	if c.settings["registry"] != "" || c.settings[scope+":registry"] != "" {
		return false
	}
	dir, _ := filepath.Abs(r.Endpoint.Dir)
	home, _ := os.UserHomeDir()
	for _, own := range runnerSettings {
		if !slices.Contains(strings.Fields(own.runners), launch.ProgramName(r.Runner[0])) {
			continue
		}
		var texts []string
		for _, folder := range append(foldersAbove(dir), home) {
			for pattern := range strings.FieldsSeq(own.files) {
				files, _ := filepath.Glob(filepath.Join(folder, pattern))
				for _, file := range files {
					texts = append(texts, string(readIfRegular(file)))
				}
			}
		}
		return r.getenv(own.variable) != "" || slices.ContainsFunc(texts, namesRegistry().MatchString)
	}
	return false
}

const isInstalledHere = Unfreezable("it runs a copy that is installed on this machine")

// checkNoLocalCopy refuses a launch for which npx would run what is installed, and ask no registry.
func (c *npmClient) checkNoLocalCopy(ctx context.Context, r *Request) error {
	alwaysFetches := strings.HasSuffix(r.Line.Runner.Name, " dlx") || r.Line.Runner.Name == "pnpx"
	if alwaysFetches || isNPMTag(r.Main.Version) {
		return nil
	}
	dir, _ := filepath.Abs(r.Endpoint.Dir)
	name, project := r.Main.Name, projectOf(dir)
	own := readNPMManifest(project)
	copies := []npmManifest{readNPMManifest(filepath.Join(project, "node_modules", name))}
	if own.Get("name").Str() == name {
		copies = append(copies, own)
	}
	if r.Main.Option == "" && r.Main.Spec == name {
		// npx first looks for a command of that name, and last for a package that was installed with --global.
		out, _, err := c.run(ctx, c.scratch, "prefix", "--global")
		if err != nil {
			return err
		}
		global := strings.TrimSpace(string(out))
		bin, modules := filepath.Join(global, "bin"), filepath.Join(global, "lib", "node_modules")
		if isWindows {
			bin, modules = global, filepath.Join(global, "node_modules")
		}
		hasCommand := func(folder string) bool { return exists(folder, "node_modules", ".bin", name) }
		isProjectsOwn := own.Get("bin").Get(name).Exists()
		if isProjectsOwn || slices.ContainsFunc(foldersAbove(dir), hasCommand) || exists(bin, name) {
			return isInstalledHere
		}
		copies = append(copies, readNPMManifest(filepath.Join(modules, name)))
	}
	for _, manifest := range copies {
		if !manifest.Exists() {
			continue
		}
		fits, err := c.fits(ctx, r.Main, manifest.Get("version").Str())
		if err != nil {
			return err
		}
		if fits {
			return isInstalledHere
		}
	}
	return nil
}

// fits reports whether a version is one that p asks for.
func (c *npmClient) fits(ctx context.Context, p launch.Package, version string) (bool, error) {
	if p.Version == "" || p.Exact != "" {
		return p.Version == "" || p.Exact == version, nil
	}
	inRange, err := c.matching(ctx, p.Name, p.Version)
	_, isInRange := inRange[version]
	return isInRange, err
}
