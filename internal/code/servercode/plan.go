package servercode

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// Options say where packages go, and what else a server may see.
type Options struct {
	Cache  string   // a folder of ours
	Mounts []string // real files and folders that the user chose to show
	// Published means the registry's copy of a package, even where npx would take one that is installed here.
	Published bool
}

// A Plan is how to run one server in a sandbox.
type Plan struct {
	// Spec has no decoys yet, and its Argv and Env still hold the launch's secrets.
	Spec sandbox.Spec
	// OwnArgs is where in Spec.Argv the server's own arguments begin.
	OwnArgs int
	// Code is the folder of the server's own code, or "".
	Code string
	// Folders are the empty stand-ins for folders named as arguments.
	Folders []string
	// Withheld are real files that the launch names, and the sandbox doesn't show.
	Withheld []string
	// Scripts are to run in the sandbox before the server.
	Scripts []Script

	launch *localLaunch
}

// Prepare finds a server's code, fetching it if a runner such as npx names it.
// None of that code runs.
func Prepare(ctx context.Context, e transport.Endpoint, options Options) (*Plan, error) {
	e = unwrap(e)
	l, err := newLocalLaunch(e)
	if err != nil {
		return nil, err
	}
	if err := l.fetchAndLocate(ctx, e, options); err != nil {
		return nil, err
	}
	return l.plan(ctx, sandbox.Tree{}, options.Mounts)
}

func (l *localLaunch) plan(ctx context.Context, copied sandbox.Tree, mounts []string) (*Plan, error) {
	spec := sandbox.Spec{Argv: slices.Clone(l.argv), Env: slices.Clone(l.env), Copy: copied}
	p := &Plan{launch: l, OwnArgs: l.ownArgs, Spec: spec}
	if l.runtime != "" {
		p.showRuntime(ctx)
	}
	p.show(l.launcher)
	for _, c := range l.codes {
		p.Code = c.root
		if !copied.Holds(c.root) {
			p.Spec.ReadOnly = append(p.Spec.ReadOnly, c.shown()...)
		}
	}
	for _, mount := range mounts {
		abs, _ := filepath.Abs(mount)
		resolved := resolve(abs)
		if resolved == "" {
			return nil, fmt.Errorf("--mount %s: no such file or folder", mount)
		}
		coversWorkDir := !sandbox.IsSystem(resolved) && sandbox.Within(sandbox.WorkDir, resolved)
		if coversWorkDir || resolved == sandbox.TempDir {
			return nil, fmt.Errorf("--mount %s would cover the sandbox's own folders: name something inside it", mount)
		}
		p.show(abs)
	}
	p.standInForPaths()
	slices.Sort(p.Spec.ReadOnly)
	p.Spec.ReadOnly = slices.Compact(p.Spec.ReadOnly)
	return p, nil
}

// Package hashes the code that the plan runs. It is nil if the launch has none, as with "node -e".
func (p *Plan) Package() (*lock.Package, error) { return p.launch.identify() }

// needNetwork lists tools that would fetch code or ask a daemon before they start a server.
var needNetwork = []string{"docker", "podman", "uv", "npm", "pnpm", "yarn", "go", "cargo", "poetry"}

func (l *localLaunch) fetchAndLocate(ctx context.Context, e transport.Endpoint, options Options) error {
	r, err := parseRunner(e.Command, e.Args)
	switch name := ProgramName(e.Command); {
	case err != nil:
		return err
	case r == nil && slices.Contains(needNetwork, name):
		return fmt.Errorf("%s cannot work in the sandbox, which has no network and no daemon: "+
			"name the program that it would start, such as .venv/bin/python server.py", name)
	case r == nil:
		return l.locate(e.Command, e.Args)
	case r.python:
		fetched, err := fetchPython(ctx, e, filepath.Join(options.Cache, "python"))
		if err != nil {
			return err
		}
		l.fetched = true
		l.locateInstalledPython(fetched.Command, slices.Concat(fetched.Args, r.args))
		return nil
	}
	program := r.inProject(l.dir)
	if program == "" || options.Published {
		dir, err := r.fetchNPM(ctx, filepath.Join(options.Cache, "npm"))
		if err != nil {
			return err
		}
		if program, err = r.programIn(dir); err != nil {
			return err
		}
		l.fetched = true
	}
	return l.locateNPMProgram(program, r.args)
}

// locateNPMProgram runs a package's script with Node unless it asks for another
// interpreter: its #! line must not get just any real file shown.
func (l *localLaunch) locateNPMProgram(program string, args []string) error {
	interpreter := interpreterOf(program)
	if interpreter == nil && isCode(program) || interpreter != nil && !isInterpreter(interpreter[0]) {
		return l.locate("node", slices.Concat([]string{program}, args))
	}
	return l.locateFile(program, args)
}

// showRuntime shows an interpreter that is not the system's, with its libraries.
func (p *Plan) showRuntime(ctx context.Context) {
	l := p.launch
	runtime := behindShim(ctx, l.runtime)
	program := resolve(runtime)
	prefixes := []string{filepath.Dir(filepath.Dir(program))}
	if venv := environmentOf(runtime); venv != "" {
		// Python finds its environment by the path that it was started with.
		program = filepath.Join(resolve(filepath.Dir(runtime)), filepath.Base(runtime))
		p.show(filepath.Join(venv, "bin"), filepath.Join(venv, "pyvenv.cfg"), baseOf(venv, resolve(runtime)))
		prefixes = append(prefixes, venv)
	} else if sandbox.IsSystem(runtime) && sandbox.IsSystem(program) {
		program = runtime // sh and busybox go by their name
	}
	p.show(program)
	p.Spec.Path = []string{filepath.Dir(program)}
	if p.Spec.Argv[0] == l.runtime {
		p.Spec.Argv[0] = program
	}
	for _, prefix := range prefixes {
		if !isShared(prefix) && isInterpreter(runtime) {
			for _, folder := range []string{"lib", "lib64", "conf/security"} {
				p.show(filepath.Join(prefix, folder))
			}
		}
	}
	if isPython(runtime) {
		p.showPythonPackages(environmentOf(runtime) != "")
	}
}

func (p *Plan) showPythonPackages(inEnvironment bool) {
	l := p.launch
	sites := l.sitePackages()
	p.show(sites...)
	if !inEnvironment {
		p.Spec.Env = append(p.Spec.Env, "PYTHONUSERBASE="+userBase())
	}
	if len(l.searched) > 0 {
		p.Spec.Env = append(p.Spec.Env, "PYTHONPATH="+strings.Join(l.searched, ":"))
	}
}

// show adds those of paths that exist, and the links on the way to them.
func (p *Plan) show(paths ...string) {
	for _, path := range paths {
		if resolved := resolve(path); resolved != "" {
			p.Spec.ReadOnly = append(p.Spec.ReadOnly, resolved)
			p.Spec.Links = append(p.Spec.Links, linksTo(path)...)
		}
	}
}

// linksTo lists the symbolic links that are followed to reach path, which exists.
func linksTo(path string) []sandbox.Link {
	for _, step := range slices.Backward(ancestors(path)) {
		target, err := os.Readlink(step)
		if err != nil {
			continue
		}
		next := filepath.Join(target, strings.TrimPrefix(path, step))
		if !filepath.IsAbs(target) {
			next = filepath.Join(filepath.Dir(step), next)
		}
		if sandbox.Within(sandbox.Home, step) || step == sandbox.TempDir || resolve(next) == "" {
			return nil
		}
		return append(linksTo(next), sandbox.Link{Path: step, Target: target})
	}
	return nil
}

// behindShim asks a version manager's shim which interpreter it stands for. The
// shim runs unconfined, so it must be one from the user's own PATH.
func behindShim(ctx context.Context, runtime string) string {
	own, _ := exec.LookPath(filepath.Base(runtime))
	if own != runtime || !containsAny(runtime, "/shims/", "/.volta/bin/") {
		return runtime
	}
	args := []string{"-p", "process.execPath"}
	if isPython(runtime) {
		args = []string{"-I", "-S", "-c", "import sys; print(sys.executable)"}
	} else if ProgramName(runtime) != "node" {
		return runtime
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, runtime, args...)
	// Not in the server's folder, whose version file could name any program.
	cmd.Dir = "/"
	out, _ := cmd.Output() // without an answer the shim itself is tried, and its failure reported
	if found := strings.TrimSpace(string(out)); filepath.IsAbs(found) && isFile(found) {
		return found
	}
	return runtime
}
