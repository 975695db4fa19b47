package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

func (npm) resolve(ctx context.Context, r *Request, choice Choice) (*lock.Release, error) {
	client, err := newNPMClient(r)
	if err != nil {
		return nil, err
	}
	defer client.close()
	if client.missesRunnersRegistry() {
		return nil, Unfreezable("its registry is named only in its runner's own settings, which npm does not read")
	}
	if choice == (Choice{}) {
		if err := client.checkNoLocalCopy(ctx, r); err != nil {
			return nil, err
		}
	}
	wanted := map[string]string{}
	for _, p := range r.Line.Packages {
		wanted[p.Name] = cmp.Or(p.Version, "*")
	}
	if choice.Version != "" {
		if !IsNPMVersion(choice.Version) {
			return nil, fmt.Errorf("%q is not an exact version, such as 1.2.3", choice.Version)
		}
		wanted[r.Main.Name] = choice.Version
	}
	before, err := client.cutOff(ctx, r.Main.Name, choice)
	if err != nil {
		return nil, err
	}
	locked, err := client.lockTree(ctx, wanted, before)
	if err != nil {
		return nil, err
	}
	if err := locked.checkOrigins(); err != nil {
		return nil, err
	}
	if err := locked.checkProgram(r); err != nil {
		return nil, err
	}
	if err := client.addHashes(ctx, locked); err != nil {
		return nil, err
	}
	release := r.newRelease()
	release.Version = locked.Packages[npmFolder(r.Main.Name)].Version
	release.Tree = locked.tree()
	if err := checkNPMRelease(release); err != nil {
		return nil, err
	}
	return release, nil
}

// cutOff is the time for npm's --before, which holds for the main package too. A version that is itself later needs
// the packages that were published along with it.
func (c *npmClient) cutOff(ctx context.Context, name string, choice Choice) (time.Time, error) {
	const publishingTime = time.Hour
	if choice.Version == "" || choice.Before.IsZero() {
		return choice.Before, nil
	}
	listing, err := c.listing(ctx, name)
	if err != nil {
		return time.Time{}, err
	}
	if finished := listing.times[choice.Version].Add(publishingTime); finished.After(choice.Before) {
		return finished, nil
	}
	return choice.Before, nil
}

var failedRequest = lazy.Regexp(`(?m)^npm http fetch GET (?:(408|429|5\d\d) |\S+ attempt 2 failed)`)

// lockTree has npm resolve the wanted versions, ranges or tags of some packages.
func (c *npmClient) lockTree(ctx context.Context, wanted map[string]string, before time.Time) (*npmLock, error) {
	if err := writeJSON(c.scratch, "package.json", npmEntry{Dependencies: wanted}); err != nil {
		return nil, err
	}
	// npm 12 takes a registry's own tarball for a remote one when it looks inside for bundled packages.
	args := []string{"install", "--package-lock-only", "--prefer-online", "--loglevel=http", "--allow-remote=all"}
	if !before.IsZero() {
		args = append(args, "--before="+before.UTC().Format(time.RFC3339))
	}
	_, log, err := c.run(ctx, c.scratch, args...)
	if err != nil {
		return nil, err
	}
	var locked npmLock
	data, err := os.ReadFile(filepath.Join(c.scratch, "package-lock.json"))
	if err == nil {
		err = readLoosely(data, &locked)
	}
	if err != nil {
		return nil, quote.Errorf("reading what npm resolved: %s", quote.Words(err.Error()))
	}
	// npm passes over an optional package that it could not look up, which some platform would then lack for good.
	if missing := locked.missingOptional(); missing != "" && failedRequest().MatchString(log) {
		return nil, quote.Errorf("the registry did not answer for %s; try again", quote.Words(missing))
	}
	return &locked, nil
}

// addHashes has npm fetch and hash each tarball for which the registry gives no SHA-512, as it doesn't for old ones.
func (c *npmClient) addHashes(ctx context.Context, locked *npmLock) error {
	folders := map[string][]string{} // by NAME@VERSION
	for folder, entry := range locked.Packages {
		_, name := splitPlace(npmPlace(folder))
		name = cmp.Or(entry.Name, name)
		hasTarball := folder != "" && !entry.IsBundled && !entry.IsExtraneous
		if hasTarball && locked.hashOf(npmPlace(folder)) == "" && isNPMName(name) && IsNPMVersion(entry.Version) {
			spec := name + "@" + entry.Version
			folders[spec] = append(folders[spec], folder)
		}
	}
	// npm 12 reports by name, and so on one version of each package at a time.
	for len(folders) > 0 {
		args := slices.AppendSeq([]string{"pack", "--dry-run", "--json", anyAge}, maps.Keys(folders))
		out, _, err := c.run(ctx, c.scratch, args...)
		if err != nil {
			return err
		}
		report, asked := jsontree.Read(out), len(folders)
		tarballs := slices.Collect(report.Items())
		for member := range report.Members() {
			tarballs = append(tarballs, member.Value)
		}
		for _, tarball := range tarballs {
			spec := tarball.Get("id").Str()
			for _, folder := range folders[spec] {
				entry := locked.Packages[folder]
				entry.Integrity = tarball.Get("integrity").Str()
				locked.Packages[folder] = entry
			}
			delete(folders, spec)
		}
		if len(folders) == asked {
			return errors.New("npm pack gave no hash for a package that the registry has none for")
		}
	}
	return nil
}
