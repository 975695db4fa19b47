package mcptack_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

// header returns the statement that an if or a switch starts with, if any, and the expressions that it then tests.
func header(node ast.Node) (first ast.Stmt, tested []ast.Node) {
	switch s := node.(type) {
	case *ast.IfStmt:
		return s.Init, []ast.Node{s.Cond}
	case *ast.TypeSwitchStmt:
		return s.Init, []ast.Node{s.Assign}
	case *ast.SwitchStmt:
		if s.Tag != nil {
			tested = append(tested, s.Tag)
		}
		for _, clause := range s.Body.List {
			for _, condition := range clause.(*ast.CaseClause).List {
				tested = append(tested, condition)
			}
		}
		return s.Init, tested
	}
	return nil, nil
}

// hidesAStatement reports whether a header does anything but set a value and then test it.
func hidesAStatement(node ast.Node) bool {
	first, tested := header(node)
	if first == nil {
		return false
	}
	assignment, ok := first.(*ast.AssignStmt)
	if !ok || assignment.Tok != token.DEFINE && assignment.Tok != token.ASSIGN {
		return true
	}
	var set []string
	for _, left := range assignment.Lhs {
		set = append(set, types.ExprString(left))
	}
	for _, condition := range tested {
		for part := range ast.Preorder(condition) {
			if expression, ok := part.(ast.Expr); ok && slices.Contains(set, types.ExprString(expression)) {
				return false
			}
		}
	}
	return true
}

// The linter's initClause check finds a bare call in a header. This finds an unrelated assignment too.
func TestNoHeaderHidesAStatement(t *testing.T) {
	files := token.NewFileSet()
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{".git", "node_modules", "testdata"}, entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go"):
			return nil
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if hidesAStatement(node) {
				t.Errorf("%s: give the statement in this header a line of its own", files.Position(node.Pos()))
			}
		}
		return nil
	})
	testkit.Check(t, err)
}

func TestWhatCountsAsHiddenInAHeader(t *testing.T) {
	for statement, want := range map[string]bool{
		"if err := save(); err != nil {}":       false,
		"if s.n, err = count(); err != nil {}":  false,
		"switch n := count(); { case n > 0: }":  false,
		"if pool.Put(buffer); err != nil {}":    true,
		"if s.failures++; listed {}":            true,
		"if text += line; text != previous {}":  true,
		"if s.seen[key] = true; err != nil {}":  true,
		"switch n := count(); kind { case 1: }": true,
		"switch stop(); v := value.(type) {}":   true,
	} {
		function, err := parser.ParseExpr("func() { " + statement + " }")
		testkit.Check(t, err)
		if got := hidesAStatement(function.(*ast.FuncLit).Body.List[0]); got != want {
			t.Errorf("%s: got %t, want %t", statement, got, want)
		}
	}
}
