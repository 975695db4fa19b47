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

// line writes the command for the shell that most agents use on that machine.
func (c HookCommand) line(m *Machine) string {
	if m.OS == "windows" {
		return c.quoted(true, func(word string) string { return `"` + word + `"` }) // for cmd and Git Bash alike
	}
	return c.posix()
}

// failingClosed is line for an agent that denies only on exit 2, and calls the hook for MCP tools alone.
func (c HookCommand) failingClosed(m *Machine) string {
	if m.OS == "windows" {
		return c.line(m)
	}
	return c.posix() + " || exit 2"
}

// failingOpen is for an agent that calls the hook for every tool, and denies when it fails.
func (c HookCommand) failingOpen() (posix, powershell string) {
	return c.posix() + " || true", "try { " + c.powershell() + " } catch {}; exit 0"
}

func (c HookCommand) posix() string {
	return c.quoted(false, func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'" })
}

func (c HookCommand) powershell() string {
	return "& " + c.quoted(true, func(word string) string { return "'" + strings.ReplaceAll(word, "'", "''") + "'" })
}

func (c HookCommand) quoted(windows bool, quote func(string) string) string {
	words := c.argv()
	for i, word := range words {
		if windows {
			word = strings.ReplaceAll(word, `\`, "/") // which every shell there takes
		}
		needsQuotes := replaceOutside(word, "_-./:+", ' ') != word || strings.Contains(word, " ")
		if needsQuotes {
			word = quote(word)
		}
		words[i] = word
	}
	return strings.Join(words, " ")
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
