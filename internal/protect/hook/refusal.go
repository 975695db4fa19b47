package hook

import (
	"fmt"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
)

const ambiguousName = " (The name that was called is ambiguous: " +
	"it stands for more than one tool, and each must be approved.)"

func (h Hook) advice() guard.Advice { return guard.Advice{Lock: h.Lock, Home: h.HomeFlag} }

// cannotCheck is the guard's message of that name, for a call whose server is not known.
func (h Hook) cannotCheck(cause error) string {
	return fmt.Sprintf("mcptack refused this call, because it could not check it: %v. "+
		"Tell the user, who can run `%s` in their own terminal.", cause, h.advice().Command("status"))
}

func (h Hook) notPinned() string {
	return "mcptack refused this call: its server has not been approved. " +
		"Tell the user, who can review it by running `" + h.advice().Command("") + "` in their own terminal."
}

func (h Hook) refusal(tool calledTool) string {
	key := tool.server.key
	return guard.Refusal(key, catalog.Tool, tool.name, tool.status) + " " +
		h.advice().Step(key, tool.status, h.reviewOf(tool))
}

// reviewOf asks the review what it would show of a refused tool. Unlike the guard, the hook cannot put the tool on
// record: it may have appeared since the last sighting, or that may date from when it was approved.
func (h Hook) reviewOf(tool calledTool) guard.Review {
	pins := &lock.Lock{Servers: map[string]*lock.Server{tool.server.key: tool.server.pins}}
	for _, item := range review.NewSnapshot(h.lockID(), pins, tool.server.sightings).Open() {
		if item.Kind != catalog.Tool || item.New.Digest != tool.digest {
			continue
		}
		switch item.Standing {
		case review.Blocked:
			return guard.KeptBlocked
		case review.Held:
			return guard.OnHold
		}
		return guard.Waits
	}
	return guard.Unrecorded
}
