package update

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// What was prepared is saved for each server, so that the page and a later update need not run the sandbox again. The
// file holds what the sandbox listed, and not the changes, which are worked out against the lock as it is by then.
// Losing one costs only time. docs/review/watch.md specifies it.
//
// A checksum keeps a file that was edited from being used. Whoever forges that too could as well edit the lock, unless
// it is signed. So no card of a signed lock is made from a file: see TrustsSaved.

const (
	savedVersion   = 1
	preparedSuffix = ".prepared.json"
	// preparedLasts bounds how long a release is offered after it was withdrawn. A watch renews the file daily.
	preparedLasts = 3 * 24 * time.Hour
)

// savedFile is the frame of every file in the folder.
type savedFile struct {
	Version int `json:"version"`
	// Checksum covers the bytes of Content as they are written.
	Checksum catalog.Digest `json:"checksum"`
	Content  jsontext.Value `json:"content"`
}

type preparedFile struct {
	PreparedAt time.Time `json:"preparedAt"`
	Server     string    `json:"server"`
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
func writeSaved(path string, content any) {
	if text, err := jsontree.Marshal(content); err == nil {
		const frame = `{"version":%d,"checksum":%q,"content":%s}` + "\n"
		_ = store.WriteFile(path, fmt.Appendf(nil, frame, savedVersion, catalog.Sum(text), text), store.PrivateFile)
	}
}

// readSaved reports false for a file that is missing, was edited, or is a newer mcptack's.
func readSaved(path string, content any) bool {
	var file savedFile
	text, err := textfile.Read(path)
	if err != nil || jsontree.Unmarshal(text, &file) != nil {
		return false
	}
	isIntact := file.Version == savedVersion && file.Checksum == catalog.Sum(file.Content)
	return isIntact && jsontree.Unmarshal(file.Content, content) == nil
}

// readPrepared returns nil unless the file can be used, and is recent.
func readPrepared(path string) *preparedFile {
	var file preparedFile
	if !readSaved(path, &file) || file.Release == nil || time.Since(file.PreparedAt).Abs() > preparedLasts {
		return nil
	}
	return &file
}

// TrustsSaved reports whether a card may be made from what an earlier process saved.
func (r *Updater) TrustsSaved() bool { return !store.HasSignature(r.Lock.File) }

// save leaves out a step that --to asked for, since that is not on offer.
func (r *Updater) save(u *Update) {
	for _, m := range u.moves {
		if m.isForced {
			continue
		}
		file := preparedFile{
			PreparedAt: time.Now().UTC().Truncate(time.Second), Server: m.key, From: m.from.Digest(),
			Release: u.next, Listed: u.Listed, Facts: u.Facts, Behaviour: u.Behaviour, NoBehaviour: u.NoBehaviour,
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

// reuseSandboxRun takes over what the sandbox found, if the same step was run there before.
// It leaves out the facts, which must be fetched first: the registry may have deprecated the release since.
func (r *Updater) reuseSandboxRun(u *Update) bool {
	var behaviours []*Behaviour
	for _, m := range u.moves {
		file := readPrepared(r.preparedPath(m))
		if file == nil || file.Behaviour == nil || m.from == nil || !r.TrustsSaved() {
			return false
		}
		if file.From != m.from.Digest() || file.Release.Digest() != u.next.Digest() || !file.fill(m.starts) {
			return false
		}
		behaviours = append(behaviours, file.Behaviour)
	}
	u.Listed = true
	for _, behaviour := range behaviours {
		u.addBehaviour(behaviour)
	}
	return true
}

// An Offer names an update that was prepared. Its versions are as PlainVersion gives them.
type Offer struct{ Server, From, To string }

// Offers returns the updates that were prepared and are still on offer. It asks no registry, and starts nothing.
func (r *Updater) Offers() (offers []Offer) {
	for _, u := range r.readAll() {
		for _, key := range u.Servers {
			offers = append(offers, Offer{key, PlainVersion(u.From), PlainVersion(u.To)})
		}
	}
	return offers
}

// Prepared is Offers with all that their cards show. It returns none unless TrustsSaved.
func (r *Updater) Prepared() Updates {
	if !r.TrustsSaved() {
		return nil
	}
	all := r.readAll()
	for _, u := range all {
		u.describe(r.Lock)
	}
	return all
}

// readAll leaves out a step that was decided, and one whose launches are no longer the same.
func (r *Updater) readAll() (all Updates) {
	found := map[string][]*source.Set{}
	for _, path := range r.preparedPaths("") {
		file := readPrepared(path)
		if file == nil || !r.isChosen(file.Server) {
			continue
		}
		m := &move{key: file.Server, from: r.Lock.Servers[file.Server].Release(file.From)}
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
			u.Listed, u.Facts, u.Behaviour, u.NoBehaviour = file.Listed, file.Facts, file.Behaviour, file.NoBehaviour
			all = merge(all, u)
		}
	}
	return all
}

// preparedPaths returns the files whose names start with a prefix.
func (r *Updater) preparedPaths(prefix string) (paths []string) {
	folder := folderOf(r.Home, r.Lock)
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), prefix) && strings.HasSuffix(file.Name(), preparedSuffix) {
			paths = append(paths, filepath.Join(folder, file.Name()))
		}
	}
	return paths
}

// forgetOutdated removes what was prepared for a server and is no longer what a look finds. A decision removes
// nothing, so that its card is back at once after an undo.
func (r *Updater) forgetOutdated(key string, found Updates) {
	for _, path := range r.preparedPaths(store.FileName(key)) {
		file := readPrepared(path)
		isFound := func(u *Update) bool {
			return r.preparedPath(u.moves[0]) == path && u.next.Digest() == file.Release.Digest()
		}
		if file == nil || !slices.ContainsFunc(found, isFound) {
			_ = os.Remove(path)
		}
	}
}
