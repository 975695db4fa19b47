package release

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
)

// npm freezes the launches of npx and its kin.
//
// To resolve, npm writes a package-lock.json, of which a release keeps each package's place, version, hash and
// platforms. To fetch, we write one back that lists the parts for this platform, with no address and none of them
// optional. So npm asks the user's own registry, checks every hash, and can neither add nor drop a package.
type npm struct{}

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
	_, log, err := client.run(ctx, dir, "ci", anyAge)
	if err != nil {
		return explainFetch(err, log, parts)
	}
	if err := checkInstalled(dir, parts); err != nil {
		return err
	}
	// Once its notes are gone, npm reads the packages' own manifests, and links the programs that it finds there.
	for _, notes := range []string{"package-lock.json", "node_modules/.package-lock.json"} {
		if err := os.RemoveAll(filepath.Join(dir, notes)); err != nil {
			return err
		}
	}
	_, _, err = client.run(ctx, dir, "rebuild")
	return err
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

// checkInstalled finds what npm cannot see in the lock that we gave it: a line that was lost, so that Node would look
// for that package outside the store, and a version that was edited without its hash, by which npm's cache goes.
func checkInstalled(dir string, parts []lock.Part) error {
	for _, part := range parts {
		if part.Has(markBundled) {
			continue
		}
		manifest := readNPMManifest(filepath.Join(dir, npmFolder(part.Place)))
		// A registry lists "v1.0.0+build" as "1.0.0".
		if !strings.Contains(manifest.Get("version").Str(), part.Version) {
			return quote.Errorf("the release's line for %q has the hash of another version; "+restoreLock,
				quote.Words(part.Place))
		}
		for needed := range manifest.Get("dependencies").Members() {
			isInstalled := func(place string) bool { return exists(dir, npmFolder(place)) }
			isOptional := part.Has(markOptional) || manifest.Get("optionalDependencies").Get(needed.Key).Exists()
			if !isOptional && !slices.ContainsFunc(placesOf(needed.Key, part.Place), isInstalled) {
				return quote.Errorf("the release's tree has no line for %q, which %s needs; "+restoreLock,
					quote.Words(needed.Key), quote.Words(part.Place))
			}
		}
	}
	return nil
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
		folder := "./" + npmFolder(part.Place)
		switch {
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

func writeJSON(dir, name string, value any) error {
	data, err := jsontree.Marshal(value)
	if err != nil {
		return err
	}
	return writeFile(dir, name, string(data))
}
