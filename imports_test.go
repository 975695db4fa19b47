package mcptack_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const internalPrefix = "github.com/mcptack/mcptack/internal/"

// layers lists the packages under internal/, lowest first. A package may import its own layer and those before it.
var layers = [][]string{
	{ // core: no I/O
		"catalog",
		"configtree",
		"drift",
		"guard",
		"inspect",
		"jsonrpc",
		"jsontree",
		"lock",
		"protocol",
		"secret",
		"tokens",
	},
	{ // edges: processes, network, files
		"agent",
		"listen",
		"llm",
		"mirror",
		"oauth",
		"confined",
		"probe",
		"recall",
		"sandbox",
		"scripted",
		"sse",
		"servercode",
		"signing",
		"store",
		"term",
		"textfile",
		"transport",
		"webclient",
	},
	{ // results
		"report",
	},
	{ // features
		"demo",
		"eval",
		"firstrun",
		"gateway",
		"history",
		"hook",
		"install",
		"lab",
		"pinning",
		"proxy",
		"review",
		"scan",
		"source",
		"status",
		"verify",
		"watch",
	},
	{"cli"},
	{"testkit"},
}

func layerOf(pkg string) int {
	top, _, _ := strings.Cut(pkg, "/")
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, top) })
}

func doesIO(imported string) bool {
	top, _, _ := strings.Cut(imported, "/")
	return slices.Contains([]string{"os", "net", "syscall", "log"}, top) && imported != "net/url" && imported != "net/netip"
}

func TestImportsPointDown(t *testing.T) {
	err := filepath.WalkDir("internal", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "testdata") {
			return err
		}
		layer := layerOf(strings.TrimPrefix(filepath.ToSlash(path), "internal/"))
		if layer < 0 {
			t.Errorf("%s: its package is in no layer", path)
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if pkg, ours := strings.CutPrefix(imported, internalPrefix); ours && layerOf(pkg) > layer {
				t.Errorf("%s imports %s, which is above it", path, pkg)
			}
			if layer == 0 && doesIO(imported) {
				t.Errorf("%s is in the core, and imports %s", path, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
