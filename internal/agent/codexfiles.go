package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// AddCodexFiles writes the files that Codex makes when it installs a plugin, given its entry in the marketplace. They
// are pinned like the others, so where a later Codex writes them differently, the cost is one more review.
func AddCodexFiles(folder string, entry *tree.Node) error {
	var manifest *tree.Node
	for _, owner := range []string{".codex-plugin", ".claude-plugin", ".cursor-plugin"} {
		manifest = cmp.Or(manifest, readQuietly(filepath.Join(folder, owner, "plugin.json")))
	}
	if manifest == nil && !isFile(filepath.Join(folder, "plugin.json")) {
		manifest = entry
		text, err := tree.Indented(manifestFor(entry))
		if err := cmp.Or(err, store.WriteFile(join(folder, ".codex-plugin/plugin.json"), text, 0o644)); err != nil {
			return err
		}
	}
	skills := join(folder, ".codex-plugin/migrated-command-skills")
	failures := []error{os.RemoveAll(skills)}
	commands := manifest.Get("commands").Strings()
	if declared := manifest.Get("commands"); declared.Absent() || declared.Is(tree.String) {
		commands = []string{cmp.Or(declared.Str(), "commands")}
	}
	for _, root := range slices.DeleteFunc(commands, func(path string) bool { return !filepath.IsLocal(path) }) {
		_ = filepath.WalkDir(join(folder, root), func(file string, _ fs.DirEntry, _ error) error {
			name := cmp.Or(strings.TrimPrefix(file, join(folder, root)), filepath.Base(file))
			if skill, text := skillFor(file, strings.TrimPrefix(filepath.ToSlash(name), "/")); text != "" {
				failures = append(failures, store.WriteFile(join(skills, skill+"/SKILL.md"), []byte(text), 0o644))
			}
			return nil
		})
	}
	return errors.Join(failures...)
}

// manifestFor is what stands in for the manifest of a plugin that has none.
func manifestFor(entry *tree.Node) (manifest tree.Fields) {
	for _, member := range entry.Fields() {
		if !slices.Contains([]string{"name", "source", "policy", "category"}, member.Key) {
			manifest = manifest.With(member.Key, member.Value)
		}
	}
	var shown tree.Fields
	add := func(fields *tree.Fields, key string, value *tree.Node) {
		if value.Is(tree.String) {
			*fields = fields.With(key, value)
		}
	}
	add(&manifest, "name", entry.Get("name"))
	add(&manifest, "category", entry.Get("category"))
	add(&shown, "displayName", entry.Get("displayName"))
	add(&shown, "developerName", entry.Get("author", "name"))
	add(&shown, "websiteUrl", entry.Get("homepage"))
	add(&shown, "category", entry.Get("category"))
	if len(shown) > 0 && entry.Get("interface") == nil {
		manifest = manifest.With("interface", shown)
	}
	return manifest
}

var (
	commandParts = lazy.Regexp(`(?s)^---\r?\n(.*?)\r?\n---(.*)$`)
	takesInput   = lazy.Regexp("(?s)\\$(ARGUMENTS|[0-9])|! ?`|(^|\\s)@\\S|\\{\\{.*\\}\\}")
	outsideSlug  = lazy.Regexp(`[^a-z0-9]+`)
)

// skillFor turns a command into a skill. The text is "" for one that Codex passes over.
func skillFor(file, name string) (skill, text string) {
	const longestName, longestText = 64, 4000
	const layout = "---\nname: \"%[1]s\"\ndescription: \"%[2]s\"\n---\n\n# %[1]s\n\n" +
		"Use this skill when the user asks to run the migrated source command `%[3]s`.\n\n" +
		"## Command Template\n\n%[4]s\n"
	command, isDocument := strings.CutSuffix(strings.ReplaceAll(name, "/", "-"), ".md")
	content, _ := readRegular(file)
	parts := commandParts().FindSubmatch(content)
	if !isDocument || filepath.Base(file) == "README.md" || parts == nil || takesInput().Match(parts[2]) {
		return "", ""
	}
	header, err := tree.Parse(parts[1], tree.YAML)
	if err != nil {
		return "", ""
	}
	description := strings.TrimSpace(header.Root.Get("description").Str())
	skill = strings.Trim(outsideSlug().ReplaceAllString(strings.ToLower("source-command-"+command), "-"), "-")
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(description)
	text = fmt.Sprintf(layout, skill, quoted, command, strings.TrimSpace(string(parts[2])))
	if description == "" || len(skill) > longestName || len(text) > longestText {
		return "", ""
	}
	return skill, text
}
