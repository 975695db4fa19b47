package install

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/store"
)

// Apply carries the plan out. The program and the backups are in place before any settings name or need
// them, and each file is replaced in one step, so the work can be cut short anywhere.
// A file that cannot be written is added to Problems, and the others are still done.
func (p *Plan) Apply() error {
	if len(p.files) == 0 && len(p.Servers) == 0 {
		return nil
	}
	return p.commit(p.remember)
}

// commit writes the files, and then lets finish add to the record.
func (p *Plan) commit(finish func(*Record)) error {
	return store.Exclusively(p.home.Path("backups"), func() error {
		record, err := ReadRecord(p.home)
		if err != nil {
			return err
		}
		if err := p.Binary.Place(); err != nil {
			return err
		}
		files := p.Files()
		for _, f := range files {
			if err := p.backUp(f, record); err != nil {
				return fmt.Errorf("cannot back up %s, so nothing was changed: %w", f.Path, err)
			}
		}
		if err := record.save(p.home); err != nil {
			return fmt.Errorf("cannot record the install, so nothing was changed: %w", err)
		}
		for _, f := range files {
			if err := f.write(); err != nil {
				p.abandon(f, err)
			}
		}
		finish(record)
		return record.save(p.home)
	})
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
		if err := theirs.undo(p.machine, p.home, written); err != nil {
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
			s.Left = "its file could not be written"
		}
	}
	p.Hooks = slices.DeleteFunc(p.Hooks, func(h Hook) bool { return store.RealPath(h.File) == f.real })
}

func (p *Plan) remember(record *Record) {
	for _, s := range p.Servers {
		record.Entries[EntryID(s.Server)] = s.Left
	}
	if p.Project {
		return
	}
	record.Strict = *p.Strict
	record.Signers = p.home.Signers
	record.OnChange = ""
	if p.Policy != guard.Block {
		record.OnChange = string(p.Policy)
	}
}
