package install

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
)

// Undo is a plan to take mcptack out of agents' settings.
type Undo struct {
	fileSet
	// Kept lists the files shared through git whose guards another machine's install wrote.
	Kept []string

	machine *agent.Machine
	home    store.Home
	agents  []*agent.Agent
}

// PlanUndo works out what uninstall would do for these agents, or for all. It also finds the edits
// that are in no record: outside shared files, or in those too if project is set.
func PlanUndo(m *agent.Machine, home store.Home, agents []*agent.Agent, project bool) (*Undo, error) {
	record, err := ReadRecord(home)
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
			}
		}
	}
	found := func(path, id string, inProject bool) {
		if inProject && !project && record.Files[store.RealPath(path)] == nil && isShared(m, path) {
			if !slices.Contains(u.Kept, path) {
				u.Kept = append(u.Kept, path)
			}
			return
		}
		use(path, id)
	}
	for _, s := range m.Discover(agents...).Servers {
		if s.Guarded && s.Scope != agent.Plugin {
			found(s.File, s.Agent, s.Scope == agent.Project)
		}
	}
	for _, a := range agents {
		for _, hook := range m.InstalledHooks(a) {
			found(hook.File, a.ID, hook.File != a.Hook.File(m, ""))
		}
	}
	for _, f := range u.files {
		if err := f.undo(m, home, record.Files[f.real]); err != nil {
			u.fail(f.Path, fmt.Errorf("cannot take mcptack out of it: %w; edit it by hand", err))
		}
	}
	return u, nil
}

func (u *Undo) covers(id string) bool { return slices.Contains(u.agents, agent.Of(id)) }

// undo sets After to the file without our edits. The record may be nil.
func (f *File) undo(m *agent.Machine, home store.Home, written *FileRecord) error {
	if f.Before == nil {
		return nil
	}
	var backup []byte
	known := written != nil
	if known && written.Backup != "" {
		var err error
		backup, err = os.ReadFile(backupPath(home, written.Backup))
		known = err == nil && backupName(f.Path, backup) == written.Backup
	}
	if known && slices.Contains(written.Written, catalog.Sum(f.Before)) {
		f.After = backup
		f.Exact = true
		return nil
	}
	if !known {
		backup = nil
	}
	if f.document == nil {
		if slices.ContainsFunc(f.Agents, func(id string) bool { return agent.Of(id).OwnsScript(f.Before) }) {
			f.After = nil
		}
		return nil
	}
	if err := f.removeEdits(m, backup); err != nil {
		f.After = f.Before
		return err
	}
	madeByUs := written != nil && written.Backup == "" || strings.HasPrefix(filepath.Base(f.Path), "mcptack")
	rest := strings.Join(strings.Fields(string(f.document.Text)), "")
	isEmpty := slices.Contains([]string{"", "{}", `{"version":1}`}, rest)
	if madeByUs && isEmpty {
		f.After = nil
	}
	return nil
}

// removeEdits takes our guards and hooks out of a file that others have edited since. The backup, which
// may be nil, says how things were spelled, and which guards were a person's own work.
func (f *File) removeEdits(m *agent.Machine, backup []byte) error {
	original, _, err := parse(f.Path, backup)
	if err != nil {
		return err
	}
	before := map[string]*agent.Server{}
	for _, s := range m.ReadText(f.Path, original.Text).Servers {
		before[s.Project+" "+s.Name] = s
	}
	var sequences [][]configtree.Edit
	var unwrapped []*agent.Server
	for _, s := range m.ReadText(f.Path, f.document.Text).Servers {
		if was := before[s.Project+" "+s.Name]; s.Guarded && (was == nil || !was.Guarded) {
			sequences = append(sequences, s.Unwrap(was))
			unwrapped = append(unwrapped, s)
		}
	}
	if err := f.edit(sequences...); err != nil {
		return err
	}
	for i, s := range agent.Reread(f.document.Root, unwrapped...) {
		if s == nil || !s.SameAs(unwrapped[i]) {
			return fmt.Errorf("server %q: %w", unwrapped[i].Name, configtree.ErrLayout)
		}
	}
	for _, id := range f.Agents {
		if err := f.edit(agent.Of(id).RemoveHook(f.document.Root, original.Root)); err != nil {
			return err
		}
	}
	return nil
}

// Apply changes the files. What fails is added to Problems, and stays in the record for another try.
func (u *Undo) Apply() error {
	if _, err := os.Stat(recordPath(u.home)); err != nil && len(u.files) == 0 {
		return nil //nolint:nilerr // nothing was ever installed
	}
	return store.Exclusively(u.home.Path("backups"), func() error {
		record, err := ReadRecord(u.home)
		if err != nil {
			return err
		}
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
		slices.Sort(folders)
		for _, folder := range slices.Backward(folders) {
			_ = os.Remove(folder) // fails, as it should, unless it is empty
		}
		maps.DeleteFunc(record.Entries, func(id, _ string) bool {
			agentID := strings.Fields(id + " -")[0] // an EntryID starts with it
			return u.covers(agentID)
		})
		if err := record.save(u.home); err != nil {
			const message = "the settings are restored, but the record of the install could not be updated"
			return errors.Join(errors.New(message), err)
		}
		return nil
	})
}
