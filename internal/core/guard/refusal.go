package guard

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/quote"
)

// The model reads these messages. They quote nothing unapproved, not even a new tool's name, and name no override:
// each command in them either only reports, or needs a person at a terminal.

// ErrLaunchBlocked is what Config.Pins returns once a person has kept the server's launch blocked.
// No request is then passed on, under any policy.
var ErrLaunchBlocked = errors.New("its launch was reviewed, and kept blocked")

// Why else a server is not started. Advice.NotStarted says what to do about each.
var (
	ErrLockUnusable  = errors.New("its lock, which says what may run, cannot be used")
	ErrNotInLock     = errors.New("its package was frozen, and its lock is missing or does not have it")
	ErrNoReleaseFits = errors.New("it is frozen, and its entry now starts something that is not approved")
	ErrLaunchWaits   = errors.New("its plugin or project now starts it in a way that is not approved")
	ErrOtherCommand  = errors.New("it is frozen, and its entry does not start the package that was pinned")
	ErrNotFetched    = errors.New("its approved release is not on this machine, and could not be fetched")
)

const askTheOperator = "Tell the user, who can ask whoever runs the gateway."

// Refusal says why a call did not run. Advice.Step says what to do about that.
func Refusal(server string, kind catalog.Kind, name string, status Status) string {
	refused := fmt.Sprintf("mcptack refused this call: the %s %q of the server %q", kind, name, server)
	switch status {
	case Changed:
		return refused + " has a definition that changed since it was approved."
	case Ambiguous:
		return refused + " has a definition that changed since it was approved, and is now listed ambiguously."
	case Removed:
		return refused + " is no longer listed by that server."
	}
	// From here on, the name may be one that nobody approved.
	switch status {
	case Off:
		return fmt.Sprintf("mcptack refused this call: that %s of the server %q is switched off.", kind, server)
	case Disabled:
		return fmt.Sprintf("mcptack refused this call: "+
			"the gateway's policy has disabled that %s of the server %q for this caller.", kind, server)
	case LaunchBlocked:
		return fmt.Sprintf("mcptack refused this call: the server %q must not run, since %v.", server, ErrLaunchBlocked)
	case ReleaseWithdrawn:
		return fmt.Sprintf("mcptack refused this call: "+
			"the server %q is running a release that is no longer approved.", server)
	}
	return fmt.Sprintf("mcptack refused this call: the server %q has no approved %s of that name.", server, kind)
}

// Review is how a refused definition stands in the review, which decides what a person can do about it.
type Review int

const (
	Waits       Review = iota // it is on record, and nobody has decided
	KeptBlocked               // a person chose that
	OnHold                    // a person chose to keep using the approved version, which needs a guard
	Unrecorded                // no sighting shows it, so there is nothing to decide until the server is listed
	Overtaken                 // the lock has moved on to another release than the one that runs
)

// Advice holds what a person's commands need in order to find the state that a call was refused by.
// The zero Advice is for the personal lock in the usual home folder.
type Advice struct {
	// Lock and Home are values for the flags of those names, or "".
	Lock, Home string
	// Gateway is set if the commands are not the user's to run.
	Gateway bool
}

// Step follows a Refusal. It names decide only for what decide would show.
func (a Advice) Step(server string, status Status, review Review) string {
	switch {
	case status == Disabled:
		return askTheOperator
	case status == Off:
		return a.tell("see how to switch it on", a.OnLock("revoke --list"))
	case status == LaunchBlocked:
		return a.tell("put its entry in the settings back as it was approved, or change that decision",
			a.OnLock("decide --all")) + " The server must then be started again."
	case review == Overtaken && a.Gateway:
		return "The gateway has another release of it now. Tell the user, who can restart the connection to it."
	case review == Overtaken:
		return "Tell the user, who can restart the server, or the agent, so that the approved release runs."
	case review == Unrecorded, status == Removed:
		return a.tell("see what the server lists now", a.check(server))
	case status == Unknown:
		return "The server does not list one either, so there is nothing to review. Use a name from its list."
	case review == KeptBlocked:
		return "It was reviewed, and kept blocked. " + a.tell("change that decision", a.OnLock("decide --all"))
	case review == OnHold:
		return "The user chose to keep using the approved version, which needs the guard. " +
			a.tell("change that decision", a.OnLock("decide --all"))
	}
	return a.tell("review it", a.Command("decide")) // it covers every lock that has sightings
}

// NotStarted words why a server is not started, and what to do about that.
func (a Advice) NotStarted(server string, cause error) error {
	const again = " The server must then be started again."
	step := a.tell("see more", a.OnLock("status")) + again
	switch {
	case errors.Is(cause, ErrLaunchBlocked):
		step = a.Step(server, LaunchBlocked, KeptBlocked)
	case errors.Is(cause, ErrNoReleaseFits):
		step = a.tell("put its entry in the settings back as it was approved, or review the change",
			a.OnLock("decide")) + again
	case errors.Is(cause, ErrLaunchWaits):
		step = a.tell("review that", a.OnLock("decide")) + again
	case errors.Is(cause, ErrOtherCommand):
		step = a.tell("put its entry in the settings back, or approve it as it is now",
			a.OnLock("pin --update"+quote.Flag("--server", server))) + again
	case errors.Is(cause, ErrNotInLock):
		step = a.tell("put the lock back as it was, or approve the server afresh",
			a.OnLock("pin --freeze"+quote.Flag("--server", server))) + again
	case errors.Is(cause, ErrNotFetched):
		step = a.tell("fetch it, or see why that fails,", a.check(server)) + again
	}
	return fmt.Errorf("it was not started, since %w. %s", cause, step)
}

// CannotCheck is the message for a call that was refused because there was nothing to judge it by: the status is
// NoLock or Unchecked. The cause must be in our own words, or mark those that are not: see package quote.
func (a Advice) CannotCheck(server string, status Status, cause error) string {
	step := a.tell("see more", a.OnLock("status"))
	switch {
	case a.Gateway:
		step = askTheOperator
	case status == Unchecked:
		step = a.tell("try the server", a.check(server))
	}
	return fmt.Sprintf("mcptack refused this call, because it could not check the server %q: %s. %s",
		server, quote.Ours(cause), step)
}

func (a Advice) tell(what, command string) string {
	if a.Gateway {
		return fmt.Sprintf("Tell the user, who can ask whoever runs the gateway to %s with `%s`.", what, command)
	}
	return fmt.Sprintf("Tell the user, who can %s by running `%s` in their own terminal.", what, command)
}

// Command writes a command line of mcptack's that finds the home folder.
func (a Advice) Command(words string) string {
	return strings.TrimSpace("mcptack "+words) + quote.Flag("--home", a.Home)
}

// OnLock is Command for one that must find the lock too.
func (a Advice) OnLock(words string) string { return a.Command(words + quote.Flag("--lock", a.Lock)) }

// check picks the server if the lock is a project's, to which all of the person's own servers would be new.
func (a Advice) check(server string) string {
	if a.Lock == "" {
		return a.Command("check")
	}
	return a.OnLock("check" + quote.Flag("--server", server))
}
