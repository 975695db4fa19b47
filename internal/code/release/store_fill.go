package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/store"
)

// setting stands for all that a copy depends on besides its release, for a home folder may be shared or moved.
func (o *order) setting() string {
	musl, _ := filepath.Glob("/lib/ld-musl-*")
	words := append([]string{runtime.GOOS, runtime.GOARCH}, musl...)
	switch registry := launch.Registry(o.release.Registry); {
	case registry == launch.PyPI:
		words = append(words, o.shelf.dir, variableOf(o.request.Endpoint.Env, "UV_PYTHON"))
		words = slices.Concat(words, optionValues(o.request, "--python"), optionValues(o.request, "-p"))
	case registry == launch.NPM && o.runsScripts():
		words = append(words, o.shelf.dir, o.nodeSeries())
	}
	return store.ShortHash(words...)[:8]
}

// canStart is false for a Python environment whose interpreter, which lies outside the store, is gone or replaced.
func (o *order) canStart(s *slot) bool {
	return launch.Registry(o.release.Registry) != launch.PyPI || !hasLostItsPython(s.code())
}

func (o *order) runsScripts() bool { return o.purpose == installed && len(o.release.WithScripts()) > 0 }

// nodeSeries is Node's major version, which a compiled module is built for. Asking for it doesn't start Node's engine.
func (o *order) nodeSeries() string {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	node := findProgram("node", joinPaths(o.request.runnerFolder(), variableOf(o.request.Endpoint.Env, "PATH")))
	version, _ := runInstaller(ctx, o.request.Endpoint.Dir, o.request.Endpoint.Env, node, "--version")
	major, _, _ := strings.Cut(string(version), ".")
	return major
}

// fillAndTake lets one process fill a slot, while the others wait and then take that.
func (o *order) fillAndTake(ctx context.Context) (*Copy, error) {
	turn := flock.New(filepath.Join(o.shelf.dir, string(o.purpose)+".lock"))
	defer turn.Close()
	waiting, cancel := context.WithTimeout(ctx, 2*fetchTime)
	defer cancel()
	if _, err := turn.TryLockContext(waiting, 25*time.Millisecond); err != nil {
		if waiting.Err() != nil {
			return nil, fmt.Errorf("another mcptack is still fetching %s; try again when it has ended: %w",
				o.request.Main.Name, err)
		}
		return nil, err
	}
	if c, err := o.take(); c != nil || err != nil {
		return c, err
	}
	// What earlier attempts left must not pile up.
	o.shelf.prune(func(*slot) bool { return true })
	fresh, filling, err := o.newSlot()
	if err != nil {
		return nil, err
	}
	err = o.fill(ctx, fresh)
	if err != nil {
		filling.remove()
		removeAll(fresh.path())
		return nil, err
	}
	defer filling.remove()
	c, err := o.take()
	if c == nil && err == nil {
		return nil, errors.New("something keeps changing the files in " + fresh.code() + ": end it and try again")
	}
	if err == nil && o.wasEdited {
		o.shelf.prune(func(*slot) bool { return true })
	}
	return c, err
}

func (o *order) newSlot() (fresh *slot, filling *mark, err error) {
	err = store.Exclusively(o.shelf.dir, func() error {
		// It must sort last, even if the clock was set back.
		number := time.Now().UnixMilli()
		for _, other := range o.shelf.slots() {
			taken, _ := strconv.ParseInt(strings.TrimPrefix(other.name, o.key+"-"), 10, 64)
			number = max(number, taken+1)
		}
		fresh = &slot{shelf: o.shelf, name: fmt.Sprintf("%s-%013d", o.key, number)}
		if err := os.MkdirAll(fresh.code(), store.PrivateDir); err != nil {
			return err
		}
		filling = fresh.mark(fillMark)
		return nil
	})
	return fresh, filling, err
}

func (o *order) fill(ctx context.Context, s *slot) error {
	registry := o.store.registryOf(o.request)
	if err := registry.fetch(ctx, o.request, o.release, s.code()); err != nil {
		return err
	}
	if o.runsScripts() {
		if err := registry.runScripts(ctx, o.request, o.release, s.code()); err != nil {
			return err
		}
	}
	return s.seal(o.release.Version)
}
