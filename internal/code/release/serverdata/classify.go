package serverdata

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
)

// The extensions by which files are told apart.
var (
	scriptExtensions = []string{
		".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".py", ".pyc", ".pyw", ".pth",
		".sh", ".bash", ".cmd", ".bat", ".ps1", ".rb", ".pl",
	}
	binaryExtensions = []string{".node", ".wasm", ".so", ".pyd", ".dll", ".dylib", ".exe", ".jar"}
	dataExtensions   = []string{
		".json", ".jsonl", ".ndjson", ".db", ".sqlite", ".sqlite3", ".duckdb", ".txt", ".md", ".csv", ".tsv",
		".yaml", ".yml", ".toml", ".ini", ".xml", ".log", ".env", ".dat",
	}
)

func hasAnyExtension(name string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(name)))
}

// isScript includes the files that tell Node or Python what to load.
func isScript(name string) bool {
	isManifest := strings.EqualFold(path.Base(name), "package.json") || strings.Contains(name, ".dist-info/")
	return isManifest || hasAnyExtension(name, scriptExtensions)
}

// MayBecomeData reports whether a file that a package ships is of a kind that its server may write to.
func MayBecomeData(name string) bool {
	return hasAnyExtension(name, dataExtensions) && !isScript(name) && strings.Contains(name, "/")
}

// shadowsCode reports whether Node or Python could load a file in place of a shipped one, by its name alone.
func shadowsCode(name string, shipped Shipped) bool {
	folder, file := path.Split(name)
	parent := path.Base(folder)
	isInVenv := shipped[path.Join(folder, "..", "pyvenv.cfg")] != ""
	if parent == ".bin" || isInVenv && (parent == "bin" || parent == "Scripts") {
		return true // the folder is on the server's PATH
	}
	stem, _, hasExtension := strings.Cut(file, ".")
	if hasExtension && !hasAnyExtension(name, binaryExtensions) {
		return false
	}
	isPackage := parent == "node_modules" || parent == "site-packages" || strings.HasPrefix(parent, "@")
	isShippedAs := func(suffix string) bool { return shipped[folder+stem+suffix] != "" }
	return isPackage || slices.ContainsFunc([]string{".js", ".json", ".py", "/index.js"}, isShippedAs)
}

// isProgram is true of a binary, which a server may fetch for itself.
func isProgram(name string, mode fs.FileMode) bool {
	isExecutable := path.Ext(name) == "" && mode&0o111 != 0
	return isExecutable || hasAnyExtension(name, binaryExtensions)
}

// Additions are the files in a package's folder that it did not ship.
type Additions struct {
	// Data goes from release to release. Downloads stay where they are, and Code is an edit.
	Data, Downloads, Code []string
}

// Classify tells the added files below root apart. A new folder that holds a program is a download as a whole, but for
// what is plainly data: the next release must not get a browser's "complete" marker without the browser.
func Classify(root string, added []string, shipped Shipped) (additions Additions) {
	if len(added) == 0 {
		return additions
	}
	newFolderOf := newFolderFinder(shipped)
	isDownload := map[string]bool{} // by the name of a program, a link or a new folder
	var files []string
	for _, name := range added {
		file := filepath.Join(root, name)
		info, err := os.Lstat(file)
		if err != nil || info.Mode().Type()&^fs.ModeSymlink != 0 {
			continue // it is neither a file nor a link
		}
		isIgnored := !isDataFile(file) || isOurLink(file) && !shadowsCode(name, shipped)
		if isIgnored && !isScript(name) {
			continue
		}
		files = append(files, name)
		top := newFolderOf(name)
		mayBeDownload := path.Base(top) != "node_modules" && !shadowsCode(top, shipped)
		switch {
		case isScript(name):
			if top != name && strings.Contains(path.Base(top), "cache") {
				isDownload[top] = mayBeDownload
			}
		case !info.Mode().IsRegular(): // a link says nothing of the files around it
			isDownload[name] = mayBeDownload
		case isProgram(name, info.Mode()):
			isDownload[top] = mayBeDownload
		}
	}
	for _, name := range files {
		isPlainData := MayBecomeData(name) && storefile.IsRegular(filepath.Join(root, name))
		switch {
		case isDownload[name], isDownload[newFolderOf(name)] && !isPlainData:
			additions.Downloads = append(additions.Downloads, name)
		case isScript(name), hasAnyExtension(name, binaryExtensions), shadowsCode(name, shipped):
			additions.Code = append(additions.Code, name)
		default:
			additions.Data = append(additions.Data, name)
		}
	}
	return additions
}

// newFolderFinder returns a function that gives a file's topmost folder that was not shipped, or else the file itself.
func newFolderFinder(shipped Shipped) func(name string) string {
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
