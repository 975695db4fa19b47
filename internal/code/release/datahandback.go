package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// HandBack puts a server's data where its runner finds it. Call it before a launch that is not frozen is started. It
// costs one look at the disk unless the package was frozen once. It returns sentences for the person.
func (s Store) HandBack(ctx context.Context, r *Request) []string {
	sh := s.shelfOf(string(r.Main.Registry), r.Main.CanonicalName())
	if !exists(sh.dataDir) && !slices.ContainsFunc(sh.slots(), (*slot).hasRun) {
		return nil
	}
	isDue := false
	notes, err := sh.withData(r, func(k *keeper) {
		k.collectAll()
		k.deliverAll(nil)
		isHandedBack := slices.ContainsFunc(k.places, func(p *place) bool { return p.ledger.IsHandedBack })
		hasFailed := slices.ContainsFunc(k.runners(), func(p *place) bool { return p.hasFailed })
		isDue = !isHandedBack && !hasFailed && len(sh.filesIn(keptFolder)) > 0
	})
	if err != nil {
		return []string{handBackNote(r, sh, err)}
	}
	if !isDue {
		return notes
	}
	// Without the mutex, since this may take long.
	problem := s.readyRunner(ctx, r, sh)
	more, err := sh.withData(r, func(k *keeper) {
		k.collectAll()
		for _, p := range k.runners() {
			p.ledger.IsHandedBack = true
		}
		k.deliverAll(nil)
		if problem == nil && !slices.ContainsFunc(k.runners(), func(p *place) bool { return !p.hasFailed }) {
			problem = errors.New(r.Line.Runner.Name + " has no folder for the package that could take it")
		}
	})
	return slices.Concat(notes, more, []string{handBackNote(r, sh, errors.Join(problem, err))})
}

func (k *keeper) runners() []*place {
	return slices.DeleteFunc(slices.Clone(k.places), func(p *place) bool { return p.slot != nil })
}

// endHandBack is for a frozen start. An agent that was not restarted may have the runner's files open from now on. But
// a frozen server that is still running from before the hand-back has yet to give the runner its last writes.
func (k *keeper) endHandBack() {
	if k.isAnyRunning() {
		return
	}
	for _, p := range k.runners() {
		p.ledger.IsHandedBack = false
		k.check(p, p.saveLedger())
	}
}

func handBackNote(r *Request, sh *shelf, problem error) string {
	if problem == nil {
		return fmt.Sprintf("The data that %s keeps beside its code was copied to %s's own folder. A copy stays in %s.",
			r.Main.Name, r.Line.Runner.Name, sh.data(keptFolder))
	}
	return fmt.Sprintf("%s may start without the data that it keeps beside its code: %v. The data is safe in %s. "+
		"Once the server has started, `mcptack uninstall` copies it over, as does the next start behind a guard.",
		r.Main.Name, problem, sh.data(keptFolder))
}

// readyRunner installs what npx would at its next start, for npx empties a package's folder when it installs there.
// That must run no code which nobody approved, which rules out doing the same for uvx: uv starts the new environment.
func (s Store) readyRunner(ctx context.Context, r *Request, sh *shelf) error {
	if !r.usesNPX() || s.standIn != nil {
		return nil
	}
	folder := r.runnerFolders()[0]
	if r.Main.Exact != "" && r.Main.Exact == folder.version() {
		return nil
	}
	next, err := r.Resolve(ctx, Choice{})
	if err != nil || next.Version == folder.version() {
		return err
	}
	hasScripts := len(next.WithScripts()) > 0
	hasRunHere := slices.ContainsFunc(sh.slots(), func(s *slot) bool {
		return s.isInstalled() && s.isFilled() && s.digest() == shortDigest(next)
	})
	if hasScripts && !hasRunHere {
		return fmt.Errorf("npx is about to install %s, whose install scripts were not approved", next.Version)
	}
	if hasScripts {
		return replaceFolder(ctx, r, next, folder.dir)
	}
	client, err := newNPMClient(r)
	if err != nil {
		return err
	}
	defer client.close()
	if err := os.MkdirAll(folder.dir, store.PrivateDir); err != nil {
		return err
	}
	install := []string{"install"}
	for _, p := range r.Line.Packages {
		if p == r.Main {
			p.Spec = p.At(next.Version)
		}
		install = append(install, p.Spec)
	}
	_, _, err = client.run(ctx, folder.dir, install...)
	return err
}

// replaceFolder installs exactly an approved release, since its scripts run. It leaves no folder that is half built.
func replaceFolder(ctx context.Context, r *Request, release *lock.Release, dir string) error {
	removeAll(dir)
	err := os.MkdirAll(dir, store.PrivateDir)
	if err == nil {
		err = npm{}.fetch(ctx, r, release, dir)
	}
	if err == nil {
		err = npm{}.runScripts(ctx, r, release, dir)
	}
	if err != nil {
		removeAll(dir)
	}
	return err
}
