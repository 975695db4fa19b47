package install

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Apply carries the plan out. The program and the backups are in place before any settings name or need
// them, and each file is replaced in one step, so the work can be cut short anywhere.
// A file that cannot be written is added to Problems, and the others are still done.
func (p *Plan) Apply() error {
	if len(p.files) == 0 && len(p.Servers) == 0 {
		return nil
	}
	return UpdateRecord(p.machine, p.home, p.commit)
}

// commit writes the files, and notes in the record what came of it.
func (p *Plan) commit(record *Record) error {
	p.renewsCopy = p.Binary.CopyOf != "" && coverage.IsOlderProgram(p.Binary.Path, lock.Version)
	if err := p.Binary.Place(); err != nil {
		return err
	}
	files := p.Files()
	backups := record.backups()
	for _, f := range files {
		if err := p.backUp(f, record); err != nil {
			return fmt.Errorf("cannot back up %s, so nothing was changed: %w", f.Path, err)
		}
	}
	if err := record.save(p.home); err != nil {
		return fmt.Errorf("cannot record the install, so nothing was changed: %w", err)
	}
	for _, hold := range p.holds {
		if err := hold.Save(); err != nil {
			return fmt.Errorf("cannot record the install, so nothing was changed: %w", err)
		}
	}
	for _, name := range backups {
		if !slices.Contains(record.backups(), name) {
			_ = os.Remove(backupPath(p.home, name)) // a newer one has replaced it, and it may hold an old token
		}
	}
	for _, f := range files {
		if err := f.write(); err != nil {
			p.abandon(f, err)
		}
	}
	p.remember(record)
	return nil
}

func (r *Record) backups() (names []string) {
	for _, written := range r.Files {
		if written.Backup != "" {
			names = append(names, written.Backup)
		}
	}
	return names
}

// backUp sees to it that the record leads from the file's next bytes back to its text without our edits.
func (p *Plan) backUp(f *File, record *Record) error {
	written := record.Files[f.real]
	if written == nil {
		written = &FileRecord{Path: f.Path, Folders: f.missingFolders()}
		if err := p.keep(written, f.Before); err != nil {
			return err
		}
	} else if f.Before == nil || !slices.Contains(written.Written, catalog.Sum(f.Before)) {
		// Someone edited it since the last install, and an uninstall must keep that.
		theirs := *f
		theirs.After = f.Before
		theirs.Agents = written.Agents
		if f.document != nil {
			theirs.document, _, _ = parse(f.Path, f.Before) // it parsed before
		}
		undo := &Undo{machine: p.machine, home: p.home}
		if err := theirs.undo(undo, written, isTeams(p.machine, f.Path)); err != nil {
			return err
		}
		if err := p.keep(written, theirs.After); err != nil {
			return err
		}
		written.Written = nil
	}
	written.Written = append(written.Written, catalog.Sum(f.After))
	written.Agents = slices.Compact(slices.Sorted(slices.Values(slices.Concat(written.Agents, f.Agents))))
	record.Files[f.real] = written
	return nil
}

func (p *Plan) keep(written *FileRecord, original []byte) error {
	written.CopiedFrom = ""
	if original == nil {
		written.Backup = ""
		return nil
	}
	written.Backup = backupName(written.Path, original)
	return store.WriteFile(backupPath(p.home, written.Backup), original, store.PrivateFile)
}

// backupName tells by its digest whether a backup is still what was saved.
func backupName(path string, content []byte) string {
	return fmt.Sprintf("%.8x-%s", sha256.Sum256(append([]byte(path+"\x00"), content...)), filepath.Base(path))
}

// abandon takes back what the plan promised for a file that could not be written.
func (p *Plan) abandon(f *File, err error) {
	p.fail(f.Path, err)
	f.After = f.Before
	for _, s := range p.Servers {
		if s.file == f && !s.Guarded {
			s.Left = unwritten
		}
	}
	p.Hooks = slices.DeleteFunc(p.Hooks, func(h Hook) bool { return store.RealPath(h.File) == f.real })
}

func (p *Plan) remember(record *Record) {
	for _, entry := range p.survey.Servers {
		record.FollowPlugin(entry)
	}
	for id, terms := range record.Terms { // an entry may be out of its file just now
		switch {
		case terms == nil || terms.Portable || p.Project || p.Only != nil || !p.covers(agentOf(id)):
		case p.Lock != "":
			delete(record.Terms, id) // it will follow its neighbours, if that lock approves it
		default:
			*terms = p.asked(*terms, true)
		}
	}
	for _, s := range p.Servers {
		s.remember(record)
	}
	record.Reguard = cmp.Or(p.Reguard, record.Reguard)
	if p.Project {
		return // the team's choices are not the person's own
	}
	chosen := p.asked(coverage.Terms{OnChange: record.OnChange, Signers: record.Signers}, true)
	record.OnChange, record.Signers = chosen.OnChange, chosen.Signers
	record.Strict = *cmp.Or(p.Strict, &record.Strict)
}

func (s *Server) remember(record *Record) {
	id := EntryID(s.Server)
	switch {
	case s.Left == lockUnusable, s.Left == launchChanged, s.Left == unwritten:
		return
	case s.Left == NotPinned:
		record.Declined[id] = record.IsDeclined(s.Server)
	case s.Pinned:
		delete(record.Declined, id)
	}
	record.Entries[id] = s.Left
	if s.Left == "" {
		record.Terms[id] = &s.terms
	}
}
