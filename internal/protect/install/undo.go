package install

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/marketplace"
	"github.com/mcptack/mcptack/internal/store"
)

// Undo is a plan to take mcptack out of agents' settings.
type Undo struct {
	fileSet
	// Kept lists the files shared through git that keep the guards of someone else's install.
	Kept []string
	// Foreign lists the servers that lose a guard which no install on this machine gave them.
	Foreign []string

	machine *agent.Machine
	home    store.Home
	agents  []*agent.Agent
	entries []*agent.Server // as they were read before
	// overridden are the entries that lose an override, as they were read before.
	overridden []*agent.Server
	// setAside holds the versions of skills and plugins that go back in place.
	setAside []setAside
}

// PlanUndo works out what uninstall would do for these agents, or for all. It also finds the edits
// that are in no record: outside shared files, or in those too if project is set.
func PlanUndo(m *agent.Machine, home store.Home, agents []*agent.Agent, project bool) (*Undo, error) {
	record, err := Recall(m, home)
	if err != nil {
		return nil, err
	}
	if len(agents) == 0 {
		agents = agent.All()
	}
	u := &Undo{machine: m, home: home, agents: agents}
	use := func(path, id string) {
		if f, err := u.open(path); err == nil {
			f.usedBy(id)
		}
	}
	for _, real := range slices.Sorted(maps.Keys(record.Files)) {
		if written := record.Files[real]; slices.ContainsFunc(written.Agents, u.covers) {
			for _, id := range written.Agents {
				use(written.Path, id)
				use(real, id) // the same file, unless a link to it has been replaced
			}
		}
	}
	found := func(path, id string) {
		if !project && record.Files[store.RealPath(path)] == nil && isTeams(m, path) {
			u.keep(path)
		} else {
			use(path, id)
		}
	}
	inventory := m.Discover(agents...)
	u.entries = inventory.Servers
	for _, s := range inventory.Servers {
		if s.HidesGuard || s.Guarded && s.Override == nil && s.Base == nil && s.Scope != agent.Plugin && s.Fixed == "" {
			found(s.File, s.Agent)
		}
	}
	for _, o := range inventory.Overrides {
		use(o.File, o.Agent)
		if entry, _ := o.Standing(m); entry != nil {
			u.overridden = append(u.overridden, entry)
		}
	}
	for _, problem := range inventory.Problems {
		if problem.Server == "" && mentionsUs(problem.File) {
			found(problem.File, problem.Agent) // to say that it must be repaired first
		}
	}
	for _, a := range agents {
		for _, hook := range m.InstalledHooks(a) {
			found(hook.File, a.ID)
		}
		if a.Hook != nil && mentionsUs(a.Hook.File(m, "")) {
			found(a.Hook.File(m, ""), a.ID) // it may have only a part of the hook
		}
	}
	for _, k := range m.Marketplaces() {
		if hold, _ := marketplace.Of(home, k); hold != nil && u.covers("codex") {
			use(k.Settings, "codex")
		}
	}
	for _, f := range u.files {
		written := record.Files[f.real]
		staysTeams := !project && written != nil && isTeams(m, written.Path)
		if err := f.undo(u, written, staysTeams); err != nil {
			u.fail(f.Path, fmt.Errorf("cannot take mcptack out of it: %w; edit it by hand", err))
		} else if f.changes() && isReadOnlyLink(f.Path) {
			f.After = f.Before
			u.fail(f.Path, errReadOnlyLink)
		} else if staysTeams && len(f.binaries(m, f.After)) > 0 {
			u.keep(f.Path)
		}
		u.Foreign = append(u.Foreign, f.foreignGuards(m, home, record)...)
	}
	if err := u.planPuttingBack(); err != nil {
		u.fail(home.Path("aside"), err)
	}
	return u, nil
}

// foreignGuards names the entries that lose a guard, and that the record lacks or the backup had guarded already.
func (f *File) foreignGuards(m *agent.Machine, home store.Home, record *Record) (names []string) {
	var backup []byte
	if written := record.Files[f.real]; written != nil && written.Backup != "" {
		backup, _ = os.ReadFile(backupPath(home, written.Backup)) // without it, only the record tells
	}
	backedUp, after := f.servers(m, backup), f.servers(m, f.After)
	for _, s := range f.servers(m, f.Before) {
		hasGuard := func(other *agent.Server) bool {
			return other.Guarded && other.Name == s.Name && other.Project == s.Project
		}
		isForeign := !record.Knows(s.Name) || slices.ContainsFunc(backedUp, hasGuard)
		if s.Guarded && isForeign && !slices.ContainsFunc(after, hasGuard) {
			names = append(names, s.Name)
		}
	}
	return names
}

func (u *Undo) keep(path string) {
	if !slices.Contains(u.Kept, path) {
		u.Kept = append(u.Kept, path)
	}
}

func mentionsUs(path string) bool {
	data, _ := currentBytes(path)
	return bytes.Contains(data, []byte("mcptack"))
}

func (u *Undo) covers(id string) bool { return slices.Contains(u.agents, agent.Of(id)) }

// Apply changes the files. What fails is added to Problems, and stays in the record for another try.
func (u *Undo) Apply() error {
	if _, err := os.Stat(recordPath(u.home)); err != nil && len(u.files) == 0 {
		return nil //nolint:nilerr // nothing was ever installed
	}
	return UpdateRecord(u.machine, u.home, func(record *Record) error {
		// First of all, so that no watch puts a guard back if this is cut short.
		record.forget(u.covers)
		if len(u.agents) == len(agent.All()) {
			record.Reguard, record.Kept = nil, nil
		}
		_ = record.save(u.home) // a full disk must not stop an uninstall
		var folders []string
		for _, f := range u.files {
			f.sweep()
			if f.changes() {
				if err := f.write(); err != nil {
					f.After = f.Before
					u.fail(f.Path, err)
				}
			}
			if written := record.Files[f.real]; written != nil && !u.failed(f.Path) {
				delete(record.Files, f.real)
				folders = append(folders, written.Folders...)
				if f.Exact && written.Backup != "" {
					_ = os.Remove(backupPath(u.home, written.Backup)) // the file itself says the same again
				}
			}
		}
		for _, k := range u.machine.Marketplaces() {
			marketplace.Forget(u.home, k)
		}
		if u.covers("opencode") {
			_ = u.machine.ForgetOpenCodeServers() // what is left starts nothing
		}
		slices.Sort(folders)
		for _, folder := range slices.Backward(folders) {
			_ = os.Remove(folder) // fails, as it should, unless it is empty
		}
		return nil
	})
}
