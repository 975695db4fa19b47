package launch

import (
	"regexp"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// A Package is code that a line names: a package, a Go module or a container's image.
type Package struct {
	Registry Registry
	Origin   Origin
	// Spec is all of it as written: "@acme/notes@^1", "notes[cli]>=2", "acme/notes:1".
	Spec string

	// Name is as written. For an address or a path, it is only the start of Spec, up to where a version could be.
	Name string
	// Alias is what leads up to the name in npm's "other@npm:NAME": here "other@npm:".
	Alias string
	// Extras are a Python package's optional features, with their brackets.
	Extras string
	// Version is as written: a version, range or tag, or "". A Python constraint keeps its operator.
	Version string
	// Exact is the one release that Spec names, with no "v" or operator, or an image's digest. Otherwise it is "".
	Exact string
	// Commit is the full hash that an address names, or "".
	Commit string

	// Option is the name of the option whose value this is, or "".
	Option string
	// Extra is set for a package that is installed beside the server's, as by "--with".
	Extra bool
	// Spec is found in the arguments given to Parse at args[Arg][Offset:].
	Arg, Offset int
}

// An Origin is where a package's code comes from.
type Origin int

// The origins.
const (
	FromRegistry Origin = iota
	FromGit             // "github:acme/notes", "git+https://...", and to npm "acme/notes"
	FromURL             // any other address
	FromPath            // this machine, and written as a path: "./notes", "file:notes"
	FromFile            // this machine, though it starts like a name: "notes.tgz", "notes@./dir"
	FromVariable        // not known before the start: "$PACKAGE"
)

// ParsePackage takes apart one package, written as the runners of that registry take it.
func ParsePackage(registry Registry, spec string) Package {
	p := Package{Registry: registry, Spec: spec}
	switch registry {
	case NPM:
		p.parseNPM()
	case PyPI:
		p.parsePython()
	case Image:
		p.parseImage()
	case Go:
		p.Name, p.Version, _ = strings.Cut(spec, "@")
		p.Exact = firstGroup(exactGoVersion(), p.Version)
	}
	switch p.Origin {
	case FromGit:
		p.Commit = firstGroup(commitAsRef(), spec)
	case FromURL:
		p.Commit = firstGroup(commitInURL(), spec)
	}
	return p
}

func packageAt(registry Registry, args []string, arg, offset int) Package {
	p := ParsePackage(registry, args[arg][offset:])
	p.Arg, p.Offset = arg, offset
	return p
}

// HasAddress reports whether the package is named by a repository or a URL.
func (p Package) HasAddress() bool { return p.Origin == FromGit || p.Origin == FromURL }

// Floats reports whether a later start may fetch other code under the same words.
func (p Package) Floats() bool {
	isFetched := p.Origin == FromRegistry || p.HasAddress()
	return isFetched && p.Exact == "" && p.Commit == ""
}

// CanonicalName is the name as its registry knows it. Python's ignores case, and takes "_" and "." for "-".
func (p Package) CanonicalName() string {
	if p.Registry == PyPI {
		return strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(p.Name))
	}
	return p.Name
}

// At writes the package at an exact version, or an image at a digest.
func (p Package) At(version string) string {
	if p.Registry == PyPI {
		return p.Name + p.Extras + "==" + version
	}
	return p.Alias + p.Name + "@" + version
}

var (
	exactNPMVersion    = lazy.Regexp(`^[=v ]*(\d+\.\d+\.\d+([-+A-Za-z][\w.+-]*)?)$`)
	exactPythonVersion = lazy.Regexp(`^v?((\d+!)?\d+(\.\d+)*([_.]?[a-wA-W][\w.+-]*|[-+]\w[\w.+-]*)?)$`)
	exactGoVersion     = lazy.Regexp(`^v?(\d+(\.\d+)*([-+]?[a-wA-W][\w.+-]*|-\d[\w.+-]*)?)$`)

	// A ref that only starts with a hash is a branch. In a URL, a path or an archive's ending may follow the hash.
	commitAsRef = lazy.Regexp(`[#@]([0-9a-f]{40})($|[#&; \[]|::)`)
	commitInURL = lazy.Regexp(`[#@]([0-9a-f]{40})($|[#&; \[/.?]|::)`)

	npmArchive    = lazy.Regexp(`(?i)\.(tgz|tar|tar\.gz)$`)
	pythonArchive = lazy.Regexp(`\.(whl|zip|tar|t[gblx]z|tar\.(gz|bz2|lz|lzma|xz|zst))$`)
	gitAddress    = lazy.Regexp(`(^|[@ ])(git\+|git@|(git|github|gitlab|bitbucket|gist):)`)
)

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func startsWithAny(text, characters string) bool { return strings.IndexAny(text, characters) == 0 }

// commonOrigin tells the origins that npm and Python write alike. The rest is FromRegistry.
func commonOrigin(spec string) Origin {
	hasDriveLetter := strings.Index(spec, ":") == 1
	switch {
	case startsWithAny(spec, "$%"):
		return FromVariable
	case spec == "", startsWithAny(spec, `./~\`), strings.HasPrefix(spec, "file:"), hasDriveLetter:
		return FromPath
	case strings.Contains(spec, ":") && gitAddress().MatchString(spec):
		return FromGit
	case strings.Contains(spec, "://"):
		return FromURL
	case strings.Contains(spec, `\`), strings.Contains(spec, "@file:"):
		return FromFile
	}
	return FromRegistry
}

func (p *Package) parseNPM() {
	spec := p.Spec
	p.Name, p.Version = splitNPM(spec)
	target, aliased := strings.CutPrefix(p.Version, "npm:")
	if !aliased {
		target, aliased = strings.CutPrefix(spec, "npm:")
	}
	if aliased && target != "" {
		p.Alias = strings.TrimSuffix(spec, target)
		p.Name, p.Version = splitNPM(target)
		spec = target
	}
	p.Origin = commonOrigin(spec)
	if p.Origin == FromRegistry {
		p.Origin = npmOrigin(p.Name, p.Version)
	}
	switch {
	case p.Origin == FromRegistry:
		p.Exact = firstGroup(exactNPMVersion(), p.Version)
	case strings.HasPrefix(spec, "jsr:"): // another registry, with versions like npm's
		_, version := splitNPM(strings.TrimPrefix(spec, "jsr:"))
		p.Exact = firstGroup(exactNPMVersion(), version)
	}
}

// splitNPM cuts at the first "@" that doesn't begin a scope.
func splitNPM(spec string) (name, version string) {
	unscoped := strings.TrimPrefix(spec, "@")
	name, version, _ = strings.Cut(unscoped, "@")
	return strings.TrimSuffix(spec, unscoped) + name, version
}

// npmOrigin tells the forms that only npm has. What decides is the version if there is one: "notes@acme/fork".
func npmOrigin(name, version string) Origin {
	if strings.Contains(name+version, ":") {
		return FromURL
	}
	if _, rest, isScoped := strings.Cut(name, "/"); isScoped && name[0] == '@' {
		if strings.Contains(rest, "/") {
			return FromFile
		}
		name = rest
	}
	source := version
	if version == "" || strings.Contains(name, "/") {
		source = name
	}
	repository, _, _ := strings.Cut(source, "#")
	switch slashes := strings.Count(repository, "/"); {
	case startsWithAny(version, "./"), strings.HasPrefix(version, "~/"), slashes > 1:
		return FromFile
	case slashes == 1:
		return FromGit
	case npmArchive().MatchString(source):
		return FromFile
	}
	return FromRegistry
}

func (p *Package) parsePython() {
	requirement, _, _ := strings.Cut(p.Spec, ";") // what follows says on which systems it applies
	p.Name = requirement
	if end := strings.IndexAny(requirement, "[(@=<>~! "); end >= 0 {
		p.Name = requirement[:end]
	}
	rest := strings.TrimSpace(requirement[len(p.Name):])
	if end := strings.Index(rest, "]"); end > 0 && rest[0] == '[' {
		p.Extras, rest = rest[:end+1], rest[end+1:]
	}
	p.Version = strings.TrimPrefix(strings.Trim(rest, " ()"), "@")

	p.Origin = commonOrigin(p.Spec)
	if p.Origin != FromRegistry {
		return
	}
	isArchive := pythonArchive().MatchString(p.Name) || pythonArchive().MatchString(p.Version)
	if isArchive || strings.Contains(requirement, "/") {
		p.Origin = FromFile
		return
	}
	version := p.Version
	if _, equalTo, ok := strings.Cut(version, "=="); ok && !strings.Contains(requirement, "@") {
		version = strings.TrimPrefix(equalTo, "=")
	}
	p.Exact = firstGroup(exactPythonVersion(), strings.TrimSpace(version))
}

func (p *Package) parseImage() {
	name, digest, _ := strings.Cut(p.Spec, "@")
	p.Name = name
	// A colon before a slash is that of a host's port.
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		p.Name, p.Version = name[:colon], name[colon+1:]
	}
	if p.Name == "sha256" { // an image's ID
		digest = name
	}
	if strings.HasPrefix(digest, "sha256:") {
		p.Exact = digest
	}
	switch {
	case strings.HasPrefix(name, "$"):
		p.Origin = FromVariable
	case name == "", startsWithAny(name, "./~"):
		p.Origin = FromPath
	case strings.Contains(name, "://"):
		p.Origin = FromURL
	}
}
