package release

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// A Request is a launch that asks a registry for its server.
type Request struct {
	// Endpoint is the launch as a whole. Its variables, which include those that a prefix gives to env, and its folder
	// may hold registry settings, and secrets.
	Endpoint transport.Endpoint
	// Prefix is the command that wraps the runner, such as "op run --", and still wraps a frozen start.
	Prefix []string
	// Runner is the runner's command line, such as "npx -y notes@latest --flag", and Line is that taken apart.
	Runner []string
	Line   *launch.Line
	// Main is the package that holds the server.
	Main launch.Package
}

// Unfreezable says why a launch cannot be frozen, in words that follow "since": "it is a remote server".
type Unfreezable string

func (u Unfreezable) Error() string { return "it cannot be frozen, since " + string(u) }

const (
	isLocal   = Unfreezable("it runs a program on this machine")
	isUnclear = Unfreezable("its command line can be read in more than one way")
)

var obstacles = map[launch.Obstacle]Unfreezable{
	launch.RunsElsewhere: "it runs on another machine, or inside another system",
	launch.RunsAsOther:   "it runs as another user",
	launch.IsScript:      "it is a shell's script",
	launch.AddsTools:     "its prefix installs other packages",
}

var origins = map[launch.Origin]Unfreezable{
	launch.FromGit:      "it takes code from a git repository",
	launch.FromURL:      "it takes code from an address, and not from a registry",
	launch.FromPath:     "it takes code from a file or folder on this machine",
	launch.FromFile:     "it takes code from a file or folder on this machine",
	launch.FromVariable: "a variable names its package",
}

// Read takes a launch apart, and does no I/O. Its only errors are of type Unfreezable.
func Read(e transport.Endpoint) (*Request, error) {
	if e.URL != "" {
		return nil, Unfreezable("it is a remote server")
	}
	inner := launch.Unwrap(e.Command, e.Args)
	if inner.Obstacle != launch.NoObstacle {
		return nil, obstacles[inner.Obstacle]
	}
	e.Env = slices.Concat(e.Env, inner.Env)
	r := &Request{Endpoint: e, Prefix: inner.Prefix, Runner: inner.Words}
	r.Line = launch.Parse(r.Runner[0], r.Runner[1:])
	if r.Line == nil || !r.Line.Fetches() {
		return nil, isLocal
	}
	if err := checkLine(r.Line); err != nil {
		return nil, err
	}
	r.Main, _ = r.Line.Main()
	return r, nil
}

// checkLine fails unless a release can hold all the code that the line brings in.
func checkLine(line *launch.Line) error {
	if line.Unclear != "" {
		return isUnclear
	}
	for _, option := range line.Options {
		switch option.Role {
		case launch.RunsScript:
			return obstacles[launch.IsScript]
		case launch.RunsCode, launch.AddsFiles, launch.PassesNodeOptions:
			// An option with a role has its name from our table.
			return Unfreezable("its option " + option.Name + " can bring in other code")
		}
	}
	for _, p := range line.Packages {
		if p.Origin != launch.FromRegistry {
			return origins[p.Origin]
		}
	}
	main, hasMain := line.Main()
	switch inner := line.Inner(); {
	case line.Runner.RunsProject() && hasMain:
		return Unfreezable("mcptack cannot hold what " + line.Runner.Name + " fetches")
	case line.Runner.RunsProject():
		return isLocal
	case !hasMain, main.Name == "":
		return Unfreezable("it names no package")
	case main.Option != "" && line.Program == "":
		return Unfreezable("it names no program to run")
	case line.RunsOtherProgram():
		return Unfreezable("it runs a script or an interpreter, and not a program of its package")
	case inner != nil:
		return Unfreezable("its arguments start more code with " + inner.Runner.Name + ", which would still float")
	}
	return nil
}

// Unversioned returns the words of the launch with no version on any package, and its runner in the common spelling.
// Two launches with the same result differ in nothing but versions. Line.Packages says where in Runner[1:] those are.
func (r *Request) Unversioned() []string {
	args := slices.Clone(r.Runner[1:])
	packages := slices.Clone(r.Line.Packages)
	slices.SortFunc(packages, func(a, b launch.Package) int { return b.Offset - a.Offset }) // a word may hold several
	for _, p := range packages {
		word := args[p.Arg]
		args[p.Arg] = word[:p.Offset] + p.Alias + p.Name + p.Extras + word[p.Offset+len(p.Spec):]
	}
	command, args := launch.CommonSpelling(r.Runner[0], args)
	return slices.Concat(r.Prefix, []string{command}, args)
}

// Spec is how the launch asks for its packages, as lock.Release.For has it.
func (r *Request) Spec() string {
	var specs []string
	for _, p := range r.Line.Packages {
		specs = append(specs, p.Spec)
	}
	return strings.Join(specs, " ")
}

// newRelease returns a release with all that the request alone says of it.
func (r *Request) newRelease() *lock.Release {
	blank := &lock.Release{Registry: string(r.Main.Registry), Package: r.Main.CanonicalName(), For: []string{r.Spec()}}
	for _, p := range r.Line.Packages {
		if p != r.Main || p.Extras != "" {
			blank.With = append(blank.With, p.CanonicalName()+p.Extras)
		}
	}
	slices.Sort(blank.With)
	return blank
}

// Approved returns the release that runs for the request, or nil. That is the one that was approved for the same
// words, or else the first of the same packages: a version that was edited by hand is only an update.
func (r *Request) Approved(pins *lock.Server) *lock.Release {
	if pins == nil {
		return nil
	}
	wanted := r.newRelease()
	var first *lock.Release
	for _, release := range pins.Releases {
		switch {
		case release.Registry != wanted.Registry, release.Package != wanted.Package:
		case !slices.Equal(release.With, wanted.With):
		case slices.Contains(release.For, r.Spec()):
			return release
		case first == nil:
			first = release
		}
	}
	return first
}

// Departure is for a launch that is about to start as it is written again. It warns if that names another version than
// has run, as after update --to, and is "" otherwise.
func (r *Request) Departure(approved *lock.Release) string {
	if approved == nil || r.Main.Exact == "" || r.Main.Exact == approved.Version {
		return ""
	}
	return "its entry asks for " + r.Spec() + ", which starts from now on; to keep the approved " + approved.Version +
		", write that version there"
}

// AsksForAnother reports whether the launch was edited to ask for another version than the approved one. It is false
// for one that takes whichever version there is.
func (r *Request) AsksForAnother(approved *lock.Release) bool {
	switch {
	case slices.Contains(approved.For, r.Spec()):
		return false
	case r.Main.Exact != "":
		return r.Main.Exact != approved.Version
	}
	return r.Main.Version != "" && r.Main.Version != "latest"
}
