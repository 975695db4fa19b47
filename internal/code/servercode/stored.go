package servercode

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// A Script is one of a package's install scripts.
type Script struct{ Package, Dir, Command string }

// PrepareStored is Prepare for the release in dir. The server gets a copy of it in memory, so that it can write beside
// its code and run its install scripts without touching the store.
func PrepareStored(ctx context.Context, dir string, e transport.Endpoint, options Options) (*Plan, error) {
	e = unwrap(e)
	// Here uv would only load files of variables, which are the user's secrets.
	if end := slices.Index(e.Args, "--"); ProgramName(e.Command) == "uv" && end >= 0 && end+1 < len(e.Args) {
		e.Command, e.Args = e.Args[end+1], e.Args[end+2:]
	}
	l, err := newLocalLaunch(e)
	if err != nil {
		return nil, err
	}
	l.fetched = true
	tree, err := treeAt(dir)
	if err != nil {
		return nil, err
	}
	if err := l.locateStored(e, tree.Dir); err != nil {
		return nil, err
	}
	// The package chose the words before its program, and must not get a real file shown by naming it there.
	preloaded := resolveAll(strings.FieldsFunc(l.getenv("NODE_OPTIONS"), isOptionSeparator)...)
	l.codes = slices.DeleteFunc(l.codes, func(c code) bool {
		return !tree.Holds(c.entry) && !slices.Contains(preloaded, c.entry)
	})
	p, err := l.plan(ctx, tree, options.Mounts)
	if err != nil {
		return nil, err
	}
	for _, dir := range resolveAll(filepath.SplitList(l.getenv("PATH"))...) {
		if within(dir, tree.Dir) {
			p.Spec.Path = append(p.Spec.Path, dir)
		}
	}
	p.Scripts = scriptsIn(tree)
	return p, nil
}

func (l *localLaunch) locateStored(e transport.Endpoint, dir string) error {
	program := resolve(e.Command)
	switch {
	case within(environmentOf(e.Command), dir):
		l.locateInstalledPython(e.Command, e.Args)
		return nil
	case isInterpreter(e.Command), sandbox.IsSystem(program):
		return l.locate(e.Command, e.Args)
	case !within(program, dir):
		return quote.Errorf("it is run by %s, which the sandbox doesn't show", quote.Words(e.Command))
	}
	return l.locateNPMProgram(program, e.Args)
}

// treeAt lists the files under dir, each after its folder.
func treeAt(dir string) (sandbox.Tree, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return sandbox.Tree{}, err
	}
	tree := sandbox.Tree{Dir: dir}
	err = filepath.WalkDir(dir, func(file string, _ fs.DirEntry, err error) error {
		tree.Paths = append(tree.Paths, file)
		return err
	})
	return tree, err
}

// scriptsIn lists the install scripts of the npm packages in a tree. A package comes after those that it needs.
func scriptsIn(tree sandbox.Tree) []Script {
	var roots []string
	for _, file := range tree.Paths {
		dir := filepath.Dir(file)
		isPackage := filepath.Base(file) == "package.json" && strings.Contains(dir, "/node_modules/")
		if isPackage && codeAt(file).root == dir && len(scriptsOf(dir)) > 0 {
			roots = append(roots, dir)
		}
	}
	needs := map[string]int{}
	for _, root := range roots {
		needs[root] = len(dependencyRoots(root))
	}
	slices.SortStableFunc(roots, func(a, b string) int { return needs[a] - needs[b] })
	var scripts []Script
	for _, root := range roots {
		scripts = append(scripts, scriptsOf(root)...)
	}
	return scripts
}

func scriptsOf(root string) []Script {
	var scripts []Script
	m := readManifest(root)
	for _, stage := range []string{"preinstall", "install", "postinstall"} {
		if command := m.Scripts[stage]; command != "" {
			scripts = append(scripts, Script{m.Name, root, command})
		}
	}
	return scripts
}
