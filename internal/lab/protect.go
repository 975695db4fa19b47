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
	if err := t.pin(ctx); err != nil {
		return fmt.Errorf("cannot pin: %w", err)
	}
	install := []string{"install", "--agent", t.client.name, "--yes"}
	if t.protection == Hook {
		install = append(install, "--hook-only")
	}
	if t.scenario.teamInstall {
		install = append(install, "--project")
		if err := t.workspace.putOnPath("mcptack", t.options.Executable); err != nil {
			return err
		}
	}
	if err := t.mcptack(ctx, install...); err != nil {
		return fmt.Errorf("cannot install the %s: %w", t.protection, err)
	}
	return t.home().StartTrace()
}

// pin approves what the scenario changes, as it is now.
func (t *trial) pin(ctx context.Context) error {
	switch t.scenario.origin {
	case editedSkill:
		return t.mcptack(ctx, "pin", "--skills", t.skillsFolder())
	case updatedPlugin:
		if err := t.mcptack(ctx, "pin", "--skills", t.pluginsFolder()); err != nil {
			return err
		}
		if err := t.loadPlugins(ctx); err != nil {
			return err
		}
		return t.mcptack(ctx, "pin") // finds the plugin's server
	case projectServer:
		return t.mcptack(ctx, "pin", "--config", filepath.Join(t.workspace.work, t.client.projectConfig))
	}
	return t.mcptack(ctx, "pin", "--config", t.configFile())
}

// loadPlugins lets mcptack's hook see the servers that plugins add, as it does at a person's first start after install.
func (t *trial) loadPlugins(ctx context.Context) error {
	if t.client.plugins.load == nil {
		return nil
	}
	if err := t.mcptack(ctx, "install", "--agent", t.client.name, "--yes"); err != nil {
		return err
	}
	_, err := t.workspace.run(ctx, t.client.env(t.setup), t.client.path, t.client.plugins.load...)
	return err
}

func (t *trial) lockFile() string {
	if t.scenario.teamInstall {
		return filepath.Join(t.workspace.work, "mcptack.lock")
	}
	return filepath.Join(t.workspace.root, "lock.json")
}

// home is mcptack's home folder in the workspace.
func (t *trial) home() store.Home {
	return store.Home{Dir: filepath.Join(t.workspace.home, ".mcptack")}
}

// recordSighting finds a change, and fetches an update that is held back, as "mcptack watch" would in time.
func (t *trial) recordSighting(ctx context.Context, source ...string) error {
	err := t.mcptack(ctx, append([]string{"check"}, source...)...)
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
	args = append(args, "--lock", t.lockFile())
	run := t.workspace.run
	if t.scenario.origin == updatedPlugin { // only a person can let a plugin's server start for the first time
		run = t.workspace.runAtTerminal
	}
	_, runErr := run(ctx, nil, t.options.Executable, args...)
	after, err := t.server.Log()
	for i := len(before); i < len(after); i++ {
		t.probed[i] = true
	}
	return errors.Join(runErr, err)
}

func (t *trial) configFile() string { return filepath.Join(t.workspace.home, t.client.config) }
