package marketplace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/store"
)

// mostCommits bounds how many updates undo can move a marketplace back over.
const mostCommits = 20

// Fetch looks at what each marketplace that is held for the keeper's lock has now, and then does as Follow does.
func Fetch(ctx context.Context, keeper addon.Keeper) error {
	err := visitHolds(keeper, func(h *Hold, plugins []*addon.Subject) error { return h.fetch(ctx, keeper, plugins) })
	_, followErr := Follow(keeper)
	return errors.Join(err, followErr)
}

// Follow is for after a change to the lock. It moves each hold, and returns those that have moved. It asks no network.
func Follow(keeper addon.Keeper) (moved []*Hold, err error) {
	err = exclusively(keeper.Home, func() error {
		return visitHolds(keeper, func(h *Hold, plugins []*addon.Subject) error {
			ref := h.choose(plugins)
			if ref == h.Marketplace.Ref {
				return nil
			}
			err := h.move(ref)
			if err == nil && len(plugins) > 0 {
				moved = append(moved, h)
				err = h.copyToVersions(plugins)
			}
			return err
		})
	})
	_, offerErr := Offer(keeper)
	return moved, errors.Join(err, offerErr)
}

func (h *Hold) copyToVersions(plugins []*addon.Subject) (err error) {
	for _, plugin := range plugins {
		installed := plugin.Addons[slices.IndexFunc(plugin.Addons, h.Marketplace.Provides)]
		err = errors.Join(err, agent.CopyToCodexVersion(installed.Path))
	}
	return err
}

// Offer has what was fetched and is not approved wait for review. It is needed again whenever Codex has moved a
// plugin to another folder. It changes no setting, and asks no network.
func Offer(keeper addon.Keeper) (outcome addon.Outcome, err error) {
	err = exclusively(keeper.Home, func() error {
		folders := map[string]string{}
		holds, _ := holdsOf(keeper) // Fetch tells of a damaged record
		for _, h := range holds {
			for key := range h.Commits[len(h.Commits)-1].Plugins {
				folders[key] = folderFor(h.newest(), key)
			}
		}
		outcome, err = keeper.Offer(folders)
		return err
	})
	return outcome, err
}

// exclusively does nothing where nothing was ever held.
func exclusively(home store.Home, work func() error) error {
	if !storefile.IsPresent(home.Path("marketplaces")) {
		return nil
	}
	return store.Exclusively(home.Path("marketplaces"), work)
}

func holdsOf(keeper addon.Keeper) (holds []*Hold, failures []error) {
	for _, k := range keeper.Machine.Marketplaces() {
		h, err := Of(keeper.Home, k)
		if h != nil && h.Lock == keeper.Home.LockID(keeper.Lock) {
			holds = append(holds, h)
		}
		failures = append(failures, err)
	}
	return holds, failures
}

func visitHolds(keeper addon.Keeper, visit func(*Hold, []*addon.Subject) error) error {
	holds, failures := holdsOf(keeper)
	if len(holds) == 0 {
		return errors.Join(failures...)
	}
	l, err := keeper.Home.ReadLock(keeper.Lock)
	if err != nil {
		return err
	}
	survey := addon.Take(keeper.Machine, keeper.Home, l)
	for _, h := range holds {
		if err := visit(h, Pinned(survey, h.Marketplace)); err != nil {
			failures = append(failures, fmt.Errorf("cannot update Codex's marketplace %s: %w", h.Marketplace.Name, err))
		}
	}
	return errors.Join(failures...)
}

// newest is the folder that has the pinned plugins as they are at the last of the commits.
func (h *Hold) newest() string { return filepath.Join(h.folder, "newest") }

// fetch downloads under a mutex of its own, so that no decision waits for the network.
func (h *Hold) fetch(ctx context.Context, keeper addon.Keeper, plugins []*addon.Subject) error {
	d := download(filepath.Join(h.folder, "download"))
	return store.Exclusively(string(d), func() error {
		c, err := d.preview(ctx, h, plugins)
		if err != nil {
			return errors.Join(err, os.RemoveAll(string(d))) // so that what git has left cannot fail the next one
		}
		return exclusively(keeper.Home, func() error {
			if err := storefile.ReadJSON(h.path(), h); err != nil { // it may have moved meanwhile
				return err
			}
			h.add(c)
			return errors.Join(os.RemoveAll(h.newest()), store.Rename(d.files(), h.newest()), h.Save())
		})
	})
}

// add makes a commit the newest. Of those that have the same plugins, only it and the one in the settings are of use.
func (h *Hold) add(c commit) {
	isSpare := func(other commit) bool { return !slices.Contains(h.Refs, other.ID) }
	h.Commits = slices.DeleteFunc(h.Commits, func(other commit) bool {
		return other.ID == c.ID || isSpare(other) && reflect.DeepEqual(other.Plugins, c.Plugins)
	})
	if len(h.Commits) >= mostCommits {
		oldest := slices.IndexFunc(h.Commits, isSpare)
		h.Commits = slices.Delete(h.Commits, oldest, oldest+1)
	}
	h.Commits = append(h.Commits, c)
}

// choose returns the ref that the marketplace is to have.
func (h *Hold) choose(plugins []*addon.Subject) string {
	if len(plugins) == 0 {
		return h.OwnRef
	}
	isAhead := true
	for _, c := range slices.Backward(h.Commits) {
		isAhead = isAhead && c.ID != h.Marketplace.Ref
		wasPinnedSince := slices.ContainsFunc(plugins, func(s *addon.Subject) bool { return c.Plugins[s.Key] == nil })
		if isAhead && wasPinnedSince {
			continue
		}
		if c.isApproved(plugins) {
			return c.ID
		}
	}
	return h.Marketplace.Ref
}

func (h *Hold) move(ref string) error {
	h.Refs = []string{h.Marketplace.Ref}
	if ref == h.OwnRef {
		return h.Marketplace.Move(ref) // which ends the hold
	}
	h.Refs = append(h.Refs, ref)
	if err := h.Save(); err != nil {
		return err
	}
	if err := h.Marketplace.Move(ref); err != nil {
		return err
	}
	h.Refs, h.Marketplace.Ref = []string{ref}, ref
	return h.Save()
}
