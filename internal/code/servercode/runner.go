package servercode

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
)

// A request is what a command such as "npx -y pkg@1 --flag" asks its runner for, as far as the sandbox supports it.
type request struct {
	python   bool
	packages []launch.Package // the first holds the server
	command  string           // "" means the package's own
	args     []string
	options  []string // to pass on to the installer
}

// parseRunner returns nil if the command is no package runner that we can stand in for.
func parseRunner(command string, args []string) (*request, error) {
	line := launch.Parse(command, args)
	if line == nil || line.Runner.RunsProject() || line.Runner.Registry == launch.Image {
		return nil, nil
	}
	r, err := newRequest(line)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", line.Runner.Name, err)
	}
	return r, nil
}

func newRequest(line *launch.Line) (*request, error) {
	options, err := installerOptions(line.Options)
	if err != nil {
		return nil, err
	}
	if line.Unclear != "" {
		return nil, fmt.Errorf("the package cannot be told, because of how the option %s is written", line.Unclear)
	}
	main, ok := line.Main()
	lacksProgram := main.Option != "" && line.Program == ""
	if !ok || lacksProgram {
		return nil, errors.New("no package is named")
	}
	args := line.Args
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	return &request{
		python:   line.Runner.Registry == launch.PyPI,
		packages: line.Packages,
		command:  line.Program,
		args:     args,
		options:  options,
	}, nil
}

// installerOptions returns the options to pass on. It refuses every role that it doesn't name.
func installerOptions(options []launch.Option) ([]string, error) {
	var passed []string
	for _, option := range options {
		switch option.Role {
		case launch.Incidental, launch.AllowsInstall, launch.ForbidsInstall:
			// We install in our own way.
		case launch.NamesPackage, launch.AddsPackage:
			// These are among the line's packages.
		case launch.ChoosesIndex, launch.ChoosesPrereleases:
			passed = append(passed, option.Name+"="+option.Value)
		case launch.ChoosesPython:
			if strings.Trim(option.Value, "0123456789.") != "" {
				return nil, fmt.Errorf("%s must be a version, since any other Python would run outside the sandbox",
					option.Name)
			}
			passed = append(passed, "--python="+option.Value)
		default:
			return nil, fmt.Errorf("the option %s is not supported in the sandbox; "+
				"install the package and name its program instead", option.Name)
		}
	}
	return passed, nil
}
