package servercode

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// maxCopied bounds a release's copy. Of a larger one only the server's own package is copied; the rest is read-only.
const maxCopied = 256 << 20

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
	tree, size, err := treeAt(dir)
	if err != nil {
		return nil, err
	}
	if err := l.locateStored(e, tree.Dir); err != nil {
		return nil, err
	}
	l.keepCodeIn(tree)
	copied, mounts := tree, options.Mounts
	if size > maxCopied {
		copied, mounts = l.ownPackage(), append(slices.Clip(mounts), tree.Dir)
	}
	p, err := l.plan(ctx, copied, mounts)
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

// keepCodeIn forgets other code, unless the entry preloads it. The package chose the words before its program, and must
// not get a real file shown by naming it there.
func (l *localLaunch) keepCodeIn(tree sandbox.Tree) {
	preloaded := resolveAll(strings.FieldsFunc(l.getenv("NODE_OPTIONS"), isOptionSeparator)...)
	l.codes = slices.DeleteFunc(l.codes, func(c code) bool {
		return !tree.Holds(c.entry) && !slices.Contains(preloaded, c.entry)
	})
}

// treeAt lists the files under dir, each after its folder. The size is about what they would take in memory.
func treeAt(dir string) (tree sandbox.Tree, size int64, err error) {
	const page = 4 << 10
	if tree.Dir, err = filepath.EvalSymlinks(dir); err != nil {
		return tree, 0, err
	}
	err = filepath.Walk(tree.Dir, func(file string, info fs.FileInfo, err error) error {
		if err == nil {
			tree.Paths = append(tree.Paths, file)
			size += info.Size() + page
		}
		return err
	})
	return tree, size, err
}

// ownPackage returns the server's own package, or nothing if even that is too large to copy.
func (l *localLaunch) ownPackage() sandbox.Tree {
	if len(l.codes) == 0 || !isDir(l.codes[0].root) {
		return sandbox.Tree{}
	}
	tree, size, err := treeAt(l.codes[0].root)
	if err != nil || size > maxCopied {
		return sandbox.Tree{}
	}
	return tree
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
		if command := jsontree.Read(m.Scripts).Get(stage).Str(); command != "" {
			scripts = append(scripts, Script{m.Name, root, command})
		}
	}
	return scripts
}
