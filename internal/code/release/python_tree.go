package release

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// A line of a Python release has the whole SHA-256 of each wheel. A package with many wheels has one word for them
// all, with the first 128 bits of each hash in base64: "sha256/128:AAAA,BBBB".
const (
	wholeHash       = "sha256:"
	shortHashes     = "sha256/128:"
	mostWholeHashes = 3
)

// A reach says what a tree was resolved for. The main package's marks hold it: "python>=3.10", and for a tree that
// holds for one platform and that one Python, "only=linux/amd64".
type reach struct{ oldest, platform string }

const thisPlatform = runtime.GOOS + "/" + runtime.GOARCH

var reachMarks = lazy.Regexp(`^python>=(3\.\d+(?:\.\d+)?)(?: only=(\w+/\w+))?$`)

func (r reach) marks() []string {
	if r.platform == "" {
		return []string{"python>=" + r.oldest}
	}
	return []string{"python>=" + r.oldest, "only=" + r.platform}
}

// pinned is a package in a pylock.toml.
type pinned struct {
	Name, Version, Marker string
	Wheels                []wheel
}

type wheel struct {
	URL, Path string
	Uploaded  time.Time `toml:"upload-time"`
	Hashes    struct{ SHA256 string }
}

// published is when the first wheel was uploaded, or zero.
func (p pinned) published() (first time.Time) {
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

func (p pinned) part() (lock.Part, error) {
	if len(p.Wheels) == 0 {
		return lock.Part{}, Unfreezable("one of its packages does not come as a wheel from an index")
	}
	wheels := slices.DeleteFunc(slices.Clone(p.Wheels), wheel.isForeign)
	if len(wheels) == 0 {
		wheels = p.Wheels
	}
	var whole, short []string
	for _, w := range wheels {
		if w.Hashes.SHA256 == "" {
			return lock.Part{}, quote.Errorf("uv gave no SHA-256 for a wheel of %s; install a later uv, "+
				"or have the index list such hashes", quote.Words(p.Name))
		}
		whole, short = append(whole, wholeHash+w.Hashes.SHA256), append(short, shorten(w.Hashes.SHA256))
	}
	slices.Sort(whole)
	slices.Sort(short)
	part := lock.Part{Place: p.Name, Version: p.Version, Hashes: slices.Compact(whole), Condition: p.Marker}
	if len(part.Hashes) > mostWholeHashes {
		part.Hashes = []string{shortHashes + strings.Join(slices.Compact(short), ",")}
	}
	return part, nil
}

// shorten returns "" for what is no SHA-256.
func shorten(hash string) string {
	sum, err := hex.DecodeString(hash)
	if err != nil || len(sum) != 32 {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

// hashedRequirements writes a release for uv to install. uv needs whole hashes, so the index is asked for those of the
// packages that have short ones, and only those that begin as the lock says are kept.
func (u *uv) hashedRequirements(ctx context.Context, release *lock.Release) (string, error) {
	var lines, toAsk []string
	approved := map[string][]string{}
	for _, part := range release.Tree {
		exact := part.Place + "==" + part.Version
		line := exact
		if part.Condition != "" {
			line += " ; " + part.Condition
		}
		if short, isShort := strings.CutPrefix(part.Hashes[0], shortHashes); isShort {
			toAsk, approved[exact] = append(toAsk, line), strings.Split(short, ",")
		} else {
			lines = append(lines, line+" --hash="+strings.Join(part.Hashes, " --hash="))
		}
	}
	if len(toAsk) == 0 {
		return strings.Join(lines, "\n"), nil
	}
	u.forget()
	u.isRefreshed = false
	packages, err := u.compile(ctx, toAsk, "--no-deps")
	if err != nil {
		return "", err
	}
	for _, p := range packages {
		exact, hashes := p.Name+"=="+p.Version, ""
		for _, w := range p.Wheels {
			if slices.Contains(approved[exact], shorten(w.Hashes.SHA256)) {
				hashes += " --hash=" + wholeHash + w.Hashes.SHA256
			}
		}
		if hashes == "" {
			return "", replacedWheel(exact)
		}
		lines = append(lines, exact+hashes)
	}
	return strings.Join(lines, "\n"), nil
}

var (
	pythonName   = lazy.Regexp(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	pythonHashes = lazy.Regexp(`^(sha256:[0-9a-f]{64}( sha256:[0-9a-f]{64})*|sha256/128:[\w-]{22}(,[\w-]{22})*)$`)
	// Outside its quotes a condition has no dash, and inside them none after a space, so it can hold no option.
	pythonCondition = lazy.Regexp(`^([\w ().<>=!~]|'( *[\w.*+,!][\w.*+,!-]*)* *'|"( *[\w.*+,!][\w.*+,!-]*)* *")*$`)
	pythonSpec      = lazy.Regexp(`^[A-Za-z0-9][\w.-]* *(\[[\w,. -]*\])? *(@ *\w[\w.!+-]*|[(=<>~!][\w=<>~!.,*+() ]+)?$`)
	nameSeparators  = lazy.Regexp(`[-_.]+`)
)

func normalName(name string) string {
	return nameSeparators().ReplaceAllString(strings.ToLower(name), "-")
}

// checkPythonTree makes sure that no word of a release can be an option, a path or an address to uv.
func checkPythonTree(release *lock.Release) (reach, error) {
	var marks []string
	for _, part := range release.Tree {
		isSound := pythonName().MatchString(part.Place) && pythonVersion().MatchString(part.Version) &&
			pythonHashes().MatchString(strings.Join(part.Hashes, " ")) && pythonCondition().MatchString(part.Condition)
		if !isSound {
			return reach{}, quote.Errorf("the release's line for %.80q is not that of a hashed Python package; "+
				"restore the lock, or freeze the server again", quote.Words(part.Place))
		}
		if part.Place == normalName(release.Package) && part.Version == release.Version {
			marks = reachMarks().FindStringSubmatch(strings.Join(part.Marks, " "))
		}
	}
	if marks == nil {
		return reach{}, fmt.Errorf("the release's tree lacks %s %.80q or its oldest Python; "+
			"restore the lock, or freeze the server again", release.Package, release.Version)
	}
	return reach{oldest: marks[1], platform: marks[2]}, nil
}

// checkPythonLine fails unless uv can be given the launch's packages as they are, and they are all that it runs.
func checkPythonLine(r *Request) error {
	for _, p := range r.Line.Packages {
		requirement, condition, _ := strings.Cut(p.Spec, ";")
		if !pythonSpec().MatchString(strings.TrimSpace(requirement)) || !pythonCondition().MatchString(condition) {
			return Unfreezable("it names a package in a way that is not a name and a version")
		}
	}
	if r.Main.Option == "" && isInterpreter().MatchString(r.Main.Name) { // to uvx, this is no package
		return Unfreezable("it runs a script or an interpreter, and not a program of its package")
	}
	if len(optionValues(r, "--system-site-packages")) > 0 {
		return Unfreezable("its option --system-site-packages can bring in other code")
	}
	return nil
}

var isInterpreter = lazy.Regexp(`(?i)^(c?pythonw?|pypy|graalpy)[\d.]*t?$|\.py$`)
