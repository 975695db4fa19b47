package update

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// What was prepared is saved for each server, so that the page and a later update need not do the work again. The file
// holds what the sandbox listed, and not the changes, which are worked out against the lock as it is by then.
// Losing one costs only time. docs/review/update.md specifies it.

const (
	savedVersion   = 1
	preparedSuffix = ".prepared.json"
	largestSaved   = 16 << 20
)

type preparedFile struct {
	Version int    `json:"version"`
	Server  string `json:"server"`
	// Configs are those that --config named.
	Configs []string       `json:"configs,omitempty"`
	From    catalog.Digest `json:"from"`
	Release *lock.Release  `json:"release"`
	// Launches are those that the update is for.
	Launches    []preparedLaunch `json:"launches"`
	Listed      bool             `json:"listed"`
	Facts       Facts            `json:"facts"`
	Behaviour   *Behaviour       `json:"behaviour,omitzero"`
	NoBehaviour string           `json:"noBehaviour,omitzero"`
}

type preparedLaunch struct {
	Launch catalog.Digest `json:"launch"`
	// Catalogs is a saved catalog of the servers "before" and "after".
	Catalogs jsontext.Value `json:"catalogs,omitzero"`
}

func folderOf(home store.Home, l *lock.Lock) string {
	return home.Path("updates", store.FileName(home.LockID(l.File)))
}

func (r *Updater) preparedPath(m *move) string {
	name := store.FileName(m.key) + "-" + store.ShortHash(string(m.starts[0].id())) + preparedSuffix
	return filepath.Join(folderOf(r.Home, r.Lock), name)
}

// writeSaved does its best.
func writeSaved(path string, file any) {
	if text, err := jsontree.Marshal(file); err == nil && len(text) <= largestSaved {
		_ = store.WriteFile(path, append(text, '\n'), store.PrivateFile)
	}
}

// readSaved reports false for a file that is missing or damaged, or is a newer mcptack's.
func readSaved(path string, file any) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > largestSaved+1 {
		return false
	}
	text, _ := os.ReadFile(path)
	var header struct {
		Version int `json:"version"`
	}
	return jsontree.Unmarshal(text, &header) == nil && header.Version == savedVersion &&
		jsontree.Unmarshal(text, file) == nil
}

// save leaves out a step that --to asked for, since that is not on offer.
func (r *Updater) save(u *Update) {
	for _, m := range u.moves {
		if m.isAsked {
			continue
		}
		file := preparedFile{
			Version: savedVersion, Server: m.key, From: m.from.Digest(), Release: u.next,
			Listed: u.Listed, Facts: u.Facts, Behaviour: u.Behaviour, NoBehaviour: u.NoBehaviour,
		}
		for _, s := range slices.Concat(m.starts, m.others) {
			if s.set.Origin == source.FromConfigs {
				file.Configs = append(file.Configs, store.RealPath(s.target.Entries[0].File))
			}
		}
		file.Configs = slices.Compact(slices.Sorted(slices.Values(file.Configs)))
		for _, s := range m.starts {
			saved := preparedLaunch{Launch: s.id()}
			if u.Listed {
				listed := catalog.Servers{"after": s.after}
				if s.before != nil {
					listed["before"] = s.before
				}
				saved.Catalogs, _ = listed.Marshal() // they were parsed
			}
			file.Launches = append(file.Launches, saved)
		}
		writeSaved(r.preparedPath(m), file)
	}
}

// fill gives the starts their catalogs, and reports false unless the file is about exactly these.
func (f *preparedFile) fill(starts []*start) bool {
	for _, s := range starts {
		i := slices.IndexFunc(f.Launches, func(l preparedLaunch) bool { return l.Launch == s.id() })
		if i < 0 {
			return false
		}
		listed, _ := catalog.ParseSaved(f.Launches[i].Catalogs)
		s.before, s.after = listed.Servers["before"], listed.Servers["after"]
		if f.Listed && s.after == nil {
			return false
		}
	}
	return len(starts) > 0 && len(starts) == len(f.Launches)
}

func (f *preparedFile) describe(u *Update) {
	u.Listed, u.Facts, u.NoBehaviour = f.Listed, f.Facts, f.NoBehaviour
	u.Facts.Gained, u.Facts.Lost, u.Facts.Changed = nil, nil, nil
	u.Facts.compareTrees(u.moves[0].from, u.next)
	u.addBehaviour(f.Behaviour)
}

// reuse reports whether the same step was prepared before, sandbox and all.
func (r *Updater) reuse(u *Update) bool {
	files := make([]preparedFile, len(u.moves))
	for i, m := range u.moves {
		file := &files[i]
		if m.from == nil || !readSaved(r.preparedPath(m), file) || file.Release == nil || file.Behaviour == nil {
			return false
		}
		if file.From != m.from.Digest() || file.Release.Digest() != u.next.Digest() || !file.fill(m.starts) {
			return false
		}
	}
	for _, file := range files {
		file.describe(u)
	}
	return true
}

// Prepared returns the updates that were prepared and are still on offer. It asks no registry, and starts nothing.
func (r *Updater) Prepared() (all Updates) {
	found := map[string][]*source.Set{}
	for _, path := range r.preparedPaths("") {
		var file preparedFile
		if !readSaved(path, &file) || file.Release == nil || !r.isChosen(file.Server) {
			continue
		}
		pins := r.Lock.Servers[file.Server]
		m := &move{key: file.Server, from: pins.Release(file.From)}
		if m.from == nil || m.from.Declined == file.Release.Version {
			continue
		}
		where := strings.Join(file.Configs, "\x00")
		if found[where] == nil {
			request := source.Request{Configs: file.Configs, Access: source.Access{Home: r.Home.Dir}}
			found[where], _ = Find(request, r.Lock) // what cannot be read has no update
		}
		for _, s := range launchesIn(found[where], r.Lock, m.key).starts {
			isSaved := func(l preparedLaunch) bool { return l.Launch == s.id() }
			if slices.ContainsFunc(file.Launches, isSaved) && s.runs == m.from {
				m.starts = append(m.starts, s)
			} else {
				m.others = append(m.others, s)
			}
		}
		if file.fill(m.starts) {
			u := newUpdate(m, file.Release)
			file.describe(u)
			all = merge(all, u)
		}
	}
	for _, u := range all {
		u.describe(r.Lock)
	}
	return all
}

// preparedPaths returns the files of one server, or for "" those of all.
func (r *Updater) preparedPaths(key string) (paths []string) {
	folder := folderOf(r.Home, r.Lock)
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		isOfKey := key == "" || strings.HasPrefix(file.Name(), store.FileName(key))
		if isOfKey && strings.HasSuffix(file.Name(), preparedSuffix) {
			paths = append(paths, filepath.Join(folder, file.Name()))
		}
	}
	return paths
}

func (r *Updater) forget(u *Update) {
	for _, m := range u.moves {
		_ = os.Remove(r.preparedPath(m))
	}
}

// forgetOutdated removes what was prepared for a server and is no longer what a look finds.
func (r *Updater) forgetOutdated(key string, found Updates) {
	for _, path := range r.preparedPaths(key) {
		var file preparedFile
		isFound := func(u *Update) bool { return r.preparedPath(u.moves[0]) == path && u.To == file.Release.Version }
		if !readSaved(path, &file) || file.Release == nil || !slices.ContainsFunc(found, isFound) {
			_ = os.Remove(path)
		}
	}
}
