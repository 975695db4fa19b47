package release

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
)

const isInstalledHere = Unfreezable("it runs a copy that is installed on this machine")

// checkNoLocalCopy refuses a launch for which npx would not ask the registry. That copy may be another package
// altogether, such as a private one whose name a stranger holds in the registry.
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
