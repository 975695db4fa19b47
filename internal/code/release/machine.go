package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/textfile"
)

// This file looks at this machine's programs, variables and files, for every kind of package.

const isWindows = runtime.GOOS == "windows"

// runnerBinDir is the folder of a runner that is named by its path, or "". The node and npm there come first.
func (r *Request) runnerBinDir() string {
	if !filepath.IsAbs(r.Runner[0]) {
		return ""
	}
	return filepath.Dir(r.Runner[0])
}

// nodePath is the PATH on which the launch's node and npm are found.
func (r *Request) nodePath() string { return joinPaths(r.runnerBinDir(), r.getenv("PATH")) }

// getenv returns a variable as the server would see it.
func (r *Request) getenv(name string) string { return variableOf(r.Endpoint.Env, name) }

// joinPaths makes one PATH of those that are not empty.
func joinPaths(paths ...string) string {
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" })
	return strings.Join(paths, string(filepath.ListSeparator))
}

// variableOf returns a variable of the entry, or else ours.
func variableOf(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		key, value, _ := strings.Cut(variable, "=")
		if key == name || isWindows && strings.EqualFold(key, name) {
			return value
		}
	}
	return os.Getenv(name)
}

// findProgram looks in the folders of a PATH, but for relative ones, which may be a checkout's. It returns "" if none
// has the program.
func findProgram(name, path string) string {
	for _, folder := range filepath.SplitList(path) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return found
		}
	}
	return ""
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// readIfRegular returns nil for whatever cannot be read. A checkout could put a pipe in a file's place.
func readIfRegular(file string) []byte {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := textfile.Read(file)
	return data
}

func writeFile(dir, name, text string) error {
	return os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)
}
