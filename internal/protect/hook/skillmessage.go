package hook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A model may see any of these messages. They name add-ons by their keys in the lock, which are approved, and never
// name a file or a skill that is not pinned.

const toolRefusal = "mcptack refused this call, because a skill or plugin is not approved or cannot be checked. " +
	"Stop here. The user is told what to do when they send their next message."

// message is what the person is to be told, or "".
func (c *check) message() string {
	advice, title := c.advice(), c.Agent.Title
	review := fmt.Sprintf("To review the change, run `%s` in your terminal.", advice.Command("decide"))
	switch {
	case len(c.outcome.Failed) > 0:
		message := fmt.Sprintf("mcptack cannot check or restore %s. In your terminal, `%s` says why, and `%s` stops "+
			"checking it.", listKeys(c.outcome.Failed), advice.OnLock("log"), advice.OnLock("revoke KEY"))
		if slices.Contains(keysOf(c.outcome.Changed), c.outcome.Failed[0]) { // it could be read, and only not moved
			message += " Trusting its change also ends this. " + review
		}
		return message
	case c.err != nil:
		return fmt.Sprintf("mcptack cannot check your skills and plugins: %v. Run `%s` in your terminal, "+
			"or `%s` to go on without mcptack.", c.err, advice.Command("status"), advice.Command("uninstall"))
	case c.isStopped():
		return fmt.Sprintf("mcptack: %s changed, and %s may have read the new version, so this conversation must not "+
			"go on. The approved version is in place: %s. %s", listKeys(c.record.Read), title, c.wayOn(), review)
	case c.hasUnpinned():
		return fmt.Sprintf("mcptack stopped this conversation, because of --strict: %s would load %s that you have "+
			"not pinned. In your terminal, `%s` names each, and `%s` pins it. If you remove one instead, %s.",
			title, report.CountAddons(len(c.record.Unpinned)), advice.Command("status"),
			advice.OnLock("pin --skills FOLDER"), c.wayOn())
	case c.missesReload():
		return fmt.Sprintf("mcptack: %s changed, and this run of %s may take a command from the new version. The "+
			"approved version is in place: start another run to use it. %s", listKeys(c.record.Reloaded), title, review)
	case c.mayHaveAttached():
		return fmt.Sprintf("mcptack: %s changed. The new files are set aside, but this prompt may have carried them: "+
			"send it again, and it gets the approved ones. %s", listKeys(keysOf(c.outcome.Changed)), review)
	case len(c.told) > 0:
		return fmt.Sprintf("mcptack: %s changed. The new files are set aside, and %s goes on with the approved "+
			"ones. %s", listKeys(c.told), title, review)
	}
	return ""
}

func (c *check) wayOn() string {
	if c.Agent.Hook.Skills.NeedsRestart {
		return "restart " + c.Agent.Title + " and start a new conversation"
	}
	return "start a new conversation"
}

func (h Hook) notHeldBack(reader *agent.Agent, keys []string) string {
	return fmt.Sprintf("mcptack: %s changed, and %s reads the new version, which you have not approved.",
		listKeys(keys), reader.Title)
}

func listKeys(keys []string) string {
	const most = 3
	keys = withKey(keys)
	list := escape.Line(strings.Join(keys[:min(len(keys), most)], ", "))
	if len(keys) > most {
		list += " and " + report.Count(len(keys)-most, "other")
	}
	return list
}
