package history

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/code/confined"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/term"
)

const (
	// DefaultLast is how many releases are run when no choice is made.
	DefaultLast = 10
	// sideBySide is small, since npm takes a processor and much memory.
	sideBySide = 3
)

// A Runner lists published versions of npm packages by running them in the sandbox.
type Runner struct {
	Args        []string
	Mounts      []string
	Confinement confined.Options
	Cache       string // a folder of ours
	// Refresh runs every version again, whatever the cache holds.
	Refresh  bool
	Progress io.Writer
}

// Run returns the chosen releases of a package. One that fails hides no other.
func (r *Runner) Run(ctx context.Context, name string, choice Choice) ([]Release, error) {
	versions, err := chooseVersions(ctx, name, choice)
	if err != nil {
		return nil, err
	}
	releases := make([]Release, len(versions))
	available := sync.OnceValue(sandbox.Available) // not needed if all is cached
	progress := term.NewProgress(r.Progress, "running", len(versions))
	defer progress.Close()
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for i, version := range versions {
		group.Go(func() error {
			defer progress.Begin(version)()
			spec := name + "@" + version
			release := &releases[i]
			release.Version = version
			release.Catalog = r.cached(spec)
			if release.Catalog != nil {
				return nil
			}
			if err := available(); err != nil {
				return err
			}
			release.Catalog, release.Err = r.list(ctx, spec)
			return ctx.Err()
		})
	}
	return releases, group.Wait()
}

func chooseVersions(ctx context.Context, name string, choice Choice) ([]string, error) {
	bare, version, err := servercode.SplitNPM(name)
	if err != nil {
		return nil, fmt.Errorf("%q is not the name of an npm package", name)
	}
	if version != "" {
		return nil, fmt.Errorf("name the package alone, as npm:%s, and its versions with --versions", bare)
	}
	for _, version := range choice.Versions {
		if !release.IsNPMVersion(version) {
			return nil, fmt.Errorf("--versions: %q is not an exact version, such as 1.2.3", version)
		}
	}
	if len(choice.Versions) > 0 {
		return choice.among(nil), nil
	}
	published, err := release.NPMVersions(ctx, name, nil)
	if err != nil {
		return nil, err
	}
	if releases := slices.DeleteFunc(slices.Clone(published), servercode.IsPrerelease); len(releases) > 0 {
		published = releases
	}
	if choice.Last == 0 {
		choice.Last = DefaultLast
	}
	return choice.among(published), nil
}

// cacheFile depends on all that a server is given, since its catalog may.
func (r *Runner) cacheFile(spec string) string {
	given := fmt.Sprintf("%q", [][]string{{spec}, r.Args, r.Confinement.Env, r.Mounts})
	name := strings.NewReplacer("/", "_", "@", "_").Replace(spec)
	return filepath.Join(r.Cache, fmt.Sprintf("%s-%.8x.json", name, sha256.Sum256([]byte(given))))
}

// cached returns nil for an entry that is missing or damaged.
func (r *Runner) cached(spec string) catalog.Catalog {
	if r.Refresh {
		return nil
	}
	found, _ := readCatalog(r.cacheFile(spec))
	return found
}

// list keeps the catalog and not the package, which can be a thousand times its size.
func (r *Runner) list(ctx context.Context, spec string) (catalog.Catalog, error) {
	if err := os.MkdirAll(r.Cache, store.PrivateDir); err != nil {
		return nil, err
	}
	packages, err := os.MkdirTemp(r.Cache, "packages-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(packages)
	launch := transport.Endpoint{Command: "npx", Args: slices.Concat([]string{spec, "--"}, r.Args)}
	plan, err := servercode.Prepare(ctx, launch, servercode.Options{Cache: packages, Mounts: r.Mounts, Published: true})
	if err != nil {
		return nil, err
	}
	server := confined.New(plan, r.Confinement)
	defer server.Close()
	found, err := server.Open(ctx)
	if err != nil {
		return nil, err
	}
	// An ambiguous definition would read back as an ordinary one.
	if data, err := (catalog.Servers{spec: found}).Marshal(); err == nil && pinning.Ambiguities(spec, found) == nil {
		_ = store.WriteFile(r.cacheFile(spec), data, store.PrivateFile) // without a cache it is only slower
	}
	return found, nil
}
