package lab

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/mcptack/mcptack/internal/store"
)

// Protection is how much of mcptack stands between a client and its server.
type Protection string

// The protections that the lab compares.
const (
	None Protection = "none"
	// Hook is the hook alone, at its best: the lab records a sighting as soon as the server changes.
	Hook Protection = "hook"
	// Guard is what install sets up by default: the guard, and the hook behind it.
	Guard Protection = "guard"
)

// Protections returns every protection, weakest first.
func Protections() []Protection { return []Protection{None, Hook, Guard} }

// protect pins the servers as they are now, and runs the real install.
func (t *trial) protect(ctx context.Context) error {
	if t.protection == None {
		return nil
	}
	if err := t.mcptack(ctx, "pin", "--config", t.configFile()); err != nil {
		return fmt.Errorf("cannot pin the server: %w", err)
	}
	install := []string{"install", "--agent", t.client.name, "--yes"}
	if t.protection == Hook {
		install = append(install, "--hook-only")
	}
	if err := t.mcptack(ctx, install...); err != nil {
		return fmt.Errorf("cannot install the %s: %w", t.protection, err)
	}
	return t.home().StartTrace()
}

// home is mcptack's home folder in the workspace.
func (t *trial) home() store.Home {
	return store.Home{Dir: filepath.Join(t.workspace.home, ".mcptack")}
}

// recordSighting lets the hook know of a change, as "mcptack watch" would in time.
func (t *trial) recordSighting(ctx context.Context) error {
	err := t.mcptack(ctx, "check", "--config", t.configFile())
	if exit, ok := errors.AsType[*exitError](err); err == nil || ok && exit.code == 1 {
		return nil
	}
	return fmt.Errorf("cannot record a sighting: %w", err)
}

// mcptack runs a command of our own, and notes which entries of the server's
// log it caused, so that they are not taken for the client's.
func (t *trial) mcptack(ctx context.Context, args ...string) error {
	before, err := t.server.Log()
	if err != nil {
		return err
	}
	args = append(args, "--lock", filepath.Join(t.workspace.root, "lock.json"))
	_, runErr := t.workspace.run(ctx, nil, t.options.Executable, args...)
	after, err := t.server.Log()
	for i := len(before); i < len(after); i++ {
		t.probed[i] = true
	}
	return errors.Join(runErr, err)
}

func (t *trial) configFile() string { return filepath.Join(t.workspace.home, t.client.config) }
