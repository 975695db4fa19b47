package install

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/store"
)

// Some of the person's own files are not theirs alone. A program generates them, or copies them to other machines.

const leftReadOnly = "its file is a read-only link"

// setAsideReadOnly takes the files out of the plan that are links to something read-only, as Nix's home-manager makes
// them. Replacing the link or its target would be undone, or would break the next switch. Their edits are shown.
func (p *Plan) setAsideReadOnly() {
	for _, f := range p.Files() {
		if !isReadOnlyLink(f.Path) {
			continue
		}
		p.warn(p.machine.Short(f.Path) + " is a read-only link to " + p.machine.Short(f.real) +
			", so it was left alone. Make the edit above in whatever generates it.")
		shown := *f
		p.byHand = append(p.byHand, &shown)
		f.After = f.Before
		for _, s := range p.Servers {
			if s.file == f && !s.Guarded {
				s.Left = leftReadOnly + ", so the edit that `mcptack install` shows must be made at its source"
			}
		}
	}
}

// errReadOnlyLink is for the edits that cannot be left to the person.
var errReadOnlyLink = errors.New("it is a read-only link; make the change in whatever generates it")

// isReadOnlyLink reports whether a path leads through a link to a read-only file, or to the place for one in a
// read-only folder. It goes by the mode, so that root leaves such a file alone too.
func isReadOnlyLink(path string) bool {
	real := store.RealPath(path)
	target, err := os.Stat(real)
	if err != nil {
		target, err = os.Stat(filepath.Dir(real))
	}
	const anyoneMayWrite = 0o222
	return err == nil && real != filepath.Clean(path) && target.Mode().Perm()&anyoneMayWrite == 0
}

// warnOfSynced names the files that will bring the path of this machine's program to others.
func (p *Plan) warnOfSynced() {
	if p.Project {
		return
	}
	for _, f := range p.Files() {
		namesUs := len(f.binaries(p.machine, f.After))+len(f.overrides()) > 0
		isProjects := slices.ContainsFunc(p.Servers, func(s *Server) bool {
			return s.file == f && !s.byOverride && !s.Scope.IsOwn() && s.Base == nil
		})
		if !namesUs || isProjects {
			continue
		}
		if by := p.machine.SyncedBy(f.Path); by != "" {
			p.warn(p.machine.Short(f.Path) + " is synced by " + by + ". On another machine its guards and hooks " +
				"fail until mcptack is at the same path there, and its servers are pinned there too.")
		}
	}
}
