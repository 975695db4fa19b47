package inuse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Unused returns the kept forms that no entry runs any more. There are none if no entry is known.
func (s *Server) Unused() []catalog.Definition {
	if len(s.Entries) == 0 {
		return nil
	}
	return slices.DeleteFunc(s.pins.Kept(), func(old catalog.Definition) bool {
		return s.trusted[formOf(old)] || len(s.users(old, s.successorOf(old))) > 0
	})
}

// successorOf returns the form that a kept one makes way for.
func (s *Server) successorOf(old catalog.Definition) catalog.Digest {
	if pin := s.pins.Pin(old.Kind, old.Name); pin != nil && !pin.IsAllKept() {
		return pin.Approved().Digest
	}
	return absent
}

// Settled is what a change to a server's pins meant for its other entries. Its sentences are not escaped.
type Settled struct {
	Sentences []string
	// News is for the log.
	News []store.News
}

func (s *Settled) note(key, text string) {
	s.Sentences = append(s.Sentences, key+": "+text)
	s.News = append(s.News, store.News{Entry: store.Entry{Event: store.EventNote, Server: key, Text: text}})
}

// NowProbed returns the marks of the unprobed pins that a probe has listed after all.
func NowProbed(pins *lock.Server, sightings []store.Sighting) []lock.Rejection {
	return slices.DeleteFunc(pins.Unprobed(), func(mark lock.Rejection) bool {
		return !store.ProbeLists(sightings, mark.Kind, mark.Name)
	})
}

// Settle ends a change to the server's pins, by withdrawing the kept forms that no entry runs any more.
func (s *Server) Settle() (settled Settled) {
	s.keepOnlyForOthers()
	if users := s.usersOfKept(); len(users) > 0 {
		settled.Sentences = append(settled.Sentences, fmt.Sprintf(
			"The earlier version of %s stays approved while %s may still run it.",
			s.key, strings.Join(source.Titles(users), " or ")))
	}
	unused := s.Unused()
	for _, old := range unused {
		s.pins.Retire(old)
	}
	if len(unused) > 0 {
		settled.note(s.key, "an earlier version is no longer approved, since no entry runs it.")
	}
	if marks := NowProbed(s.pins, s.Sightings); len(marks) > 0 {
		for _, mark := range marks {
			s.pins.Pin(mark.Kind, mark.Name).Unprobed = false
		}
		settled.note(s.key, "what only an agent had seen is listed to mcptack too, so its removal will be reported.")
	}
	s.settleReleases(&settled)
	return settled
}

func (s *Server) usersOfKept() (users []*agent.Server) {
	for _, old := range s.kept {
		users = append(users, s.users(old, s.successorOf(old))...)
	}
	return users
}

// keepOnlyForOthers finds the definitions that only the launches which are behind still list. They go with those.
func (s *Server) keepOnlyForOthers() {
	if !slices.ContainsFunc(s.groups, s.isBehind) {
		return
	}
	for _, def := range s.pins.Catalog().All() {
		var isLacked, isListed, isListedBehind bool
		for _, g := range s.groups {
			for _, seen := range s.sightingsOf(g) {
				has := seen.Catalog.Find(def.Kind, def.Name) != nil
				if s.isBehind(g) {
					isListedBehind = isListedBehind || has
				} else if isFullProbe(seen, def.Kind) {
					isListed, isLacked = isListed || has, isLacked || !has
				}
			}
		}
		if isLacked && !isListed && isListedBehind && !s.pins.IsUnprobed(def.Kind, def.Name) {
			s.pins.Pin(def.Kind, def.Name).KeepAll()
		}
	}
}
