package mcptack_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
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

// proxyMayImport is all the code outside the standard library that stands between an agent and its servers.
// A name covers the packages below it. Add one only if every message should depend on that code being right.
var proxyMayImport = []string{
	"core",
	"mcp/listen",
	"mcp/mirror",
	"mcp/sse",
	"mcp/transport",
	"mcp/webclient",
	"store",
	"text/lazy",
	"text/secret",
	"text/textfile",
	"ui/escape",

	"github.com/aymanbagabas/go-udiff",
	"github.com/go-json-experiment/json",
	"github.com/gofrs/flock",
	"github.com/hiddeco/sshsig",
	"github.com/natefinch/atomic",
	"golang.org/x/crypto/ssh",
	"golang.org/x/net/http/httpproxy",
	"golang.org/x/sync",
	"golang.org/x/sys",
	"golang.org/x/text/encoding/unicode",
	"golang.org/x/text/transform",
}

func isStandard(imported string) bool { return !strings.Contains(folderOf(imported), ".") }

// importersFrom follows imports from start. It maps each package that is reached to one that imports it.
func importersFrom(graph map[string][]string, start string) map[string]string {
	importers := map[string]string{}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		for _, imported := range graph[queue[0]] {
			pkg := strings.TrimPrefix(imported, internalPrefix)
			if !isStandard(imported) && importers[pkg] == "" {
				importers[pkg] = queue[0]
				queue = append(queue, pkg)
			}
		}
	}
	return importers
}

func TestTheProxyImportsOnlyWhatIsListed(t *testing.T) {
	importers := importersFrom(importGraph(t), "protect/proxy")
	used := map[string]bool{}
	for _, pkg := range slices.Sorted(maps.Keys(importers)) {
		i := slices.IndexFunc(proxyMayImport, func(allowed string) bool {
			return pkg == allowed || strings.HasPrefix(pkg, allowed+"/")
		})
		if i < 0 {
			t.Errorf("the proxy depends on %s, through %s", pkg, importers[pkg])
			continue
		}
		used[proxyMayImport[i]] = true
	}
	for _, allowed := range proxyMayImport {
		if !used[allowed] {
			t.Errorf("the proxy no longer needs %s: take it off the list", allowed)
		}
	}
}
