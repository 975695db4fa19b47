package agent

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
)

// AppliesIn reports whether the agent would run this entry in the machine's working folder.
func (s *Server) AppliesIn(m *Machine) bool {
	return !s.Disabled && !s.Untrusted && (s.Scope != Local || belongs(m.Dir, s.Project))
}

// belongs reports whether dir is a project's folder, or lies in its repository.
func belongs(dir, project string) bool {
	real, _ := filepath.EvalSymlinks(dir)
	isProject := Within(project, dir) && Within(dir, project) || real == project
	return isProject || Repository(dir) == project || Repository(real) == project
}

// Working returns the machine as the agent that made a call sees it.
func (a *Agent) Working(m *Machine, call Call) *Machine {
	working := *m
	if filepath.IsAbs(call.Dir) {
		working.Dir = call.Dir
	}
	// The working folder follows the agent's shell, while its servers stay those of the project.
	if project := m.Getenv(a.projectVariable); a.projectVariable != "" && project != "" {
		working.Dir = project
	}
	return &working
}

// Anchor makes a wrapper's paths, which start at the repository's root, hold wherever the agent starts the guard.
func (s *Server) Anchor(w *Wrapper, repository string) error {
	variable := Of(s.Agent).WorkspaceVariable
	if variable == "" {
		// The guard looks from its working folder up to the root.
		if mayLeaveProject(s.Cwd) {
			return errors.New(`its "cwd" may be outside the repository, where the guard would not find the lock`)
		}
		return nil
	}
	up, err := filepath.Rel(s.Project, repository)
	for _, path := range []*string{&w.Lock, &w.Signers} {
		if *path != "" {
			*path = variable + "/" + filepath.ToSlash(filepath.Join(up, *path))
		}
	}
	return err
}

// mayLeaveProject reports whether an entry's "cwd" could lead out of the project's folder.
func mayLeaveProject(cwd string) bool {
	if cwd == "" || strings.HasPrefix(cwd, "${workspaceFolder}") {
		return false
	}
	return !filepath.IsLocal(cwd) || strings.ContainsAny(cwd, "$~{")
}

// GuardLock returns the lock that the entry's guard reads, or "" for the personal one.
func (s *Server) GuardLock(m *Machine) string { return s.GuardPath(m, s.Guard.Lock) }

// GuardFiles returns the guard's --lock and --home, resolved on the machine that the entry was read on.
func (s *Server) GuardFiles() (lock, home string) {
	m := cmp.Or(s.readOn, &Machine{})
	return s.GuardLock(m), s.GuardPath(m, s.Guard.Home)
}

// GuardPath resolves a path on the guard's command line.
func (s *Server) GuardPath(m *Machine, written string) string {
	e := &expander{machine: m, server: s, forms: Of(s.Agent).expands}
	return FindUpwards(cmp.Or(s.Project, m.Dir), e.expand(written))
}

// FindUpwards resolves a path from dir, or else from the root of dir's repository. A shared entry names its lock
// from that root, while an agent may be started in any folder below.
func FindUpwards(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	near := filepath.Join(dir, path)
	if exists(near) {
		return near
	}
	if root := Repository(dir); root != "" && exists(filepath.Join(root, path)) {
		return filepath.Join(root, path)
	}
	return near
}
