package watch

import (
	"path/filepath"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

const turnsVersion = 1

// turnsFile lets something be done once in a period, by any number of a lock's watchers and across their restarts.
type turnsFile struct {
	Version int `json:"version"`
	// Last says when each thing was last done.
	Last map[string]time.Time `json:"last"`
}

// takeTurn reports whether something is due, and notes that it is done. If that cannot be noted it is not due, or it
// would always be.
func (w *Watcher) takeTurn(name string, period time.Duration, now time.Time) (isDue bool) {
	err := w.editTurns(func(last map[string]time.Time) bool {
		isDue = now.Sub(last[name]).Abs() >= period // a clock may have been far ahead
		last[name] = now.UTC()
		return isDue
	})
	return isDue && err == nil
}

// giveTurnBack makes something due again.
func (w *Watcher) giveTurnBack(name string) {
	_ = w.editTurns(func(last map[string]time.Time) bool { // if this fails, the next turn comes in its time
		delete(last, name)
		return true
	})
}

// editTurns saves the file if edit returns true. One that cannot be read is begun anew.
func (w *Watcher) editTurns(edit func(last map[string]time.Time) bool) error {
	path := w.Home.Path("turns", store.FileName(w.Home.LockID(w.Lock))+".json")
	return store.Exclusively(filepath.Dir(path), func() error {
		var file turnsFile
		text, _ := textfile.Read(path)
		if jsontree.Unmarshal(text, &file) != nil || file.Version != turnsVersion || file.Last == nil {
			file = turnsFile{turnsVersion, map[string]time.Time{}}
		}
		if !edit(file.Last) {
			return nil
		}
		text, err := jsontree.Marshal(file)
		if err != nil {
			return err
		}
		return store.WriteFile(path, append(text, '\n'), store.PrivateFile)
	})
}
