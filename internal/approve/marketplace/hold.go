// Package marketplace holds back the updates that Codex takes from git marketplaces at each start.
//
// A hold is a commit in the marketplace's "ref" setting, and a record of the ref that the person had. It lasts while
// the setting is what mcptack wrote. Fetch looks at what the person's ref has now, and offers each pinned plugin's new
// version for review. Follow keeps the setting at the newest known commit at which all those plugins are approved.
package marketplace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
)

// A Hold is the record of one marketplace.
type Hold struct {
	storefile.Header
	Lock   string `json:"lock,omitzero"` // as store.Home.LockID gives it
	Source string `json:"source"`
	// OwnRef is the ref that the person had, or "".
	OwnRef string `json:"ownRef,omitzero"`
	// Refs holds the commit in the settings. While that moves it holds both, so a kill cannot end the hold.
	Refs []string `json:"refs"`
	// Commits holds those that were seen, oldest first.
	Commits []commit `json:"commits"`

	Marketplace agent.Marketplace `json:"-"`
	folder      string
}

type commit struct {
	ID string `json:"id"`
	// Plugins holds the digests of each pinned plugin's files, by its key.
	Plugins map[string]digests `json:"plugins"`
}

type digests = map[string]catalog.Digest // by file

func folderOf(home store.Home, k agent.Marketplace) string {
	return home.Path("marketplaces", store.FileName(k.Name+" "+store.RealPath(k.Settings)))
}

// Of returns the hold on a marketplace. It is nil if there is none, or if the person has changed the setting since.
func Of(home store.Home, k agent.Marketplace) (*Hold, error) {
	h := &Hold{Marketplace: k, folder: folderOf(home, k)}
	err := storefile.ReadJSON(h.path(), h)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, storefile.ErrNewer):
		return nil, err
	case err != nil || len(h.Commits) == 0:
		return nil, fmt.Errorf("the record %s is damaged; delete it and the marketplace's ref in %s, "+
			"and run `mcptack install`", h.path(), k.Settings)
	case h.Source != k.Source || !slices.Contains(h.Refs, k.Ref):
		return nil, nil
	}
	return h, nil
}

// OfPlugin returns the hold that keeps a pinned plugin's updates back, or nil. Then mayHold says whether install would
// try to make one. It asks no network.
func OfPlugin(m *agent.Machine, home store.Home, s *addon.Subject) (h *Hold, mayHold bool) {
	for _, k := range m.Marketplaces() {
		if slices.ContainsFunc(s.Addons, k.Provides) {
			h, _ = Of(home, k) // check tells of a damaged record
			return h, h == nil && !isCommit(k.Ref)
		}
	}
	return nil, false
}

// Commit is the one that Codex stays at, in short.
func (h *Hold) Commit() string { return fmt.Sprintf("%.7s", h.Marketplace.Ref) }

func (h *Hold) path() string { return filepath.Join(h.folder, "hold.json") }

// Save must come before the setting is written.
func (h *Hold) Save() error {
	h.Version = storefile.Version
	return storefile.WriteJSON(h.path(), h)
}

// Forget removes what was kept for a marketplace that is no longer held.
func Forget(home store.Home, k agent.Marketplace) {
	if h, err := Of(home, k); h == nil && err == nil {
		_ = os.RemoveAll(folderOf(home, k)) // what is left has no effect
	}
}

func isCommit(ref string) bool { return len(ref) == 40 && strings.Trim(ref, "0123456789abcdef") == "" }

// Pinned returns the lock's plugins that come from a marketplace.
func Pinned(survey *addon.Survey, k agent.Marketplace) []*addon.Subject {
	return slices.DeleteFunc(slices.Clone(survey.Pinned), func(s *addon.Subject) bool {
		return !slices.ContainsFunc(s.Addons, k.Provides)
	})
}

// New makes a hold, which is not saved yet, at the commit that Codex has installed the plugins from. It is nil if the
// person has named a commit already. It asks no network.
func New(ctx context.Context, home store.Home, k agent.Marketplace, plugins []*addon.Subject) (*Hold, error) {
	if isCommit(k.Ref) {
		return nil, nil
	}
	id, err := release.Git(ctx, k.Clone, []string{"GIT_DIR=.git"}, "rev-parse", "HEAD")
	if err != nil {
		return nil, err
	}
	c := commit{ID: id, Plugins: map[string]digests{}}
	for _, s := range plugins {
		files, err := s.Read(home)
		if err != nil {
			return nil, err
		}
		c.Plugins[s.Key] = digestsOf(files)
	}
	if !c.isApproved(plugins) {
		return nil, errors.New("it has brought an update already; trust that with `mcptack decide` and install again")
	}
	h := &Hold{Source: k.Source, OwnRef: k.Ref, Refs: []string{id}, Commits: []commit{c}, folder: folderOf(home, k)}
	h.Marketplace = k
	h.Marketplace.Ref = id
	return h, nil
}

func digestsOf(files catalog.Catalog) digests {
	all := digests{}
	for _, def := range files[catalog.File] {
		all[def.Name] = def.Digest
	}
	return all
}

func (c commit) isApproved(plugins []*addon.Subject) bool {
	for _, s := range plugins {
		for name, digest := range c.Plugins[s.Key] {
			if !s.Pins.Pin(catalog.File, name).Has(digest) {
				return false
			}
		}
	}
	return true
}
