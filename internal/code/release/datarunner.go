package release

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
)

// A runnerFolder is where npx, uvx or pipx has installed a package. Below it, data has the names that it has in the
// store: "node_modules/..." or "site-packages/...".
type runnerFolder struct {
	Dir string `json:"dir"`
	// Manifest is the package's package.json or RECORD, from Dir.
	Manifest string `json:"manifest"`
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

// usesNPX is false for bunx and dlx, whose folders are temporary.
func (r *Request) usesNPX() bool { return strings.HasPrefix(r.Line.Runner.Name, "np") }

// runnerFolders need not exist.
func (r *Request) runnerFolders() []runnerFolder {
	variable := func(name string) string { return variableOf(r.Endpoint.Env, name) }
	home := cmp.Or(variable("HOME"), variable("USERPROFILE"))
	if r.usesNPX() {
		usual := filepath.Join(home, ".npm")
		if isWindows {
			usual = filepath.Join(variable("LocalAppData"), "npm-cache")
		}
		dir := NPXFolder(cmp.Or(readNPMSettings(r)["cache"], usual), r.Line.Packages...)
		return []runnerFolder{{Dir: dir, Manifest: npmFolder(r.Main.Name) + "/package.json"}}
	}
	if r.Main.Registry != launch.PyPI {
		return nil
	}
	caches := cmp.Or(variable("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	uvCache := filepath.Join(caches, "uv")
	tools := filepath.Join(cmp.Or(variable("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "uv", "tools")
	if isWindows {
		uvCache = filepath.Join(variable("LocalAppData"), "uv", "cache")
		tools = filepath.Join(variable("AppData"), "uv", "data", "tools")
	}
	if strings.HasPrefix(r.Line.Runner.Name, "pipx") {
		return slices.Concat(r.environmentsIn(caches, "pipx/*"), r.environmentsIn(home, "Library/Caches/pipx/*"))
	}
	return slices.Concat(r.environmentsIn(cmp.Or(variable("UV_CACHE_DIR"), uvCache), "environments-v*/*/*"),
		r.environmentsIn(cmp.Or(variable("UV_TOOL_DIR"), tools), r.Main.CanonicalName()))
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

func (f runnerFolder) isPython() bool { return strings.HasPrefix(f.Manifest, sitePackages) }

// installation changes when the runner installs the package anew. It is "" if the package is not there.
func (f runnerFolder) installation() string {
	manifest, _ := versionAt("", filepath.Join(f.Dir, f.Manifest), nil)
	return manifest.edition
}

func (f runnerFolder) version() string {
	if f.isPython() {
		_, version, _ := strings.Cut(path.Base(path.Dir(f.Manifest)), "-")
		return strings.TrimSuffix(version, ".dist-info")
	}
	return readNPMManifest(filepath.Join(f.Dir, path.Dir(f.Manifest))).Get("version").Str()
}

// files lists the regular files that might be data, or that tell which are. For Python those are the main package's.
func (f runnerFolder) files() (names []string) {
	roots := []string{"node_modules"}
	if f.isPython() {
		roots = nil
		for name := range f.recorded() {
			if top, _, isFolder := strings.Cut(strings.TrimPrefix(name, sitePackages), "/"); isFolder && top != ".." {
				roots = append(roots, sitePackages+top)
			}
		}
	}
	for _, root := range slices.Compact(slices.Sorted(slices.Values(roots))) {
		walkFiles(filepath.Join(f.Dir, root), func(name string, kind fs.FileMode) {
			if kind.IsRegular() {
				names = append(names, root+"/"+name)
			}
		})
	}
	return names
}

// recorded returns the sum of each file that a wheel's RECORD lists.
func (f runnerFolder) recorded() map[string]string {
	reader := csv.NewReader(strings.NewReader(string(readIfRegular(filepath.Join(f.Dir, f.Manifest)))))
	rows, _ := reader.ReadAll()
	sums := map[string]string{}
	for _, row := range rows {
		if len(row) > 1 {
			sums[sitePackages+row[0]] = cmp.Or(strings.TrimPrefix(row[1], "sha256="), unknownSum)
		}
	}
	return sums
}

// unknownSum is for a shipped file that is taken to be as it was shipped.
const unknownSum = "?"

// shipped returns the sums of the files that npm installed. Those are the files from before its own note of the
// installation. Times can mislead, so a package's tarball in npm's cache has the last word where it matters: for the
// main package, and for each that seems to have gained a file.
func (f runnerFolder) shipped(files []string) map[string]string {
	if f.isPython() {
		return f.recorded()
	}
	note, _ := versionAt("", filepath.Join(f.Dir, "node_modules", ".package-lock.json"), nil)
	var locked npmLock
	_ = readLoosely(readIfRegular(filepath.Join(f.Dir, "package-lock.json")), &locked)
	ownerOf := func(name string) string {
		for name = path.Dir(name); name != "." && locked.Packages[name].Version == ""; {
			name = path.Dir(name)
		}
		return name
	}
	sums := map[string]string{}
	isDoubtful := map[string]bool{path.Dir(f.Manifest): true}
	for _, name := range files {
		file, _ := versionAt(name, filepath.Join(f.Dir, name), nil)
		if note.edition != "" && file.modified.After(note.modified) {
			isDoubtful[ownerOf(name)] = true
		} else {
			sums[name] = unknownSum
		}
	}
	for folder := range isDoubtful {
		entry := locked.Packages[folder]
		packed := f.tarball(entry.Integrity)
		for _, name := range files {
			if len(packed) == 0 || !strings.HasPrefix(name, folder+"/") || ownerOf(name) != folder {
				continue
			}
			// npm renames a package's .gitignore, and an install script makes files of its own.
			inside := strings.TrimPrefix(name, folder+"/")
			sum := cmp.Or(packed[inside], packed[strings.Replace(inside, ".npmignore", ".gitignore", 1)])
			if sum != "" {
				sums[name] = sum
			} else if !entry.HasScript {
				delete(sums, name)
			}
		}
	}
	return sums
}

// tarball returns the sum of each file of a package in npm's cache, or nothing if it is not there.
func (f runnerFolder) tarball(integrity string) map[string]string {
	algorithm, encoded, _ := strings.Cut(integrity, "-")
	hash, _ := base64.StdEncoding.DecodeString(encoded)
	if len(hash) < 3 {
		return nil
	}
	content := fmt.Sprintf("../../_cacache/content-v2/%s/%x/%x/%x", path.Base(algorithm), hash[:1], hash[1:2], hash[2:])
	file, err := os.Open(filepath.Join(f.Dir, content))
	if err != nil {
		return nil
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil
	}
	sums := map[string]string{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if err != nil {
			return sums
		}
		_, name, _ := strings.Cut(header.Name, "/")
		sums[path.Clean(name)] = sumOfContent(archive)
	}
}

// data returns those of the folder's files that a server has made or changed.
func (f runnerFolder) data(files []string) []string {
	shipped := f.shipped(files)
	added := slices.DeleteFunc(slices.Clone(files), func(name string) bool {
		sum := shipped[name]
		isChangedData := sum != "" && sum != unknownSum && mayBecomeData(name) && sum != sumOf(f.Dir+"/"+name, 0)
		return sum != "" && !isChangedData
	})
	return sortAdded(f.Dir, added, shipped, nil).data
}
