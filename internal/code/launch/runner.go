package launch

import (
	"slices"
	"strings"
)

// A Registry is where a runner fetches code.
type Registry string

// The registries.
const (
	NPM   Registry = "npm"
	PyPI  Registry = "pypi"
	Image Registry = "image"
	Go    Registry = "go"
)

// A Runner is a command that fetches code and runs it.
type Runner struct {
	Name     string // the program and its subcommand: "npx", "uv tool run"
	Registry Registry

	// A runner has either a syntax for its options, or a search that finds a package without reading them.
	syntax syntax
	search func(args []string) []Package
}

// RunsProject reports whether the runner is mainly for the user's own code, as "uv run", "go run" and "deno" are.
// The Line of such a runner has only the first package that its arguments name, and no options, program or Args.
func (r Runner) RunsProject() bool { return r.search != nil }

var runners = []Runner{
	{Name: "npx", Registry: NPM, syntax: npmSyntax},
	{Name: "npm exec", Registry: NPM, syntax: npmSyntax},
	{Name: "npm x", Registry: NPM, syntax: npmSyntax},
	{Name: "bunx", Registry: NPM, syntax: npmSyntax},
	{Name: "bun x", Registry: NPM, syntax: npmSyntax},
	{Name: "yarn dlx", Registry: NPM, syntax: npmSyntax},
	{Name: "pnpx", Registry: NPM, syntax: pnpmSyntax},
	{Name: "pnpm dlx", Registry: NPM, syntax: pnpmSyntax},

	{Name: "uvx", Registry: PyPI, syntax: pythonSyntax},
	{Name: "uv tool run", Registry: PyPI, syntax: pythonSyntax},
	{Name: "pipx run", Registry: PyPI, syntax: pythonSyntax},

	{Name: "docker run", Registry: Image, syntax: dockerSyntax},
	{Name: "podman run", Registry: Image, syntax: dockerSyntax},
	{Name: "nerdctl run", Registry: Image, syntax: dockerSyntax},
	{Name: "finch run", Registry: Image, syntax: dockerSyntax},

	{Name: "uv run", Registry: PyPI, search: searchUVRun},
	{Name: "go run", Registry: Go, search: searchGoRun},
	{Name: "deno", Registry: NPM, search: searchDeno},
}

// findRunner also returns where in args the words after the runner's name begin.
func findRunner(command string, args []string) (runner Runner, start int, ok bool) {
	program := ProgramName(command)
	for _, runner := range runners {
		name, subcommand, _ := strings.Cut(runner.Name, " ")
		if name != program {
			continue
		}
		start := 0
		if runner.Registry == Image {
			start = containerSubcommand(args)
		}
		words := strings.Fields(subcommand)
		end := start + len(words)
		if end <= len(args) && slices.Equal(args[start:end], words) {
			return runner, end, true
		}
	}
	return Runner{}, 0, false
}

// ProgramName is a command's name in lower case, without its folder and its Windows extension, for a config may be
// from another system. A launch's digest depends on it, so its results must not change.
func ProgramName(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	for _, extension := range []string{".exe", ".cmd", ".bat"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

// containerSubcommand returns the place of "run", or what stands there, in "--context NAME container run".
// The clients differ in their global options, so any of those may have a value.
func containerSubcommand(args []string) int {
	mayBeValue := false
	for i, arg := range args {
		switch {
		case strings.HasPrefix(arg, "-"):
			mayBeValue = !strings.Contains(arg, "=")
		case arg == "container", mayBeValue && arg != "run" && arg != "compose":
			mayBeValue = false
		default:
			return i
		}
	}
	return len(args)
}

func searchUVRun(args []string) []Package {
	with := slices.Index(args, "--with")
	if with < 0 || with+1 == len(args) {
		return nil
	}
	p := packageAt(PyPI, args, with+1, 0)
	p.Option = "--with"
	p.Extra = true
	return []Package{p}
}

func searchGoRun(args []string) []Package {
	for i, arg := range args {
		if strings.Contains(arg, "@") && !strings.HasPrefix(arg, "-") {
			return []Package{packageAt(Go, args, i, 0)}
		}
	}
	return nil
}

func searchDeno(args []string) []Package {
	for i, arg := range args {
		if strings.HasPrefix(arg, "https://") {
			return []Package{packageAt(NPM, args, i, 0)}
		}
		if spec, ok := strings.CutPrefix(arg, "npm:"); ok {
			p := ParsePackage(NPM, withoutSubpath(spec))
			p.Arg, p.Offset = i, len("npm:")
			return []Package{p}
		}
	}
	return nil
}

// withoutSubpath takes off the file that Deno lets follow a package: "@acme/notes@1/server.js".
func withoutSubpath(spec string) string {
	parts := strings.Split(spec, "/")
	if strings.HasPrefix(spec, "@") && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}
