package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Data is copied to and from a runner's folder, and never moved. The runner may replace that folder at any start, and
// an entry with no guard may be running from it.

// An exchange is how a runner's folder stood when it was last compared with our data.
type exchange struct {
	Installation string `json:"installation"`
	// Listing is a hash of all that might be data, which spares a closer look while it stays the same.
	Listing string `json:"listing"`
	// Files has the edition of each file of data.
	Files map[string]string `json:"files,omitempty"`
}

// takeFrom copies what has changed in a runner's folder, for settle to compare.
func (d *keeper) takeFrom(f runnerFolder) {
	now := &exchange{Installation: f.installation()}
	if now.Installation == "" {
		delete(d.ledger.Runners, f.Dir)
		return
	}
	files := f.files()
	var listing []string
	for _, name := range slices.DeleteFunc(slices.Clone(files), isScript) {
		listing = append(listing, name, store.Stamp(f.Dir+"/"+name))
	}
	if !slices.Contains(listing, "") {
		now.Listing = store.ShortHash(listing...)
	}
	before := d.ledger.Runners[f.Dir]
	if before == nil || before.Installation != now.Installation {
		before = &exchange{} // what it has now did not start from ours
	}
	if before.Listing == now.Listing && now.Listing != "" {
		return
	}
	// The copies appear all at once, so that a database is not parted from its log.
	staging := d.shelf.data("staging")
	removeAll(staging)
	for _, name := range f.data(files) {
		v, _ := versionAt(name, filepath.Join(f.Dir, name), nil)
		now.Files = with(now.Files, name, v.edition)
		main := v
		if isSideFile(v.path) {
			main, _ = versionAt(mainFileOf(name), mainFileOf(v.path), nil)
		}
		if main.edition != before.Files[main.name] && !d.tell(copyFile(v.path, filepath.Join(staging, name))) {
			return
		}
	}
	if exists(staging) && !d.tell(d.receive(staging)) {
		return
	}
	hasKey := map[string]bool{}
	for name := range now.Files {
		hasKey[d.ledger.key(name)] = true
	}
	for name, was := range before.Files {
		if now.Files[name] != was {
			earlier := edition{d.ledger.key(name), was}
			d.outgrown[earlier] = true
			// A database's log comes and goes, and only ever leaves with its database.
			d.deleted[earlier] = !hasKey[earlier.key] && mainFileOf(name) == name
		}
	}
	d.ledger.Runners = with(d.ledger.Runners, f.Dir, now)
}

func (d *keeper) receive(staging string) error {
	incoming := d.shelf.data(incomingFolder)
	if err := os.MkdirAll(incoming, store.PrivateDir); err != nil {
		return err
	}
	batch := filepath.Join(incoming, "0")
	for exists(batch) {
		batch += "0"
	}
	return os.Rename(staging, batch)
}

// giveTo makes a runner's folder hold the settled data, and reports whether it does. takeFrom must have come before.
func (d *keeper) giveTo(f runnerFolder) bool {
	last := d.ledger.Runners[f.Dir]
	if last == nil {
		return false
	}
	wanted := map[string]version{}
	for _, v := range d.files {
		names := d.ledger.namesFor(f.version(), v.name)
		if name := names[len(names)-1]; strings.HasPrefix(name, sitePackages) == f.isPython() {
			wanted[name] = v
		}
	}
	isGiven := true
	for name, edition := range last.Files {
		theirs, _ := versionAt(name, filepath.Join(f.Dir, name), nil)
		if _, isWanted := wanted[name]; !isWanted && theirs.edition == edition && os.Remove(theirs.path) == nil {
			delete(last.Files, name)
		}
	}
	present := map[string]string{}
	for _, name := range f.files() {
		present[name] = unknownSum
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		v := wanted[name]
		isShippedCode := present[name] != "" && last.Files[name] == "" && !mayBecomeData(name)
		if last.Files[name] == v.edition || isShippedCode || isScript(name) || takesPlaceOfCode(name, present) {
			continue
		}
		if d.tell(copyFile(v.path, filepath.Join(f.Dir, name))) {
			last.Files = with(last.Files, name, v.edition)
		} else {
			isGiven = false
		}
	}
	return isGiven
}

// HandBack puts a server's data where its runner finds it. Call it before a launch that is not frozen is started. It
// costs one look at the disk unless the package was frozen once. It returns sentences for the person.
func (s Store) HandBack(ctx context.Context, r *Request) (notes []string) {
	sh := s.shelfOf(string(r.Main.Registry), r.Main.CanonicalName())
	if !exists(sh.dataDir) && !slices.ContainsFunc(sh.slots(), (*slot).hasRun) {
		return nil
	}
	launch := r.Line.Runner.Name + " " + r.Spec()
	isDue := false
	notes, err := sh.withData(func(d *keeper) {
		if !d.ledger.HandedBack[launch] {
			d.gather(r.runnerFolders())
			isDue = len(d.files) > 0
		}
	})
	if !isDue || err != nil {
		return notes
	}
	// Without the mutex, since this may take long.
	unready := s.readyRunner(ctx, r, sh)
	more, err := sh.withData(func(d *keeper) {
		folders := r.runnerFolders()
		d.gather(folders)
		given := slices.DeleteFunc(folders, func(f runnerFolder) bool { return !d.giveTo(f) })
		if slices.ContainsFunc(d.used(), (*slot).isRunning) {
			d.ledger.Owed = with(d.ledger.Owed, launch, given)
		}
		if unready == nil && len(given) == 0 {
			unready = errors.New(r.Line.Runner.Name + " has no lasting folder for the package yet")
		}
		if unready == nil {
			d.ledger.HandedBack = with(d.ledger.HandedBack, launch, true)
		}
	})
	return slices.Concat(notes, more, []string{handBackNote(r, sh, errors.Join(unready, err))})
}

func handBackNote(r *Request, sh *shelf, err error) string {
	if err == nil {
		return fmt.Sprintf("The data that %s keeps beside its code was copied to %s's own folder. A copy stays in %s.",
			r.Main.Name, r.Line.Runner.Name, sh.data(restFolder))
	}
	return fmt.Sprintf("%s may start without the data that it keeps beside its code: %v. The data is safe in %s. "+
		"Once the server has started, `mcptack uninstall` copies it over, as does the next start behind a guard.",
		r.Main.Name, err, sh.data(restFolder))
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
		return replaceFolder(ctx, r, next, folder.Dir)
	}
	client, err := newNPMClient(r)
	if err != nil {
		return err
	}
	defer client.close()
	if err := os.MkdirAll(folder.Dir, store.PrivateDir); err != nil {
		return err
	}
	install := []string{"install"}
	for _, p := range r.Line.Packages {
		if p == r.Main {
			p.Spec = p.At(next.Version)
		}
		install = append(install, p.Spec)
	}
	_, _, err = client.run(ctx, folder.Dir, install...)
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
