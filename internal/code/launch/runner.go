package launch

import "strings"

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

	syntax syntax
	// remote is set for a runner of projects. It returns the package that the first operand names, if it names one.
	remote func(args []string, i int) (Package, bool)
}

// RunsProject reports whether the runner is mainly for the user's own code, as "uv run", "go run" and "deno" are.
func (r Runner) RunsProject() bool { return r.remote != nil }

var runners = []Runner{
	{Name: "npx", Registry: NPM, syntax: npxSyntax},
	{Name: "npm exec", Registry: NPM, syntax: npmSyntax},
	{Name: "npm exe", Registry: NPM, syntax: npmSyntax},
	{Name: "npm x", Registry: NPM, syntax: npmSyntax},
	{Name: "bunx", Registry: NPM, syntax: bunSyntax},
	{Name: "bun x", Registry: NPM, syntax: bunSyntax},
	{Name: "yarn dlx", Registry: NPM, syntax: bunSyntax},
	{Name: "pnpx", Registry: NPM, syntax: pnpmSyntax},
	{Name: "pnpm dlx", Registry: NPM, syntax: pnpmSyntax},

	{Name: "uvx", Registry: PyPI, syntax: uvSyntax},
	{Name: "uv tool run", Registry: PyPI, syntax: uvSyntax},
	{Name: "uv tool uvx", Registry: PyPI, syntax: uvSyntax},
	{Name: "pipx run", Registry: PyPI, syntax: pipxSyntax},

	{Name: "docker run", Registry: Image, syntax: dockerSyntax},
	{Name: "podman run", Registry: Image, syntax: dockerSyntax},
	{Name: "nerdctl run", Registry: Image, syntax: dockerSyntax},
	{Name: "finch run", Registry: Image, syntax: dockerSyntax},

	{Name: "uv run", Registry: PyPI, syntax: uvSyntax, remote: remoteScript},
	{Name: "go run", Registry: Go, syntax: goSyntax, remote: remoteGoModule},
	{Name: "deno x", Registry: NPM, syntax: denoSyntax, remote: denoPackage},
	{Name: "deno run", Registry: NPM, syntax: denoSyntax, remote: remoteDenoModule},
	{Name: "deno serve", Registry: NPM, syntax: denoSyntax, remote: remoteDenoModule},
	{Name: "deno", Registry: NPM, syntax: denoSyntax, remote: remoteDenoModule},
}

// operand returns the package that args[i] names, if it is the first word that is no option.
func (r Runner) operand(args []string, i int) (Package, bool) {
	if r.RunsProject() {
		return r.remote(args, i)
	}
	return packageAt(r.Registry, args, i, 0), true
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

func remoteScript(args []string, i int) (Package, bool) {
	p := packageAt(PyPI, args, i, 0)
	return p, p.HasAddress()
}

func remoteGoModule(args []string, i int) (Package, bool) {
	return packageAt(Go, args, i, 0), strings.Contains(args[i], "@") && !startsWithAny(args[i], "./")
}

func remoteDenoModule(args []string, i int) (Package, bool) {
	p, _ := denoPackage(args, i)
	return p, p.HasAddress() && strings.Contains(args[i], ":") || strings.HasPrefix(args[i], "npm:")
}

func denoPackage(args []string, i int) (Package, bool) {
	spec, ok := strings.CutPrefix(args[i], "npm:")
	if !ok {
		return packageAt(NPM, args, i, 0), true
	}
	p := ParsePackage(NPM, withoutSubpath(spec))
	p.Arg, p.Offset = i, len("npm:")
	return p, true
}

// withoutSubpath takes off the file that Deno lets follow a package: "@acme/notes@1/server.js".
func withoutSubpath(spec string) string {
	parts := strings.Split(spec, "/")
	if strings.HasPrefix(spec, "@") && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}
