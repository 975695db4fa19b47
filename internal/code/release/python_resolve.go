package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// oldestMinor is that of Python 3.10, the oldest that the MCP SDK runs on. A release reaches back to it if it can.
const oldestMinor = 10

// compile has uv resolve the requirements. It asks for a pylock.toml, which has a hash and a time for every wheel.
// uv prefers the versions of the answer before, until clearOutput is called.
func (u *uv) compile(ctx context.Context, requirements []string, options ...string) ([]pylockPackage, error) {
	if err := writeFile(u.scratch, "wanted.in", strings.Join(requirements, "\n")); err != nil {
		return nil, err
	}
	args := slices.Concat([]string{"pip", "compile", filepath.Join(u.scratch, "wanted.in"), "-o", u.outputFile(),
		"--format=pylock.toml", "--generate-hashes", "--only-binary=:all:", "--python", u.venv},
		u.indexOptions(), options)
	if u.needed != "" && !slices.Contains(options, "--universal") {
		args = append(args, "--python-version", u.needed)
	}
	if err := u.runRefreshed(ctx, args); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(u.outputFile())
	if err != nil {
		return nil, err
	}
	var answer struct{ Packages []pylockPackage }
	if toml.Unmarshal(text, &answer) != nil { // the error could quote an index's address
		return nil, errors.New("the pylock.toml that uv wrote cannot be read; install a later uv")
	}
	return answer.Packages, nil
}

// runRefreshed has the first command of a job pass over uv's cache, so that it sees what was published a moment ago.
func (u *uv) runRefreshed(ctx context.Context, args []string) error {
	if !u.isRefreshed {
		u.isRefreshed = true
		_, err := u.run(ctx, append(args, "--refresh")...)
		isOffline := strings.Contains(u.log, "cannot be used with")
		if !isOffline {
			return err
		}
	}
	_, err := u.run(ctx, args...)
	return err
}

func (u *uv) outputFile() string { return filepath.Join(u.scratch, "pylock.toml") }

func (u *uv) clearOutput() { _ = os.Remove(u.outputFile()) }

var neededMinor = lazy.Regexp(`(?:requires|depends on) Python ?>= ?(3\.\d+(?:\.\d+)?)`)

// choose is compile with the launch's say in the choice. Like uvx, it turns to a later Python if nothing fits this one.
func (u *uv) choose(ctx context.Context, requirements []string, options ...string) ([]pylockPackage, error) {
	for {
		packages, err := u.compile(ctx, requirements, append(u.options(choiceOptions), options...)...)
		needed := firstMatch(neededMinor(), u.log)
		isLater := needed != "" && isOlderPython(cmp.Or(u.needed, u.version), needed)
		if !errors.Is(err, errNoSolution) || !isLater || u.isPythonChosen || slices.Contains(options, "--universal") {
			return packages, err
		}
		u.needed = needed
	}
}

// pick returns the version of the main package that uv takes for a specifier, whatever it depends on.
func (u *uv) pick(ctx context.Context, specifier string) (pylockPackage, error) {
	u.clearOutput()
	packages, err := u.choose(ctx, []string{u.main + specifier}, "--no-deps")
	if err != nil {
		return pylockPackage{}, err
	}
	return u.mainOf(packages)
}

func (u *uv) mainOf(packages []pylockPackage) (pylockPackage, error) {
	for _, p := range packages {
		if p.Name == u.main && pythonVersion().MatchString(p.Version) {
			return p, nil
		}
	}
	return pylockPackage{}, Unfreezable("uv's settings take its package from elsewhere than an index")
}

// newestVersions lists the newest few versions that fit a specifier, newest first. uv has no command that lists
// versions, so it is asked again and again for the one below the last. All but the first answer come from its cache.
func (u *uv) newestVersions(ctx context.Context, specifier string) ([]pylockPackage, error) {
	const most = 20
	var found []pylockPackage
	for below := specifier; len(found) < most; {
		p, err := u.pick(ctx, below)
		if errors.Is(err, errNoSolution) && len(found) > 0 {
			break
		}
		if err != nil {
			return nil, err
		}
		found = append(found, p)
		below = strings.TrimPrefix(specifier+",<"+withoutLocalPart(p.Version), ",")
	}
	return found, nil
}

// withoutLocalPart takes off an end such as "+cpu", which a comparison may not have.
func withoutLocalPart(version string) string {
	public, _, _ := strings.Cut(version, "+")
	return public
}

// resolve returns the packages for every platform, and the oldest Python that they are for. It resolves for this
// machine first, so that the universal answer gives this machine just what the launch would.
func (u *uv) resolve(ctx context.Context, choice Choice) (packages []pylockPackage, oldest string, err error) {
	wanted := specifier(u.r.Main)
	if choice.Version != "" {
		version := launch.ParsePackage(launch.PyPI, "a=="+choice.Version).Exact
		if version == "" {
			return nil, "", fmt.Errorf("%q is not a version of a Python package", choice.Version)
		}
		wanted = "==" + version
	}
	aged := ageLimit{uv: u, before: choice.Before}
	own, err := aged.choose(ctx, u.requirements(wanted))
	if err != nil {
		return nil, "", u.unfreezableOr(err)
	}
	main, err := u.mainOf(own)
	if err != nil {
		return nil, "", err
	}
	for _, oldest = range u.olderPythons() {
		packages, err = aged.choose(ctx, u.requirements("=="+main.Version), "--universal", "--python-version", oldest)
		if !errors.Is(err, errNoSolution) {
			break
		}
	}
	return packages, oldest, u.unfreezableOr(err)
}

var noWheels = lazy.Regexp("Wheels are required for `([\\w.-]+)`")

func (u *uv) unfreezableOr(err error) error {
	if name := firstMatch(noWheels(), u.log); errors.Is(err, errNoSolution) && name != "" {
		return Unfreezable("the package " + name + " has no wheel, and building it would run its code")
	}
	return err
}

// checkNoLocalTool fails if uvx would run what "uv tool install" took from a folder, a file or a repository. The
// index's package of that name may be a stranger's.
func (u *uv) checkNoLocalTool(ctx context.Context) error {
	if isPipx(u.r) || u.r.Main.Version == "latest" || len(optionValues(u.r, "--isolated")) > 0 {
		return nil
	}
	tools, err := u.run(ctx, "tool", "dir")
	if err != nil {
		return err
	}
	type requirement struct{ Directory, Editable, Path, Git, URL string }
	var receipt struct {
		Tool struct{ Requirements []requirement }
	}
	text, _ := os.ReadFile(filepath.Join(strings.TrimSpace(string(tools)), u.main, "uv-receipt.toml"))
	_ = toml.Unmarshal(text, &receipt) // uvx passes over a tool with no readable receipt
	if slices.ContainsFunc(receipt.Tool.Requirements, func(r requirement) bool { return r != requirement{} }) {
		return Unfreezable("it runs a copy that `uv tool install` took from elsewhere than an index")
	}
	return nil
}

// olderPythons lists the versions of Python that a release could reach back to, oldest first. The last two are
// the one in use, without its patch number and with it.
func (u *uv) olderPythons() []string {
	own := parsePython(cmp.Or(u.needed, u.version))
	var versions []string
	for minor := min(oldestMinor, own.minor); minor <= own.minor; minor++ {
		versions = append(versions, fmt.Sprint("3.", minor))
	}
	return append(versions, fmt.Sprintf("3.%d.%d", own.minor, own.patch))
}

func (u *uv) requirements(ofMain string) []string {
	requirements := []string{u.main + u.r.Main.Extras + ofMain}
	for _, p := range u.r.Line.Packages[1:] {
		line := p.Name + p.Extras + specifier(p)
		if _, condition, ok := strings.Cut(p.Spec, ";"); ok {
			line += " ;" + condition
		}
		requirements = append(requirements, line)
	}
	return requirements
}

// specifier is a package's version as pip would write it. uvx also takes "@1.0" and "@latest".
func specifier(p launch.Package) string {
	switch {
	case p.Version == "", p.Version == "latest":
		return ""
	case strings.ContainsAny(p.Version[:1], "=<>~!"):
		return p.Version
	}
	return "==" + p.Version
}

// ageLimit leaves out what was published too lately. uv's own limit would also leave out all that has no date, such as
// local wheels, so it is set only for the packages that turn out to need it.
type ageLimit struct {
	*uv
	before time.Time
	limits []string
}

func (a *ageLimit) choose(ctx context.Context, requirements []string, options ...string) ([]pylockPackage, error) {
	for {
		packages, err := a.uv.choose(ctx, requirements, slices.Concat(options, a.limits)...)
		if errors.Is(err, errNoSolution) && strings.Contains(a.log, "exclude-newer") && len(a.limits) > 0 {
			err = fmt.Errorf("it needs a package that is younger than --min-age; wait, or give a shorter one: %w", err)
		}
		if err != nil || a.before.IsZero() {
			return packages, err
		}
		known := len(a.limits)
		for _, p := range packages {
			limit := "--exclude-newer-package=" + p.Name + "=" + a.before.UTC().Format(time.RFC3339)
			if a.isTooYoung(p) && !slices.Contains(a.limits, limit) {
				a.limits = append(a.limits, limit)
			}
		}
		if len(a.limits) == known {
			return packages, nil
		}
	}
}

// isTooYoung also holds for an old version with a new wheel. It doesn't for a new version that was asked for.
func (a *ageLimit) isTooYoung(p pylockPackage) bool {
	isAskedFor := p.Name == a.main || slices.ContainsFunc(a.r.Line.Packages, func(asked launch.Package) bool {
		return asked.Exact != "" && normalName(asked.Name) == p.Name
	})
	if isAskedFor && p.published().After(a.before) {
		return false
	}
	return slices.ContainsFunc(p.Wheels, func(w wheel) bool { return w.Uploaded.After(a.before) })
}
