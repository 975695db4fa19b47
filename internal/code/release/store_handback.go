package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/store"
)

// HandBack puts a server's data where its runner finds it. Call it before a launch that is not frozen is started. It
// costs one look at the disk unless the package was frozen once. It returns sentences for the person.
func (s Store) HandBack(ctx context.Context, r *Request) []string {
	pkg := s.packageOf(string(r.Main.Registry), r.Main.CanonicalName())
	if !exists(string(pkg.dataDir)) && !slices.ContainsFunc(pkg.copies(), (*copyDir).hasRun) {
		return nil
	}
	isDue := false
	notes, err := pkg.withMutex(r, nil, func(p *lockedPackage) {
		p.collectAll()
		p.data.Deliver(nil)
		isDue = p.data.NeedsHandBack()
	})
	saved := pkg.dataDir.SavedFolder()
	switch {
	case err != nil:
		return []string{handBackNote(r, saved, err)}
	case !isDue:
		return notes
	case r.Main.Registry == launch.NPM && !r.usesNPX():
		return append(notes, fmt.Sprintf("%s starts without the data that it kept beside its code, since %s has no "+
			"lasting folder for it. The data is safe in %s.", r.Main.Name, r.Line.Runner.Name, saved))
	}
	// Without the mutex, since this may take long.
	problem := s.installForNPX(ctx, r)
	more, err := pkg.withMutex(r, nil, func(p *lockedPackage) {
		p.collectAll()
		isDelivered := p.data.HandBack()
		if !isDelivered && problem == nil {
			problem = errors.New(r.Line.Runner.Name + " has no folder for the package that could take it")
		}
	})
	return slices.Concat(notes, more, []string{handBackNote(r, saved, errors.Join(problem, err))})
}

func handBackNote(r *Request, saved string, problem error) string {
	const repeat = "`mcptack uninstall` copies the data over, as does a start behind a guard."
	name, runner := r.Main.Name, r.Line.Runner.Name
	if problem != nil {
		return fmt.Sprintf("%s may start without the data that it keeps beside its code: %v. The data is safe in %s. "+
			"Let the server start once and end it. Then %s", name, problem, saved, repeat)
	}
	note := fmt.Sprintf("The data that %s keeps beside its code was copied to %s's own folder. A copy stays in %s.",
		name, runner, saved)
	if !r.usesNPX() {
		note += fmt.Sprintf(" %s makes a new, empty folder if it finds newer versions. "+
			"If the server lacks its data, end it. Then %s", runner, repeat)
	}
	return note
}

// installForNPX installs what npx would at its next start, for npx empties a package's folder when it installs there.
// That must run no code which nobody approved, which rules out doing the same for uvx: uv starts the new environment.
func (s Store) installForNPX(ctx context.Context, r *Request) error {
	if !r.usesNPX() {
		return nil
	}
	folder := r.runnerFolders()[0]
	if r.Main.Exact != "" && r.Main.Exact == folder.version() {
		return nil
	}
	next, err := s.registryOf(r).resolve(ctx, r, Choice{})
	if err != nil || next.Version == folder.version() {
		return err
	}
	if len(next.WithScripts()) > 0 {
		return fmt.Errorf("npx has yet to install %s and run its install scripts", next.Version)
	}
	client, err := newNPMClient(r)
	if err != nil {
		return err
	}
	defer client.close()
	if err := os.MkdirAll(folder.dir, store.PrivateDir); err != nil {
		return err
	}
	// Without a package.json, npm would install into a project further up, such as the user's home.
	if !exists(folder.dir, "package.json") {
		if err := writeFile(folder.dir, "package.json", "{}"); err != nil {
			return err
		}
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
