package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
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

// Restarts says which agents will not see an approval until they are restarted, or is "". It is not escaped.
func (s *Snapshot) Restarts(o Outcome) string {
	if off := withStanding(o.Items, SwitchedOff); len(off) > 0 {
		return s.restartsAfterOff(off)
	}
	approved := map[serverKey]bool{}
	var listed, instructions bool // whether anything from a list was approved, and any instructions
	for _, item := range o.Items {
		if item.Standing == Trusted || item.Standing == TrustedBoth {
			approved[serverKey{item.Lock, item.Server}] = true
			listed = listed || !item.Kind.Single()
			instructions = instructions || item.Kind == catalog.Instructions
		}
	}
	viewers := map[agent.Relisting][]string{}
	for _, seen := range s.Sightings {
		if listed && approved[serverKey{seen.Lock, seen.Server}] && !store.IsProbe(seen.Viewer) {
			relisting := cmp.Or(agent.OfClient(seen.Viewer), &agent.Agent{}).Relisting
			viewers[relisting] = append(viewers[relisting], seen.Viewer)
		}
	}
	var sentences []string
	say := func(relisting agent.Relisting, format string) {
		if len(viewers[relisting]) > 0 {
			sentences = append(sentences, fmt.Sprintf(format, list(viewerTitles(viewers[relisting]))))
		}
	}
	say(agent.ListsOnce, "Restart %s to see the new text: it doesn't list again.")
	say(agent.RelistingUntried, "Restart %s if the new text doesn't show.")
	say(agent.ListsAgain, "No restart is needed for %s.")
	if instructions {
		sentences = append(sentences,
			"Agents read instructions only when they connect, so restart any that should see them.")
	}
	return strings.Join(sentences, " ")
}
