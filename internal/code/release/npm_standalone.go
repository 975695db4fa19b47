package release

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// newStandaloneNPMClient returns a client for packages that are looked at and not frozen. It has the user's own
// settings and the options, and nothing of an entry or a checkout.
func newStandaloneNPMClient(options []string, specs ...string) (*npmClient, error) {
	args := slices.Clone(options)
	for _, spec := range specs {
		args = append(args, "--package="+spec)
	}
	r, err := Read(transport.Endpoint{Command: "npx", Args: append(args, "server"), Dir: string(filepath.Separator)})
	if err != nil {
		return nil, err
	}
	return newNPMClient(r)
}

// NPMVersions lists the versions that fit a package's range or tag, in no particular order. With neither, it lists all.
func NPMVersions(ctx context.Context, spec string, options []string) ([]string, error) {
	client, err := newStandaloneNPMClient(options, spec)
	if err != nil {
		return nil, err
	}
	defer client.close()
	p := client.request.Main
	var versions []string
	if p.Version == "" {
		var listing npmListing
		listing, err = client.listing(ctx, p.Name)
		versions = listing.versions
	} else {
		var inRange map[string]bool
		inRange, err = client.matching(ctx, p.Name, p.Version)
		versions = slices.Collect(maps.Keys(inRange))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("looking up %s: %w", spec, err)
	case len(versions) == 0:
		return nil, fmt.Errorf("the registry has no version of %s", spec)
	}
	return versions, nil
}

// InstallNPM puts packages into an empty folder, and runs none of their code. Unlike a release, they may depend on a
// tarball at any address.
func InstallNPM(ctx context.Context, dir string, specs, options []string) error {
	client, err := newStandaloneNPMClient(options, specs...)
	if err != nil {
		return err
	}
	defer client.close()
	if err := writeFile(dir, "package.json", "{}"); err != nil {
		return err
	}
	_, _, err = client.run(ctx, dir, append([]string{"install"}, specs...)...)
	return err
}
