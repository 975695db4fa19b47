package mcptack_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

const internalPrefix = "github.com/mcptack/mcptack/internal/"

// layers lists the folders under internal/, highest first. A package may import from its own folder and from the
// layers after it. Folders that share a layer don't import each other.
var layers = [][]string{
	{"testkit"},
	{"cli"},
	{"eval", "gateway", "lab", "scan", "verify"},
	{"protect"},
	{"approve"},
	{"ui"},
	{"agent"},
	{"code"},
	{"mcp"},
	{"store"},
	{"text"},
	{"core"},
}

const mostFolders = 16

// layerOf returns the place in layers of a package such as "core/guard", or -1.
func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, folderOf(pkg)) })
}

func folderOf(pkg string) string {
	folder, _, _ := strings.Cut(pkg, "/")
	return folder
}

// importGraph returns the import paths of each package under internal/, for all systems and without its tests.
func importGraph(t *testing.T) map[string][]string {
	graph := map[string][]string{}
	err := fs.WalkDir(os.DirFS("internal"), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata":
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go"), strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("internal", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg := path.Dir(name)
		imports := graph[pkg]
		for _, spec := range file.Imports {
			imported, err := strconv.Unquote(spec.Path.Value)
			if err != nil {
				return err
			}
			imports = append(imports, imported)
		}
		slices.Sort(imports)
		graph[pkg] = slices.Compact(imports)
		return nil
	})
	testkit.Check(t, err)
	return graph
}

func TestEveryFolderIsInALayer(t *testing.T) {
	entries, err := os.ReadDir("internal")
	testkit.Check(t, err)
	var folders []string
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, entry.Name())
		}
	}
	listed := slices.Sorted(slices.Values(slices.Concat(layers...)))
	if !slices.Equal(folders, listed) {
		t.Errorf("internal/ holds %v, and the layers are %v", folders, listed)
	}
	if len(folders) > mostFolders {
		t.Errorf("internal/ has %d folders, and should have at most %d", len(folders), mostFolders)
	}
}

func TestImportsPointDown(t *testing.T) {
	for pkg, imports := range importGraph(t) {
		for _, imported := range imports {
			other, ours := strings.CutPrefix(imported, internalPrefix)
			if ours && folderOf(other) != folderOf(pkg) && layerOf(other) <= layerOf(pkg) {
				t.Errorf("%s imports %s, which is not below it", pkg, other)
			}
		}
	}
}

func doesIO(imported string) bool {
	if imported == "net/url" || imported == "net/netip" {
		return false
	}
	return slices.Contains([]string{"os", "net", "syscall", "log"}, folderOf(imported))
}

func TestTheCoreDoesNoIO(t *testing.T) {
	for pkg, imports := range importGraph(t) {
		for _, imported := range imports {
			if folderOf(pkg) == "core" && doesIO(imported) {
				t.Errorf("%s is in the core, and imports %s", pkg, imported)
			}
		}
	}
}
