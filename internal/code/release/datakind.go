package release

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// The extensions by which files are told apart. Each has a space on both sides.
const (
	scriptTypes = " .js .cjs .mjs .jsx .ts .cts .mts .tsx .py .pyc .pyw .pth .sh .bash .cmd .bat .ps1 .rb .pl "
	binaryTypes = " .node .wasm .so .pyd .dll .dylib .exe .jar "
	dataTypes   = " .json .jsonl .ndjson .db .sqlite .sqlite3 .duckdb .txt .md .csv .tsv .yaml .yml .toml .ini .xml" +
		" .log .env .dat "
)

func hasType(name, types string) bool {
	extension := strings.ToLower(path.Ext(name))
	return extension != "" && strings.Contains(types, " "+extension+" ")
}

// isCache reports whether a folder holds only what a runtime makes from the code, and makes again if it is gone.
func isCache(folder string) bool {
	return strings.HasSuffix(folder, "__pycache__") || strings.HasSuffix(folder, "node_modules/.cache")
}

// isScript includes the files that tell Node or Python what to load.
func isScript(name string) bool {
	base := strings.ToLower(path.Base(name))
	return hasType(name, scriptTypes) || base == "package.json" || strings.Contains(name, ".dist-info/")
}

// mayBecomeData reports whether a file that a package ships is of a kind that its server may write to.
func mayBecomeData(name string) bool {
	return hasType(name, dataTypes) && !isScript(name) && strings.Contains(name, "/")
}

// takesPlaceOfCode reports whether Node or Python could load a file in place of a shipped one, by its name alone.
func takesPlaceOfCode(name string, shipped map[string]string) bool {
	folder, base := path.Split(name)
	stem, _, hasDot := strings.Cut(base, ".")
	ships := func(ending string) bool { return shipped[folder+stem+ending] != "" }
	switch parent := path.Base(folder); {
	case parent == ".bin", shipped[path.Join(folder, "..", "pyvenv.cfg")] != "" && parent != "lib":
		return true
	case hasDot && !hasType(name, binaryTypes):
		return false
	}
	isPackage := strings.HasSuffix(folder, "node_modules/") || strings.HasSuffix(folder, "site-packages/") ||
		strings.HasPrefix(path.Base(folder), "@")
	return isPackage || slices.ContainsFunc([]string{".js", ".json", ".py", "/index.js"}, ships)
}

func isProgram(path string, info fs.FileInfo) bool {
	if hasType(path, dataTypes) {
		return false
	}
	if hasType(path, binaryTypes) || filepath.Ext(path) == "" && info.Mode()&0o111 != 0 {
		return true
	}
	start := firstBytes(path)
	signatures := []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "\x00asm", "#!"}
	return slices.ContainsFunc(signatures, func(signature string) bool { return strings.HasPrefix(start, signature) })
}

func firstBytes(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start := make([]byte, 8)
	n, _ := file.Read(start)
	return string(start[:n])
}

// additions are the files in a package's folder that it did not ship.
type additions struct {
	// data goes from release to release. downloads stay where they are, and code is an edit.
	data, downloads, code []string
}

// sortAdded tells them apart. A new folder that holds a program is a download as a whole, but for what is plainly data.
// earlier has the downloads that are known already.
func sortAdded(root string, added []string, shipped map[string]string, earlier map[string]bool) (sorted additions) {
	programs := slices.Collect(maps.Keys(earlier))
	var others []string
	for _, name := range added {
		file := filepath.Join(root, name)
		info, err := os.Lstat(file)
		isLink := err == nil && info.Mode()&fs.ModeSymlink != 0
		switch {
		case err != nil, !isLink && !info.Mode().IsRegular(), hasType(name, " .tmp "):
		case isScript(name) && !isLink:
			others = append(others, name)
		case isScript(name):
			sorted.code = append(sorted.code, name)
		case !isLink && isProgram(file, info) && !hasType(name, binaryTypes) && path.Base(path.Dir(name)) == "bin":
			programs, sorted.downloads = append(programs, name), append(sorted.downloads, name)
		case takesPlaceOfCode(name, shipped):
			sorted.code = append(sorted.code, name)
		case isLink:
			sorted.downloads = append(sorted.downloads, name)
		case isProgram(file, info):
			programs, sorted.downloads = append(programs, name), append(sorted.downloads, name)
		default:
			others = append(others, name)
		}
	}
	isInDownload := downloadFolders(programs, shipped)
	for _, name := range others {
		switch {
		case isInDownload(name) && !mayBecomeData(mainFileOf(name)):
			sorted.downloads = append(sorted.downloads, name)
		case isScript(name):
			sorted.code = append(sorted.code, name)
		default:
			sorted.data = append(sorted.data, name)
		}
	}
	return sorted
}

// downloadFolders returns a test for the files that share a new folder with a program. A new package is no download.
func downloadFolders(programs []string, shipped map[string]string) func(name string) bool {
	if len(programs) == 0 {
		return func(string) bool { return false }
	}
	isShipped := map[string]bool{".": true}
	for name := range shipped {
		for folder := path.Dir(name); !isShipped[folder]; folder = path.Dir(folder) {
			isShipped[folder] = true
		}
	}
	topFolder := func(name string) string {
		for !isShipped[path.Dir(name)] {
			name = path.Dir(name)
		}
		return name
	}
	isDownload := map[string]bool{}
	for _, program := range programs {
		top := topFolder(program)
		isDownload[top] = path.Base(top) != "node_modules" && !takesPlaceOfCode(top, shipped)
	}
	return func(name string) bool { return isDownload[topFolder(name)] }
}

// sideEndings name the files that SQLite keeps beside a database. They belong to that very version of it.
var sideEndings = []string{"-wal", "-shm", "-journal"}

func mainFileOf(name string) string {
	for _, ending := range sideEndings {
		if main, ok := strings.CutSuffix(name, ending); ok {
			return main
		}
	}
	return name
}

// isSideFile is false for a file that only has such a name.
func isSideFile(path string) bool { return mainFileOf(path) != path && exists(mainFileOf(path)) }
