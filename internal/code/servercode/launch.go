// Package servercode finds the code that a launch command runs. It hashes that
// code, fetches it when the command names a package, and says what a sandbox
// must show to run it without showing the user's other files.
package servercode

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// A localLaunch is a command with its programs and code found on disk.
type localLaunch struct {
	dir     string   // the working folder that it would have had
	env     []string // as configured
	runtime string   // the interpreter, or "" for a binary
	argv    []string // with the paths of programs and code made absolute
	codes   []code
	// launcher is the script that was named as the command. One that pip wrote
	// is no part of codes, since it holds the machine's paths.
	launcher string
	// ownArgs is where in argv the server's own arguments begin.
	ownArgs int
	// searched lists folders to add to Python's search path.
	searched []string
	// fetched is set when a runner such as npx, not the user, installed the code.
	fetched bool
}

// unwrap looks through "cmd /c" and "env NAME=VALUE", which are not the server, and through any prefix of a runner.
// Before a local program, another prefix stays, since it is part of the code that was pinned.
func unwrap(e transport.Endpoint) transport.Endpoint {
	inner := launch.Unwrap(e.Command, e.Args)
	command, args := inner.Words[0], inner.Words[1:]
	isPlain := slices.Contains([]string{"cmd", "env"}, ProgramName(e.Command))
	if inner.Obstacle == launch.NoObstacle && (isPlain || launch.Parse(command, args) != nil) {
		e.Command, e.Args, e.Env = command, args, slices.Concat(e.Env, inner.Env)
	}
	return e
}

func newLocalLaunch(e transport.Endpoint) (*localLaunch, error) {
	dir, err := filepath.Abs(e.Dir)
	return &localLaunch{dir: dir, env: e.Env}, err
}

func (l *localLaunch) getenv(name string) string {
	for _, pair := range slices.Backward(l.env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func (l *localLaunch) abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(l.dir, path)
}

// lookPath finds a program as an agent would.
func (l *localLaunch) lookPath(name string) (string, error) {
	candidates := []string{l.abs(name)}
	if filepath.Base(name) == name {
		candidates = nil
		for _, dir := range slices.Concat(filepath.SplitList(l.getenv("PATH")), filepath.SplitList(os.Getenv("PATH"))) {
			candidates = append(candidates, filepath.Join(l.abs(dir), name))
		}
	}
	for _, candidate := range candidates {
		if found, err := exec.LookPath(candidate); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("cannot start %q: command not found; install it or give its full path", name)
}

// locate fills in the launch for a command that is on disk.
func (l *localLaunch) locate(command string, args []string) error {
	program, err := l.lookPath(command)
	if err != nil {
		return err
	}
	return l.locateFile(program, args)
}

func (l *localLaunch) locateFile(program string, args []string) (err error) {
	script := resolve(program)
	switch interpreter := interpreterOf(script); {
	case isInterpreter(program):
		l.runtime = program
		l.argv = slices.Concat([]string{program}, args)
		l.findScripts()
	case interpreter != nil:
		if l.runtime, err = l.lookPath(interpreter[0]); err != nil {
			return fmt.Errorf("%s needs an interpreter: %w", program, err)
		}
		l.argv = slices.Concat([]string{l.runtime}, interpreter[1:], []string{script}, args)
		l.ownArgs = len(l.argv) - len(args)
		l.launcher = script
		l.codes = l.consoleScriptModule(script)
		if l.codes == nil {
			l.codes = []code{codeAt(script)}
		}
		if isScriptRunner(script) {
			l.findScripts()
		}
	default:
		l.argv = slices.Concat([]string{script}, args)
		l.ownArgs = 1
		l.codes = []code{codeAt(script)}
	}
	for _, option := range strings.FieldsFunc(l.getenv("NODE_OPTIONS"), isOptionSeparator) {
		if file := resolve(option); filepath.IsAbs(option) && isCode(file) {
			l.codes = append(l.codes, codeAt(file))
		}
	}
	return nil
}

func isOptionSeparator(r rune) bool { return r == ' ' || r == '=' }

// findScripts looks through an interpreter's arguments, up to its script.
func (l *localLaunch) findScripts() {
	for i := max(l.ownArgs, 1); i < len(l.argv); i++ {
		arg, before := l.argv[i], l.argv[i-1]
		l.ownArgs = i + 1
		switch {
		case before == "-m" && isPython(l.runtime):
			l.codes = append(l.codes, l.pythonModule(arg, []string{l.dir})...)
			return
		case before == "-c" || before == "-e" || before == "--eval":
			return
		case strings.HasPrefix(arg, "-") || before == "--env-file":
			continue
		}
		if script := scriptAt(l.abs(arg)); script != "" {
			l.argv[i] = script
			l.codes = append(l.codes, codeAt(script))
			if !slices.Contains([]string{"-r", "--require", "--import", "--loader"}, before) {
				return
			}
		}
	}
}

// scriptAt takes a path as Node does: it may lack its extension, or be a package.
func scriptAt(path string) string {
	main := filepath.Join(path, readManifest(path).Main)
	for _, file := range resolveAll(path, path+".js", main, filepath.Join(path, "index.js")) {
		if isFile(file) && !looksSecret(file) {
			return file
		}
	}
	return ""
}

// ProgramName is the name of a command, without its folder or what Windows adds.
func ProgramName(program string) string {
	name := strings.ToLower(filepath.Base(program))
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

var interpreters = []string{
	"node", "nodejs", "bun", "deno", "python", "pypy", "ruby", "php", "perl", "java", "dotnet",
	"sh", "bash", "dash", "zsh",
}

func isInterpreter(program string) bool {
	withoutVersion := strings.TrimRight(ProgramName(program), "0123456789.")
	return slices.Contains(interpreters, withoutVersion)
}

func isPython(program string) bool { return strings.HasPrefix(ProgramName(program), "py") }

// isScriptRunner reports whether a script's job is to run another.
func isScriptRunner(program string) bool {
	return containsAny(filepath.ToSlash(program), "/tsx/", "/ts-node/", "/vite-node/", "/fastmcp")
}

// interpreterOf returns the command on a script's #! line, looking through env.
func interpreterOf(script string) []string {
	if !isFile(script) {
		return nil
	}
	f, err := os.Open(script)
	if err != nil {
		return nil
	}
	defer f.Close()
	line, _ := bufio.NewReader(io.LimitReader(f, 512)).ReadString('\n')
	command, ok := strings.CutPrefix(line, "#!")
	words := strings.Fields(command)
	for len(words) > 0 && (filepath.Base(words[0]) == "env" || words[0] == "-S") {
		words = words[1:]
	}
	if !ok || len(words) == 0 {
		return nil
	}
	return words
}
