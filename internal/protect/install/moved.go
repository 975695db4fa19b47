package install

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/store"
)

// Recall is ReadRecord for files that have moved since: with a whole home folder, or behind a link.
func Recall(m *agent.Machine, home store.Home) (*Record, error) {
	record, err := ReadRecord(home)
	if err != nil {
		return record, err
	}
	if old := record.formerHome(m, home); old != "" {
		record.moveHome(old, m.Home)
	}
	for real, written := range maps.Clone(record.Files) {
		now := store.RealPath(real)
		if !coverage.Exists(now) {
			now = store.RealPath(written.Path)
		}
		if now == real {
			continue
		}
		delete(record.Files, real)
		// A file that we made is the person's once they have linked to it, and to remove it would break the link.
		if record.Files[now] == nil && written.Backup != "" {
			record.Files[now] = written
		}
	}
	return record, nil
}

// FollowPlugin finds what an older mcptack noted of a plugin's entry, under an ID that had the plugin's file in it.
// That file may be of an earlier version, in another folder.
func (r *Record) FollowPlugin(entry *agent.Server) {
	id := EntryID(entry)
	if _, seen := r.Entries[id]; seen || entry.Scope != agent.Plugin {
		return
	}
	for _, old := range slices.Sorted(maps.Keys(r.Entries)) {
		hasItsName := agentOf(old) == entry.Agent && strings.HasSuffix(old, "  "+entry.Name)
		isInCache := strings.Contains(filepath.ToSlash(old), "/plugins/cache/")
		if hasItsName && isInCache || old == entryIDIn(entry.File, entry) {
			copyValue(r.Entries, old, id)
			copyValue(r.Declined, old, id)
		}
	}
}

func copyValue[V any](table map[string]V, from, to string) {
	if value, found := table[from]; found {
		table[to] = value
	}
}

// followScopes takes an entry that is new for the guarded one of its name that has left the same file, as when
// "claude mcp add" is given another scope than before.
func (r *Record) followScopes(entries []*agent.Server) {
	present := map[string]bool{}
	for _, entry := range entries {
		present[EntryID(entry)] = true
	}
	for _, entry := range entries {
		id := EntryID(entry)
		if _, seen := r.Entries[id]; seen || entry.Guarded {
			continue
		}
		for _, old := range slices.Sorted(maps.Keys(r.Entries)) {
			project, inFile := strings.CutPrefix(old, entry.Agent+" "+entry.File+" ")
			project, isNamesake := strings.CutSuffix(project, " "+entry.Name)
			isOneScope := project == "" || entry.Project == ""
			if inFile && isNamesake && isOneScope && r.Entries[old] == "" && !present[old] {
				r.Entries[id] = ""
				if terms := r.Terms[old]; terms != nil {
					r.Terms[id] = terms
				}
			}
		}
	}
}

// formerHome returns the home folder that the record was copied from, or "". That is one in which it has an agent's
// settings, and which is gone or has mcptack's folder of its own.
func (r *Record) formerHome(m *agent.Machine, home store.Home) string {
	for _, id := range slices.Sorted(maps.Keys(r.Entries)) {
		// The double space is an entry of no project.
		file, _, isUsers := strings.Cut(strings.TrimPrefix(id, agentOf(id)+" "), "  ")
		if !isUsers || m.IsUserFile(file) {
			continue
		}
		for old := filepath.Dir(file); old != filepath.Dir(old); old = filepath.Dir(old) {
			own := store.Home{Dir: filepath.Join(old, ".mcptack")}
			hasOwnRecord := coverage.Exists(recordPath(own)) && store.RealPath(own.Dir) != store.RealPath(home.Dir)
			if m.IsUserFile(m.Home+file[len(old):]) && (!coverage.Exists(file) || hasOwnRecord) {
				return old
			}
		}
	}
	return ""
}

func (r *Record) moveHome(old, now string) {
	const separator = string(filepath.Separator)
	movePath := func(path string) string {
		if rest, inside := strings.CutPrefix(path, old+separator); inside {
			return filepath.Join(now, rest)
		}
		return path
	}
	moveID := strings.NewReplacer(" "+old+separator, " "+now+separator).Replace
	r.Signers = movePath(r.Signers)
	r.Files = rekeyed(r.Files, movePath)
	r.Entries = rekeyed(r.Entries, moveID)
	r.Declined = rekeyed(r.Declined, moveID)
	clear(r.Terms) // the guards say them again
	for _, written := range r.Files {
		if path := movePath(written.Path); path != written.Path {
			written.CopiedFrom = cmp.Or(written.CopiedFrom, written.Path)
			written.Path = path
		}
		for i, folder := range written.Folders {
			written.Folders[i] = movePath(folder)
		}
	}
}

func rekeyed[V any](table map[string]V, change func(string) string) map[string]V {
	changed := make(map[string]V, len(table))
	for key, value := range table {
		changed[change(key)] = value
	}
	return changed
}
