package main

import (
	"fmt"
	"log"
	"strings"
	"time"
)

// skillsOn pins that many skills of four files each for Claude Code. It returns a function that gives, for an event and
// the hook's further flags, one that measures the hook on it.
func (w *workspace) skillsOn(skills int) func(event string, flags ...string) func() time.Duration {
	const home = "skills"
	for i := range skills {
		folder := fmt.Sprintf("%s/.claude/skills/skill%d/", home, i)
		header := fmt.Sprintf("---\nname: skill%d\ndescription: %s\n---\n", i, sentence)
		w.write(folder+"SKILL.md", header+strings.Repeat(sentence+"\n", 60))
		w.write(folder+"LICENSE.txt", strings.Repeat(sentence+"\n", 15))
		w.write(folder+"references/orders.md", strings.Repeat(sentence+"\n", 60))
		w.write(folder+"scripts/find.py", strings.Repeat("print('an order')\n", 100))
	}
	lock := w.path(home + "/mcp.lock")
	finish(w.command(home, "mcptack", "pin", "--lock", lock, "--skills", w.path(home+"/.claude/skills")), 0)
	return func(event string, flags ...string) func() time.Duration {
		input := fmt.Sprintf(`{"hook_event_name":%q,"session_id":"1","source":"startup"}`, event)
		return func() time.Duration {
			cmd := w.command(home, "mcptack", "hook", "claude", "--strict", "--lock", lock)
			cmd.Args = append(cmd.Args, flags...)
			var reply strings.Builder
			cmd.Stdin, cmd.Stdout = strings.NewReader(input), &reply
			spent := cpuTime(cmd, 0)
			if reply.Len() > 0 {
				log.Panicf("the hook did not just pass: %s", reply.String())
			}
			return spent
		}
	}
}

// measureSkills compares with the cheapest call check, which is on a machine with one server and no skill.
func measureSkills(w *workspace) {
	hookAt, callCheck := w.skillsOn(200), w.hookOn(1)
	m := medians(300, 1, hookAt("UserPromptSubmit", "--skills-only"), callCheck)
	printRatio("Hook CPU at a prompt, with 200 skills", m[0], "call check", m[1], 2)
	m = medians(30, 1, hookAt("SessionStart"), callCheck)
	printRatio("The same, at the start of a conversation", m[0], "call check", m[1], noTarget)
}
