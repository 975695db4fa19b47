package status

import (
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/watch"
)

// staleAfter is when a look for updates is so old that status advises another.
const staleAfter = 7 * 24 * time.Hour

// A group is the servers of which one thing is said.
type group struct {
	words string
	keys  []string
	first *Server
}

func (g *group) names() string { return strings.Join(g.keys, ", ") }

// groupBy puts together the servers that get the same words, and leaves out those that get "".
func (s *survey) groupBy(wordsFor func(*Server) string) (groups []*group) {
	for _, server := range s.Servers {
		words := wordsFor(server)
		if words == "" || server.State == Disabled {
			continue
		}
		i := slices.IndexFunc(groups, func(g *group) bool { return g.words == words })
		if i < 0 {
			groups = append(groups, &group{words, []string{server.Key}, server})
		} else if !slices.Contains(groups[i].keys, server.Key) {
			groups[i].keys = append(groups[i].keys, server.Key)
		}
	}
	return groups
}

// remarksOnFreezing are said once, and not for each entry. None needs attention, since every server keeps working.
func (s *survey) remarksOnFreezing() []review.Remark {
	return slices.Concat(s.remarksOnUpdates(), s.remarksOnWatch(), s.offersToFreeze(), s.remarksOnUnfreezable(),
		s.offersToPinResources())
}

// remarksOnWatch is for a service that an older mcptack installed, which would fail unseen.
func (s *survey) remarksOnWatch() []review.Remark {
	service := watch.Service{Machine: s.machine, Home: s.home}
	for _, l := range s.Locks {
		if service.IsOld(l.read.Pins.NeededVersion()) {
			text := "The watch service runs an older mcptack, which cannot read the lock. " +
				"To renew it, " + run(s.adviserFor(l.read, nil).watch("install")) + "."
			return []review.Remark{remark(review.Warn, text)}
		}
	}
	return nil
}

// remarksOnUpdates gives at most one step for each lock.
func (s *survey) remarksOnUpdates() (remarks []review.Remark) {
	commandWhere := func(applies func(*Release) bool) func(*Server) string {
		return func(server *Server) string {
			if !server.Frozen || !applies(server.Release) {
				return ""
			}
			return s.adviserFor(server.entry.Lock, server.entry).update()
		}
	}
	offers := s.groupBy(commandWhere((*Release).hasUpdate))
	for _, g := range offers {
		text := "Updates on offer: " + g.names() + ". To review, " + run(g.words) + "."
		remarks = append(remarks, remark(review.Normal, text))
	}
	for _, g := range s.groupBy(commandWhere((*Release).needsLook)) {
		if !slices.ContainsFunc(offers, func(offer *group) bool { return offer.words == g.words }) {
			remarks = append(remarks, remark(review.Plain, "To look for updates, "+run(g.words)+"."))
		}
	}
	return remarks
}

func (s *survey) offersToFreeze() (remarks []review.Remark) {
	commandFor := func(server *Server, keys ...string) string {
		if !server.isOfferedFreezing {
			return ""
		}
		return s.adviserFor(server.entry.Lock, server.entry).freezePinned(keys)
	}
	for _, g := range s.groupBy(func(server *Server) string { return commandFor(server) }) {
		text := "Not frozen, so new code starts unseen: " + g.names() + ". " +
			"To keep running what you approve, " + run(commandFor(g.first, g.keys...)) + "."
		remarks = append(remarks, remark(review.Normal, text))
	}
	return remarks
}

// remarksOnUnfreezable is for a person who might think that freezing covers every server.
func (s *survey) remarksOnUnfreezable() []review.Remark {
	var parts []string
	for _, g := range s.groupBy(func(server *Server) string { return server.Unfreezable }) {
		parts = append(parts, g.names()+" ("+g.words+")")
	}
	meetsFreezing := func(server *Server) bool { return server.Frozen || server.isOfferedFreezing }
	if len(parts) == 0 || !slices.ContainsFunc(s.Servers, meetsFreezing) {
		return nil
	}
	return []review.Remark{remark(review.Plain, "Cannot be frozen: "+strings.Join(parts, "; ")+".")}
}
