package release

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// An opener finds or fills the copy for one call of Fetch or Install.
type opener struct {
	store   Store
	request *Request
	release *lock.Release
	purpose purpose
	pkg     *packageDir
	// key is the start of the name of each copyDir that fits.
	key string

	// wasEdited is set once a copy was found edited.
	wasEdited bool
	notes     []string
}

func (s Store) newOpener(r *Request, release *lock.Release, p purpose) *opener {
	o := &opener{store: s, request: r, release: release, purpose: p}
	o.pkg = s.packageOf(release.Registry, release.Package)
	o.key = strings.Join([]string{string(p), shortDigest(release), o.platformHash()}, "-")
	return o
}

// platformHash stands for all that a copy depends on besides its release, for a home folder may be shared or moved.
func (o *opener) platformHash() string {
	musl, _ := filepath.Glob("/lib/ld-musl-*")
	words := append([]string{runtime.GOOS, runtime.GOARCH}, musl...)
	switch registry := launch.Registry(o.release.Registry); {
	case registry == launch.PyPI:
		words = append(words, o.pkg.dir, chosenPython(o.request))
	case registry == launch.NPM && o.runsScripts():
		words = append(words, o.pkg.dir, nodeMajorVersion(o.request))
		words = append(words, scriptPolicy(o.request)...)
	}
	return store.ShortHash(words...)[:8]
}

// nodeMajorVersion is what a compiled module is built for. Asking for it doesn't start Node's engine.
func nodeMajorVersion(r *Request) string {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	version, _ := runInstaller(ctx, r.Endpoint.Dir, r.Endpoint.Env, findProgram("node", r.nodePath()), "--version")
	major, _, _ := strings.Cut(string(version), ".")
	return major
}

func (o *opener) runsScripts() bool {
	return o.purpose == installed && len(o.release.WithScripts()) > 0
}

// canStart is false for a Python environment whose interpreter, which lies outside the store, is gone or replaced.
func (o *opener) canStart(d *copyDir) bool {
	return launch.Registry(o.release.Registry) != launch.PyPI || !hasLostItsPython(d.code())
}

// newest returns the copy that would start, with its record loaded, or nil.
func (o *opener) newest(copies []*copyDir) *copyDir {
	for _, d := range slices.Backward(copies) {
		if d.key() != o.key || !d.isFilled() || !d.loadRecord() {
			continue
		}
		if !o.canStart(d) {
			return nil
		}
		return d
	}
	return nil
}

func (o *opener) open(ctx context.Context) (*Copy, error) {
	c, err := o.openExisting()
	if c == nil && err == nil {
		c, err = o.fillAndOpen(ctx)
	}
	switch {
	case err != nil && o.wasEdited:
		return nil, fmt.Errorf("the stored copy of %s was edited, so it does not start, "+
			"and fetching it afresh failed: %w", o.request.Main.Name, err)
	case err != nil:
		return nil, err
	case o.wasEdited && o.purpose == installed:
		o.notes = append(o.notes, fmt.Sprintf("The stored copy of %s was edited, and was put right. "+
			"The edits are in %s.", o.request.Main.Name, o.pkg.dataDir.EditedFolder()))
	}
	c.Notes = o.notes
	c.Bare, err = o.store.registryOf(o.request).start(o.request, o.release, c.Dir)
	if err != nil {
		c.Close()
		return nil, err
	}
	words := slices.Concat(o.request.Prefix, []string{c.Bare.Command}, c.Bare.Args)
	c.Endpoint = c.Bare
	c.Endpoint.Command, c.Endpoint.Args = words[0], words[1:]
	return c, nil
}

// openExisting brings the server's data to the copy, and takes a lease. It returns nil if the store has no whole copy.
func (o *opener) openExisting() (c *Copy, err error) {
	notes, err := o.pkg.withMutex(o.request, o.pkg.prescan(o.key), func(p *lockedPackage) {
		found := o.newest(p.copies)
		if found == nil {
			return
		}
		if len(found.scan().edits()) > 0 {
			o.wasEdited = true
			if !found.repair() {
				return
			}
		}
		if o.purpose == installed {
			workingCopies := p.collectAll()
			p.data.EndHandBack()
			p.data.Deliver(workingCopies[found])
			if found.lacksShippedFile() {
				return
			}
		}
		c = &Copy{Dir: found.code(), Bytes: found.record.Bytes, store: o.store, request: o.request, copyDir: found}
		c.lease = found.newLease(runLease)
	})
	o.notes = append(o.notes, notes...)
	return c, err
}

// fillAndOpen lets one process fill a copy, while the others wait and then open that.
func (o *opener) fillAndOpen(ctx context.Context) (*Copy, error) {
	mutex := flock.New(filepath.Join(o.pkg.dir, string(o.purpose)+".lock"))
	defer mutex.Close()
	waiting, cancel := context.WithTimeout(ctx, 2*installerTimeout)
	defer cancel()
	if _, err := mutex.TryLockContext(waiting, 25*time.Millisecond); err != nil {
		if waiting.Err() != nil {
			return nil, fmt.Errorf("another mcptack is still fetching %s; try again when it has ended: %w",
				o.request.Main.Name, err)
		}
		return nil, err
	}
	if c, err := o.openExisting(); c != nil || err != nil {
		return c, err
	}
	o.pkg.removeLeftovers()
	fresh, filling, err := o.pkg.newCopy(o.key)
	if err != nil {
		return nil, err
	}
	if err := o.fill(ctx, fresh); err != nil {
		filling.remove()
		removeAll(fresh.path())
		return nil, err
	}
	defer filling.remove()
	c, err := o.openExisting()
	if c == nil && err == nil {
		return nil, errors.New("something keeps changing the files in " + fresh.code() + ": end it and try again")
	}
	if err == nil && o.wasEdited {
		o.pkg.removeLeftovers()
	}
	return c, err
}

func (o *opener) fill(ctx context.Context, d *copyDir) error {
	registry := o.store.registryOf(o.request)
	if err := registry.fetch(ctx, o.request, o.release, d.code()); err != nil {
		return err
	}
	if o.runsScripts() {
		if err := registry.runScripts(ctx, o.request, o.release, d.code()); err != nil {
			return err
		}
		if client, isNPM := registry.(npm); isNPM {
			o.notes = append(o.notes, client.blockedScripts(ctx, o.request, o.release)...)
		}
	}
	return d.createRecord(o.release.Version)
}
