package install

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
)

// Obstacle is why an entry got no guard, in the words that some release of install recorded.
type Obstacle string

// Obstacle returns "" if the entry got a guard, or no install has seen it.
func (r *Record) Obstacle(s *agent.Server) Obstacle {
	recorded := Obstacle(r.Entries[EntryID(s)])
	switch {
	case recorded.isGoneFor(s):
		return ""
	case s.Scope == agent.Plugin && s.OverrideObstacle() != "", recorded.ruledOutOverride():
		return Obstacle(reasonForNoOverride(s))
	}
	return recorded
}

// ruledOutOverride reports whether the entry lacked only an override, which an older mcptack never wrote.
func (o Obstacle) ruledOutOverride() bool {
	return o.begins(leftToPlugin) || o.begins(leftToTeam) && strings.Contains(string(o), teamInstall)
}

// isGoneFor reports whether the entry can by now have the guard that it could not have then.
func (o Obstacle) isGoneFor(s *agent.Server) bool {
	if o.begins(leftReadOnly) {
		return s.Scope.IsOwn() && !isReadOnlyLink(s.File)
	}
	if o.begins(leftToLayers, leftToPolicy) {
		return !IsRuledOut(s)
	}
	return o.ruledOutOverride() && s.OverrideObstacle() == ""
}

// String leaves out the advice, which was for that moment and that folder.
func (o Obstacle) String() string {
	cause, advice, _ := strings.Cut(string(o), "; ")
	if strings.Contains(advice, "`mcptack") {
		return cause
	}
	return string(o)
}

func (o Obstacle) begins(starts ...string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(string(o), start) })
}

// IsLasting reports whether the same install would meet it again, even with the entry and its launch approved.
func (o Obstacle) IsLasting() bool { return o != "" && !o.begins(NotPinned, "its launch ", "its URL ") }

// IsChoice reports whether the person asked for no guard.
func (o Obstacle) IsChoice() bool { return o.begins("only the hook") }

// IsShared reports whether only install --project would guard the entry.
func (o Obstacle) IsShared() bool {
	return o.begins("its file is shared", "only the project's settings")
}

// NeedsLogin reports whether the server refused the guard for want of a login.
func (o Obstacle) NeedsLogin() bool { return o.begins("it needs a login") }

// Knows reports whether an install has seen an entry of that name.
func (r *Record) Knows(name string) bool {
	for id := range r.Entries {
		if strings.HasSuffix(id, " "+name) {
			return true
		}
	}
	return false
}

// GuardedNamesake reports whether an install guarded an entry of the same agent and name, at whatever scope.
func (r *Record) GuardedNamesake(s *agent.Server) bool {
	for id, obstacle := range r.Entries {
		if obstacle == "" && agentOf(id) == s.Agent && strings.HasSuffix(id, " "+s.Name) {
			return true
		}
	}
	return false
}

// Query returns what the record knows and the settings don't tell.
func (r *Record) Query() coverage.Query {
	return coverage.Query{
		Projects: r.projects(),
		Given:    func(s *agent.Server) *coverage.Terms { return r.Terms[EntryID(s)] },
		Defaults: coverage.Terms{OnChange: r.OnChange, Signers: r.Signers},
	}
}

// projects lists the folders whose own settings an install has seen.
func (r *Record) projects() []string {
	var folders []string
	for id := range r.Entries {
		if folder := projectIn(id); folder != "" {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// projectIn finds the project in an EntryID, whose parts may hold spaces, as the folder that the file before it is in.
func projectIn(id string) string {
	_, rest, _ := strings.Cut(id, " ")
	for i := range len(rest) {
		if rest[i] != ' ' {
			continue
		}
		for dir := filepath.Dir(rest[:i]); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if strings.HasPrefix(rest[i+1:], dir+" ") {
				return dir
			}
		}
	}
	return ""
}
