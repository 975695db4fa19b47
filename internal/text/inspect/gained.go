package inspect

import (
	"hash/maphash"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// An identity knows a hit by what it says, wherever it stands.
type identity struct {
	hitGroup
	text string
}

func identityOf(h Hit) identity { return identity{hitGroup{h.Rule, h.Severity}, h.text()} }

// Gained returns the hits on after that before, which may be nil, did not have already.
func Gained(before, after *catalog.Definition, server catalog.Catalog) []Hit {
	if after == nil {
		return nil
	}
	var is, was collector
	judgeDefinition(*after, server, is.add)
	hits := is.strongest()
	if before == nil || len(hits) == 0 {
		return hits
	}
	if !is.overflowed() {
		judgeDefinition(*before, server, was.add)
	}
	if is.overflowed() || was.overflowed() {
		return gainedInFlood(*before, *after, server)
	}
	had := map[identity]bool{}
	for _, h := range was.strongest() {
		had[identityOf(h)] = !h.Unread // what was not read may have changed
	}
	return slices.DeleteFunc(hits, func(h Hit) bool { return had[identityOf(h)] })
}

// gainedInFlood drops the old hits before they are collected, so that they cannot use up the allowance of a new one.
func gainedInFlood(before, after catalog.Definition, server catalog.Catalog) []Hit {
	seed := maphash.MakeSeed()
	hash := func(h Hit) uint64 { return maphash.Comparable(seed, identityOf(h)) }
	had := map[uint64]struct{}{}
	judgeDefinition(before, server, func(h Hit) { had[hash(h)] = struct{}{} })
	var gained collector
	judgeDefinition(after, server, func(h Hit) {
		if _, isOld := had[hash(h)]; !isOld || h.Unread {
			gained.add(h)
		}
	})
	return gained.strongest()
}
