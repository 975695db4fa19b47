// Package launch takes apart a command line that fetches the code which it runs, such as "npx -y server@1",
// "uvx --from server==1.0 serve" or "docker run -i acme/server".
//
// It says what the line asks for and judges nothing: what to report, freeze or allow is up to the caller. It does
// no I/O, and doesn't look through shells or wrappers such as "cmd /c".
package launch

import (
	"slices"
	"strings"
)

// A Line is a runner's command line. All that follows the first word which is no option counts as Args, although
// "npm exec" also takes options there.
type Line struct {
	Runner Runner
	// Options are the runner's own, in the order written.
	Options []Option
	// Packages is what the runner fetches, or the container's image. Extra packages come last.
	Packages []Package
	// Program is the command to run if an option names the package. It is "" if the package's own is meant.
	Program string
	// Args follow the package or the program.
	Args []string
}

// Parse returns nil if the command is no runner. A line that is cut short gives as much as it has.
func Parse(command string, args []string) *Line {
	runner, start, ok := findRunner(command, args)
	if !ok {
		return nil
	}
	line := &Line{Runner: runner}
	if runner.RunsProject() {
		line.Packages = runner.search(args)
		return line
	}
	for start < len(args) && strings.HasPrefix(args[start], "-") {
		var options []Option
		options, start = readOptions(runner.syntax, args, start)
		line.Options = append(line.Options, options...)
	}
	line.addPackagesOf(NamesPackage, args)
	if start < len(args) {
		if len(line.Packages) > 0 {
			line.Program = args[start]
		} else {
			line.Packages = []Package{packageAt(runner.Registry, args, start, 0)}
		}
		line.Args = slices.Clone(args[start+1:])
	}
	line.addPackagesOf(AddsPackage, args)
	return line
}

// addPackagesOf adds the package of each option that has the role.
func (l *Line) addPackagesOf(role Role, args []string) {
	for _, option := range l.Options {
		if option.Role != role {
			continue
		}
		word := args[option.valueArg]
		p := packageAt(l.Runner.Registry, args, option.valueArg, len(word)-len(option.Value))
		p.Option = option.Name
		p.Extra = role == AddsPackage
		l.Packages = append(l.Packages, p)
	}
}

// Main returns the package that holds the server. If options name several, that is the first.
func (l *Line) Main() (Package, bool) {
	if len(l.Packages) == 0 || l.Packages[0].Extra {
		return Package{}, false
	}
	return l.Packages[0], true
}

// Fetches is false if the runner was told to run only what is installed, as by "npx --no-install".
func (l *Line) Fetches() bool {
	for _, option := range slices.Backward(l.Options) {
		switch option.Role {
		case ForbidsInstall:
			return false
		case AllowsInstall:
			return true
		}
	}
	return true
}
