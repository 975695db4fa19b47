// Package testkit runs mcptack, servers and agents for tests, away from the real home folder and environment.
//
// A package that uses it has
//
//	func TestMain(m *testing.M) { testkit.Main(m) }
package testkit

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockdocker"
)

const mockArgument = "serve-mock"

// toolEnv is the environment that the tests were started with. Only build tools, such as go and npm, ever see it.
var toolEnv []string

// Main clears the environment, points HOME at an empty folder, and runs the tests and then the cleanups.
// It also lets the test binary stand in as a scripted server, and as the docker client.
func Main(m *testing.M, cleanups ...func()) {
	if len(os.Args) >= 3 && os.Args[1] == mockArgument {
		mock.ServeStdio(os.Args[2])
		os.Exit(0)
	}
	if len(os.Args) >= 5 && os.Args[1] == dockerArgument {
		os.Exit(mockdocker.Main(os.Args[2], os.Args[3], os.Args[4], os.Args[5:]))
	}
	home, err := os.MkdirTemp("", "mcptack-home-")
	if err != nil {
		panic(err)
	}
	toolEnv = os.Environ()
	vars := baseVars(home)
	os.Clearenv()
	for name, value := range vars {
		_ = os.Setenv(name, value)
	}
	code := m.Run()
	for _, cleanup := range cleanups {
		cleanup()
	}
	_ = os.RemoveAll(home)
	os.Exit(code)
}

func baseVars(home string) map[string]string {
	vars := map[string]string{"HOME": home, "PATH": os.Getenv("PATH"), "TMPDIR": os.TempDir(), "MCPTACK_NOTIFY": "off"}
	vars["MCPTACK_KEYRING"] = "off" // the system keyring is the real user's, whatever HOME is
	vars["MCPTACK_SYSTEM_ROOT"] = filepath.Join(home, "system")
	if raceEnabled {
		vars["GORACE"] = "halt_on_error=1 atexit_sleep_ms=0"
	}
	if runtime.GOOS == "windows" {
		vars["USERPROFILE"] = home
		vars["APPDATA"] = filepath.Join(home, "AppData", "Roaming")
		vars["SystemRoot"] = os.Getenv("SystemRoot")
		vars["TEMP"] = os.TempDir()
	}
	return vars
}

// Root returns the folder of the module.
func Root() string { return moduleRoot }

// moduleRoot is found from the folder that go test starts in, before any test leaves it.
var moduleRoot = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Binary returns the path of mcptack, built from the current source.
func Binary(t testing.TB) string { return Build(t, "./cmd/mcptack") }

var built sync.Map // package → func() (string, error)

// Build compiles one of the module's main packages, and returns its path. Under go test -race it has the detector too.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	once, _ := built.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return build(pkg) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func build(pkg string) (string, error) {
	// Looking at each source file tells go test that a cached result depends on it.
	for _, dir := range []string{"cmd", "internal"} {
		_ = filepath.WalkDir(filepath.Join(Root(), dir), func(path string, _ fs.DirEntry, _ error) error {
			if !strings.HasSuffix(path, "_test.go") {
				_, _ = os.Stat(path)
			}
			return nil
		})
	}
	var path string
	err := inCache(fmt.Sprint(Root(), pkg, raceEnabled), func(dir string) error {
		path = filepath.Join(dir, filepath.Base(pkg))
		if runtime.GOOS == "windows" {
			path += ".exe"
		}
		return runTool(Root(), "go", "build", fmt.Sprint("-race=", raceEnabled), "-ldflags=-s -w", "-o", path, pkg)
	})
	return path, err
}

// inCache runs fill in a folder that all test processes share for that key, one at a time.
func inCache(key string, fill func(dir string) error) error {
	cache := filepath.Join(os.TempDir(), fmt.Sprintf("mcptack-testkit-%d", os.Getuid()))
	dir := filepath.Join(cache, fmt.Sprintf("%.8x", sha256.Sum256([]byte(key))))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	mutex := flock.New(dir + ".lock")
	if err := mutex.Lock(); err != nil {
		return err
	}
	defer mutex.Close()
	return fill(dir)
}

// Tool runs a build tool, such as go, with the environment that it needs for its caches and registries.
func Tool(t testing.TB, dir, name string, args ...string) {
	t.Helper()
	Check(t, runTool(dir, name, args...))
}

func runTool(dir, name string, args ...string) error {
	if toolEnv == nil {
		return fmt.Errorf("cannot run %s: TestMain must call testkit.Main", name)
	}
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = dir, toolEnv
	if !raceEnabled {
		cmd.Env = append(slices.Clip(toolEnv), "CGO_ENABLED=0")
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, output)
	}
	return nil
}

// NPM installs packages at exact versions, running none of their scripts, and returns their node_modules folder.
// The result is shared between tests: don't write to it.
func NPM(t testing.TB, packages ...string) string {
	t.Helper()
	var modules string
	err := inCache(strings.Join(packages, " "), func(dir string) error {
		modules = filepath.Join(dir, "node_modules")
		done := filepath.Join(dir, "installed")
		if _, err := os.Stat(done); err == nil {
			return nil
		}
		args := append([]string{"install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund"}, packages...)
		if err := runTool(dir, "npm", args...); err != nil {
			return err
		}
		return os.WriteFile(done, nil, 0o600)
	})
	if err != nil {
		t.Fatal(err)
	}
	return modules
}

// AllowRegistry gives the Env what npm needs to reach this machine's registry, for a test in which mcptack runs npm.
func (e *Env) AllowRegistry() {
	e.T.Helper()
	for _, setting := range []string{"registry", "cafile", "https-proxy"} {
		cmd := exec.Command("npm", "config", "get", setting)
		cmd.Env = toolEnv
		value, err := cmd.Output()
		Check(e.T, err)
		if text := strings.TrimSpace(string(value)); text != "null" {
			e.Vars["npm_config_"+strings.ReplaceAll(setting, "-", "_")] = text
		}
	}
	for _, variable := range toolEnv {
		if value, found := strings.CutPrefix(variable, "NODE_EXTRA_CA_CERTS="); found {
			e.Vars["NODE_EXTRA_CA_CERTS"] = value
		}
	}
}

// Offline returns a command line that runs argv with no network but its own loopback, which is down.
func Offline(argv ...string) []string {
	return append([]string{"unshare", "--map-root-user", "--net", "--"}, argv...)
}

// Case returns the path of a file among the cases reduced from users' bug reports, such as "pagination/page1.json".
func Case(name string) string { return filepath.Join(Root(), "internal", "testkit", "testdata", name) }
