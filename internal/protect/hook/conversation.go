package hook

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/store"
)

// A conversation is what the hook remembers between the events of one. An agent's process has such a record too, which is
// a copy of its latest conversation's.
type conversation struct {
	storefile.Header
	// Process is the store.Process.ID of the agent in which it was last checked.
	Process string `json:"process"`
	// Seen is the time up to which what was set aside is accounted for.
	Seen time.Time `json:"seen"`
	// Untold holds the keys of the add-ons that were set aside when the agent would have shown no message.
	Untold []string `json:"untold,omitempty"`
	// Unpinned holds, with --strict, the keys of those that were there unpinned. It is stopped until they are pinned.
	Unpinned []string `json:"unpinned,omitempty"`
	// Read holds the keys of the add-ons whose new version it may have read. With any, it is stopped for good.
	Read []string `json:"read,omitempty"`
}

// mostRecords bounds the records of each kind. Those that are stopped have a folder of their own, so that the many
// others don't push them out.
const mostRecords = 500

const stoppedFolder, runningFolder = "stopped", "running"

func (h Hook) recordPath(folder, id string) string {
	return h.Home.Path("conversations", folder, h.Agent.ID+"-"+store.ShortHash(h.lockID(), id)+".json")
}

// recall returns an empty record if there is none. One that is stopped counts as such even if it cannot be read.
func (h Hook) recall(id string) conversation {
	var c conversation
	err := storefile.ReadJSON(h.recordPath(stoppedFolder, id), &c)
	if errors.Is(err, fs.ErrNotExist) {
		if storefile.ReadJSON(h.recordPath(runningFolder, id), &c) != nil {
			return conversation{}
		}
		return c
	}
	if len(c.Read) == 0 {
		c.Read = []string{"a skill or plugin"}
	}
	return c
}

func (h Hook) remember(id string, c conversation) error {
	c.Version = storefile.Version
	path := h.recordPath(stoppedFolder, id)
	if len(c.Read) == 0 {
		path = h.recordPath(runningFolder, id)
	}
	if err := storefile.WriteJSON(path, c); err != nil {
		return fmt.Errorf("cannot keep a record of this conversation: %w", err)
	}
	dropOldest(filepath.Dir(path))
	return nil
}

// dropOldest takes a tenth at a time, so that most runs need only the folder's names.
func dropOldest(folder string) {
	records, _ := os.ReadDir(folder)
	if len(records) <= mostRecords {
		return
	}
	written := map[string]int64{}
	for _, record := range records {
		if info, err := record.Info(); err == nil {
			written[record.Name()] = info.ModTime().UnixNano()
		}
	}
	slices.SortFunc(records, func(a, b fs.DirEntry) int { return cmp.Compare(written[b.Name()], written[a.Name()]) })
	for _, record := range records[mostRecords-mostRecords/10:] {
		_ = os.Remove(filepath.Join(folder, record.Name()))
	}
}
