package hook

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/store"
)

// A conversation is what the hook remembers between the events of one. An agent's process and its working folder each
// have a copy of their latest conversation's.
type conversation struct {
	storefile.Header
	// Process is the store.Process.ID of the agent in which it was last checked.
	Process string `json:"process"`
	// Seen is the time up to which what was set aside is accounted for.
	Seen time.Time `json:"seen"`
	// Untold holds the keys of the add-ons that were set aside when the agent would have shown no message.
	Untold []string `json:"untold,omitempty"`
	// Reloaded holds the keys of those that its process was asked to read again.
	Reloaded []string `json:"reloaded,omitempty"`
	// Unpinned holds, with --strict, the keys of those that were there unpinned. It is stopped until they are pinned.
	Unpinned []string `json:"unpinned,omitempty"`
	// Read holds the keys of the add-ons whose new version it may have read. With any, it is stopped for good.
	Read []string `json:"read,omitempty"`
}

// mostRecords bounds each folder of records. Stopped conversations have their own, so that the many others don't push
// them out, and so that a check which runs at the same time cannot overwrite a stop.
const mostRecords = 500

const stoppedFolder, runningFolder = "stopped", "running"

func (h Hook) recordPath(folder, id string) string {
	return h.Home.Path("conversations", folder, h.Agent.ID+"-"+store.ShortHash(h.lockID(), id)+".json")
}

// recall returns an empty record if there is none that can be read.
func (h Hook) recall(id string) conversation {
	var c conversation
	if storefile.ReadJSON(h.recordPath(runningFolder, id), &c) != nil {
		return conversation{}
	}
	return c
}

// recallSession counts a conversation as stopped even if the record of that is damaged.
func (h Hook) recallSession(id string) conversation {
	path := h.recordPath(stoppedFolder, id)
	if !storefile.IsPresent(path) {
		return h.recall(id)
	}
	var c conversation
	if storefile.ReadJSON(path, &c) != nil || len(c.Read) == 0 {
		return conversation{Read: []string{"a skill or plugin"}}
	}
	return c
}

// save writes the conversation's record, and its copies. It does its best: without a record the next check counts as a
// first one, which finds the same reason to stop for as long as the process runs.
func (c *check) save(process store.Process) {
	if c.call.Session == "" {
		return // nothing could find the record again
	}
	folder := runningFolder
	if c.isStopped() {
		folder = stoppedFolder
	}
	c.record.Version = storefile.Version
	for _, path := range []string{
		c.recordPath(folder, c.call.Session),
		c.recordPath(runningFolder, process.ID),
		c.recordPath(runningFolder, c.Machine.Dir),
	} {
		_ = storefile.WriteJSON(path, c.record)
	}
	dropOldest(c.Home.Path("conversations", folder))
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
