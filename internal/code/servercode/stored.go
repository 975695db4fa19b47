package servercode

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// A Script is one of a package's install scripts.
type Script struct{ Package, Dir, Command string }

// PrepareStored is Prepare for the release in dir. The server gets a copy of it in memory, so that it can write beside
// its code and run its install scripts without touching the store.
func PrepareStored(ctx context.Context, dir string, e transport.Endpoint, options Options) (*Plan, error) {
	e = unwrap(e)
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
	case !within(program, dir) || isInterpreter(e.Command):
		return l.locate(e.Command, e.Args)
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
