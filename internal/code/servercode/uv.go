package servercode

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// plainPythonSpec is all that uv is ever given to fetch.
var plainPythonSpec = lazy.Regexp(`^\w[\w.-]*(\[[\w,. -]+\])?(@\w[\w.!+]*|[=<>~!][\w=<>~!.,*+ ]+)?$`)

// requirement turns uvx's NAME@VERSION into pip's form. It refuses Git, URL and
// folder sources, which are built by running their code.
func requirement(p launch.Package) (string, error) {
	isPlain := plainPythonSpec().MatchString(p.Spec) && !containsAny(p.Spec, ".tar.gz", ".zip", ".whl")
	switch {
	case p.Origin != launch.FromRegistry || !isPlain:
		return "", fmt.Errorf("%q is not a package in a Python index; install it yourself and name its program", p.Spec)
	case !strings.Contains(p.Spec, "@"):
		return p.Spec, nil
	case p.Version == "latest":
		return p.Name + p.Extras, nil
	}
	return p.At(p.Version), nil
}

// fetchPython returns a virtual environment with the packages in it, and their
// program. It takes wheels only, as a source archive runs code to install. The
// environment's Python is never started out here once they are in: a package
// can hook its start-up.
func (r *request) fetchPython(ctx context.Context, cache string) (python, program string, err error) {
	var required []string
	for _, p := range r.packages {
		text, err := requirement(p)
		if err != nil {
			return "", "", err
		}
		required = append(required, text)
	}
	pinned, err := r.resolvePython(ctx, required)
	if err != nil {
		return "", "", err
	}
	key := append([]string{pinned}, r.options...)
	dir, err := cached(cache, key, func(dir string) error { return r.installPython(ctx, dir, pinned) })
	if err != nil {
		return "", "", err
	}
	main := r.packages[0]
	command := cmp.Or(r.command, main.Name)
	bin := filepath.Join(dir, "venv", "bin")
	program = resolve(filepath.Join(bin, command))
	if !isFile(program) || !within(program, dir) {
		return "", "", fmt.Errorf("the package %s has no program %q; name the right one with uvx --from",
			main.Spec, command)
	}
	return filepath.Join(bin, "python"), program, nil
}

// resolvePython returns exact requirements, so that "latest" is never served from our cache.
func (r *request) resolvePython(ctx context.Context, required []string) (string, error) {
	dir, err := os.MkdirTemp("", "mcptack-uv-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "wanted.in"), []byte(strings.Join(required, "\n")), 0o600); err != nil {
		return "", err
	}
	compile := []string{"pip", "compile", "wanted.in", "--only-binary=:all:", "--no-header", "--no-annotate"}
	out, err := uv(ctx, dir, slices.Concat(compile, r.options)...)
	if err != nil {
		return "", fmt.Errorf("looking up %s: %w", required[0], err)
	}
	return string(out), nil
}

func (r *request) installPython(ctx context.Context, dir, pinned string) error {
	create := []string{"venv", "venv", "--no-project", "--relocatable"}
	install := []string{"pip", "install", "--python=venv", "--only-binary=:all:", "--no-deps", "-r", "pinned.txt"}
	for _, option := range r.options {
		if strings.HasPrefix(option, "--python=") {
			create = append(create, option)
		} else {
			install = append(install, option)
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "pinned.txt"), []byte(pinned), 0o600); err != nil {
		return err
	}
	for _, args := range [][]string{create, install} {
		if _, err := uv(ctx, dir, args...); err != nil {
			return fmt.Errorf("fetching %s: %w", r.packages[0].Spec, err)
		}
	}
	return nil
}

func uv(ctx context.Context, dir string, args ...string) ([]byte, error) {
	// Compiling bytecode would start the environment's Python.
	env := []string{"UV_COMPILE_BYTECODE=0", "NO_COLOR=1"}
	return runInstaller(ctx, dir, env, "uv", append(args, "--no-progress")...)
}
