package marketplace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/store"
)

// files is where preview writes the plugins.
func (d download) files() string { return filepath.Join(string(d), "files") }

func folderFor(all, key string) string { return filepath.Join(all, store.FileName(key)) }

// preview writes the plugins as Codex would install them from the person's ref. One that the marketplace now lacks, or
// takes from elsewhere than git, gets no files.
func (d download) preview(ctx context.Context, h *Hold, plugins []*addon.Subject) (c commit, err error) {
	if c.ID, err = d.fetch(ctx, h.Source, h.OwnRef); err != nil {
		return c, err
	}
	entries, err := d.entries(ctx, c.ID)
	if err := errors.Join(err, os.RemoveAll(d.files()), os.Mkdir(d.files(), store.PrivateDir)); err != nil {
		return c, err
	}
	c.Plugins = map[string]digests{}
	for _, s := range plugins {
		folder := folderFor(d.files(), s.Key)
		i := slices.IndexFunc(entries, func(e *tree.Node) bool { return e.Get("name").Str() == s.Addons[0].Name })
		if i >= 0 {
			if err := d.install(ctx, c.ID, entries[i], folder); err != nil {
				return c, err
			}
		}
		files, err := s.ReadFrom(folder)
		if err != nil {
			return c, err
		}
		c.Plugins[s.Key] = digestsOf(files)
	}
	return c, nil
}

// entries reads the first list of plugins that Codex would find.
func (d download) entries(ctx context.Context, id string) ([]*tree.Node, error) {
	for _, folder := range []string{".agents/plugins", ".claude-plugin", ".cursor-plugin"} {
		if text, err := d.git(ctx, nil, "cat-file", "blob", id+":"+folder+"/marketplace.json"); err == nil {
			list, err := tree.Parse([]byte(text), tree.JSON)
			if err != nil {
				return nil, fmt.Errorf("its marketplace.json is %w", err)
			}
			return list.Root.Get("plugins").Elements(), nil
		}
	}
	return nil, errors.New("it has no marketplace.json")
}

func (d download) install(ctx context.Context, id string, entry *tree.Node, folder string) (err error) {
	source := entry.Get("source")
	url := source.Get("url").Str()
	switch kind := source.Get("source").Str(); {
	case source.Is(tree.String), kind == "local", path.Clean(url) == "." && url != "":
	case kind != "url" && kind != "git-subdir":
		return nil
	default:
		if strings.Count(url, "/") == 1 && !strings.Contains(url, ":") { // short for a repository on GitHub
			url = "https://github.com/" + url
		}
		if id, err = d.fetch(ctx, url, cmp.Or(source.Get("sha").Str(), source.Get("ref").Str())); err != nil {
			return err
		}
	}
	within := path.Clean("/" + cmp.Or(source.Str(), source.Get("path").Str()))[1:]
	if err := d.export(ctx, id+":"+within, folder); err != nil {
		return err
	}
	return agent.AddCodexFiles(folder, entry)
}
