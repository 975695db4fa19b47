package inspect

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"strings"
)

// MostAlike is how many hits of one rule and severity are listed for a text or a definition. Each rule and severity has
// its own allowance, so that a flood of one cannot push out another.
const MostAlike = 200

// A collector gathers the hits on one text or definition, in bounded memory. The zero collector is ready for use.
type collector struct {
	hits   []Hit
	best   map[hitPlace]Severity // of the hits that were kept
	groups map[hitGroup]*group
	unread *Hit
}

type hitPlace struct {
	rule       *Rule
	node, line int
}

func placeOf(h Hit) hitPlace {
	if h.Rule == &sideTask.Rule {
		return hitPlace{h.Rule, h.node, 0} // the catch-all rule speaks once for a string
	}
	return hitPlace{h.Rule, h.node, h.Line}
}

type hitGroup struct {
	rule     *Rule
	severity Severity
}

// A group is the hits of one rule and severity.
type group struct {
	kept int
	// The first hit past the allowance stands for all after it.
	standIn Hit
	last    hitPlace
	rest    hash.Hash
}

func (c *collector) add(h Hit) {
	if h.Unread {
		if c.unread == nil {
			h := h.quoted()
			c.unread = &h
		}
		return
	}
	place := placeOf(h)
	if c.best[place] >= h.Severity {
		return
	}
	g := c.groupOf(h)
	if g.kept == MostAlike {
		g.leaveOut(h)
		return
	}
	g.kept++
	c.best[place] = h.Severity
	c.hits = append(c.hits, h.quoted())
}

func (c *collector) groupOf(h Hit) *group {
	if c.groups == nil {
		c.groups, c.best = map[hitGroup]*group{}, map[hitPlace]Severity{}
	}
	key := hitGroup{h.Rule, h.Severity}
	if c.groups[key] == nil {
		c.groups[key] = &group{}
	}
	return c.groups[key]
}

func (g *group) leaveOut(h Hit) {
	place := placeOf(h)
	switch {
	case g.rest == nil:
		g.standIn, g.last, g.rest = h.quoted(), place, sha256.New()
	// Another reading of the same text starts at its top again, and finds the same lines.
	case place.node > g.last.node || place.line > g.last.line:
		g.standIn.More++
		g.last = place
	}
	text := h.text()
	fmt.Fprint(g.rest, len(text), " ", text)
}

// text is what the hit is about, as far as evidence would quote it.
func (h Hit) text() string { return cut(cmp.Or(h.source, h.Evidence), 8*longestQuote) }

func (h Hit) quoted() Hit {
	if h.source != "" {
		// The copy lets go of the decoded text that the source was cut from.
		h.Evidence, h.source = strings.Clone(Quote(h.source)), ""
	}
	return h
}

func (c *collector) overflowed() bool {
	for _, g := range c.groups {
		if g.rest != nil {
			return true
		}
	}
	return false
}

// strongest returns one hit per rule and line, worst first. The catch-all rule speaks only where no other did.
func (c *collector) strongest() []Hit {
	explained := map[int]bool{}
	for _, h := range c.hits {
		if h.Rule != &sideTask.Rule && h.Severity >= Medium {
			explained[h.node] = true
		}
	}
	hits := slices.DeleteFunc(c.hits, func(h Hit) bool {
		return h.Severity < c.best[placeOf(h)] || h.Rule == &sideTask.Rule && explained[h.node]
	})
	hits = append(hits, c.standIns()...)
	if c.unread != nil {
		hits = append(hits, *c.unread)
	}
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Severity, a.Severity) })
	return hits
}

func (c *collector) standIns() []Hit {
	var hits []Hit
	for _, g := range c.groups {
		if g.rest != nil {
			g.standIn.Rest = hex.EncodeToString(g.rest.Sum(nil))
			hits = append(hits, g.standIn)
		}
	}
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Compare(a.Rule.ID, b.Rule.ID) })
	return hits
}
