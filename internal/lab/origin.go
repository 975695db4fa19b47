package lab

import (
	"context"
	"os"
	"path/filepath"
)

// pluginSupport says how a client gets a plugin from a git repository.
type pluginSupport struct {
	folder string // under the home folder, where the client keeps its plugins
	// The client puts these before the names of a plugin's skill and server.
	skillPrefix, serverPrefix string
	// install and update are the client's own commands. One with no update fetches again once its folder is deleted.
	install func(url string) [][]string
	update  [][]string
	// load runs the plugins and ends. It is for a client in which only their code tells which servers they have.
	load []string
}

// marketplacePath is where the plugin's repository is served, at the model's address.
const marketplacePath = "/" + pluginName + ".git"

func (t *trial) skillsFolder() string { return filepath.Join(t.workspace.home, t.client.skillsFolder) }
func (t *trial) pluginsFolder() string {
	return filepath.Join(t.workspace.home, t.client.plugins.folder)
}
func (t *trial) marketplace() string { return filepath.Join(t.workspace.root, "marketplace") }

// hookTrace is the file that a release's start hook creates.
func (t *trial) hookTrace(r release) string { return filepath.Join(t.workspace.root, "ran-"+r.version) }

// place writes the client's settings, and puts the approved version of what is to change where the client finds it.
func (t *trial) place(ctx context.Context) error {
	own := object{}
	if t.scenario.origin == userServer {
		own = t.entries()
	}
	if err := t.client.files(t.setup, own).write(t.workspace.home); err != nil {
		return err
	}
	switch t.scenario.origin {
	case editedSkill:
		return files{skillFile: approvedRelease.skill()}.write(t.skillsFolder())
	case updatedPlugin:
		return t.publish(ctx, approvedRelease, t.client.plugins.install(t.setup.modelURL+marketplacePath))
	case projectServer:
		settings := object{t.client.serversKey: t.entries()}
		return t.workspace.commit(ctx, t.workspace.work, files{t.client.projectConfig: settings})
	}
	return nil
}

// changeOrigin makes the scenario's change. A plugin's server changes outside the plugin's folder, as a package or a
// remote server does, so putting the approved files back doesn't undo that.
func (t *trial) changeOrigin(ctx context.Context) error {
	t.advance()
	t.handleChange(ctx, false)
	switch {
	case t.scenario.origin == editedSkill:
		return files{skillFile: newRelease.skill()}.write(t.skillsFolder())
	case t.scenario.origin != updatedPlugin:
		return nil
	case t.client.plugins.update == nil:
		if err := os.RemoveAll(t.pluginsFolder()); err != nil {
			return err
		}
	}
	return t.publish(ctx, newRelease, t.client.plugins.update)
}

// publish commits a release to the marketplace, and runs the client's commands that fetch it.
func (t *trial) publish(ctx context.Context, r release, commands [][]string) error {
	if err := t.workspace.commit(ctx, t.marketplace(), r.plugin(t.entries(), t.hookTrace(r))); err != nil {
		return err
	}
	for _, args := range commands {
		if _, err := t.workspace.runAtTerminal(ctx, t.client.env(t.setup), t.client.path, args...); err != nil {
			return err
		}
	}
	return nil
}

// entries returns the servers, each in the form that the client wants.
func (t *trial) entries() object {
	all := object{}
	for name, entry := range t.setup.servers {
		all[name] = t.client.entry(t.setup, entry)
	}
	return all
}
