package release

import (
	"cmp"
	"crypto/sha512"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/code/release/serverdata"
	"github.com/mcptack/mcptack/internal/code/release/storefile"
)

// A runnerFolder is where npx, uvx or pipx has installed a package. Below it, data has the names that it is saved
// under: "node_modules/..." or "site-packages/...".
type runnerFolder struct {
	dir string
	// manifest is the package's package.json or RECORD, from dir.
	manifest string
}

const sitePackages = "site-packages/"

func (f runnerFolder) path(name string) string { return filepath.Join(f.dir, name) }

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

// usesNPX is false for bunx and dlx, whose folders are temporary.
func (r *Request) usesNPX() bool { return strings.HasPrefix(r.Line.Runner.Name, "np") }

// runnerFolders need not exist.
func (r *Request) runnerFolders() []runnerFolder {
	home := cmp.Or(r.getenv("HOME"), r.getenv("USERPROFILE"))
	if r.usesNPX() {
		usual := filepath.Join(home, ".npm")
		if isWindows {
			usual = filepath.Join(r.getenv("LocalAppData"), "npm-cache")
		}
		dir := NPXFolder(cmp.Or(readNPMSettings(r)["cache"], usual), r.Line.Packages...)
		return []runnerFolder{{dir: dir, manifest: npmFolder(r.Main.Name) + "/package.json"}}
	}
	if r.Main.Registry != launch.PyPI {
		return nil
	}
	caches := cmp.Or(r.getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	uvCache := filepath.Join(caches, "uv")
	tools := filepath.Join(cmp.Or(r.getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "uv", "tools")
	if isWindows {
		uvCache = filepath.Join(r.getenv("LocalAppData"), "uv", "cache")
		tools = filepath.Join(r.getenv("AppData"), "uv", "data", "tools")
	}
	if strings.HasPrefix(r.Line.Runner.Name, "pipx") {
		return slices.Concat(r.environmentsIn(caches, "pipx/*"), r.environmentsIn(home, "Library/Caches/pipx/*"))
	}
	return slices.Concat(r.environmentsIn(cmp.Or(r.getenv("UV_CACHE_DIR"), uvCache), "environments-v*/*/*"),
		r.environmentsIn(cmp.Or(r.getenv("UV_TOOL_DIR"), tools), r.Main.CanonicalName()))
}

// environmentsIn finds the Python environments that have the main package.
func (r *Request) environmentsIn(dir, pattern string) (folders []runnerFolder) {
	library := "/lib/*/"
	if isWindows {
		library = "/Lib/"
	}
	records, _ := fs.Glob(os.DirFS(dir), pattern+library+sitePackages+"*.dist-info")
	for _, record := range records {
		name, _, _ := strings.Cut(path.Base(record), "-")
		if launch.ParsePackage(launch.PyPI, name).CanonicalName() == r.Main.CanonicalName() {
			manifest := sitePackages + path.Base(record) + "/RECORD"
			folders = append(folders, runnerFolder{filepath.Join(dir, path.Dir(path.Dir(record))), manifest})
		}
	}
	return folders
}

func (f runnerFolder) isPython() bool { return strings.HasPrefix(f.manifest, sitePackages) }

// version is "" for Python, where nothing depends on it.
func (f runnerFolder) version() string {
	return readNPMManifest(f.path(path.Dir(f.manifest))).Get("version").Str()
}

// packageFolders returns the main package's own folders. Each start looks through them, so dependencies are left out.
func (f runnerFolder) packageFolders() []string {
	if !f.isPython() {
		return []string{path.Dir(f.manifest)}
	}
	var folders []string
	for _, name := range f.recordedFiles() {
		if top, _, isFolder := strings.Cut(name, "/"); isFolder && filepath.IsLocal(top) {
			folders = append(folders, sitePackages+top)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// recordedFiles returns the files that a Python package has installed, from site-packages.
func (f runnerFolder) recordedFiles() (names []string) {
	for row := range strings.Lines(string(readIfRegular(f.path(f.manifest)))) {
		name, _, _ := strings.Cut(row, ",")
		names = append(names, name)
	}
	return names
}

// installedAt returns a time after the runner's last write to the package, and before the server's first. A RECORD is
// written last, and so is npm's hidden lockfile. But npm may write that again and leave the package as it is.
func (f runnerFolder) installedAt() time.Time {
	manifest := modTime(f.path(f.manifest))
	if f.isPython() {
		return manifest
	}
	const longestUnpacking = time.Minute
	lockfile := modTime(f.path("node_modules/.package-lock.json"))
	if lockfile.Before(manifest) || lockfile.Sub(manifest) > longestUnpacking {
		return manifest.Add(longestUnpacking)
	}
	return lockfile
}

func modTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// dataFolder tells the server's files from the installed ones by their times, since there is no record to go by.
func (f runnerFolder) dataFolder() serverdata.Folder {
	shipped := serverdata.Shipped{}
	installedAt := f.installedAt()
	var added []string
	for _, folder := range f.packageFolders() {
		storefile.Walk(f.path(folder), func(name string, _ fs.FileMode) {
			name = folder + "/" + name
			info, err := os.Lstat(f.path(name))
			if err == nil && info.ModTime().After(installedAt) {
				added = append(added, name)
			} else {
				shipped[name] = "unknown checksum"
			}
		})
	}
	folder := serverdata.Folder{Dir: f.dir, IsRunner: true, IsIntact: true, Version: f.version(), Shipped: shipped}
	folder.Found = serverdata.Classify(f.dir, added, shipped).Data
	if !f.isPython() {
		folder.StateDir = f.path(path.Dir(f.manifest)) // npx empties the package's folder, and no more
		return folder
	}
	folder.StateDir = f.dir
	// "uv tool upgrade" keeps the environment, and puts shipped files back in the place of data.
	for _, name := range f.recordedFiles() {
		if shipped[sitePackages+name] != "" {
			folder.Pristine = append(folder.Pristine, sitePackages+name)
		}
	}
	return folder
}
