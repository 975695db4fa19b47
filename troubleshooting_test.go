package mcptack_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

// Each line of the page's text blocks quotes a message, with "…" for the parts that vary.
// Every other part must be in a string of the product's source.
func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	blocks := blocksOf(t, "docs/troubleshooting.md", "text")
	if len(blocks) == 0 {
		t.Fatal("the page quotes no message")
	}
	product := strings.Join(productStrings(t), "\n")
	for message := range strings.Lines(strings.Join(blocks, "")) {
		for part := range strings.SplitSeq(message, "…") {
			part = strings.TrimSpace(part)
			if !strings.Contains(product, part) {
				t.Errorf("no message of mcptack has %q", part)
			}
		}
	}
}

// productStrings returns the strings in the source under internal/, leaving out tests and what only they use.
func productStrings(t *testing.T) []string {
	var all []string
	err := filepath.WalkDir("internal", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testkit", entry.Name() == "testdata":
			return filepath.SkipDir
		case !strings.HasSuffix(path, ".go"), strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		ast.Inspect(file, func(node ast.Node) bool {
			if text := literalText(node); text != "\n" {
				all = append(all, text)
			}
			return true
		})
		return nil
	})
	testkit.Check(t, err)
	return all
}

// literalText returns the value of a string literal, or of several that are joined with +.
// Any other node gives a line break, which no quoted message can match.
func literalText(node ast.Node) string {
	switch node := node.(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(node.Value); err == nil {
			return text
		}
	case *ast.BinaryExpr:
		if node.Op == token.ADD {
			return literalText(node.X) + literalText(node.Y)
		}
	}
	return "\n"
}
