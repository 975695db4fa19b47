package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// mentionUpdates names the updates on offer to a person who came for the changes. They don't wait, and are in no count.
func mentionUpdates(w io.Writer, state review.State, scope review.Scope, snapshot *review.Snapshot) {
	home, isLocal := review.HomeOf(state)
	if !isLocal {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(snapshot.Locks)) {
		if snapshot.Locks[id] == nil {
			continue
		}
		var keys []string
		for _, offer := range newUpdater(home, snapshot.Locks[id]).Offers() {
			if scope.Has(id, offer.Server) && !slices.Contains(keys, offer.Server) {
				keys = append(keys, offer.Server)
			}
		}
		if len(keys) > 0 {
			names, command := strings.Join(keys, ", "), review.Command(state, id, "update")
			line := "Updates on offer: " + names + ". To review, run " + command + " in your own terminal."
			fmt.Fprintln(w, escape.Line(line))
		}
	}
}
