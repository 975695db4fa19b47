package install

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Binary is the program that agents will be told to run.
type Binary struct {
	Path string
	// CopyOf is the running program, if that stands where it may not last and must be copied to Path.
	CopyOf string
}

// FindBinary chooses a path to this program that will outlast a rebuild, a cleaned temporary folder and an upgrade.
func FindBinary(m *agent.Machine, home store.Home) (Binary, error) {
	self, err := os.Executable()
	if err != nil {
		return Binary{}, fmt.Errorf("cannot find mcptack's own program: %w", err)
	}
	// A package manager's link stays while the version that it points to goes.
	listed, err := exec.LookPath("mcptack")
	if err == nil && store.RealPath(listed) == store.RealPath(self) && isPermanent(m, store.RealPath(self)) {
		self = listed
	}
	stable := copyPath(home)
	switch {
	case store.RealPath(self) == store.RealPath(stable):
		return Binary{Path: stable}, nil
	case isPermanent(m, self) && agent.IsProgram(self, ""):
		return Binary{Path: self}, nil
	}
	return Binary{Path: stable, CopyOf: self}, nil
}

func copyPath(home store.Home) string {
	if runtime.GOOS == "windows" {
		return home.Path("bin", "mcptack.exe")
	}
	return home.Path("bin", "mcptack")
}

// RenewCopy replaces the copy that an earlier install made with the running program, if it reads fewer locks.
func RenewCopy(home store.Home) error {
	if !coverage.IsOlderProgram(copyPath(home), lock.Version) {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot find mcptack's own program: %w", err)
	}
	return Binary{Path: copyPath(home), CopyOf: self}.Place()
}

// isPermanent reports whether path is outside the places that get rebuilt or cleaned.
func isPermanent(m *agent.Machine, path string) bool {
	within := func(dir string) bool { return dir != "" && agent.Within(store.RealPath(path), store.RealPath(dir)) }
	for _, part := range []string{"go-build", "_npx", "Downloads"} {
		if strings.Contains(path, part) {
			return false
		}
	}
	if checkout := agent.Repository(m.Dir); within(checkout) && !agent.Within(m.Home, checkout) {
		return false
	}
	if within(m.Home) && !within(filepath.Join(m.Home, ".cache")) && !agent.Within(os.TempDir(), m.Home) {
		return true
	}
	return !slices.ContainsFunc([]string{os.TempDir(), "/tmp", "/var/tmp", filepath.Join(m.Home, ".cache")}, within)
}

// Place makes the copy, if one is needed and not already there.
func (b Binary) Place() error {
	if b.CopyOf == "" {
		return nil
	}
	program, err := os.ReadFile(b.CopyOf)
	if err != nil {
		return fmt.Errorf("cannot copy mcptack to %s: %w", b.Path, err)
	}
	if existing, err := os.ReadFile(b.Path); err == nil && bytes.Equal(existing, program) {
		return os.Chmod(b.Path, 0o755)
	}
	if runtime.GOOS == "windows" {
		moveAside(b.Path)
	}
	if err := store.WriteFile(b.Path, program, 0o755); err != nil {
		return fmt.Errorf("cannot copy mcptack to %s: %w", b.Path, err)
	}
	return nil
}

// moveAside makes room on Windows, where a running program can be renamed, but neither replaced nor deleted.
// Guards of several earlier versions may still run, so each copy gets a name of its own until it can be deleted.
func moveAside(program string) {
	_ = store.Rename(program, fmt.Sprintf("%s.old%d", program, time.Now().UnixNano()))
	entries, _ := os.ReadDir(filepath.Dir(program))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), filepath.Base(program)+".old") {
			_ = os.Remove(filepath.Join(filepath.Dir(program), entry.Name()))
		}
	}
}
