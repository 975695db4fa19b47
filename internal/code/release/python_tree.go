package release

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// A line of a Python release has the SHA-256 of each wheel that may be installed for the package. The main package's
// line also says which is the oldest Python that the tree was resolved for:
//
//	notes-mcp 1.0 python>=3.10 sha256:48543c…
const oldestPythonMark = "python>="

// A pylockPackage is a package in a pylock.toml.
type pylockPackage struct {
	Name, Version, Marker string
	Wheels                []wheel
}

type wheel struct {
	URL, Path string
	Uploaded  time.Time `toml:"upload-time"`
	Hashes    struct{ SHA256 string }
}

// published is when the first wheel was uploaded, or zero.
func (p pylockPackage) published() (first time.Time) {
	for _, w := range p.Wheels {
		if first.IsZero() || w.Uploaded.Before(first) {
			first = w.Uploaded
		}
	}
	return first
}

var foreignPlatform = lazy.Regexp(`-(ios|android|pyodide)_[^-]*$|_(i686|armv\dl|ppc64\w*|s390x|riscv64)\.whl$`)

// isForeign holds for a wheel of a platform for which mcptack is not released.
func (w wheel) isForeign() bool {
	isUsual := runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64"
	return isUsual && foreignPlatform().MatchString(cmp.Or(w.URL, w.Path))
}

func (p pylockPackage) part() (lock.Part, error) {
	if len(p.Wheels) == 0 {
		return lock.Part{}, Unfreezable("one of its packages does not come as a wheel from an index")
	}
	wheels := slices.DeleteFunc(slices.Clone(p.Wheels), wheel.isForeign)
	if len(wheels) == 0 {
		wheels = p.Wheels
	}
	var hashes []string
	for _, w := range wheels {
		if w.Hashes.SHA256 == "" {
			return lock.Part{}, quote.Errorf("uv gave no SHA-256 for a wheel of %s; install a later uv, "+
				"or have the index list such hashes", quote.Words(p.Name))
		}
		hashes = append(hashes, "sha256:"+w.Hashes.SHA256)
	}
	slices.Sort(hashes)
	return lock.Part{Place: p.Name, Version: p.Version, Hashes: slices.Compact(hashes), Condition: p.Marker}, nil
}

// requirementsOf writes a release as a requirements file. It must have passed checkPythonTree.
func requirementsOf(release *lock.Release) string {
	var file strings.Builder
	for _, part := range release.Tree {
		file.WriteString(part.Place + "==" + part.Version)
		if part.Condition != "" {
			file.WriteString(" ; " + part.Condition)
		}
		file.WriteString(" --hash=" + strings.Join(part.Hashes, " --hash=") + "\n")
	}
	return file.String()
}

var (
	pythonName   = lazy.Regexp(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	pythonHashes = lazy.Regexp(`^sha256:[0-9a-f]{64}( sha256:[0-9a-f]{64})*$`)
	pythonMark   = lazy.Regexp(`^` + oldestPythonMark + `(3\.\d+(?:\.\d+)?)$`)
	// pythonVersion matches the normal form of PEP 440.
	pythonVersion = lazy.Regexp(
		`^(\d+!)?\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[a-z0-9]+(\.[a-z0-9]+)*)?$`)
	// Outside its quotes a condition has no dash, and inside them none after a space, so it can hold no option.
	pythonCondition = lazy.Regexp(`^([\w ().<>=!~]|'( *[\w.*+,!][\w.*+,!-]*)* *'|"( *[\w.*+,!][\w.*+,!-]*)* *")*$`)
	pythonSpec      = lazy.Regexp(`^[A-Za-z0-9][\w.-]* *(\[[\w,. -]*\])? *(@ *\w[\w.!+-]*|[(=<>~!][\w=<>~!.,*+() ]+)?$`)
	nameSeparators  = lazy.Regexp(`[-_.]+`)
)

func normalName(name string) string {
	return nameSeparators().ReplaceAllString(strings.ToLower(name), "-")
}

// checkPythonTree makes sure that no word of a release can be an option, a path or an address to uv. It returns
// the oldest Python that the release is for.
func checkPythonTree(release *lock.Release) (oldest string, err error) {
	for _, part := range release.Tree {
		isSound := pythonName().MatchString(part.Place) && pythonVersion().MatchString(part.Version) &&
			pythonHashes().MatchString(strings.Join(part.Hashes, " ")) && pythonCondition().MatchString(part.Condition)
		if !isSound {
			return "", quote.Errorf("the release's line for %.80q is not that of a hashed Python package; "+
				"restore the lock, or freeze the server again", quote.Words(part.Place))
		}
		if part.Place == normalName(release.Package) && part.Version == release.Version {
			oldest = firstMatch(pythonMark(), strings.Join(part.Marks, " "))
		}
	}
	if oldest == "" {
		return "", fmt.Errorf("the release's tree lacks %s %.80q or its oldest Python; "+
			"restore the lock, or freeze the server again", release.Package, release.Version)
	}
	return oldest, nil
}

// checkPythonLine fails unless uv can be given the launch's packages as they are, and they are all that it runs.
func checkPythonLine(r *Request) error {
	for _, p := range r.Line.Packages {
		requirement, condition, _ := strings.Cut(p.Spec, ";")
		if !pythonSpec().MatchString(strings.TrimSpace(requirement)) || !pythonCondition().MatchString(condition) {
			return Unfreezable("it names a package in a way that is not a name and a version")
		}
	}
	if r.Main.Option == "" && interpreterName().MatchString(r.Main.Name) { // to uvx, this is no package
		return Unfreezable("it runs a script or an interpreter, and not a program of its package")
	}
	if len(optionValues(r, "--system-site-packages")) > 0 {
		return Unfreezable("its option --system-site-packages can bring in other code")
	}
	return nil
}

var interpreterName = lazy.Regexp(`(?i)^(c?pythonw?|pypy|graalpy)[\d.]*t?$|\.py$`)
