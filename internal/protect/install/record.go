package install

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/store"
)

// RecordVersion is the version of install.json.
const RecordVersion = 1

// Record is what install has done on this machine. It is saved before the files that it describes,
// so that whatever was written can be undone.
type Record struct {
	Version int `json:"version"`
	// The choices of the last install that made them, for a guard or hook that has no neighbours to follow.
	OnChange string `json:"onChange,omitzero"`
	Strict   bool   `json:"strict,omitzero"`
	Signers  string `json:"signers,omitzero"`
	// Reguard has any watch put lost guards back. It is nil until the person has said.
	Reguard *bool `json:"reguard,omitzero"`

	Files map[string]*FileRecord `json:"files"` // by real path
	// Entries holds each entry that install has seen, by EntryID, with why it got no guard, or "" if it did.
	Entries map[string]string `json:"entries"`
	// Terms holds, by EntryID, those that an entry's guard had, or that the first run gave it.
	Terms map[string]*coverage.Terms `json:"terms,omitempty"`
	// Declined says, by EntryID, whether the person turned down an offer to protect an entry. See IsDeclined.
	Declined map[string]bool `json:"declined,omitempty"`
	// Kept lists the keys in the personal lock that the person chose not to forget.
	Kept []string `json:"kept,omitempty"`
	// Floating lists, by EntryID, the entries that the person chose not to freeze.
	Floating []string `json:"floating,omitempty"`
}

// FileRecord is one file that install wrote.
type FileRecord struct {
	Path   string   `json:"path"` // as the agent knows it
	Agents []string `json:"agents"`
	// Backup names the file's text without our edits, in the backups folder. It is "" if we made the file.
	Backup string `json:"backup,omitzero"`
	// CopiedFrom is the Path under which that backup was made, if that was on another machine.
	CopiedFrom string `json:"copiedFrom,omitzero"`
	// Folders are those that we made for it, deepest first.
	Folders []string `json:"folders,omitzero"`
	// Written are the digests of all that we made of that backup.
	// While the file has one of them, nobody else touched it.
	Written []catalog.Digest `json:"written"`
}

// EntryID names an entry across runs. It leaves out a plugin's file, which moves with each version.
func EntryID(s *agent.Server) string {
	if s.Scope == agent.Plugin {
		return entryIDIn(string(agent.Plugin), s)
	}
	return entryIDIn(s.File, s)
}

func entryIDIn(file string, s *agent.Server) string {
	return fmt.Sprintf("%s %s %s %s", s.Agent, file, s.Project, s.Name)
}

// AddonID is EntryID for a skill or plugin that is installed.
func AddonID(s *addon.Subject) string {
	return "addon " + cmp.Or(s.Addons[0].Install, s.Addons[0].Path)
}

// SkillHooksID stands, in Record.Declined, for the offer to have the hooks check skills.
const SkillHooksID = "hooks for skills"

// IsDeclined reports whether the person said no to protecting an entry.
// An older mcptack noted no answers, and never asked again about an entry that it had left unpinned.
func (r *Record) IsDeclined(entry *agent.Server) bool {
	declined, noted := r.Declined[EntryID(entry)]
	return declined || !noted && r.Entries[EntryID(entry)] == NotPinned
}

// StaysFloating reports whether the person said no to freezing an entry's server.
func (r *Record) StaysFloating(entry *agent.Server) bool {
	return slices.Contains(r.Floating, EntryID(entry))
}

// LeaveFloating notes that they did.
func (r *Record) LeaveFloating(entry *agent.Server) {
	r.Floating = slices.Compact(slices.Sorted(slices.Values(append(r.Floating, EntryID(entry)))))
}

// LeaveFloating keeps the person from being offered freezing for these entries again.
func LeaveFloating(m *agent.Machine, home store.Home, entries []*agent.Server) error {
	if len(entries) == 0 {
		return nil
	}
	return UpdateRecord(m, home, func(record *Record) error {
		for _, entry := range entries {
			record.LeaveFloating(entry)
		}
		return nil
	})
}

// Decline notes that the person said no to protecting an entry.
func (r *Record) Decline(entry *agent.Server, pinned bool) {
	id := EntryID(entry)
	r.Declined[id] = true
	if !pinned && !entry.Guarded {
		r.Entries[id] = NotPinned
	} else if r.Entries[id] == NotPinned {
		delete(r.Entries, id)
	}
}

// NoteUnpinned notes an entry that was seen and is not pinned, if nothing is known of it yet. That is no refusal.
func (r *Record) NoteUnpinned(entry *agent.Server) {
	id := EntryID(entry)
	if _, seen := r.Entries[id]; !seen {
		r.Declined[id] = r.IsDeclined(entry)
		r.Entries[id] = NotPinned
	}
}

// LostGuard reports whether an entry had a guard at the last install, and has none now.
func (r *Record) LostGuard(entry *agent.Server) bool {
	left, seen := r.Entries[EntryID(entry)]
	return seen && left == "" && !entry.Guarded
}

// AwaitsInstall reports whether no install has seen an entry since it was pinned.
func (r *Record) AwaitsInstall(entry *agent.Server) bool {
	left, seen := r.Entries[EntryID(entry)]
	return !seen || left == NotPinned || Obstacle(left).isGoneFor(entry)
}

// forget drops all that is known of the entries of some agents.
func (r *Record) forget(covers func(agentID string) bool) {
	isCovered := func(id string) bool { return covers(agentOf(id)) }
	maps.DeleteFunc(r.Entries, func(id, _ string) bool { return isCovered(id) })
	maps.DeleteFunc(r.Terms, func(id string, _ *coverage.Terms) bool { return isCovered(id) })
	maps.DeleteFunc(r.Declined, func(id string, _ bool) bool { return isCovered(id) })
	r.Floating = slices.DeleteFunc(r.Floating, isCovered)
}

func agentOf(entryID string) string {
	id, _, _ := strings.Cut(entryID, " ")
	return id
}

// UpdateRecord changes the record, with no other writer in between.
func UpdateRecord(m *agent.Machine, home store.Home, change func(*Record) error) error {
	return store.Exclusively(home.Path("backups"), func() error {
		record, err := Recall(m, home)
		if err != nil {
			return err
		}
		if err := change(record); err != nil {
			return err
		}
		if err := record.save(home); err != nil {
			return fmt.Errorf("cannot update the record of the install: %w", err)
		}
		return nil
	})
}

func recordPath(home store.Home) string { return home.Path("install.json") }

func backupPath(home store.Home, name string) string {
	return home.Path("backups", filepath.Base(name))
}

// ReadRecord returns an empty record if nothing was installed, and beside an error if it cannot be read.
func ReadRecord(home store.Home) (*Record, error) {
	empty := func() *Record {
		return &Record{
			Version: RecordVersion, Files: map[string]*FileRecord{}, Entries: map[string]string{},
			Terms: map[string]*coverage.Terms{}, Declined: map[string]bool{},
		}
	}
	data, err := os.ReadFile(recordPath(home))
	if errors.Is(err, fs.ErrNotExist) {
		return empty(), nil
	}
	record := empty()
	if err == nil {
		err = jsontree.Unmarshal(data, record)
	}
	for _, file := range record.Files {
		if file == nil {
			err = errors.New("a file's record is null")
		}
	}
	switch {
	case record.Version > RecordVersion:
		return empty(), fmt.Errorf("%s was written by a newer mcptack; upgrade mcptack", recordPath(home))
	case err != nil || record.Files == nil || record.Entries == nil || record.Terms == nil || record.Declined == nil:
		return empty(), fmt.Errorf("%s is damaged or unreadable; "+
			"delete it, and uninstall will remove mcptack's edits without the backups", recordPath(home))
	}
	return record, nil
}

func (r *Record) save(home store.Home) error {
	if len(r.Files)+len(r.Entries)+len(r.Terms)+len(r.Declined)+len(r.Kept)+len(r.Floating) == 0 {
		if err := os.Remove(recordPath(home)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	data, err := jsontree.MarshalIndent(r)
	if err != nil {
		return err
	}
	return store.WriteFile(recordPath(home), data, store.PrivateFile)
}
