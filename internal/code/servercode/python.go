package servercode

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// environmentOf returns the virtual environment that a Python belongs to, or "".
func environmentOf(python string) string {
	if dir := resolve(filepath.Dir(filepath.Dir(python))); dir != "" && isFile(filepath.Join(dir, "pyvenv.cfg")) {
		return dir
	}
	return ""
}

// baseOf returns the path by which an environment knows the Python that it was made from.
func baseOf(venv, python string) string {
	settings, _ := os.ReadFile(filepath.Join(venv, "pyvenv.cfg")) // Python will say what is wrong with it
	for line := range strings.Lines(string(settings)) {
		key, home, _ := strings.Cut(line, "=")
		known := filepath.Join(strings.TrimSpace(home), filepath.Base(python))
		if strings.TrimSpace(key) == "home" && resolve(known) == python {
			return known
		}
	}
	return python
}

// locateInstalledPython fills in the launch for a release's start: "python -B PROGRAM ARGS" or "PROGRAM ARGS".
func (l *localLaunch) locateInstalledPython(command string, args []string) {
	python, program := filepath.Join(filepath.Dir(command), "python"), resolve(command)
	if command == python {
		program, args = resolve(args[1]), args[2:]
	}
	l.runtime = python
	l.argv = slices.Concat([]string{python, program}, args)
	l.ownArgs = 2
	if interpreterOf(program) == nil { // a binary that came in a wheel
		l.argv = l.argv[1:]
		l.ownArgs = 1
	}
	l.codes = l.consoleScriptModule(program)
	if l.codes == nil {
		l.codes = []code{{entry: program, root: filepath.Dir(program)}}
	}
}

// userBase is where "pip install --user" puts packages.
func userBase() string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".local")
}

// sitePackages lists the folders of installed packages that this launch's Python reads.
func (l *localLaunch) sitePackages() []string {
	prefixes := []string{environmentOf(l.runtime)}
	if prefixes[0] == "" {
		prefixes = []string{userBase(), filepath.Dir(filepath.Dir(resolve(l.runtime)))}
	}
	var dirs []string
	for _, prefix := range prefixes {
		found, _ := filepath.Glob(filepath.Join(prefix, "lib", "python*", "*-packages")) // the pattern is sound
		dirs = append(dirs, resolveAll(append(found, filepath.Join(prefix, "Lib", "site-packages"))...)...)
	}
	return dirs
}

// editableFolders lists the source folders that "pip install -e" pointed to.
func editableFolders(sites []string) []string {
	var dirs []string
	for _, site := range sites {
		pointers, _ := filepath.Glob(filepath.Join(site, "*.pth"))
		for _, pointer := range pointers {
			text, _ := os.ReadFile(pointer) // Python skips it too
			for line := range strings.Lines(string(text)) {
				if dir := strings.TrimSpace(line); filepath.IsAbs(dir) && isDir(dir) {
					dirs = append(dirs, dir)
				}
			}
		}
	}
	return dirs
}

// pythonModule finds a package as Python would, looking in some folders first.
func (l *localLaunch) pythonModule(name string, first []string) []code {
	top, _, _ := strings.Cut(name, ".")
	if top == "" || filepath.Base(top) != top {
		return nil
	}
	sites := l.sitePackages()
	searchPath := slices.Concat(first, filepath.SplitList(l.getenv("PYTHONPATH")), sites, editableFolders(sites))
	for _, dir := range searchPath {
		module := filepath.Join(l.abs(dir), top)
		for _, entry := range resolveAll(module, module+".py") {
			if isCode(entry) || isPythonPackage(entry) {
				if !slices.Contains(sites, dir) {
					l.searched = append(l.searched, filepath.Dir(entry))
				}
				return []code{codeAt(entry)}
			}
		}
	}
	return nil
}

func isPythonPackage(dir string) bool {
	return isFile(filepath.Join(dir, "__init__.py")) || isFile(filepath.Join(dir, "__main__.py"))
}

// maxLauncher is more than any installer writes to call a package's entry point.
const maxLauncher = 1024

// consoleScriptModule finds the package behind a command that pip or uv wrote.
func (l *localLaunch) consoleScriptModule(script string) []code {
	if !isPython(l.runtime) || filepath.Base(filepath.Dir(script)) != "bin" || interpreterOf(script) == nil {
		return nil
	}
	source, _ := os.ReadFile(script) // running it will report the error
	if !strings.Contains(string(source), "sys.exit(") || len(source) > maxLauncher {
		return nil
	}
	for line := range strings.Lines(string(source)) {
		if words := strings.Fields(line); len(words) >= 4 && words[0] == "from" && words[2] == "import" {
			return l.pythonModule(words[1], nil)
		}
	}
	return nil
}
