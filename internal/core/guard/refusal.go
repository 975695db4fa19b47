package guard

import (
	"fmt"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/quote"
)

// The model reads these messages. They quote nothing unapproved, not even a new tool's name, and name no override.

const askThePerson = "Tell the user, who can review it by running `mcptack decide` in their own terminal."

// Refusal is the message for a call that Decide did not let run.
func Refusal(server string, kind catalog.Kind, name string, status Status) string {
	refused := fmt.Sprintf("mcptack refused this call: the %s %q of the server %q", kind, name, server)
	switch status {
	case Changed:
		return refused + " has a definition that changed since it was approved. " + askThePerson
	case Ambiguous:
		return refused + " has a definition that changed since it was approved, and is now listed ambiguously. " +
			askThePerson
	case Disabled:
		// The name may be one that nobody approved.
		return fmt.Sprintf("mcptack refused this call: "+
			"the gateway's policy has disabled that %s of the server %q for this caller. "+
			"Tell the user, who can ask whoever runs the gateway.", kind, server)
	case Removed:
		return refused + " is no longer listed by that server. " +
			"Tell the user, who can run `mcptack check` in their own terminal."
	}
	return fmt.Sprintf("mcptack refused this call: the server %q has no approved %s of that name. %s",
		server, kind, askThePerson)
}

// CannotCheck is the message for a call that was refused because there was nothing to judge it by.
// The cause must be in our own words, or mark those that are not: see package quote.
func CannotCheck(server string, cause error) string {
	return fmt.Sprintf("mcptack refused this call, because it could not check the server %q: %s. "+
		"Tell the user, who can run `mcptack status` in their own terminal.", server, quote.Ours(cause))
}
