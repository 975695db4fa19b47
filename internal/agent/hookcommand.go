package agent

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
)

// HookCommand is an "mcptack hook" command line. Empty fields are the hook's defaults.
type HookCommand struct {
	Binary   string
	Agent    string
	Lock     string
	Home     string
	Signers  string
	OnChange string
	Strict   bool
	// Skills is set if the hook comes with the further handlers of its agent's SkillHook.
	Skills bool

	// skillsOnly marks the command of such a handler.
	skillsOnly bool
	// unixOnly asks for the lines that earlier releases wrote for a team, which took no account of Windows.
	unixOnly bool
}

func (c HookCommand) argv() []string {
	argv := append([]string{c.Binary, "hook", c.Agent}, sharedFlags(c.Lock, c.Home, c.Signers, c.OnChange)...)
	if c.Strict {
		argv = append(argv, "--strict")
	}
	if c.skillsOnly {
		argv = append(argv, "--skills-only")
	}
	return argv
}

// parseHookCommand finds our hook for an agent in a command's words.
func parseHookCommand(words []string, agent string) (HookCommand, bool) {
	for len(words) > 0 && slices.Contains([]string{"try", "{", "&"}, words[0]) {
		words = words[1:]
	}
	if len(words) < 3 || launch.ProgramName(words[0]) != "mcptack" || words[1] != "hook" || words[2] != agent {
		return HookCommand{}, false
	}
	var flags guardCall
	for i := 3; i < len(words); i++ {
		if flag, value, attached := strings.Cut(words[i], "="); attached {
			flags.set(flag, value)
		} else if i+1 < len(words) {
			flags.set(flag, words[i+1])
		}
	}
	return HookCommand{
		Binary:   words[0],
		Agent:    agent,
		Lock:     flags.Lock,
		Home:     flags.Home,
		Signers:  flags.Signers,
		OnChange: flags.OnChange,
		Strict:   slices.Contains(words, "--strict"),

		skillsOnly: slices.Contains(words, "--skills-only"),
	}, true
}
