package hook

import (
	"reflect"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/store"
)

// At each event the hook has addon.Keeper put the approved files in place. What is left to decide is whether that came
// in time.
//
// An agent reads some parts of an add-on when it starts, and the rest when they are used. So the first check of a
// conversation in a process looks at all that was set aside since that process began, by this mcptack or any other. If
// that includes a part which the agent has read by then, the conversation is stopped for good. A later check looks at
// what was set aside since the one before. Unless the agent has read its skills again meanwhile, it still holds the
// approved text, and the person is only told.

// A check is one look at the skills and plugins of a conversation.
type check struct {
	Hook
	call   agent.Call
	moment agent.Moment

	outcome addon.Outcome
	err     error
	record  conversation
	// isFirst is set if the agent has loaded its skills since the conversation's last check, or if there was none.
	isFirst bool
	// news holds what was set aside since that check.
	news []addon.Change
	// told holds the keys of which this check's reply tells the person.
	told []string
}

// check settles the files, and brings the conversation's record up to date.
func (h Hook) check(call agent.Call, moment agent.Moment) *check {
	c := &check{Hook: h, call: call, moment: moment}
	c.outcome, c.err = h.keeper().Settle()
	process := store.Caller()
	c.record = h.recallSession(call.Session)
	c.isFirst = moment == agent.AtStart || c.record.Process != process.ID
	if c.isFirst {
		c.begin(process)
	}
	before := c.record
	c.noteUnpinned()
	c.findNews()
	for _, change := range c.news {
		if c.hasRead(change) {
			c.record.Read = withKey(c.record.Read, change.Key)
		}
		if moment == agent.AtStart && c.partOf(change) > h.Agent.Hook.Skills.Later {
			c.record.Reloaded = withKey(c.record.Reloaded, change.Key)
		}
		c.record.Untold = withKey(c.record.Untold, change.Key)
	}
	if call.Start || moment == agent.AtPrompt || moment == agent.AtTool { // at the others, no message is shown
		c.told, c.record.Untold = c.record.Untold, nil
	}
	if c.err != nil && c.isFirst {
		c.record.Process = "" // what it has read is still to be found out
	}
	if c.isFirst || !reflect.DeepEqual(before, c.record) {
		c.save(process)
	}
	c.waitForAgent()
	return c
}

func (c *check) isStopped() bool { return len(c.record.Read) > 0 }

// begin takes over what earlier conversations have left to this one.
func (c *check) begin(process store.Process) {
	earlier := c.recall(process.ID)
	c.record.Process, c.record.Seen = process.ID, process.Started
	if earlier.Seen.After(process.Started) {
		c.record.Seen = earlier.Seen
	}
	c.record.Reloaded = nil
	inherit := func(from conversation) {
		c.record.Read = withKey(c.record.Read, from.Read...)
		c.record.Unpinned = withKey(c.record.Unpinned, from.Unpinned...)
	}
	goesOn := c.call.Start && c.call.Source != "" && c.call.Source != "startup" // as after /clear
	if goesOn && c.Agent.Hook.Skills.NeedsRestart {
		inherit(earlier)
		c.record.Reloaded = earlier.Reloaded
	}
	if c.call.Source == "fork" { // the agent doesn't say of which conversation
		inherit(c.recall(c.Machine.Dir))
	}
}

// noteUnpinned keeps the key of an add-on that was deleted, since the agent may have read it before.
func (c *check) noteUnpinned() {
	if !c.Strict || len(c.record.Unpinned)+len(c.outcome.Unpinned) == 0 {
		return
	}
	pinned := c.pinnedKeys()
	isPinned := func(key string) bool { return slices.Contains(pinned, key) }
	c.record.Unpinned = slices.DeleteFunc(withKey(c.record.Unpinned, c.outcome.Unpinned...), isPinned)
}

func (c *check) findNews() {
	c.news = c.outcome.Changed
	since := c.record.Seen
	for _, held := range c.outcome.Held {
		// A time in the future is from before the clock was set back.
		if !held.SetAside.After(since) || held.SetAside.After(time.Now()) {
			continue
		}
		c.news = append(c.news, held)
		if held.SetAside.After(c.record.Seen) {
			c.record.Seen = held.SetAside
		}
	}
}

// missesReload reports whether this prompt may get what was replaced at the start. The conversation holds none of that.
func (c *check) missesReload() bool {
	misses := c.Agent.Hook.Skills.MissesReload
	return len(c.record.Reloaded) > 0 && c.moment == agent.AtPrompt && misses != nil && misses(c.call, c.Machine)
}

// mayHaveAttached reports whether this prompt may come with files that were restored only just now.
func (c *check) mayHaveAttached() bool {
	mayBeAttached := func(change addon.Change) bool {
		return c.call.MentionsFile || addon.KindOf(change.Key) == agent.FileAddon
	}
	isPrompt := c.Agent.Hook.Skills.AttachesFiles && c.moment == agent.AtPrompt
	return isPrompt && slices.ContainsFunc(c.outcome.Changed, mayBeAttached)
}

// hasRead reports whether the agent may hold some of a change.
func (c *check) hasRead(change addon.Change) bool {
	skills := c.Agent.Hook.Skills
	lastUnread := skills.Later
	switch {
	case addon.KindOf(change.Key) == agent.PluginAddon && c.mayHavePrinted(change):
		return true
	case c.moment == agent.AtStart:
		lastUnread = skills.AtStart
	case c.isFirst:
	case skills.HasReread == nil, !skills.HasReread(c.call, c.moment, change.SetAside):
		return false
	}
	return c.partOf(change) > lastUnread
}

// partOf returns the earliest read of the parts that have changed.
func (c *check) partOf(change addon.Change) (part agent.Part) {
	for _, name := range change.Files {
		file := agent.ChangedFile{Kind: addon.KindOf(change.Key), Name: name}
		file.HasSameHeader = slices.Contains(change.SameHeader, name)
		part = max(part, c.Agent.Hook.Skills.PartOf(file))
	}
	return part
}

// waitForAgent keeps an agent that is slow to notice restored files from listing the others in its next turn.
func (c *check) waitForAgent() {
	lag := c.Agent.Hook.Skills.Lag
	isListed := func(change addon.Change) bool { return c.partOf(change) >= agent.Listing }
	if lag != nil && slices.ContainsFunc(c.news, isListed) {
		time.Sleep(time.Until(c.record.Seen.Add(lag(c.call))))
	}
}

// mayHavePrinted reports whether a hook of a plugin ran before its files were restored, with output for the model.
func (c *check) mayHavePrinted(plugin addon.Change) bool {
	const alongside = 5 * time.Second
	isOwnEvent := (c.moment == agent.AtPrompt || c.moment == agent.AtTool) && time.Since(plugin.SetAside) < alongside
	return c.isFirst && agent.PluginHasHook(plugin.Path, "SessionStart") ||
		isOwnEvent && agent.PluginHasHook(plugin.Path, c.call.Event)
}
