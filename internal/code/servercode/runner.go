package servercode

import (
	"fmt"
	"slices"
	"strings"
)

// A request is what a command such as "npx -y pkg@1 --flag" asks its runner for.
type request struct {
	python   bool
	packages []string // the first holds the server
	command  string   // "" means the package's own
	args     []string
	options  []string // to pass on to the installer
}

// parseRunner returns nil if the command is no package runner.
func parseRunner(command string, args []string) (*request, error) {
	name := programName(command)
	for _, runner := range [][]string{{"npx"}, {"bunx"}, {"pnpx"}, {"npm", "exec"}, {"npm", "x"}, {"bun", "x"}, {"pnpm", "dlx"}, {"yarn", "dlx"},
		{"uvx"}, {"uv", "tool", "run"}, {"pipx", "run"}} {
		if words := runner[1:]; name == runner[0] && len(args) >= len(words) && slices.Equal(args[:len(words)], words) {
			r := &request{python: strings.HasPrefix(name, "uv") || name == "pipx"}
			if err := r.parse(args[len(words):]); err != nil {
				return nil, fmt.Errorf("%s: %w", strings.Join(runner, " "), err)
			}
			return r, nil
		}
	}
	return nil, nil
}

func (r *request) parse(args []string) error {
	var extras []string
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		flag, value, joined := strings.Cut(args[0], "=")
		args = args[1:]
		role := r.roleOf(flag)
		if role != ignored && role != unknown && !joined && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		switch role {
		case namesPackage:
			r.packages = append(r.packages, value)
		case namesExtra:
			extras = append(extras, value)
		case passedOn:
			r.options = append(r.options, flag+"="+value)
		case namesPython:
			if strings.Trim(value, "0123456789.") != "" {
				return fmt.Errorf("%s must be a version, since any other Python would run outside the sandbox", flag)
			}
			r.options = append(r.options, "--python="+value)
		case unknown:
			return fmt.Errorf("the option %s is not supported in the sandbox; install the package and name its program instead", flag)
		}
	}
	if len(args) == 0 {
		return fmt.Errorf("no package is named")
	}
	if r.args = args[1:]; len(r.args) > 0 && r.args[0] == "--" {
		r.args = r.args[1:]
	}
	if len(r.packages) > 0 {
		r.command = args[0]
	} else {
		r.packages = args[:1]
	}
	r.packages = slices.Concat(r.packages, extras)
	return nil
}

type role int

const (
	unknown role = iota
	ignored
	namesPackage
	namesExtra
	namesPython
	passedOn
)

func (r *request) roleOf(flag string) role {
	switch flag {
	case "--", "-y", "--yes", "-q", "--quiet", "-s", "--silent", "--no", "--no-install", "--prefer-online", "--prefer-offline", "--offline",
		"--ignore-scripts", "--bun", "--isolated", "--refresh", "--no-cache", "-n", "--native-tls", "--no-progress":
		return ignored
	case "--package", "--from", "--spec":
		return namesPackage
	case "-p":
		if r.python {
			return namesPython
		}
		return namesPackage
	case "--python":
		return namesPython
	case "--with":
		return namesExtra
	case "--registry", "--index", "--index-url", "--default-index", "--extra-index-url", "--find-links", "--prerelease":
		return passedOn
	}
	return unknown
}
