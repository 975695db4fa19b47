package hook

import (
	"fmt"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/catalog"
)

// entry is what the hook needs of a server in the agent's settings, or of one that only the lock names.
type entry struct {
	name   string
	scope  agent.Scope    // "" if only the lock names it
	launch catalog.Digest // likewise
	// The guard's --server and --lock, if the entry is guarded.
	guardKey, guardLock string
}

// Names and paths hold no control characters worth keeping, and splitting on them costs next to nothing.
const (
	fieldEnd = "\x1f"
	entryEnd = "\x1e"
)

// entries returns the agent's servers that apply in its working folder.
// Settings files can run to megabytes, so they are parsed only after they change.
func (h Hook) entries() []entry {
	packed := h.Home.Remember(h.Agent.Surroundings(h.Machine), func() ([]byte, []string) {
		found := h.Machine.Discover(h.Agent)
		clean := strings.NewReplacer(fieldEnd, "\uFFFD", entryEnd, "\uFFFD")
		var packed []byte
		for _, s := range found.Servers {
			if !s.AppliesIn(h.Machine) {
				continue
			}
			fields := []string{s.Name, string(s.Scope), string(s.Launch().Digest), "", ""}
			if s.Guarded {
				fields[3], fields[4] = s.Guard.Key, s.GuardLock(h.Machine)
			}
			for _, field := range fields {
				packed = fmt.Append(packed, clean.Replace(field), fieldEnd)
			}
			packed = append(packed, entryEnd...)
		}
		return packed, found.Files
	})
	entries := make([]entry, 0, strings.Count(string(packed), entryEnd))
	for line := range strings.SplitSeq(string(packed), entryEnd) {
		var fields [5]string
		for i := range fields {
			fields[i], line, _ = strings.Cut(line, fieldEnd)
		}
		if fields[0] != "" {
			entries = append(entries, entry{fields[0], agent.Scope(fields[1]), catalog.Digest(fields[2]), fields[3], fields[4]})
		}
	}
	return entries
}
