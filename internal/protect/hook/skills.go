package hook

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// At each event the hook has addon.Keeper put the approved files in place. What is left to decide is whether that came
// in time.
//
// An agent reads some parts of an add-on when it starts, and the rest when they are used. So at the first check of a
// conversation in a process, the hook looks at all that was set aside since that process began, by itself or by any other
// mcptack. If that includes a part which the agent has read by then, the conversation is stopped for good. At later
// checks the agent holds approved text, and the person is only told.

// A check is one look at the skills and plugins of a conversation.
type check struct {
	Hook
	call   agent.Call
	moment agent.Moment

	outcome addon.Outcome
	err     error
	record  conversation
	// news holds what was set aside since the conversation's last check.
	news []addon.Change
	// told holds the keys of which this check's reply tells the person.
	told []string
}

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
	c := h.check(call, agent.AtStart)
	line := c.message()
	switch {
	case len(c.record.Read) > 0 && skills.StopsAtStart:
		return c.stop(line)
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
	return slices.ContainsFunc(h.pinnedKeys(), func(key string) bool {
		kind := addon.KindOf(key)
		isPlugin := kind == agent.PluginAddon && strings.Count(key, ":") == 1 // plugin:NAME:SERVER is a server
		return isPlugin || kind == agent.SkillAddon || kind == agent.FileAddon
	})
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
func (h Hook) runForSkills(input []byte, readErr error) (reply agent.Reply) {
	dialect := h.Agent.Hook
	call, err := dialect.Read(input)
	if dialect.Skills == nil || call.Guest != "" {
		return dialect.Pass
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
	isStopped := len(c.record.Read) > 0
	mustRefuse := isStopped || c.err != nil || c.hasUnpinned()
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

// stop also logs the reason, since an agent with no terminal of its own may not print it.
func (c *check) stop(message string) agent.Reply {
	note := store.Entry{Event: store.EventNote, Lock: c.lockID(), Viewer: c.Agent.Clients[0], Text: message}
	if len(c.outcome.Failed) > 0 {
		note.Text += " (" + c.err.Error() + ")"
	}
	if c.Broken == nil {
		_ = c.Home.AppendLog(note) // the refusal stands without it
	}
	return c.Agent.Hook.Skills.Stop(message)
}

// check settles the files, and brings the conversation's record up to date.
func (h Hook) check(call agent.Call, moment agent.Moment) *check {
	c := &check{Hook: h, call: call, moment: moment}
	c.outcome, c.err = h.keeper().Settle()
	process := store.Caller()
	c.record = h.recall(call.Session)
	isFirst := moment == agent.AtStart || c.record.Process != process.ID
	if isFirst {
		c.begin(process)
	}
	c.findNews()
	wasUnpinned := c.record.Unpinned
	if h.Strict && len(wasUnpinned)+len(c.outcome.Unpinned) > 0 {
		pinned := h.pinnedKeys() // one that was deleted may have been read before
		c.record.Unpinned = slices.DeleteFunc(withKey(wasUnpinned, c.outcome.Unpinned...), func(key string) bool {
			return slices.Contains(pinned, key)
		})
	}
	for _, change := range c.news {
		if isFirst && c.hasRead(change) {
			c.record.Read = withKey(c.record.Read, change.Key)
		}
		c.record.Untold = withKey(c.record.Untold, change.Key)
	}
	if c.canTell() {
		c.told, c.record.Untold = c.record.Untold, nil
	}
	if c.err != nil && isFirst {
		c.record.Process = "" // what it has read is still to be found out
	}
	if isFirst || len(c.news)+len(c.told) > 0 || !slices.Equal(wasUnpinned, c.record.Unpinned) {
		c.err = errors.Join(c.err, c.save(process))
	}
	return c
}

// begin takes over what the process knows from its earlier conversations.
func (c *check) begin(process store.Process) {
	earlier := c.recall(process.ID)
	c.record.Process, c.record.Seen = process.ID, process.Started
	if earlier.Seen.After(process.Started) {
		c.record.Seen = earlier.Seen
	}
	if c.call.Continues && c.Agent.Hook.Skills.NeedsRestart {
		c.record.Read = withKey(c.record.Read, earlier.Read...)
		c.record.Unpinned = withKey(c.record.Unpinned, earlier.Unpinned...)
	}
}

func (c *check) findNews() {
	c.news = c.outcome.Changed
	since := c.record.Seen
	for _, held := range c.outcome.Held {
		// A time in the future is from before the clock was set back.
		if held.SetAside.After(since) && !held.SetAside.After(time.Now()) {
			c.news = append(c.news, held)
			c.record.Seen = slices.MaxFunc([]time.Time{c.record.Seen, held.SetAside}, time.Time.Compare)
		}
	}
}

// hasRead reports whether an agent that has just started holds some of a change.
func (c *check) hasRead(change addon.Change) bool {
	skills, kind := c.Agent.Hook.Skills, addon.KindOf(change.Key)
	if kind == agent.PluginAddon && agent.PluginHasHook(change.Path, "SessionStart") {
		return true
	}
	lastUnread := skills.Later
	if c.moment == agent.AtStart {
		lastUnread = skills.AtStart
	}
	return slices.ContainsFunc(change.Files, func(name string) bool {
		file := agent.ChangedFile{Kind: kind, Name: name, HasSameHeader: slices.Contains(change.SameHeader, name)}
		return skills.PartOf(file) > lastUnread
	})
}

func (c *check) canTell() bool {
	return c.call.Start || c.moment == agent.AtPrompt || c.moment == agent.AtTool
}

func (c *check) save(process store.Process) error {
	if c.call.Session == "" {
		return nil // nothing could find the record again
	}
	return errors.Join(c.remember(c.call.Session, c.record), c.remember(process.ID, c.record))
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
