package review

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// maxPast is how many of a server's latest past changes are told, besides all that a person decided.
// It keeps a flood of them from filling the memory.
const maxPast = 5000

// latestVersions holds the number of the last entry about each of one server's versions.
type latestVersions map[version]int64

// prune keeps the latest maxPast, and reports whether there were more.
func (l latestVersions) prune() bool {
	if len(l) <= maxPast {
		return false
	}
	oldest := slices.Sorted(maps.Values(l))[len(l)-maxPast]
	maps.DeleteFunc(l, func(_ version, seq int64) bool { return seq < oldest })
	return true
}

// recent returns the versions that were seen or settled from a time on, and the servers that had too many to tell.
func (s *Snapshot) recent(since time.Time) (wanted map[version]bool, cut map[serverKey]bool) {
	wanted, cut = map[version]bool{}, map[serverKey]bool{}
	byServer := map[serverKey]latestVersions{}
	for key, entry := range s.versions(since) {
		if entry.IsDecision() {
			wanted[key] = true
		}
		if !beginsEpisode(entry.Event) && entry.Event != store.EventReverted {
			continue
		}
		server := serverKey{entry.Lock, entry.Server}
		if byServer[server] == nil {
			byServer[server] = latestVersions{}
		}
		byServer[server][key] = entry.Seq
		if len(byServer[server]) >= 2*maxPast {
			cut[server] = byServer[server].prune()
		}
	}
	for server, latest := range byServer {
		if latest.prune() {
			cut[server] = true
		}
		for key := range latest {
			wanted[key] = true
		}
	}
	return wanted, cut
}

// gaps tells of the servers that were cut, and of a time that reaches back to where the log has only decisions.
func (s *Snapshot) gaps(since time.Time, cut map[serverKey]bool) []report.Problem {
	var gaps []report.Problem
	for server := range cut {
		message := fmt.Sprintf("of the past changes that nobody decided, only the latest %s are listed; "+
			"mcptack log --notable tells the rest", report.Number(maxPast))
		file := s.state.LockPath(server.lock)
		gaps = append(gaps, report.Problem{Server: server.server, File: file, Message: message})
	}
	slices.SortFunc(gaps, func(a, b report.Problem) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.File, b.File))
	})
	if start, found := onlyDecisionsBefore(s.state); found && since.Before(start.Time) {
		gaps = append(gaps, report.Problem{Message: onlyDecisionsSentence(start.Time)})
	}
	return gaps
}
