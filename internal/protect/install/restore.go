package install

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// undo sets After to the file without guards and hooks. Its servers start as they do now, whether the bytes come from
// the backup or from an edit. The record may be nil. A team's file keeps what the team had in it before our install.
func (f *File) undo(u *Undo, written *FileRecord, isTeams bool) error {
	m, home := u.machine, u.home
	if f.Before == nil {
		return nil
	}
	original, known := f.original(m, home, written, isTeams)
	if known && slices.Contains(written.Written, catalog.Sum(f.Before)) && f.startsTheSame(m, original) {
		f.After, f.Exact = original, true
	} else if err := f.removeEdits(m, original); err != nil {
		f.After = f.Before
		return err
	}
	if err := f.giveBack(home, u.entries); err != nil {
		f.After = f.Before
		return err
	}
	madeByUs := written != nil && written.Backup == "" || strings.HasPrefix(filepath.Base(f.Path), "mcptack")
	text, _, _ := textfile.Decode(f.After)
	isEmpty := slices.Contains([]string{"", "{}", `{"version":1}`}, strings.Join(strings.Fields(string(text)), ""))
	if madeByUs && isEmpty {
		f.After = nil
	}
	return nil
}

// giveBack has what the file is to become keep the person's own choices: the refs of Codex's marketplaces, and the
// permissions that were saved into the overrides of these entries.
func (f *File) giveBack(home store.Home, entries []*agent.Server) error {
	if !slices.Contains(f.Agents, "codex") {
		return nil
	}
	document, encoding, err := parse(f.Path, f.After)
	if err != nil {
		return err
	}
	edits := ownRefs(home, agent.MarketplacesIn(f.Path, document.Root))
	for _, entry := range entries {
		if entry.Override != nil && store.RealPath(entry.Override.File) == f.real {
			edits = append(edits, entry.KeepSaved()...)
		}
	}
	if len(edits) == 0 {
		return nil
	}
	if document, err = document.Apply(edits); err != nil {
		return err
	}
	f.After, f.Exact = encoding.Encode(document.Text), false
	return nil
}

// original returns the file as it was before any guard or hook, which is nil if we made it or if that is not known.
// A backup has them too if the file was copied from another machine, or if an earlier record was lost.
func (f *File) original(m *agent.Machine, home store.Home, written *FileRecord, isTeams bool) (data []byte, ok bool) {
	if written == nil || written.Backup == "" {
		return nil, written != nil
	}
	backup, err := os.ReadFile(backupPath(home, written.Backup))
	if err != nil || backupName(cmp.Or(written.CopiedFrom, written.Path), backup) != written.Backup {
		return nil, false
	}
	isOneMachines := func(binary string) bool { return binary != coverage.PortableBinary }
	if isTeams && !slices.ContainsFunc(f.binaries(m, backup), isOneMachines) {
		return backup, true
	}
	old := &File{Path: f.Path, Agents: f.Agents, Before: backup, After: backup}
	if f.document != nil {
		if old.document, old.encoding, err = parse(f.Path, backup); err != nil {
			return nil, false
		}
	}
	if err := old.removeEdits(m, nil); err != nil {
		return nil, false
	}
	return old.After, true
}

// startsTheSame reports whether other bytes have the file's servers. An older mcptack backed up before a freeze.
func (f *File) startsTheSame(m *agent.Machine, data []byte) bool {
	return slices.EqualFunc(f.servers(m, f.Before), f.servers(m, data), (*agent.Server).SameAs)
}

// servers returns the entries that the file would have with these bytes.
func (f *File) servers(m *agent.Machine, data []byte) []*agent.Server {
	text, _, err := textfile.Decode(data)
	if err != nil || f.document == nil {
		return nil
	}
	return m.ReadText(f.Path, text).Servers
}

// binaries returns the program of each guard and hook that the file would have with these bytes.
func (f *File) binaries(m *agent.Machine, data []byte) []string {
	var programs []string
	for _, s := range f.servers(m, data) {
		if s.Guarded {
			programs = append(programs, s.Guard.Binary)
		}
	}
	for _, id := range f.Agents {
		for _, hook := range f.hooks(agent.Of(id), data) {
			programs = append(programs, hook.Binary)
		}
	}
	return programs
}

func (f *File) hooks(a *agent.Agent, data []byte) []agent.HookCommand {
	if f.document == nil {
		return a.HooksInScript(data)
	}
	document, _, err := parse(f.Path, data)
	if err != nil {
		return nil
	}
	return a.HooksIn(document.Root)
}

// removeEdits takes out the guards and hooks that the original lacks. The original, which may be nil, also says how
// things were spelled.
func (f *File) removeEdits(m *agent.Machine, original []byte) error {
	hookedSince := slices.DeleteFunc(slices.Clone(f.Agents), func(id string) bool {
		return len(f.hooks(agent.Of(id), f.Before)) == 0 || len(f.hooks(agent.Of(id), original)) > 0
	})
	if f.document == nil {
		if len(hookedSince) > 0 {
			f.After = nil
		}
		return nil
	}
	if err := f.removeGuards(m, original); err != nil {
		return err
	}
	before, _, err := parse(f.Path, original)
	if err != nil {
		return err
	}
	for _, o := range f.overrides() {
		if err := f.edit(o.Remove(before.Root)); err != nil {
			return err
		}
	}
	for _, id := range hookedSince {
		if err := f.edit(agent.Of(id).RemoveHook(f.document.Root, before.Root)); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) removeGuards(m *agent.Machine, original []byte) error {
	before := map[string]*agent.Server{}
	for _, s := range f.servers(m, original) {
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
	return nil
}
