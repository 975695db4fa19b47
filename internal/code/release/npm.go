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

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// npm freezes the launches of npx and its kin.
//
// To resolve, npm writes a package-lock.json, of which a release keeps each package's place, version, hash and
// platforms. To fetch, we write one back that lists the parts for this platform, with no address and none of them
// optional. So npm asks the user's own registry, checks every hash, and can neither add nor drop a package.
type npm struct{}

func (npm) resolve(ctx context.Context, r *Request, choice Choice) (*lock.Release, error) {
	client, err := newNPMClient(r)
	if err != nil {
		return nil, err
	}
	defer client.close()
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
	release := r.blank()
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
	args := []string{"install", "--package-lock-only", "--prefer-online", "--loglevel=http"}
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
	if len(folders) == 0 {
		return nil
	}
	args := slices.AppendSeq([]string{"pack", "--dry-run", "--json", anyAge}, maps.Keys(folders))
	out, _, err := c.run(ctx, c.scratch, args...)
	if err != nil {
		return err
	}
	for tarball := range jsontree.Read(out).Items() {
		for _, folder := range folders[tarball.Get("id").Str()] {
			entry := locked.Packages[folder]
			entry.Integrity = tarball.Get("integrity").Str()
			locked.Packages[folder] = entry
		}
	}
	return nil
}

func (npm) fetch(ctx context.Context, r *Request, release *lock.Release, dir string) error {
	client, parts, err := npmClientFor(ctx, r, release)
	if err != nil {
		return err
	}
	defer client.close()
	locked := npmLockOf(parts)
	err = errors.Join(writeJSON(dir, "package.json", locked.Packages[""]), writeJSON(dir, "package-lock.json", locked))
	if err != nil {
		return err
	}
	if _, log, err := client.run(ctx, dir, "ci", anyAge); err != nil {
		return explainReplaced(err, log, parts)
	}
	if err := checkInstalled(dir, parts); err != nil {
		return err
	}
	// Once its notes are gone, npm reads the packages' own manifests, and links the programs that it finds there.
	if err := errors.Join(os.Remove(filepath.Join(dir, "package-lock.json")), removeNPMNotes(dir)); err != nil {
		return err
	}
	_, _, err = client.run(ctx, dir, "rebuild")
	return err
}

var wantedHash = lazy.Regexp(`wanted (sha\S+)`)

// explainReplaced rewords npm's complaint about a hash, which doesn't say whose it is.
func explainReplaced(err error, log string, parts []lock.Part) error {
	if firstMatch(npmErrorCode(), log) != "EINTEGRITY" {
		return err
	}
	culprit := "a package"
	hash := firstMatch(wantedHash(), log)
	if i := slices.IndexFunc(parts, func(part lock.Part) bool { return part.Hashes[0] == hash }); i >= 0 {
		_, name := splitPlace(parts[i].Place)
		culprit = name + "@" + parts[i].Version
	}
	return quote.Errorf("the registry's tarball of %s does not match the release's hash, so it was replaced; "+
		"tell whoever runs the registry or publishes the package", quote.Words(culprit))
}

// npmClientFor checks a release, and returns the parts of it that this machine installs.
func npmClientFor(ctx context.Context, r *Request, release *lock.Release) (*npmClient, []lock.Part, error) {
	if err := checkNPMRelease(release); err != nil {
		return nil, nil, err
	}
	client, err := newNPMClient(r)
	if err != nil {
		return nil, nil, err
	}
	parts, err := client.partsForThisPlatform(ctx, release.Tree)
	if err != nil {
		client.close()
		return nil, nil, err
	}
	return client, parts, nil
}

// removeNPMNotes removes the record that npm keeps of an installation, which may hold a registry's address.
func removeNPMNotes(dir string) error {
	return os.RemoveAll(filepath.Join(dir, "node_modules", ".package-lock.json"))
}

// checkInstalled makes sure that dir holds the parts and no other package. Whatever else is inside a package came in
// its tarball, under its hash.
func checkInstalled(dir string, parts []lock.Part) error {
	expected := map[string]bool{}
	for _, part := range parts {
		folder := filepath.Join(dir, npmFolder(part.Place))
		if info, err := os.Lstat(folder); !part.Has(markBundled) && (err != nil || !info.IsDir()) {
			return quote.Errorf("npm did not install %s", quote.Words(part.Place))
		}
		expected[folder] = true
	}
	for _, name := range packagesIn(filepath.Join(dir, "node_modules")) {
		if !expected[filepath.Join(dir, "node_modules", name)] {
			return quote.Errorf("npm installed %s, which the release does not list", quote.Words(name))
		}
	}
	return nil
}

// packagesIn lists the packages directly in a node_modules folder.
func packagesIn(modules string) []string {
	var names []string
	entries, _ := os.ReadDir(modules) // a folder that is missing holds none
	for _, entry := range entries {
		switch name := entry.Name(); name[0] {
		case '.':
		case '@':
			for _, inScope := range packagesIn(filepath.Join(modules, name)) {
				names = append(names, name+"/"+inScope)
			}
		default:
			names = append(names, name)
		}
	}
	return names
}

// runScripts names each package to npm, so that no script runs which the release doesn't announce.
func (npm) runScripts(ctx context.Context, r *Request, release *lock.Release, dir string) error {
	client, parts, err := npmClientFor(ctx, r, release)
	if err != nil {
		return err
	}
	defer client.close()
	var required, optional []string
	for _, part := range parts {
		switch folder := "./" + npmFolder(part.Place); {
		case !part.Has(lock.MarkScript):
		case part.Has(markOptional):
			optional = append(optional, folder)
		default:
			required = append(required, folder)
		}
	}
	for _, folder := range optional {
		// As under npx, an optional package that cannot be built is left out.
		if client.rebuild(ctx, dir, folder) != nil {
			if err := cmp.Or(ctx.Err(), os.RemoveAll(filepath.Join(dir, folder))); err != nil {
				return err
			}
		}
	}
	if len(required) == 0 {
		return nil
	}
	return client.rebuild(ctx, dir, required...)
}

// checkNPMLine refuses a launch that does more than run a program of packages in a registry.
func checkNPMLine(line *launch.Line) error {
	for _, p := range line.Packages {
		if !IsNPMSpec(p) {
			return Unfreezable("it does not name its package as a registry does")
		}
	}
	for _, option := range line.Options {
		if slices.Contains([]string{"-w", "--workspace", "--workspaces", "-C", "--prefix", "--dir"}, option.Name) {
			return Unfreezable("its option " + option.Name + " points to a project on this machine")
		}
	}
	return nil
}

func writeJSON(dir, name string, value any) error {
	data, err := jsontree.Marshal(value)
	if err != nil {
		return err
	}
	return writeFile(dir, name, string(data))
}

func writeFile(dir, name, text string) error {
	return os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)
}
