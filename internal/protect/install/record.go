package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcptack/mcptack/internal/agent"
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
	// The choices of the last install, which the next one keeps unless told otherwise.
	OnChange string `json:"onChange,omitzero"`
	Strict   bool   `json:"strict,omitzero"`
	Signers  string `json:"signers,omitzero"`

	Files map[string]*FileRecord `json:"files"` // by real path
	// Entries holds each entry that install has seen, by EntryID, with why it got no guard, or "" if it did.
	Entries map[string]string `json:"entries"`
}

// FileRecord is one file that install wrote.
type FileRecord struct {
	Path   string   `json:"path"` // as the agent knows it
	Agents []string `json:"agents"`
	// Backup names the file's text without our edits, in the backups folder. It is "" if we made the file.
	Backup string `json:"backup,omitzero"`
	// Folders are those that we made for it, deepest first.
	Folders []string `json:"folders,omitzero"`
	// Written are the digests of all that we made of that backup.
	// While the file has one of them, nobody else touched it.
	Written []catalog.Digest `json:"written"`
}

// EntryID names an entry across runs.
func EntryID(s *agent.Server) string {
	return fmt.Sprintf("%s %s %s %s", s.Agent, s.File, s.Project, s.Name)
}

func recordPath(home store.Home) string { return home.Path("install.json") }

func backupPath(home store.Home, name string) string {
	return home.Path("backups", filepath.Base(name))
}

// ReadRecord returns an empty record if nothing was installed, and beside an error if it cannot be read.
func ReadRecord(home store.Home) (*Record, error) {
	empty := func() *Record {
		return &Record{Version: RecordVersion, Files: map[string]*FileRecord{}, Entries: map[string]string{}}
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
	case err != nil || record.Files == nil || record.Entries == nil:
		return empty(), fmt.Errorf("%s is damaged or unreadable; "+
			"delete it, and uninstall will remove mcptack's edits without the backups", recordPath(home))
	}
	return record, nil
}

func (r *Record) save(home store.Home) error {
	if len(r.Files)+len(r.Entries) == 0 {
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
