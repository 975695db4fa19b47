package hook

import (
	"errors"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

func (h Hook) keeper() addon.Keeper {
	return addon.Keeper{Machine: h.Machine, Home: h.Home, Lock: h.lockPath(), Agent: h.Agent}
}

// start answers at the start of a conversation. Hooks that have no further handlers get here too, so it refuses nothing
// for --strict, or for a lock that cannot be used.
func (h Hook) start(call agent.Call) agent.Reply {
	if !h.pinsAddons() {
		return h.announce(h.Notice(h))
	}
	skills := h.Agent.Hook.Skills
	if skills == nil || call.Guest != "" || h.Policy == guard.Warn {
		return h.announce(joinLines(h.detect(call), h.Notice(h)))
	}
	moment := agent.AtStart
	if h.Agent.Hook.IsScript() { // OpenCode has read its skills by now, and only the further plugin comes before that
		hasFurther := func(installed agent.InstalledHook) bool { return installed.Skills }
		if slices.ContainsFunc(h.Machine.InstalledHooks(h.Agent), hasFurther) {
			return h.announce(h.Notice(h))
		}
		moment = agent.AtPrompt
	}
	c := h.check(call, moment)
	line := c.message()
	switch {
	case c.isStopped() && skills.StopsAtStart:
		return c.stop(line)
	case c.err != nil:
		c.log(line)
	case line == "":
		line = h.Notice(h)
	}
	if skills.Reload != nil && len(c.news)+len(c.outcome.PutInPlace) > 0 {
		return skills.Reload(line)
	}
	return h.announce(line)
}

// pinsAddons goes by the lock's keys alone, so that a person with only servers pays next to nothing.
func (h Hook) pinsAddons() bool {
	return slices.ContainsFunc(h.pinnedKeys(), func(key string) bool { return lock.Key(key).IsAddon() })
}

// pinnedKeys is empty for a lock that cannot be used.
func (h Hook) pinnedKeys() []string {
	view, _ := h.Home.ViewLock(h.lockPath(), lock.Selection{Servers: func(string) bool { return false }})
	return view.Keys
}

// detect records what has changed, touches no file, and returns what the person is to be told.
func (h Hook) detect(call agent.Call) string {
	keeper := h.keeper()
	if call.Guest != "" {
		keeper.Agent = agent.Of(call.Guest)
	}
	outcome, _ := keeper.Detect() // status tells of what cannot be read
	if len(outcome.Changed) == 0 {
		return ""
	}
	return h.notHeldBack(keeper.Agent, keysOf(outcome.Changed))
}

// runForSkills answers one of the further handlers.
func (h Hook) runForSkills(input []byte, readErr error) agent.Reply {
	dialect := h.Agent.Hook
	call, err := dialect.Read(input)
	if dialect.Skills == nil || call.Guest != "" {
		return dialect.PassFor(call)
	}
	c := &check{Hook: h, call: call, moment: dialect.Skills.MomentOf(call), err: errors.Join(readErr, err, h.Broken)}
	switch {
	case c.err == nil && h.Policy == guard.Warn:
		h.forCall(call).detect(call)
	case c.err == nil:
		c = h.forCall(call).check(call, c.moment)
	}
	if h.Policy == guard.Warn {
		return dialect.Pass
	}
	return c.reply()
}

func (c *check) reply() agent.Reply {
	dialect := c.Agent.Hook
	mustRefuse := c.isStopped() || c.err != nil || c.hasUnpinned() || c.missesReload() || c.mayHaveAttached()
	switch {
	case c.moment == agent.AtStart, c.moment == agent.AtEnd, c.moment == agent.AtUpdate:
		return dialect.Pass
	case c.moment == agent.AtReload && (mustRefuse || len(c.outcome.Changed) > 0):
		return dialect.Skills.Stop("mcptack keeps the approved skills.") // an installer may still be writing
	case c.moment == agent.AtTool && mustRefuse:
		return dialect.Deny(toolRefusal)
	case mustRefuse:
		return c.stop(c.message())
	}
	return c.announce(c.message())
}

func (c *check) hasUnpinned() bool {
	return c.Strict && c.moment != agent.AtStart && len(c.record.Unpinned) > 0
}

// stop refuses a prompt, and sees to it that the person can learn why.
func (c *check) stop(message string) agent.Reply {
	c.log(message)
	skills := c.Agent.Hook.Skills
	if skills.HidesStop != nil && skills.HidesStop(c.call) && !store.Caller().Print(message) {
		c.Desktop(message)
	}
	return skills.Stop(message)
}

// log adds the cause of a failure, which may name a file that is not approved.
func (c *check) log(message string) {
	note := store.Entry{Event: store.EventNote, Lock: c.lockID(), Viewer: c.Agent.Clients[0], Text: message}
	if len(c.outcome.Failed) > 0 {
		note.Text += " (" + c.err.Error() + ")"
	}
	if c.Broken == nil {
		_ = c.Home.AppendLog(note) // the refusal stands without it
	}
}

func keysOf(changes []addon.Change) (keys []string) {
	for _, change := range changes {
		keys = withKey(keys, change.Key)
	}
	return keys
}

func withKey(keys []string, more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(keys, more))))
}

func joinLines(first, second string) string { return strings.TrimSpace(first + "\n" + second) }
