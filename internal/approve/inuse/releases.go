package inuse

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/store"
)

// settleReleases drops the releases that no approved launch runs any more, and tells of a trusted launch that has none.
func (s *Server) settleReleases(settled *Settled) {
	forms := s.pins.Launch().Forms()
	hasDigest := func(a, b catalog.Definition) bool { return a.Digest == b.Digest }
	if len(s.frozenLaunches) == 0 || slices.EqualFunc(forms, s.frozenLaunches, hasDigest) {
		return
	}
	note := func(text string) {
		settled.Sentences = append(settled.Sentences, s.key+": "+text)
		entry := store.Entry{Event: store.EventNote, Server: s.key, Text: text}
		settled.News = append(settled.News, store.News{Entry: entry})
	}
	for _, unused := range s.unusedReleases(forms) {
		s.pins.Releases = slices.DeleteFunc(s.pins.Releases, func(r *lock.Release) bool { return r == unused })
		note(release.Label(unused) + " is no longer approved, since no approved launch runs it.")
	}
	floats := func(launch catalog.Definition) bool {
		return s.trusted[formOf(launch)] && agent.RequestOf(launch) != nil && agent.ReleaseOf(launch, s.pins) == nil
	}
	if slices.ContainsFunc(forms, floats) {
		note("the launch that was trusted names another package, which is not frozen; " +
			"run `mcptack pin --freeze" + s.flags + "` to freeze it.")
	}
}

// unusedReleases is empty where a placeholder leaves that in doubt.
func (s *Server) unusedReleases(forms []catalog.Definition) []*lock.Release {
	launches := slices.Clone(forms)
	for _, entry := range s.Entries {
		if entry.ApprovedLaunch(s.pins) != nil {
			launches = append(launches, entry.Launch())
		}
	}
	unused := slices.Clone(s.pins.Releases)
	for _, launch := range launches {
		if agent.HidesPackage(launch) {
			return nil
		}
		runs := agent.ReleaseOf(launch, s.pins)
		unused = slices.DeleteFunc(unused, func(r *lock.Release) bool { return r == runs })
	}
	return unused
}

// flagsFor names a lock and a server of it to a command.
func flagsFor(l *lock.Lock, key string, entries []*agent.Server) string {
	var flags strings.Builder
	if l.IsShared {
		flags.WriteString(quote.Flag("--lock", l.File))
	}
	if len(entries) == 0 {
		flags.WriteString(" --config FILE")
	}
	return flags.String() + quote.Flag("--server", key)
}
