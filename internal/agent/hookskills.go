package agent

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/guard"
)

// SkillHook is how an agent lets a program look at skills and plugins before it uses them. Install adds its handlers
// only where there is something for them to do.
type SkillHook struct {
	events []skillEvent
	// fields makes a handler. It is nil if the hook is a script.
	fields func(HookCommand, *Machine, Moment) tree.Fields

	// AtStart is the last Part that the agent still reads after the hook at its start, and Later the last one that it
	// reads anew at each use. What comes after those, it has read already.
	AtStart, Later Part
	// HasReread reports whether the agent may have read its skills again since the last event, and before some files
	// were restored. It is nil for one that never does.
	HasReread func(call Call, moment Moment, restored time.Time) bool
	// Lag, if set, returns for how long the agent may go on listing skills as they were before a change.
	Lag func(Call) time.Duration
	// HidesStop, if set, reports whether the agent would not print why it was stopped.
	HidesStop func(Call) bool
	// readsWholePlugins is set if a plugin may bring any of its files into the first request.
	readsWholePlugins bool
	// AttachesFiles is set if a prompt comes with files that were read before the hook: instruction files, and
	// those that it mentions. Nothing is kept of a prompt that is refused.
	AttachesFiles bool
	// NeedsRestart is set if the process keeps what it has read for its next conversation.
	NeedsRestart bool
	// StopsAtStart is set if Stop works at the start of a conversation too.
	StopsAtStart bool

	// Stop refuses anything but a tool call, with a message that only the person sees.
	Stop func(message string) Reply
	// Reload, if set, answers at the start so that the agent reads its skills again. The line may be "".
	Reload func(line string) Reply
	// MissesReload, if set, reports whether a prompt may still get text from before that.
	MissesReload func(Call, *Machine) bool
}

// A Moment is a kind of event at which skills are checked.
type Moment int

const (
	AtPrompt Moment = iota
	AtStart
	AtTool
	AtReload // the agent has seen its skills change, and is about to read them
	AtCompaction
	AtEnd
	AtUpdate // the agent has installed a plugin's update, for its next start
)

type skillEvent struct {
	name    string
	moment  Moment
	matcher string
}

// MomentOf counts an event that it doesn't know as a prompt, at which the most is checked.
func (s *SkillHook) MomentOf(call Call) Moment {
	for _, event := range s.events {
		if event.name == call.Event {
			return event.moment
		}
	}
	if call.Start {
		return AtStart
	}
	return AtPrompt
}

var claudeSkillHook = SkillHook{
	events: []skillEvent{
		{name: "UserPromptSubmit", moment: AtPrompt},
		{name: "PreToolUse", moment: AtTool},
		{name: "ConfigChange", moment: AtReload, matcher: "skills"},
		// SessionStart follows both of these, alongside the hooks of plugins, and so comes too late.
		{name: "PreCompact", moment: AtCompaction},
		{name: "SessionEnd", moment: AtEnd}, // which "claude plugin update" runs too
		{name: "FileChanged", moment: AtUpdate},
	},
	fields:        claudeSkillFields,
	AtStart:       Listing,
	Later:         SupportingFile,
	HasReread:     claudeHasReloaded,
	AttachesFiles: true,
	NeedsRestart:  true,
	Stop:          blockByDecision,
	Reload: func(line string) Reply {
		const reload = `"hookSpecificOutput":{"hookEventName":"SessionStart","reloadSkills":true}}`
		if line == "" {
			return Reply{Stdout: "{" + reload + "\n"}
		}
		return jsonReply(`{"systemMessage":MESSAGE,`+reload, line)
	},
	// Without its terminal interface, it may look a command up in the list that it has read at its start.
	MissesReload: func(call Call, m *Machine) bool {
		return call.IsCommand && m.Getenv("CLAUDE_CODE_ENTRYPOINT") != "cli"
	},
}

var codexSkillHook = SkillHook{
	events: []skillEvent{
		{name: "UserPromptSubmit", moment: AtPrompt},
		{name: "PreToolUse", moment: AtTool},
		{name: "PreCompact", moment: AtCompaction},
	},
	fields:       codexSkillFields,
	AtStart:      Body,
	Later:        Body,
	HasReread:    codexHasListed,
	Lag:          codexLag,
	HidesStop:    func(call Call) bool { return codexOriginator(call) == codexHeadless },
	StopsAtStart: true,
	Stop:         func(message string) Reply { return jsonReply(`{"continue":false,"stopReason":MESSAGE}`, message) },
}

var geminiSkillHook = SkillHook{
	events: []skillEvent{
		{name: "BeforeAgent", moment: AtPrompt},
		{name: "BeforeTool", moment: AtTool},
		{name: "SessionEnd", moment: AtEnd},
	},
	fields: func(command HookCommand, m *Machine, moment Moment) tree.Fields {
		fields := commandFields(command.skillLine(m, moment), hookTimeout*1000)
		return fields.With("name", "mcptack-skills") // or else it shows the whole line with each message
	},
	AtStart:           SupportingFile,
	Later:             SupportingFile,
	HasReread:         geminiHasReloaded,
	readsWholePlugins: true,
	NeedsRestart:      true,
	Stop:              blockByDecision,
}

// The events are those that opencode-skills.js sends.
var opencodeSkillHook = SkillHook{
	events: []skillEvent{
		{name: "init", moment: AtStart},
		{name: "chat.message", moment: AtPrompt},
		{name: "tool.execute.before", moment: AtTool},
	},
	AtStart:           Listing,
	Later:             SupportingFile,
	readsWholePlugins: true,
	NeedsRestart:      true,
	Stop:              denyByExit,
}

func blockByDecision(message string) Reply {
	return jsonReply(`{"decision":"block","reason":MESSAGE}`, message)
}

func claudeSkillFields(command HookCommand, m *Machine, moment Moment) tree.Fields {
	return skillFields(command.skillLine(m, moment), command, moment)
}

func codexSkillFields(command HookCommand, m *Machine, moment Moment) tree.Fields {
	ending := powershellKeepCode
	if command.isNeededAt(moment) {
		ending = powershellOrDeny
	}
	fields := skillFields(command.posixSkillLine(moment), command, moment)
	return withCodexWindowsLine(fields, command, m, ending)
}

func skillFields(line string, command HookCommand, moment Moment) tree.Fields {
	fields := commandFields(line, hookTimeout)
	if command.isNeededAt(moment) {
		return fields.With("onFailure", "block")
	}
	return fields
}

// isNeededAt reports whether the agent must stop at that moment if mcptack is gone.
func (c HookCommand) isNeededAt(moment Moment) bool {
	return moment == AtPrompt && c.OnChange != string(guard.Warn)
}

// skillLine is line for one of the further handlers.
func (c HookCommand) skillLine(m *Machine, moment Moment) string {
	switch {
	case !c.mayRunOnWindows(m):
		return c.posixSkillLine(moment)
	case c.OnChange == string(guard.Warn):
		return c.anyShell() + anyShellPass
	case c.isNeededAt(moment):
		return c.failingClosed(m)
	}
	return c.anyShell()
}

// posixSkillLine tells the person why prompts are refused when mcptack is gone.
func (c HookCommand) posixSkillLine(moment Moment) string {
	switch {
	case c.OnChange == string(guard.Warn):
		return c.posix() + " || true"
	case !c.isNeededAt(moment):
		return c.posix()
	}
	return c.posix() + ` || sh -c 'echo "mcptack cannot run, so skills are unchecked. Install it again, ` +
		`or take its hooks out of the settings of this agent." >&2; exit 2'`
}

// skillHandlers returns the further handlers that a command asks for.
func (h *Hook) skillHandlers(command HookCommand, m *Machine) (handlers []handler) {
	if !command.Skills || h.Skills == nil {
		return nil
	}
	command.skillsOnly = true
	for _, event := range h.Skills.events {
		if event.moment == AtUpdate {
			if !filepath.IsAbs(command.Binary) {
				continue // a team's hook can name no path of this machine
			}
			// Claude Code watches each of the alternatives, and then matches the changed file's name against them.
			event.matcher = claudePluginIndex(m) + "|" + filepath.Base(claudePluginIndex(m))
		}
		handlers = append(handlers, handler{
			list:       []string{"hooks", event.name},
			fields:     h.Skills.fields(command, m, event.moment),
			grouped:    true,
			matcher:    event.matcher,
			skillsOnly: true,
		})
	}
	return handlers
}

// findSkillHandlers fills in what a hook's file has of the further handlers.
func (s *search) findSkillHandlers(hook *InstalledHook) {
	found := s.agent.findHandlers(s.load(hook.File))
	hook.Skills = slices.ContainsFunc(found, func(p placedHandler) bool { return p.command.skillsOnly })
	earlier := hook.HookCommand
	earlier.unixOnly = true
	alternatives := s.agent.Hook.skillHandlers(earlier, s.Machine)
	for n, want := range s.agent.Hook.skillHandlers(hook.HookCommand, s.Machine) {
		i := slices.IndexFunc(found, func(p placedHandler) bool { return p.fills(want) })
		if i >= 0 && s.OS == "windows" && !found[i].hasLinesOf(want) {
			hook.SkillObstacle = hookIsNotForWindows
			return
		}
		if i < 0 || !found[i].matches(want) && !found[i].matches(alternatives[n]) {
			hook.SkillObstacle = hookWasEdited
			return
		}
		if obstacle := s.obstacleTo(&InstalledHook{File: hook.File, handler: found[i]}); obstacle != "" {
			hook.SkillObstacle = strings.Replace(obstacle, "the hook", "the hook for skills", 1)
			return
		}
	}
}
