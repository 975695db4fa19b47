package agent

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// A marketplace's entry for a plugin may itself define hooks, servers and commands. Claude Code keeps those in its
// index of installs, outside the plugin's folder.

const entryKey = "entryDeclarations"

// A PluginEntry is what an index says that a marketplace has defined for a plugin.
type PluginEntry struct {
	// Text is JSON. It is nil if nothing is defined.
	Text    []byte
	Updated time.Time
}

// ReadPluginEntry returns the entry of the plugin that is installed in a folder. See Addon.Index.
func ReadPluginEntry(index, folder string) (entry PluginEntry, err error) {
	text, err := readRegular(index)
	if isMissing(err) {
		return entry, nil
	}
	if err != nil {
		return entry, err
	}
	root, err := jsontree.Parse(text)
	if err != nil {
		return entry, fmt.Errorf("%s: %w", index, jsontree.Explain(text, err))
	}
	for listed := range root.Get("plugins").Members() {
		for install := range listed.Value.Items() {
			declared := slices.Collect(install.Get(entryKey).Members())
			defines := slices.ContainsFunc(declared, func(m jsontree.Member) bool { return isDefinitionKey(m.Key) })
			if defines && install.Get("installPath").Str() == folder {
				entry.Updated, _ = time.Parse(time.RFC3339, install.Get("lastUpdated").Str())
				entry.Text, err = jsontree.MarshalIndent(install.Get(entryKey).JSON())
				return entry, err
			}
		}
	}
	return entry, nil
}

func isDefinitionKey(key string) bool { return key != "strict" && key != "relativeSource" }

// WritePluginEntry gives the plugin in a folder another entry's text, which may be nil.
func WritePluginEntry(index, folder string, text []byte) error {
	entry, err := tree.Parse(text, tree.JSON)
	if err != nil {
		return err
	}
	return editSettings(index, func(root *tree.Node) (edits []tree.Edit) {
		for _, listed := range root.Get("plugins").Fields() {
			for i, install := range listed.Value.Elements() {
				if install.Get("installPath").Str() != folder {
					continue
				}
				wanted := entry.Root
				if text == nil {
					wanted = &tree.Node{Kind: tree.Object, Members: slices.Clone(install.Get(entryKey).Fields())}
					wanted.Members = slices.DeleteFunc(wanted.Members, func(m *tree.Member) bool {
						return isDefinitionKey(m.Key)
					})
				}
				edits = append(edits, tree.Set([]string{"plugins", listed.Key, strconv.Itoa(i), entryKey}, wanted, ""))
			}
		}
		return edits
	})
}

// editSettings changes a file in one step, unless an agent writes it meanwhile.
func editSettings(file string, edits func(root *tree.Node) []tree.Edit) error {
	before, err := textfile.ReadBytes(file)
	if err != nil {
		return err
	}
	text, encoding, err := textfile.Decode(before)
	if err != nil {
		return err
	}
	document, err := parseSettings(file, text)
	if err == nil {
		document, err = document.Apply(edits(document.Root))
	}
	if err != nil {
		return fmt.Errorf("cannot edit %s: %w", file, err)
	}
	return store.WriteFileIf(file, encoding.Encode(document.Text), store.PrivateFile, func() error {
		if now, _ := os.ReadFile(file); !bytes.Equal(now, before) {
			return errors.New("it changed while mcptack was editing it")
		}
		return nil
	})
}
