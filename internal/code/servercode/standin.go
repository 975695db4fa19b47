package servercode

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/sandbox"
)

// standInForPaths gives the server an empty folder wherever its arguments and
// variables point into the user's files, so that it starts and can write there.
func (p *Plan) standInForPaths() {
	for i := p.OwnArgs; i < len(p.Spec.Argv); i++ {
		flag, value := "", p.Spec.Argv[i]
		if name, rest, ok := strings.Cut(value, "="); ok && strings.HasPrefix(name, "-") {
			flag, value = name+"=", rest
		}
		p.Spec.Argv[i] = flag + p.standInFor(value, true)
	}
	for i, pair := range p.launch.env {
		name, value, _ := strings.Cut(pair, "=")
		if filepath.IsAbs(value) && !slices.Contains([]string{"HOME", "PATH", "TMPDIR", "PWD"}, name) {
			p.Spec.Env[i] = name + "=" + p.standInFor(value, false)
		}
	}
}

// standInFor returns value as the server should get it: a path is made absolute,
// since the working folder differs.
func (p *Plan) standInFor(value string, isArgument bool) string {
	path := p.launch.abs(value)
	resolved := resolve(path)
	switch {
	case value == "" || strings.Contains(value, "://"):
		return value
	case resolved == "":
		if parent := resolve(filepath.Dir(path)); filepath.IsAbs(value) && isDir(parent) {
			p.addScratch(parent)
			return filepath.Join(parent, filepath.Base(path))
		}
		return value
	case !strings.ContainsAny(value, "/."): // a word such as "test" that happens to be a file too
		return value
	case p.Shows(resolved):
	case isDir(resolved):
		added := p.addScratch(resolved)
		if added || resolved == sandbox.TempDir {
			p.Folders = append(p.Folders, resolved)
		}
	case isArgument && isFile(resolved) && p.belongsToCode(resolved):
		p.show(resolved)
	default:
		p.addScratch(filepath.Dir(resolved))
		p.Withheld = append(p.Withheld, resolved)
	}
	return resolved
}

// belongsToCode reports whether file is code or settings kept with the server's code.
func (p *Plan) belongsToCode(file string) bool {
	return (isCode(file) || isSupport(file)) && p.Code != "" && within(file, p.Code) && !isShared(p.Code)
}

// Shows reports whether the real file is visible in the sandbox.
func (p *Plan) Shows(file string) bool {
	holdsFile := func(dir string) bool { return sandbox.Within(file, dir) }
	return sandbox.IsSystem(file) || p.Spec.Copy.Holds(file) || slices.ContainsFunc(p.Spec.ReadOnly, holdsFile)
}

func (p *Plan) addScratch(dir string) bool {
	if dir == sandbox.TempDir || !sandbox.CanReplace(dir) || p.Shows(dir) {
		return false
	}
	if !slices.Contains(p.Spec.Scratch, dir) {
		p.Spec.Scratch = append(p.Spec.Scratch, dir)
	}
	return true
}
