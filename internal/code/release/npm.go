package release

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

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

func writeFile(dir, name, text string) error {
	return os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)
}
