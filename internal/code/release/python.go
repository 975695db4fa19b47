package release

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// python freezes the launches of uvx and pipx, both through uv. It takes wheels only, since building a source archive
// runs its code. Once a package is in an environment, that environment's Python is started only as the server: a
// package can hook its start-up with a .pth file.
type python struct{}

// venvFolder is the virtual environment in a release's folder.
const venvFolder = "venv"

// versions lists those that the launch allows, and then the later ones that its specifier keeps out.
func (python) versions(ctx context.Context, r *Request) ([]Published, error) {
	u, err := openUV(ctx, r)
	if err != nil {
		return nil, err
	}
	defer u.close()
	wanted := specifier(r.Main)
	allowed, err := u.newestVersions(ctx, wanted)
	if err != nil {
		return nil, err
	}
	var later []pylockPackage
	if wanted != "" {
		later, err = u.newestVersions(ctx, ">"+withoutLocalPart(allowed[0].Version))
		if err != nil && !errors.Is(err, errNoSolution) {
			return nil, err
		}
	}
	var all []Published
	for _, p := range slices.Backward(allowed) {
		all = append(all, Published{Version: p.Version, At: p.published(), Allowed: true})
	}
	for _, p := range slices.Backward(later) {
		all = append(all, Published{Version: p.Version, At: p.published()})
	}
	return all, nil
}

func (python) resolve(ctx context.Context, r *Request, choice Choice) (*lock.Release, error) {
	u, err := openUV(ctx, r)
	if err != nil {
		return nil, err
	}
	defer u.close()
	if choice == (Choice{}) {
		if err := u.checkNoLocalTool(ctx); err != nil {
			return nil, err
		}
	}
	packages, oldest, err := u.resolve(ctx, choice)
	if err != nil {
		return nil, err
	}
	release := r.newRelease()
	for _, p := range packages {
		part, err := p.part()
		if err != nil {
			return nil, err
		}
		part.Condition = withoutOldest(part.Condition, oldest)
		if p.Name == u.main {
			release.Version, part.Marks = p.Version, []string{oldestPythonMark + oldest}
		}
		release.Tree = append(release.Tree, part)
	}
	slices.SortStableFunc(release.Tree, func(a, b lock.Part) int { return strings.Compare(a.Place, b.Place) })
	_, err = checkPythonTree(release)
	return release, err
}

// withoutOldest takes out of a condition what uv puts on every line, and the main package's mark says once.
func withoutOldest(condition, oldest string) string {
	always := "python_full_version >= '" + oldest + "'"
	if condition == always {
		return ""
	}
	return strings.ReplaceAll(condition, always+" and ", "")
}

var yanked = lazy.Regexp("` is (yanked.*)")

func (python) facts(ctx context.Context, r *Request, release *lock.Release) (Facts, error) {
	if _, err := checkPythonTree(release); err != nil {
		return Facts{}, err
	}
	u, err := openUV(ctx, r)
	if err != nil {
		return Facts{}, err
	}
	defer u.close()
	found, err := u.pick(ctx, "=="+release.Version)
	return Facts{Published: found.published(), Deprecated: firstMatch(yanked(), u.log)}, err
}

func (python) fetch(ctx context.Context, r *Request, release *lock.Release, dir string) error {
	oldest, err := checkPythonTree(release)
	if err != nil {
		return err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	u, err := openUV(ctx, r)
	if err != nil {
		return err
	}
	defer u.close()
	// These are for choosing versions, and the choice is made.
	u.env = append(u.env, "UV_OVERRIDE", "UV_CONSTRAINT", "UV_EXCLUDE", "UV_EXCLUDE_NEWER")
	if isOlderPython(u.version, oldest) {
		if u.isPythonChosen {
			return fmt.Errorf("%s %s was frozen for Python %s, and --python or UV_PYTHON asks for %s; "+
				"ask for a later one", release.Package, release.Version, oldest, u.version)
		}
		u.python = ">=" + oldest
	}
	venv := filepath.Join(dir, venvFolder)
	err = u.install(ctx, release, venv)
	// A Python that is newer than a release may have no wheels in it.
	if older := newestPythonWithWheels(u.log); err != nil && older != "" && !u.isPythonChosen {
		u.python = older
		err = u.install(ctx, release, venv)
	}
	return err
}

func (python) runScripts(context.Context, *Request, *lock.Release, string) error { return nil }

var (
	wheelTagsHint = lazy.Regexp(`only found wheels for .* with the following Python .*`)
	cpythonTag    = lazy.Regexp(`\bcp3(\d+)`)
	offlineHint   = lazy.Regexp(`network was disabled|Network connectivity is disabled`)
	hashMismatch  = lazy.Regexp("Hash mismatch for `([\\w.=!+-]+)`")
)

// newestPythonWithWheels reads uv's hint about a package that has wheels only for other versions of Python.
func newestPythonWithWheels(log string) string {
	newest := 0
	for _, match := range cpythonTag().FindAllStringSubmatch(wheelTagsHint().FindString(log), -1) {
		minor, _ := strconv.Atoi(match[1])
		newest = max(newest, minor)
	}
	if newest == 0 {
		return ""
	}
	return fmt.Sprint("3.", newest)
}

// install makes a new environment that holds the release.
func (u *uv) install(ctx context.Context, release *lock.Release, venv string) error {
	if err := u.makeVenv(ctx, venv); err != nil {
		return err
	}
	interpreter, err := basePython(venv)
	if err != nil {
		return err
	}
	if err := writeFile(u.scratch, "approved.txt", requirementsOf(release)); err != nil {
		return err
	}
	args := slices.Concat([]string{"pip", "install", "-r", filepath.Join(u.scratch, "approved.txt"), "--python", venv,
		"--require-hashes", "--verify-hashes", "--no-deps", "--only-binary=:all:", "--link-mode=copy",
		"--no-compile-bytecode"}, u.indexOptions())
	// uv doesn't check its cache against the hashes again, and shares those files with the environments of uvx.
	_, err = u.run(ctx, append(args, "--no-cache")...)
	if err != nil && offlineHint().MatchString(u.log) {
		return errors.New("uv is set to be offline, and does not check its cache against the lock's hashes; " +
			"take --offline or UV_OFFLINE away until the release is fetched, or name its wheels with --find-links")
	}
	if name := firstMatch(hashMismatch(), u.log); err != nil && name != "" {
		return quote.Errorf("the index's wheel of %s does not match the hash in the lock, so it was replaced or "+
			"damaged; ask whoever runs the index", quote.Words(name))
	}
	if err != nil {
		return err
	}
	// Without bytecode every start is slow. -I and -S keep the packages from running, and a source file that doesn't
	// compile is no reason to fail.
	_, _ = runInstaller(ctx, u.scratch, nil, interpreter,
		"-I", "-S", "-m", "compileall", "-qq", "-f", "-j0", "--invalidation-mode=checked-hash", "-s", venv,
		filepath.Join(venv, venvLibrary()))
	return ctx.Err()
}
