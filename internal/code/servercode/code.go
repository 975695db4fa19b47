package servercode

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// maxMounts keeps a large repository from making a sandbox slow to start.
const maxMounts = 400

// A code is one body of a server's own code. Its paths are real.
type code struct {
	entry string // the file that runs, or a Python package's folder
	root  string // the package, project or folder that entry belongs to
	kind  codeKind
}

type codeKind int

const (
	looseFile codeKind = iota // a script or binary with no manifest
	project                   // a folder that somebody works in
	installed                 // a folder that a package manager filled
)

// codeAt works out what entry is part of.
func codeAt(entry string) code {
	dirs := ancestors(filepath.Dir(entry))
	if isDir(entry) || strings.HasSuffix(dirs[0], "-packages") {
		dirs = ancestors(entry)
	}
	for _, dir := range dirs {
		parent := filepath.Dir(dir)
		name := filepath.Base(parent)
		scoped := strings.HasPrefix(name, "@") && filepath.Base(filepath.Dir(parent)) == "node_modules"
		holdsPackages := slices.Contains([]string{"node_modules", "site-packages", "dist-packages"}, name)
		if scoped || holdsPackages {
			return code{entry, dir, installed}
		}
	}
	if isDir(entry) || isCode(entry) || interpreterOf(entry) != nil {
		for _, dir := range dirs {
			if !isShared(dir) && hasManifest(dir) {
				return code{entry, dir, project}
			}
		}
	}
	return code{entry, dirs[0], looseFile}
}

func hasManifest(dir string) bool {
	return isFile(filepath.Join(dir, "package.json")) || isFile(filepath.Join(dir, "pyproject.toml"))
}

// files lists what the integrity hash covers. In a project that is the entry's
// own folder and what it imports, so that work elsewhere in the repository is
// no change to the server.
func (c code) files() []string {
	var files []string
	switch {
	case c.kind == installed && c.root == c.entry && isFile(c.entry):
		return []string{c.entry}
	case c.kind == installed:
		return packageFiles(c.root)
	case isDir(c.entry):
		files = walk(c.entry, holdsNoOwnCode, isCode)
	case c.kind == project && filepath.Dir(c.entry) != c.root:
		files = append(walk(filepath.Dir(c.entry), holdsNoOwnCode, isCode), c.entry)
	default:
		files = []string{c.entry}
	}
	return slices.DeleteFunc(withImports(files), func(file string) bool { return file != c.entry && !isCode(file) })
}

func packageFiles(root string) []string {
	return walk(root,
		func(dir string) bool {
			return dir == filepath.Join(root, "node_modules") || filepath.Base(dir) == "__pycache__"
		},
		func(file string) bool { return !looksLikeState(file) })
}

// shown lists what a sandbox needs to run this code.
func (c code) shown() []string {
	var paths []string
	switch c.kind {
	case installed:
		paths = []string{c.root}
	case project:
		paths, _ = cover(c.root)
		if len(paths) > maxMounts {
			paths = c.narrowly()
		}
		if isFile(c.entry) {
			paths = append(paths, c.entry)
		}
	default:
		paths = withImports(c.files())
	}
	for _, dir := range ancestors(c.root) {
		if modules := resolve(filepath.Join(dir, "node_modules")); filepath.Base(modules) == "node_modules" {
			paths = append(paths, modules)
		}
	}
	return paths
}

// narrowly is for a large repository: only the entry's own folder and what it imports.
func (c code) narrowly() []string {
	dir := filepath.Dir(c.entry)
	paths, _ := cover(dir)
	if len(paths) > maxMounts {
		paths = nil
	}
	isCovered := func(file string) bool { return paths != nil && within(file, dir) }
	imported := slices.DeleteFunc(withImports(c.files()), isCovered)
	return slices.Concat(paths, imported, resolveAll(filepath.Join(c.root, "package.json")))
}

var (
	quotedPath   = lazy.Regexp(`["'` + "`" + `]([\w./@-]*[./][\w./@-]*\w)["'` + "`]")
	pythonImport = lazy.Regexp(`(?m)^\s*(?:from|import)\s+\.?(\w+)`)
)

// withImports adds the files that these name, and so on. It reads no syntax:
// any quoted relative path to code counts, and one to data in the same folder.
func withImports(files []string) []string {
	seen := map[string]bool{}
	var all []string
	for queue := slices.Clone(files); len(queue) > 0; queue = queue[1:] {
		if file := queue[0]; !seen[file] {
			seen[file] = true
			all = append(all, file)
			queue = append(queue, imports(file)...)
		}
	}
	slices.Sort(all)
	return all
}

func imports(file string) []string {
	const maxSource = 8 << 20 // larger ones are bundles
	info, err := os.Stat(file)
	if err != nil || info.Size() > maxSource || !isCode(file) && interpreterOf(file) == nil {
		return nil
	}
	source, _ := os.ReadFile(file) // hashing it will report the error
	dir := filepath.Dir(file)
	var found []string
	for _, match := range quotedPath().FindAllSubmatch(source, -1) {
		named := filepath.Join(dir, string(match[1]))
		typeScript := strings.TrimSuffix(named, ".js") + ".ts"
		targets := resolveAll(named, named+".js", named+".ts", typeScript, filepath.Join(named, "index.js"))
		for _, target := range targets {
			if isFile(target) && (isCode(target) || isSupport(target) && within(target, dir) && !isShared(dir)) {
				found = append(found, target)
			}
		}
	}
	if filepath.Ext(file) == ".py" {
		for _, match := range pythonImport().FindAllSubmatch(source, -1) {
			module := filepath.Join(dir, string(match[1]))
			if target := resolve(module + ".py"); isCode(target) {
				found = append(found, target)
			}
			if isFile(filepath.Join(module, "__init__.py")) {
				found = append(found, walk(module, holdsNoOwnCode, isCode)...)
			}
		}
	}
	return found
}

// resolveAll returns the real paths of those that exist.
func resolveAll(paths ...string) []string {
	var found []string
	for _, path := range paths {
		if resolved := resolve(path); resolved != "" {
			found = append(found, resolved)
		}
	}
	return found
}
