package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
)

// ViewerTitle names a viewer for people. An unknown client keeps the name that it gave itself.
func ViewerTitle(viewer string) string {
	if a := agent.OfClient(viewer); a != nil {
		return a.Title
	}
	if store.IsProbe(viewer) {
		return store.ProbeViewer
	}
	return cmp.Or(viewer, "an agent")
}

func viewerTitles(viewers []string) []string {
	var titles []string
	for _, viewer := range viewers {
		titles = append(titles, ViewerTitle(viewer))
	}
	slices.Sort(titles)
	return slices.Compact(titles)
}

// sharesLaunch reports whether a sighting may be of a launch under which the item was seen. If not, its viewer runs
// another version of the server, and the item is nothing to it.
func (i *Item) sharesLaunch(seen store.Sighting) bool {
	isSent := func(e *coverage.Entry) bool { return slices.Contains(i.sentTo, e) }
	return len(i.sentTo) == 0 || slices.ContainsFunc(entriesSent(seen, i.Entries), isSent)
}

// viewersOf returns the agents that were seen with a server of the items, by whether they list again.
func (s *Snapshot) viewersOf(items []*Item) map[agent.Relisting][]string {
	viewers := map[agent.Relisting][]string{}
	for _, seen := range s.Sightings {
		concerns := func(item *Item) bool {
			hasIt := seen.Lock == item.Lock && seen.Server == item.Server
			return hasIt && (item.Standing == SwitchedOff || item.sharesLaunch(seen))
		}
		if !store.IsProbe(seen.Viewer) && slices.ContainsFunc(items, concerns) {
			relisting := cmp.Or(agent.OfClient(seen.Viewer), &agent.Agent{}).Relisting
			viewers[relisting] = append(viewers[relisting], seen.Viewer)
		}
	}
	return viewers
}

// Restarts says which agents will not see a decision until they are restarted, or is "". It is not escaped.
func (s *Snapshot) Restarts(o Outcome) string {
	off := s.viewersOf(WithStanding(o.Items, SwitchedOff))
	if stale := slices.Concat(off[agent.ListsOnce], off[agent.RelistingUntried]); len(stale) > 0 {
		return "It may still be listed until you restart " + list(viewerTitles(stale)) + "."
	}
	approved := slices.Concat(WithStanding(o.Items, Trusted), WithStanding(o.Items, TrustedBoth))
	instructions := slices.ContainsFunc(approved, func(item *Item) bool { return item.Kind == catalog.Instructions })
	hasFiles := slices.ContainsFunc(approved, func(item *Item) bool { return item.Kind == catalog.File })
	viewers := s.viewersOf(slices.DeleteFunc(approved, func(item *Item) bool {
		return item.Kind.Single() || item.Kind == catalog.File
	}))
	var sentences []string
	say := func(relisting agent.Relisting, format string) {
		if len(viewers[relisting]) > 0 {
			sentences = append(sentences, fmt.Sprintf(format, list(viewerTitles(viewers[relisting]))))
		}
	}
	say(agent.ListsOnce, "Restart %s to see the new text: it doesn't list again.")
	say(agent.RelistingUntried, "Restart %s if the new text doesn't show.")
	say(agent.ListsAgain, "No restart is needed for %s.")
	if hasFiles {
		sentences = append(sentences, "A running agent may keep the text that it has read until it is restarted.")
	}
	if instructions {
		sentences = append(sentences,
			"Agents read instructions only when they connect, so restart any that should see them.")
	}
	return strings.Join(sentences, " ")
}
