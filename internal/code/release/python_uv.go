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

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// A uv runs uv for one job, with the settings that the launch's runner would have.
type uv struct {
	r            *Request
	program, dir string
	env          []string
	// main is the server's package, by the name that uv gives it.
	main string
	// python is how uv is asked for an interpreter, and isPythonChosen is set if the launch or a variable names it.
	python         string
	isPythonChosen bool
	// venv is an environment of that interpreter with nothing in it yet, and version is the interpreter's.
	venv, version string
	// needed, if set, is the later version of Python that the package turned out to need.
	needed      string
	scratch     string
	isRefreshed bool
	// log is what uv's last command printed beside its result.
	log string
}

// The runner's options that are passed on, by what they are about. Those that choose an index have a role.
const (
	generalOptions = `--config-file --no-config --cache-dir --offline --native-tls --system-certs --allow-insecure-host
		--trusted-host`
	pythonOptions = `--managed-python --no-managed-python --no-python-downloads --python-preference`
	indexOptions  = `--index -i --index-url --default-index --extra-index-url -f --find-links --no-index
		--index-strategy --keyring-provider --torch-backend`
	choiceOptions = `--prerelease --prerelease-package --pre --resolution --fork-strategy --exclude-newer
		--exclude-newer-package`
)

// entryVariable matches the variables of an entry that uv gets. The others are the server's.
var entryVariable = lazy.Regexp(`^(UV_\w+|SSL_(CERT_FILE|CERT_DIR|CLIENT_CERT)|NETRC|(?i:(https?|all|no)_proxy))=`)

// unsetVariables would change what is installed, or where, or that would run a package's code.
var unsetVariables = strings.Fields(`UV_COMPILE_BYTECODE UV_NO_VERIFY_HASHES UV_REQUIRE_HASHES UV_SYSTEM_PYTHON
	UV_VENV_SEED UV_VENV_CLEAR UV_VENV_RELOCATABLE UV_NO_PROJECT UV_NO_PROGRESS UV_WORKING_DIR
	UV_NO_BUILD UV_NO_BINARY`)

func openUV(ctx context.Context, r *Request) (*uv, error) {
	if err := checkPythonLine(r); err != nil {
		return nil, err
	}
	u := &uv{r: r, program: findUV(r), dir: pythonWorkDir(r), main: normalName(r.Main.Name)}
	if u.program == "" {
		return nil, fmt.Errorf("uv is needed to fetch %s, and is not on PATH; install uv", r.Main.Name)
	}
	for _, variable := range r.Endpoint.Env {
		if entryVariable().MatchString(variable) {
			u.env = append(u.env, variable)
		}
	}
	if isPipx(r) {
		u.env = append(u.env, pipSettings(r.Endpoint.Env)...)
	}
	u.env = slices.Concat(u.env, unsetVariables, []string{"UV_NO_WRAP=1"})
	var err error
	if u.scratch, err = os.MkdirTemp("", "mcptack-uv-"); err != nil {
		return nil, err
	}
	if err := u.findPython(ctx); err != nil {
		u.close()
		return nil, err
	}
	return u, nil
}

func (u *uv) close() { _ = os.RemoveAll(u.scratch) }

// findUV also looks beside the runner, since an agent with a short PATH is given the runner's whole path.
func findUV(r *Request) string {
	return cmp.Or(
		findProgram("uv", os.Getenv("PATH")),
		findProgram("uv", filepath.Dir(r.Runner[0])),
		findProgram("uv", r.getenv("PATH")))
}

// chosenPython returns the interpreter that the launch asks for, or "".
func chosenPython(r *Request) string {
	for _, option := range slices.Backward(r.Line.Options) {
		if option.Role == launch.ChoosesPython {
			return option.Value
		}
	}
	if isPipx(r) {
		return cmp.Or(r.getenv("PIPX_DEFAULT_PYTHON"), r.getenv("UV_PYTHON"))
	}
	return r.getenv("UV_PYTHON")
}

func (u *uv) findPython(ctx context.Context) error {
	// Like uvx, we take the user's settings and no project's. This file ends uv's search for the latter.
	if err := writeFile(u.scratch, "uv.toml", ""); err != nil {
		return err
	}
	u.python = chosenPython(u.r)
	u.isPythonChosen = u.python != ""
	if !u.isPythonChosen {
		pin, _ := u.run(ctx, "python", "pin", "--global") // it fails if there is none
		first, _, _ := strings.Cut(string(pin), "\n")
		u.python = cmp.Or(strings.TrimSpace(first), ">=3.8")
	}
	return u.makeVenv(ctx, filepath.Join(u.scratch, venvFolder))
}

// A python3 is the version of an interpreter.
type python3 struct{ minor, patch int }

func parsePython(version string) (p python3) {
	_, _ = fmt.Sscanf(version, "3.%d.%d", &p.minor, &p.patch) // the patch number may be missing
	return p
}

func isOlderPython(version, than string) bool {
	a, b := parsePython(version), parsePython(than)
	return a.minor < b.minor || a.minor == b.minor && a.patch < b.patch
}

func (u *uv) makeVenv(ctx context.Context, venv string) error {
	if err := os.RemoveAll(venv); err != nil {
		return err
	}
	args := []string{"venv", venv, "--no-project", "--relocatable", "--python=" + u.python}
	if _, err := u.run(ctx, append(args, u.options(pythonOptions)...)...); err != nil {
		return err
	}
	u.venv, u.version = venv, venvSetting(venv, "version_info")
	return nil
}

// options returns those of the runner's options that are among the names.
func (u *uv) options(names string) []string {
	var passed []string
	for _, option := range u.r.Line.Options {
		switch {
		case !slices.Contains(strings.Fields(names), option.Name):
		case option.Value == "":
			passed = append(passed, option.Name)
		default:
			passed = append(passed, option.Name+"="+option.Value)
		}
	}
	return passed
}

func (u *uv) indexOptions() []string {
	options := u.options(indexOptions)
	if slices.Contains(u.env, noIndex) && !slices.Contains(options, "--no-index") {
		options = append(options, "--no-index")
	}
	return options
}

func (u *uv) run(ctx context.Context, args ...string) (out []byte, err error) {
	fixed := []string{"--project", u.scratch, "--no-progress", "--color=never"}
	out, u.log, err = runLogged(ctx, u.dir, u.env, u.program, slices.Concat(args, fixed, u.options(generalOptions))...)
	if err != nil && ctx.Err() == nil {
		err = u.explain(args[0], err)
	}
	return out, err
}

var (
	address    = lazy.Regexp(`\b(https?|file)://[^\s` + "`" + `]*[^\s` + "`" + `).,:]`)
	complaint  = lazy.Regexp(`(?s)(?:^|\n)\s*(?:error:|×)(.*)`)
	decoration = lazy.Regexp(`(?m)^\s*(?:cause:|Caused by:|[├╰]─▶)`)
)

// errNoSolution is uv's answer when the index has nothing that fits.
var errNoSolution = errors.New("no release fits")

// explain words uv's failure anew, without the address of any index: its host, login and path may all be secret.
func (u *uv) explain(command string, err error) error {
	said := firstMatch(complaint(), u.log)
	said = decoration().ReplaceAllString(address().ReplaceAllString(said, "the index"), ":")
	said = strings.ReplaceAll(strings.Join(strings.Fields(said), " "), " :", ":")
	words := quote.Words(fmt.Sprintf("%.600s", u.r.Endpoint.Secrets().Mask(said)))
	switch {
	case strings.Contains(said, "No solution found"):
		return quote.Errorf("%w: uv says: %s", errNoSolution, words)
	case command == "venv" && strings.Contains(said, "Failed to download"):
		return fmt.Errorf("uv has no Python %s, and cannot download one; install it", u.python)
	case strings.Contains(said, "error sending request"):
		return quote.Errorf("uv cannot reach the index (%s); try again when it can be reached", words)
	case strings.Contains(said, "unexpected argument"), strings.Contains(said, "'--format"):
		return quote.Errorf("uv is too old (%s); install a later one", words)
	case said == "":
		return quote.Edit(err, func(text string) string { return address().ReplaceAllString(text, "the index") })
	}
	return quote.Errorf("uv failed: %s", words)
}
