package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

// File returns the hook's settings file: the person's, or a project's, which is "" if there can be none.
func (h *Hook) File(m *Machine, project string) string {
	switch {
	case project == "":
		return h.userFile(m)
	case h.projectFile == "":
		return ""
	}
	return join(project, h.projectFile)
}

// Script returns the whole text of the hook's file, for an agent whose hooks are plugins, and else "".
func (h *Hook) Script(command HookCommand) string {
	if h.script == nil {
		return ""
	}
	return h.script(command)
}

// IsScript reports whether the hook's file is a program of ours rather than settings.
func (h *Hook) IsScript() bool { return h.script != nil }

// RunsAtStart reports whether the agent runs the hook at the start of a conversation too.
func (h *Hook) RunsAtStart(m *Machine) bool {
	return h.IsScript() || len(h.handlers(HookCommand{}, m)) > 1
}

// placedHandler is one of our handlers as found in a file.
type placedHandler struct {
	command HookCommand
	list    []string
	path    []string
	node    *tree.Node
	group   *tree.Node // nil if the agent has no groups
}

// findHandlers finds our handlers, wherever in the hook settings they stand.
func (a *Agent) findHandlers(root *tree.Node) []placedHandler {
	lists := [][]string{{"hooks"}}
	for _, event := range root.Get("hooks").Fields() {
		lists = append(lists, []string{"hooks", event.Key})
	}
	var found []placedHandler
	consider := func(list []string, group, node *tree.Node, steps ...string) {
		_, line := find(node, "command", "bash", "powershell")
		if command, ours := parseHookCommand(splitHookLine(line.Str()), a.ID); ours {
			found = append(found, placedHandler{command, list, slices.Concat(list, steps), node, group})
		}
	}
	for _, list := range lists {
		for i, item := range root.Get(list...).Elements() {
			consider(list, nil, item, strconv.Itoa(i))
			for j, inner := range item.Get("hooks").Elements() {
				consider(list, item, inner, strconv.Itoa(i), "hooks", strconv.Itoa(j))
			}
		}
	}
	return found
}

// fills reports whether a handler that was found stands where want belongs.
func (p placedHandler) fills(want handler) bool {
	event := slices.IndexFunc(want.fields, func(f tree.Field) bool { return f.Key == "event" })
	isSameEvent := event < 0 || p.node.Get("event").Str() == want.fields[event].Value
	return slices.Equal(p.list, want.list) && isSameEvent && p.command.skillsOnly == want.skillsOnly
}

// AddHook returns the edits that put our hook into a settings file, or bring it up to date.
// New handlers go last, since Codex remembers trust by position.
func (a *Agent) AddHook(root *tree.Node, command HookCommand, m *Machine) []tree.Edit {
	var edits []tree.Edit
	if a.Hook.versioned && root.Get("version") == nil {
		edits = append(edits, tree.Set([]string{"version"}, 1, ""))
	}
	found := a.findHandlers(root)
	for _, want := range append(a.Hook.handlers(command, m), a.Hook.skillHandlers(command, m)...) {
		i := slices.IndexFunc(found, func(p placedHandler) bool { return p.fills(want) })
		if i < 0 {
			edits = append(edits, tree.Insert(want.list, tree.End, want.value()))
			continue
		}
		edits = append(edits, found[i].update(want)...)
	}
	if command.Skills {
		return edits
	}
	needless := slices.DeleteFunc(found, func(p placedHandler) bool { return !p.command.skillsOnly })
	return append(edits, removeHandlers(needless, nil)...)
}

// update returns the edits that make a handler as wanted. Its timeout stays as the person set it.
func (p placedHandler) update(want handler) []tree.Edit {
	var edits []tree.Edit
	for _, field := range want.fields {
		if !strings.HasPrefix(field.Key, "timeout") && p.node.Get(field.Key).Str() != fmt.Sprint(field.Value) {
			edits = append(edits, tree.Set(append(slices.Clone(p.path), field.Key), field.Value, ""))
		}
	}
	if p.node.Get("async").True() && (want.matcher != "" || want.skillsOnly) { // the agent would not wait for an answer
		edits = append(edits, tree.Delete(append(slices.Clone(p.path), "async")))
	}
	matcher := p.group.Get("matcher").Str()
	if matcher != "" && (want.matcher != "" || want.skillsOnly) && matcher != want.matcher {
		group := slices.Clone(p.path[:len(want.list)+1])
		edits = append(edits, tree.Set(append(group, "matcher"), want.matcher, ""))
	}
	return edits
}

func (p placedHandler) matches(want handler) bool { return len(p.update(want)) == 0 }

// hasLinesOf reports whether each of a handler's lines for a shell is as wanted.
func (p placedHandler) hasLinesOf(want handler) bool {
	return !slices.ContainsFunc(want.fields, func(field tree.Field) bool {
		isLine := slices.Contains([]string{"command", "commandWindows", "powershell", "windows"}, field.Key)
		return isLine && p.node.Get(field.Key).Str() != field.Value
	})
}

// RemoveHook returns the edits that take our handlers out,
// with whatever held only them and was not in the file before.
func (a *Agent) RemoveHook(root, before *tree.Node) []tree.Edit {
	return removeHandlers(a.findHandlers(root), before)
}

func removeHandlers(found []placedHandler, before *tree.Node) []tree.Edit {
	var edits []tree.Edit
	for _, p := range slices.Backward(found) {
		if len(p.group.Get("hooks").Elements()) == 1 {
			p.path = p.path[:len(p.list)+1]
		}
		edits = append(edits, tree.Delete(p.path))
	}
	for _, p := range append(found, placedHandler{list: []string{"hooks"}}) {
		if len(found) > 0 && before.Get(p.list...) == nil {
			edits = append(edits, tree.DeleteIfEmpty(p.list))
		}
	}
	return edits
}

// InstalledHook is our hook as found in an agent's settings.
type InstalledHook struct {
	HookCommand
	File string
	// Obstacle says why the agent would not run it, with the way out. It is "" if nothing is in the way.
	Obstacle string
	// SkillObstacle is the same for the further handlers, if Skills is set.
	SkillObstacle string

	handler placedHandler
}

// InstalledHooks finds our hook for an agent, in the person's settings and then in the project's.
func (m *Machine) InstalledHooks(a *Agent) []InstalledHook {
	if a.Hook == nil {
		return nil
	}
	s := newSearch(m)
	s.agent = a
	var installed []InstalledHook
	for _, project := range append([]string{""}, m.projectFolders()...) {
		hook := InstalledHook{File: a.Hook.File(m, project)}
		listed := slices.ContainsFunc(installed, func(h InstalledHook) bool { return h.File == hook.File })
		if hook.File == "" || listed {
			continue
		}
		if found := s.findHook(&hook); !found {
			continue
		}
		hook.Obstacle = s.obstacleTo(&hook)
		if !a.Hook.IsScript() {
			s.findSkillHandlers(&hook)
		}
		installed = append(installed, hook)
	}
	return installed
}

// obstacleTo puts a switch that turns hooks off first, since no other advice would help against it.
func (s *search) obstacleTo(hook *InstalledHook) string {
	obstacle := cmp.Or(s.hooksForbidden(hook), hook.Obstacle)
	if obstacle == "" && s.agent.Hook.obstacle != nil {
		return s.agent.Hook.obstacle(s, hook)
	}
	return obstacle
}

const (
	hookWasEdited = "the hook's settings were edited; run `mcptack install`"
	// Earlier releases wrote lines that PowerShell cannot parse, or whose refusals it loses.
	hookIsNotForWindows = "the hook's command is not the one for Windows, so it may pass or refuse the wrong calls; " +
		"run `mcptack install`"
)

// findHook fills in a hook from its File, and reports whether it is there.
func (s *search) findHook(hook *InstalledHook) bool {
	a := s.agent
	if a.Hook.IsScript() {
		text, err := readRegular(hook.File)
		if err == nil {
			hook.HookCommand, err = scriptCommand(string(text), a.ID)
		}
		if err == nil && strings.ReplaceAll(string(text), "\r\n", "\n") != a.Hook.script(hook.HookCommand) {
			hook.Obstacle = "the plugin was edited, or is from another version; run `mcptack install`"
		}
		return err == nil
	}
	for _, p := range a.findHandlers(s.load(hook.File)) {
		if want := a.Hook.handlers(p.command, s.Machine)[0]; p.fills(want) {
			hook.HookCommand, hook.handler = p.command, p
			matchesMCP := slices.Contains([]string{want.matcher, "", "*", ".*"}, p.group.Get("matcher").Str())
			switch {
			case !matchesMCP, p.node.Get("async").True():
				hook.Obstacle = hookWasEdited
			case s.OS == "windows" && !p.hasLinesOf(want):
				hook.Obstacle = hookIsNotForWindows
			}
			return true
		}
	}
	return false
}

// scriptPrefix starts the line of a plugin that holds the hook's command as a JSON list.
const scriptPrefix = "const command = "

func scriptCommand(text, agent string) (HookCommand, error) {
	_, rest, _ := strings.Cut(text, scriptPrefix)
	line, _, _ := strings.Cut(rest, "\n")
	document, err := tree.Parse([]byte(line), tree.JSON)
	if err != nil {
		return HookCommand{}, err
	}
	command, ours := parseHookCommand(document.Root.Strings(), agent)
	if !ours {
		return HookCommand{}, errors.New("not our plugin")
	}
	command.Skills = strings.Contains(text, "--skills-only")
	return command, nil
}

// HooksInScript returns our hook if a file's text is our plugin for this agent, of any version.
func (a *Agent) HooksInScript(text []byte) []HookCommand {
	command, err := scriptCommand(string(text), a.ID)
	if err != nil {
		return nil
	}
	return []HookCommand{command}
}

// HooksIn returns the command of each of our handlers for this agent in a settings file.
func (a *Agent) HooksIn(root *tree.Node) []HookCommand {
	var commands []HookCommand
	for _, handler := range a.findHandlers(root) {
		commands = append(commands, handler.command)
	}
	return commands
}
