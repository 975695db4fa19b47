package agent

import (
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// Registry is where a runner fetches a server's code.
type Registry string

// The registries.
const (
	NPM   Registry = "npm"
	PyPI  Registry = "pypi"
	Image Registry = "image"
)

// Package is code that an entry asks a runner such as npx to fetch.
type Package struct {
	Registry Registry
	Name     string
	Version  string // as written: a version, range, tag or digest, or ""

	arg    int    // index in Args
	prefix string // "--package=" and its like
}

// Floating returns the package that the entry runs, if a later start may get other code under the same words.
func (s *Server) Floating() *Package {
	registry, start := runnerOf(s.Command, s.Args)
	for i := start; registry != "" && i < len(s.Args); i++ {
		arg := s.Args[i]
		flag, value, attached := strings.Cut(arg, "=")
		names := slices.Contains([]string{"--package", "--from", "--spec"}, flag) || flag == "-p" && registry == NPM
		switch {
		case names && attached:
			return floating(registry, value, i, flag+"=")
		case !strings.HasPrefix(arg, "-"):
			return floating(registry, arg, i, "")
		case !names && !attached && takesValue(registry, flag):
			i++
		}
	}
	return nil
}

// runnerOf returns the registry of a command that fetches what it runs, and where that command's own arguments start.
func runnerOf(command string, args []string) (Registry, int) {
	line := baseName(command) + " " + strings.Join(args[:min(2, len(args))], " ") + " "
	for registry, runners := range map[Registry][]string{
		NPM:   {"npx", "bunx", "pnpx", "npm exec", "npm x", "bun x", "pnpm dlx", "yarn dlx"},
		PyPI:  {"uvx", "uv tool run", "pipx run"},
		Image: {"docker run", "podman run"},
	} {
		for _, runner := range runners {
			if strings.HasPrefix(line, runner+" ") {
				return registry, strings.Count(runner, " ")
			}
		}
	}
	return "", 0
}

func takesValue(registry Registry, flag string) bool {
	if registry == Image {
		isSwitches := !strings.HasPrefix(flag, "--") && strings.Trim(flag, "-itdqP") == ""
		return !isSwitches && !slices.Contains([]string{"--rm", "--interactive", "--tty", "--init", "--privileged", "--read-only", "--quiet"}, flag)
	}
	return slices.Contains([]string{
		"--registry", "--cache", "--prefix", "--userconfig", "--loglevel", "--node-options",
		"-p", "--python", "--with", "--index", "--index-url", "--default-index", "--extra-index-url", "--directory", "--env-file", "--prerelease",
	}, flag)
}

func floating(registry Registry, spec string, arg int, prefix string) *Package {
	p := &Package{Registry: registry, Name: spec, arg: arg, prefix: prefix}
	if spec == "" || strings.ContainsAny(spec[:1], "./~$") || strings.Contains(spec, `\`) || strings.HasPrefix(spec, "file:") {
		return nil // code on this machine
	}
	if p.IsFromGit() {
		if commit := spec[strings.LastIndexAny(spec, "@#")+1:]; len(commit) == 40 && strings.Trim(commit, "0123456789abcdef") == "" {
			return nil
		}
		return p
	}
	exact := false
	switch registry {
	case NPM:
		if at := strings.LastIndex(spec, "@"); at > 0 {
			p.Name, p.Version = spec[:at], spec[at+1:]
		}
		release, _, _ := strings.Cut(p.Version, "-")
		exact = strings.Count(release, ".") == 2 && strings.Trim(release, "v0123456789.") == ""
	case PyPI:
		if at := strings.IndexAny(spec, "@=<>~!"); at > 0 {
			p.Name, p.Version = spec[:at], strings.TrimPrefix(strings.TrimPrefix(spec[at:], "@"), "==")
		}
		exact = strings.IndexAny(p.Version, "0123456789") == 0 && !strings.ContainsAny(p.Version, "*,")
	case Image:
		if at := strings.LastIndex(spec, ":"); at > strings.LastIndex(spec, "/") {
			p.Name, p.Version = spec[:at], spec[at+1:]
		}
		exact = strings.Contains(spec, "@sha256:")
	}
	if exact {
		return nil
	}
	return p
}

// IsFromGit reports whether the package is named by a repository or URL, and so has no version to freeze.
func (p *Package) IsFromGit() bool {
	return strings.Contains(p.Name, "://") || strings.HasPrefix(p.Name, "github:")
}

// String writes the package as the entry asks for it.
func (p *Package) String() string {
	if p.Version == "" {
		return secret.Text(p.Name)
	}
	if p.Registry == Image {
		return p.Name + ":" + p.Version
	}
	return p.Name + "@" + p.Version
}

// At writes the package at an exact version, or an image at a digest.
func (p *Package) At(version string) string {
	if p.Registry == PyPI {
		return p.Name + "==" + version
	}
	return p.Name + "@" + version
}

// Freeze returns the edit that holds the entry's floating package at a version.
func (s *Server) Freeze(version string) (tree.Edit, error) {
	p := s.Floating()
	if p == nil {
		return nil, tree.ErrLayout
	}
	written, frozen := s.Args[p.arg], p.prefix+p.At(version)
	entry, key := s.commandSlot()
	list := "args"
	if entry.node.Get(key).Is(tree.List) {
		list = key
	}
	// Counting from the end passes over "cmd /c" and the guard.
	items := entry.node.Get(list).Elements()
	if i := len(items) - (len(s.Args) - p.arg); i >= 0 && items[i].Text == written {
		return tree.Replace(entry.at(list), i, frozen), nil
	}
	if line := entry.node.Get(key).Str() + " "; strings.Count(line, " "+written+" ") == 1 {
		return tree.Set(entry.at(key), strings.TrimSuffix(strings.Replace(line, " "+written+" ", " "+frozen+" ", 1), " "), ""), nil
	}
	return nil, tree.ErrLayout
}
