package agent

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/store"
)

// A Marketplace is a git repository from which Codex updates its plugins at each start.
type Marketplace struct {
	Name string
	// Source is its URL. Ref is the branch, tag or commit that Codex follows, or "" for the default branch.
	Source, Ref string
	// Settings is the file that says so, and Clone the folder of Codex's own copy.
	Settings, Clone string
}

// Marketplaces returns those in the person's settings.
func (m *Machine) Marketplaces() []Marketplace {
	return MarketplacesIn(codexConfig(m), readQuietly(codexConfig(m)))
}

// MarketplacesIn returns those that one version of a settings file has.
func MarketplacesIn(file string, root *tree.Node) (all []Marketplace) {
	for _, listed := range root.Get("marketplaces").Fields() {
		if listed.Value.Get("source_type").Str() == "git" {
			all = append(all, Marketplace{
				Name: listed.Key, Source: listed.Value.Get("source").Str(), Ref: listed.Value.Get("ref").Str(),
				Settings: file, Clone: join(filepath.Dir(file), ".tmp/marketplaces/"+listed.Key),
			})
		}
	}
	return all
}

// Provides reports whether Codex has installed an add-on from this marketplace.
func (k Marketplace) Provides(a *Addon) bool { return a.Install == "codex:"+a.Name+"@"+k.Name }

// SetRef returns the edit that has Codex follow another ref.
func (k Marketplace) SetRef(ref string) []tree.Edit {
	path := []string{"marketplaces", k.Name, "ref"}
	if ref == "" {
		return []tree.Edit{tree.Delete(path)}
	}
	return []tree.Edit{tree.Set(path, ref, "source")}
}

// Move makes that edit, unless the person has changed the marketplace since it was read.
func (k Marketplace) Move(ref string) error {
	return editSettings(k.Settings, func(root *tree.Node) []tree.Edit {
		if !slices.Contains(MarketplacesIn(k.Settings, root), k) {
			return nil
		}
		return k.SetRef(ref)
	})
}

// CopyToCodexVersion copies an installed plugin to the folder of the version that its manifest names, if that is
// missing. Codex does so during the conversation in which it finds a new ref, and deletes the folder that it had
// loaded, so that conversation would lose the plugin's skills.
func CopyToCodexVersion(folder string) error {
	manifest := cmp.Or(
		readQuietly(join(folder, ".codex-plugin/plugin.json")),
		readQuietly(join(folder, ".claude-plugin/plugin.json")))
	version := manifest.Get("version").Str()
	target := filepath.Join(filepath.Dir(folder), version)
	if filepath.Base(target) != version || isFolder(target) {
		return nil
	}
	staged := filepath.Dir(folder) + ".partial" // not among the versions, of which Codex loads one
	if err := errors.Join(os.RemoveAll(staged), os.CopyFS(staged, os.DirFS(folder))); err != nil {
		return err
	}
	return store.Rename(staged, target)
}
