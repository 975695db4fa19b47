package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/gateway/access"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// Files is a gateway's state on one machine. Its sightings and log are those of the home folder.
type Files struct {
	Home store.Home
	// Lock is the lock's path. If it is "", that is the lock that was last served, or else the personal one.
	Lock string
}

func (f Files) accessPath() string { return f.Home.Path("gateway", "access.json") }

func (f Files) servedPath() string { return f.Home.Path("gateway", "served.json") }

// served names the lock that was last served. It only spares other commands a flag,
// so one that cannot be read is ignored.
type served struct {
	Version int    `json:"version"`
	Lock    string `json:"lock"`
}

const servedVersion = 1

// ReadAccess returns an empty list where there is none yet.
func (f Files) ReadAccess() (*access.List, error) {
	data, err := textfile.Read(f.accessPath())
	if errors.Is(err, fs.ErrNotExist) {
		return access.New(), nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the gateway's keys and policy: %w", err)
	}
	list, err := access.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("cannot use the keys and policy in %s: %w; repair the file, or restore it from a backup",
			f.accessPath(), err)
	}
	return list, nil
}

// UpdateAccess doesn't let a log that cannot be written keep a key from being revoked.
func (f Files) UpdateAccess(change func(*access.List) ([]store.Entry, error)) (saved store.Saved, err error) {
	err = store.Exclusively(filepath.Dir(f.accessPath()), func() error {
		list, err := f.ReadAccess()
		if err != nil {
			return err
		}
		entries, err := change(list)
		if err != nil || len(entries) == 0 {
			return err
		}
		news := make([]store.News, len(entries))
		for i, entry := range entries {
			entry.Lock = f.Home.LockID(f.lockPath())
			news[i].Entry = entry
		}
		data, err := list.Marshal()
		if err == nil {
			saved, err = f.Home.Commit(f.accessPath(), data, store.PrivateFile, news)
		}
		if err != nil {
			return fmt.Errorf("cannot save %s, which is unchanged: %w", f.accessPath(), err)
		}
		return nil
	})
	return saved, err
}

func (f Files) lockPath() string {
	if f.Lock != "" {
		return f.Lock
	}
	var last served
	data, err := os.ReadFile(f.servedPath())
	if err == nil && jsontree.Unmarshal(data, &last) == nil && last.Version == servedVersion {
		return last.Lock
	}
	return f.Home.PersonalLock()
}

// ServedLock reads the lock.
func (f Files) ServedLock() (*lock.Lock, error) { return f.Home.ReadLock(f.lockPath()) }

// Close does nothing: no file stays open.
func (Files) Close() {}

// Follow returns the state for a gateway to run on.
func (f Files) Follow(log *slog.Logger) (Live, error) {
	f.Lock = store.RealPath(filepath.Dir(f.lockPath())) + string(filepath.Separator) + filepath.Base(f.lockPath())
	data, err := jsontree.MarshalIndent(served{servedVersion, f.Lock})
	if err == nil {
		err = store.WriteFile(f.servedPath(), data, store.PrivateFile)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to the home folder, where the gateway keeps its log: %w; "+
			"name another with --home", err)
	}
	live := &liveFiles{Files: f, log: log}
	live.scribe = store.Scribe{Home: f.Home, Lock: f.Home.LockID(f.Lock), Pins: live.Pins, Patience: sightingPatience}
	live.accessFile = fileWatch{path: f.accessPath()}
	_, err = live.Access()
	return live, err
}

// sightingPatience is short, since answers wait while a write waits for the mutex of a sighting.
const sightingPatience = 250 * time.Millisecond

// liveFiles looks at its files for every decision, so that a change to one holds from the very next request.
type liveFiles struct {
	Files
	scribe  store.Scribe
	log     *slog.Logger
	pins    sync.Map // by server, of *store.PinReader
	watches sync.Map // by server, of *store.SightingWatch

	mu         sync.Mutex
	accessFile fileWatch
	access     *access.List
	accessErr  error
}

// Access reads the keys and policy again only if they changed, or could not be read.
func (f *liveFiles) Access() (*access.List, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.accessFile.changed() || f.accessErr != nil {
		f.access, f.accessErr = f.ReadAccess()
	}
	return f.access, f.accessErr
}

func (*liveFiles) CatchUp(context.Context) {}
func (*liveFiles) Health() Health          { return Health{Reachable: true} }

func (f *liveFiles) Pins(server string) (*lock.Server, error) {
	reader, known := f.pins.Load(server)
	if !known {
		reader, _ = f.pins.LoadOrStore(server, &store.PinReader{Home: f.Home, Lock: f.Lock, Key: server})
	}
	return reader.(*store.PinReader).Pins()
}

func (f *liveFiles) Sightings(server string) guard.Records {
	watch, _ := f.watches.LoadOrStore(server, f.Home.WatchSightings(f.scribe.Lock, server))
	return watch.(*store.SightingWatch)
}

// Save fails only for the log. One sighting that cannot be saved must not stop the gateway, and is tried again.
func (f *liveFiles) Save(records []Record) (unsaved []Record, err error) {
	_, wasFailing := f.scribe.Failing()
	unsaved, err = f.scribe.Save(records)
	if len(unsaved) > 0 {
		return unsaved, err
	}
	if err != nil && !wasFailing {
		f.log.Error("a sighting was not recorded", "error", err)
	}
	return nil, nil
}

// Close tries once more to save the sightings that could not be.
func (f *liveFiles) Close() {
	if _, err := f.scribe.SaveLast(nil); err != nil {
		f.log.Error("a sighting was not recorded", "error", err)
	}
}
