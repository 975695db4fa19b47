package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// An old lock keeps its good signature for ever. So the home folder remembers the highest serial that it
// accepted at each path, and a lock with a lower one is refused.

const serialVersion = 1

type serialFile struct {
	Version int    `json:"version"`
	Lock    string `json:"lock"`
	Serial  int64  `json:"serial"`
}

// serialNames are the lock's path as given and with links followed: a new link to an old copy is a rollback too.
func serialNames(lockPath string) []string {
	given, _ := filepath.Abs(lockPath)
	return slices.Compact([]string{given, RealPath(lockPath)})
}

func (h Home) serialPath(name string) string { return h.Path("serials", FileName(name)+".json") }

func (h Home) readSerial(name string) (int64, error) {
	data, err := os.ReadFile(h.serialPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	var file serialFile
	if err != nil || jsontree.Unmarshal(data, &file) != nil || file.Version != serialVersion {
		return 0, fmt.Errorf("the record of its newest serial, %s, cannot be read", h.serialPath(name))
	}
	return file.Serial, nil
}

// checkSerial refuses a serial below the highest so far, and remembers one above it.
func (h Home) checkSerial(lockPath string, serial int64) error {
	higher := false
	for _, name := range serialNames(lockPath) {
		highest, err := h.readSerial(name)
		if err != nil {
			return notTrusted(lockPath, err)
		}
		if serial < highest {
			return rolledBack(lockPath, serial, highest)
		}
		higher = higher || serial > highest
	}
	if higher && h.RequiresSignature() { // or a signature by any key at all could raise it
		h.rememberSerial(lockPath, serial)
	}
	return nil
}

func rolledBack(lockPath string, serial, highest int64) error {
	const why = "it is older than a signed lock that was in use here before (serial %d, after %d)"
	return notTrusted(lockPath, fmt.Errorf(why, serial, highest))
}

// rememberSerial does its best: a full disk must not stop a lock that is good.
func (h Home) rememberSerial(lockPath string, serial int64) {
	_ = Exclusively(h.Path("serials"), func() error {
		for _, name := range serialNames(lockPath) {
			if highest, _ := h.readSerial(name); serial > highest {
				data, _ := jsontree.MarshalIndent(serialFile{serialVersion, name, serial})
				_ = WriteFile(h.serialPath(name), data, PrivateFile)
			}
		}
		return nil
	})
}

// nextSerial follows the clock, so that it also rises across branches, and for a lock that was made anew.
func (h Home) nextSerial(lockPath string, current int64) int64 {
	for _, name := range serialNames(lockPath) {
		highest, _ := h.readSerial(name) // signing replaces a damaged record
		current = max(current, highest)
	}
	return max(current+1, time.Now().Unix())
}
