package release

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// The extensions by which files are told apart.
var (
	scriptTypes = []string{
		".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".py", ".pyc", ".pyw", ".pth",
		".sh", ".bash", ".cmd", ".bat", ".ps1", ".rb", ".pl",
	}
	binaryTypes = []string{".node", ".wasm", ".so", ".pyd", ".dll", ".dylib", ".exe", ".jar"}
	dataTypes   = []string{
		".json", ".jsonl", ".ndjson", ".db", ".sqlite", ".sqlite3", ".duckdb", ".txt", ".md", ".csv", ".tsv",
		".yaml", ".yml", ".toml", ".ini", ".xml", ".log", ".env", ".dat",
	}
)

func hasType(name string, types []string) bool {
	return slices.Contains(types, strings.ToLower(path.Ext(name)))
}

// isRuntimeCache reports whether a folder holds only what a runtime makes from the code, and can make again.
func isRuntimeCache(folder string) bool {
	return strings.HasSuffix(folder, "__pycache__") || strings.HasSuffix(folder, "node_modules/.cache")
}

// isScript includes the files that tell Node or Python what to load.
func isScript(name string) bool {
	isManifest := strings.EqualFold(path.Base(name), "package.json") || strings.Contains(name, ".dist-info/")
	return isManifest || hasType(name, scriptTypes)
}

// mayBecomeData reports whether a file that a package ships is of a kind that its server may write to.
func mayBecomeData(name string) bool {
	return hasType(name, dataTypes) && !isScript(name) && strings.Contains(name, "/")
}

// takesPlaceOfCode reports whether Node or Python could load a file in place of a shipped one, by its name alone.
func takesPlaceOfCode(name string, shipped fileSums) bool {
	folder, file := path.Split(name)
	parent := path.Base(folder)
	isOnPath := parent == ".bin" || parent != "lib" && shipped[path.Join(folder, "..", "pyvenv.cfg")] != ""
	if isOnPath {
		return true
	}
	stem, _, hasExtension := strings.Cut(file, ".")
	if hasExtension && !hasType(name, binaryTypes) {
		return false
	}
	isPackage := parent == "node_modules" || parent == "site-packages" || strings.HasPrefix(parent, "@")
	isShippedAs := func(ending string) bool { return shipped[folder+stem+ending] != "" }
	return isPackage || slices.ContainsFunc([]string{".js", ".json", ".py", "/index.js"}, isShippedAs)
}

// isProgram is true of a binary, which a server may fetch for itself.
func isProgram(name string, mode fs.FileMode) bool {
	isExecutable := path.Ext(name) == "" && mode&0o111 != 0
	return mode.IsRegular() && (hasType(name, binaryTypes) || isExecutable)
}

// additions are the files in a package's folder that it did not ship.
type additions struct {
	// data goes from release to release. downloads stay where they are, and code is an edit.
	data, downloads, code []string
}

// sortAdded tells them apart. A new folder that holds a program is a download as a whole, but for what is plainly data:
// the next release must not get a browser's "complete" marker without the browser.
func sortAdded(root string, added []string, shipped fileSums) (sorted additions) {
	if len(added) == 0 {
		return sorted
	}
	newFolderOf := newFolders(shipped)
	isDownload := map[string]bool{} // by a program's name, or that of its new folder
	var files []string
	for _, name := range added {
		file := filepath.Join(root, name)
		info, err := os.Lstat(file)
		isFileOrLink := err == nil && info.Mode().Type()&^fs.ModeSymlink == 0
		if !isFileOrLink || !isDataFile(file) && !isScript(name) {
			continue
		}
		files = append(files, name)
		top := newFolderOf(name)
		isProgram := isProgram(name, info.Mode()) && !isScript(name)
		isCache := top != name && strings.Contains(path.Base(top), "cache") && isScript(name)
		mayBeDownload := path.Base(top) != "node_modules" && !takesPlaceOfCode(top, shipped)
		switch {
		case isProgram, isCache:
			isDownload[top] = mayBeDownload
		case !info.Mode().IsRegular() && !isScript(name): // a link says nothing of the files around it
			isDownload[name] = mayBeDownload
		}
	}
	for _, name := range files {
		isPlainData := mayBecomeData(name) && isRegular(filepath.Join(root, name))
		switch {
		case isDownload[name], isDownload[newFolderOf(name)] && !isPlainData:
			sorted.downloads = append(sorted.downloads, name)
		case isScript(name), hasType(name, binaryTypes), takesPlaceOfCode(name, shipped):
			sorted.code = append(sorted.code, name)
		default:
			sorted.data = append(sorted.data, name)
		}
	}
	return sorted
}

// newFolders returns a function that gives a file's topmost folder that was not shipped, or else the file itself.
func newFolders(shipped fileSums) func(name string) string {
	isShipped := map[string]bool{".": true}
	for name := range shipped {
		for folder := path.Dir(name); !isShipped[folder] && folder != "/"; folder = path.Dir(folder) {
			isShipped[folder] = true
		}
	}
	return func(name string) string {
		for !isShipped[path.Dir(name)] {
			name = path.Dir(name)
		}
		return name
	}
}
