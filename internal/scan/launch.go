package scan

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/scan/osv"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// An entry is a server's entry in a config, with its command taken apart.
type entry struct {
	*agent.Server
	file     *file
	shown    string     // the command line or URL, with secrets masked
	calls    [][]string // the programs that it starts, looking through shells
	packages []packageRef
	images   []container
}

func newEntry(s *agent.Server, f *file) *entry {
	e := &entry{Server: s, file: f, shown: s.Redacted().String()}
	if s.Command != "" {
		e.addCall(e.argv(), 0)
	}
	return e
}

func (e *entry) argv() []string { return append([]string{e.Command}, e.Args...) }

func (e *entry) addCall(argv []string, depth int) {
	e.calls = append(e.calls, argv)
	argv = shell.Unwrap(argv)
	if shell.Program(argv[0]) == "wsl" && len(argv) > 1 {
		argv = argv[1:]
	}
	if script, ok := shell.InlineScript(argv); ok && depth < 3 {
		for _, call := range shell.Calls(script) {
			e.addCall(call, depth+1)
		}
	}
	e.packages = append(e.packages, packagesOf(argv)...)
	if c, ok := containerOf(argv); ok {
		e.images = append(e.images, c)
	}
}

// words returns every argument of every program that the entry starts.
func (e *entry) words() []string { return slices.Concat(e.calls...) }

// variables returns the names of the entry's environment, sorted.
func (e *entry) variables() []string { return slices.Sorted(maps.Keys(e.Env)) }

// finding reports on the entry, quoting its command line.
func (e *entry) finding(r *inspect.Rule, severity inspect.Severity, message string) report.Finding {
	f := report.NewFinding(r, message, inspect.Quote(e.shown))
	f.Severity, f.Server, f.File, f.Line = severity, e.Name, e.File, e.Line
	return f
}

// findingAt is finding for one setting, such as a variable, which it looks up by key to give its line.
func (e *entry) findingAt(r *inspect.Rule, severity inspect.Severity, message, key, evidence string) report.Finding {
	f := e.finding(r, severity, message)
	f.Evidence = evidence
	if m := e.Entry.Member(key); m != nil {
		f.Line = m.Line
	}
	for _, table := range e.Entry.Fields() {
		if m := table.Value.Member(key); m != nil {
			f.Line = m.Line
		}
	}
	return f
}

// A packageRef is a package that a runner such as npx fetches.
type packageRef struct {
	osv.Package        // Version is set only if it is exact
	spec        string // as written
	fromURL     bool
}

// packagesOf returns the packages that a command fetches and runs.
func packagesOf(argv []string) []packageRef {
	const (
		npmValues = "--registry --cache --prefix --userconfig --node-options -c --call -w --workspace --loglevel --shell"
		pyValues  = "--python -p --index --index-url -i --extra-index-url --default-index --directory --project --env-file --with-requirements --with-editable --constraints -c --cache-dir --find-links -f --pip-args --prerelease --exclude-newer --refresh-package"
	)
	line := strings.Join(append([]string{shell.Program(argv[0])}, argv[1:min(len(argv), 3)]...), " ") + " "
	for _, runner := range []string{"npx", "bunx", "pnpx", "npm exec", "npm x", "bun x", "pnpm dlx", "yarn dlx"} {
		if strings.HasPrefix(line, runner+" ") && !slices.Contains(argv, "--no-install") && !slices.Contains(argv, "--no") {
			return mapSpecs(specsOf(argv[1+strings.Count(runner, " "):], "-p --package", "", npmValues), npmPackage)
		}
	}
	for _, runner := range []string{"uvx", "uv tool run", "pipx run"} {
		if strings.HasPrefix(line, runner+" ") {
			return mapSpecs(specsOf(argv[1+strings.Count(runner, " "):], "--from --spec", "--with -w", pyValues), pythonPackage)
		}
	}
	var specs []string
	for i, arg := range argv[1:] {
		switch spec, isNPM := strings.CutPrefix(arg, "npm:"); {
		case strings.HasPrefix(line, "uv run ") && argv[i] == "--with":
			return mapSpecs([]string{arg}, pythonPackage)
		case strings.HasPrefix(line, "go run ") && strings.Contains(arg, "@") && !strings.HasPrefix(arg, "-"):
			name, version, _ := strings.Cut(arg, "@")
			return []packageRef{{Package: osv.Package{Ecosystem: "Go", Name: name, Version: exactVersion(version)}, spec: arg}}
		case strings.HasPrefix(line, "deno ") && len(specs) == 0 && (isNPM || strings.HasPrefix(arg, "https://")):
			specs = append(specs, spec)
		}
	}
	return mapSpecs(specs, npmPackage)
}

// specsOf finds the package among a runner's arguments: the value of an option that names it, or else the first
// word that is no option. Options in extra name more packages, and those in valued take a value that is skipped.
func specsOf(args []string, naming, extra, valued string) []string {
	var named, extras []string
	for i := 0; i < len(args); i++ {
		option, value, attached := strings.Cut(args[i], "=")
		if !strings.HasPrefix(option, "-") {
			if len(named) == 0 {
				named = args[i : i+1 : i+1]
			}
			break
		}
		if !attached && hasWord(naming+" "+extra+" "+valued, option) && i+1 < len(args) {
			i++
			value = args[i]
		}
		if hasWord(naming, option) {
			named = append(named, value)
		} else if hasWord(extra, option) {
			extras = append(extras, value)
		}
	}
	return append(named, extras...)
}

func mapSpecs(specs []string, parse func(string) packageRef) []packageRef {
	var refs []packageRef
	for _, spec := range specs {
		isLocal := spec == "" || strings.IndexAny(spec, `./~$\%`) == 0 || strings.HasPrefix(spec, "file:") || strings.Index(spec, ":") == 1
		if !isLocal {
			refs = append(refs, parse(spec))
		}
	}
	return refs
}

func npmPackage(spec string) packageRef {
	if _, real, aliased := strings.Cut(spec, "@npm:"); aliased && real != "" {
		spec = real
	}
	ref := packageRef{Package: osv.Package{Ecosystem: "npm", Name: spec}, spec: spec}
	if at := strings.Index(spec[1:], "@"); at >= 0 {
		ref.Name, ref.Version = spec[:at+1], exactVersion(spec[at+2:])
	}
	if strings.Count(ref.Version, ".") < 2 { // npm takes "1.2" for a range
		ref.Version = ""
	}
	ref.fromURL = strings.Contains(spec, ":") || spec[0] != '@' && strings.Contains(ref.Name, "/")
	return ref
}

func pythonPackage(spec string) packageRef {
	ref := packageRef{Package: osv.Package{Ecosystem: "PyPI", Name: spec}, spec: spec, fromURL: strings.Contains(spec, "://")}
	if end := strings.IndexAny(spec, "[@=<>~! "); end >= 0 {
		ref.Name = spec[:end]
	}
	ref.Name = strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(ref.Name))
	for _, separator := range []string{"==", "@"} {
		if _, version, ok := strings.Cut(spec, separator); ok {
			ref.Version = exactVersion(strings.TrimSpace(version))
		}
	}
	return ref
}

var versionPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[=v]?(\d+(\.\d+)*([-+]?[a-wA-W][\w.+-]*|-\d[\w.+-]*|\.(post|dev)\d+)?)$`)
})

// exactVersion returns version if it names one release, and "" for a range or a tag.
func exactVersion(version string) string {
	if match := versionPattern().FindStringSubmatch(version); match != nil {
		return match[1]
	}
	return ""
}

// A container is a "docker run" taken apart.
type container struct {
	image   string
	options []option
}

type option struct{ name, value string }

func (o option) String() string { return strings.TrimSpace(o.name + " " + o.value) }

func containerOf(argv []string) (container, bool) {
	const switches = "--rm --interactive --tty --detach --init --privileged --read-only --quiet --publish-all --no-healthcheck --oom-kill-disable --sig-proxy --use-api-socket"
	start := slices.Index(argv, "run")
	if !hasWord("docker podman nerdctl finch", shell.Program(argv[0])) || start < 0 || slices.Contains(argv[:start], "compose") || slices.Contains(argv[:start], "mcp") {
		return container{}, false
	}
	var c container
	for i := start + 1; i < len(argv); i++ {
		name, value, attached := strings.Cut(argv[i], "=")
		switch {
		case !strings.HasPrefix(name, "-"):
			c.image = argv[i]
			return c, true
		case hasWord(switches, name) || strings.Trim(name, "-itdqP") == "":
		case name[1] != '-' && len(name) > 2:
			name, value = name[:2], argv[i][2:]
		case !attached && i+1 < len(argv):
			i++
			value = argv[i]
		}
		c.options = append(c.options, option{name, value})
	}
	return c, true
}

// repository returns the image's name without its tag or digest.
func (c container) repository() string {
	name, _, _ := strings.Cut(c.image, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		return name[:colon]
	}
	return name
}
