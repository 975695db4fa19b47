package release

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

func (python) start(r *Request, release *lock.Release, dir string) (transport.Endpoint, error) {
	venv, err := filepath.Abs(filepath.Join(dir, venvFolder))
	if err != nil {
		return transport.Endpoint{}, err
	}
	interpreter := venvProgram(venv, "python")
	program, err := pythonProgram(r, release, venv)
	if err != nil {
		return transport.Endpoint{}, err
	}
	words := []string{program}
	if isPythonScript(program) {
		words = []string{interpreter, "-B", program} // -B writes no bytecode into the store
	}
	args := r.Line.Args
	if isPipx(r) && len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	words = slices.Concat(envFileLoader(r, interpreter), words, args)

	frozen := r.Endpoint
	frozen.Command, frozen.Args, frozen.Dir = words[0], words[1:], pythonWorkDir(r)
	path := joinPaths(filepath.Dir(interpreter), r.getenv("PATH"))
	frozen.Env = append(slices.Clip(frozen.Env), "PATH="+path)
	return frozen, nil
}

// envFileLoader returns a command that loads the files of variables that uvx would, or nothing. With no project and a
// ready environment, "uv run" installs nothing.
func envFileLoader(r *Request, interpreter string) []string {
	files := optionValues(r, "--env-file")
	hasFile := len(files) > 0 || r.getenv("UV_ENV_FILE") != ""
	if !hasFile || isPipx(r) || len(optionValues(r, "--no-env-file")) > 0 {
		return nil
	}
	words := []string{cmp.Or(findUV(r), "uv"), "run", "--no-project", "--no-config", "--python", interpreter}
	for _, file := range files {
		words = append(words, "--env-file="+file)
	}
	return append(words, "--")
}

func pythonProgram(r *Request, release *lock.Release, venv string) (string, error) {
	name := cmp.Or(r.Line.Program, r.Main.Name)
	candidates := []string{name, normalName(name)}
	if own := recordedPrograms(venv, release); isPipx(r) && r.Line.Program == "" && len(own) == 1 {
		candidates = append(candidates, own[0])
	}
	for _, candidate := range candidates {
		program := venvProgram(venv, candidate)
		if info, err := os.Lstat(program); err == nil && info.Mode().IsRegular() {
			return program, nil
		}
	}
	return "", fmt.Errorf("%s %s has no program %q; name the package with --from or --spec, and then its program",
		release.Package, release.Version, name)
}

var recordedProgram = lazy.Regexp(`(?m)^(?:\.\./)+(?:bin|Scripts)/([\w.-]+?)(?:\.exe)?,`)

// recordedPrograms lists the programs that were installed for the main package.
func recordedPrograms(venv string, release *lock.Release) []string {
	sites := filepath.Join(venv, venvLibrary(), "site-packages")
	if !isWindows {
		sites = filepath.Join(venv, venvLibrary(), pythonNameOf(venv), "site-packages")
	}
	folders, _ := os.ReadDir(sites)
	var programs []string
	for _, folder := range folders {
		if normalName(folder.Name()) == normalName(release.Package+"-"+release.Version+".dist-info") {
			record, _ := os.ReadFile(filepath.Join(sites, folder.Name(), "RECORD"))
			for _, match := range recordedProgram().FindAllSubmatch(record, -1) {
				programs = append(programs, string(match[1]))
			}
		}
	}
	return programs
}

// isPythonScript knows the lines with which uv starts a script that finds its own Python. Those take three more
// programs from PATH, which a start can do without.
func isPythonScript(program string) bool {
	const header = "#!/bin/sh\n'''exec' "
	file, err := os.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(header))))
	return string(start) == header
}

var versionedPython = lazy.Regexp(`^python3\.\d+`)

// hasLostItsPython reports whether the environment's Python is gone, or is now another minor version.
func hasLostItsPython(dir string) bool {
	venv := filepath.Join(dir, venvFolder)
	interpreter, err := basePython(venv)
	if err != nil {
		return true
	}
	name := versionedPython().FindString(filepath.Base(interpreter))
	return name != "" && name != pythonNameOf(venv)
}

// pythonNameOf returns a name such as "python3.12" for the interpreter that an environment was made from.
func pythonNameOf(venv string) string {
	return fmt.Sprint("python3.", parsePython(venvSetting(venv, "version_info")).minor)
}

// basePython returns the real path of the interpreter that an environment was made from.
func basePython(venv string) (string, error) {
	if isWindows {
		return filepath.EvalSymlinks(filepath.Join(venvSetting(venv, "home"), "python.exe"))
	}
	return filepath.EvalSymlinks(venvProgram(venv, "python"))
}

func venvSetting(venv, name string) string {
	settings, _ := os.ReadFile(filepath.Join(venv, "pyvenv.cfg")) // without it, nothing is set
	for line := range strings.Lines(string(settings)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func venvProgram(venv, name string) string {
	if isWindows {
		return filepath.Join(venv, "Scripts", strings.TrimSuffix(name, ".exe")+".exe")
	}
	return filepath.Join(venv, "bin", name)
}

func venvLibrary() string {
	if isWindows {
		return "Lib"
	}
	return "lib"
}

func isPipx(r *Request) bool { return r.Line.Runner.Name == "pipx run" }

// pythonWorkDir is the folder that the server runs in, and that the launch's relative paths start from.
func pythonWorkDir(r *Request) string {
	dir := r.Endpoint.Dir
	for _, value := range optionValues(r, "--directory") {
		dir = value
		if !filepath.IsAbs(value) {
			dir = filepath.Join(r.Endpoint.Dir, value)
		}
	}
	return dir
}

// optionValues has an item for each use of one of the runner's options.
func optionValues(r *Request, name string) []string {
	var values []string
	for _, option := range r.Line.Options {
		if option.Name == name {
			values = append(values, option.Value)
		}
	}
	return values
}
