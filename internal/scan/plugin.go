package scan

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent/configtree"
)

// readConfig adds a config's servers. A plugin's manifest may have none, or name the files that hold them.
func (c *Checkout) readConfig(f *file) {
	if hasWord("plugin.json gemini-extension.json", filepath.Base(f.path)) {
		if document, err := configtree.Parse([]byte(f.text), configtree.JSON); err == nil {
			servers := document.Root.Get("mcpServers")
			c.followManifest(f, servers, roleConfig)
			c.followManifest(f, document.Root.Get("hooks"), roleSettings)
			isInline := func(n *configtree.Node) bool { return n.Is(configtree.Object) }
			if !isInline(servers) && !slices.ContainsFunc(servers.Elements(), isInline) {
				return
			}
		}
	}
	c.addInventory(c.machine.ReadText(f.path, []byte(f.text)))
}

// followManifest reads the files that a manifest's field names, which are relative to the plugin's folder.
func (c *Checkout) followManifest(manifest *file, field *configtree.Node, roles role) {
	folder := filepath.Dir(manifest.path)
	if strings.HasSuffix(folder, "-plugin") {
		folder = filepath.Dir(folder)
	}
	for _, name := range append(field.Strings(), field.Str()) {
		if name != "" {
			c.follow(manifest, filepath.Join(folder, strings.TrimPrefix(name, "${CLAUDE_PLUGIN_ROOT}")), roles)
		}
	}
}

// isPlugin reports whether a folder holds a plugin, whose commands and agents lie beside its manifest's folder.
func isPlugin(entries []fs.DirEntry) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return hasWord(".claude-plugin .codex-plugin .cursor-plugin gemini-extension.json", e.Name())
	})
}
