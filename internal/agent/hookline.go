package agent

// This file writes a hook's command for the shells that run it. docs/protect/windows.md says which agent uses which.

import (
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
)

// These end a line that PowerShell runs. Each has a space before its semicolon, which keeps the command's last word
// whole for any release that reads the line back.
const (
	// powershellOrDeny stands for "|| exit 2", which Windows PowerShell cannot parse.
	powershellOrDeny = " ; if (-not $?) { exit 2 }"
	// powershellKeepCode is needed because PowerShell turns every exit code but 0 into 1.
	powershellKeepCode = " ; exit $LASTEXITCODE"
	// anyShellOrDeny is "|| exit 2" in both sh and PowerShell. In sh, $true is empty and $? is 0 after a success.
	// In PowerShell, both are 1 then. So their difference is 0 for a success and for nothing else.
	anyShellOrDeny = " ; exit $((2*!!($true-$?)))"
	anyShellPass   = " ; exit 0"
)

// mayRunOnWindows holds for a team's hook too, which is the same text on whichever system it is written.
func (c HookCommand) mayRunOnWindows(m *Machine) bool {
	isTeams := c.Binary == "mcptack"
	return m.OS == "windows" || isTeams && !c.unixOnly
}

// line is for an agent that has one field for all systems, and on Windows hands it to PowerShell or Git Bash.
func (c HookCommand) line(m *Machine) string {
	if c.mayRunOnWindows(m) {
		return c.anyShell()
	}
	return c.posix()
}

// failingClosed is line for an agent that denies only on exit 2, and calls the hook for MCP tools alone.
func (c HookCommand) failingClosed(m *Machine) string {
	if c.mayRunOnWindows(m) {
		return c.anyShell() + anyShellOrDeny
	}
	return c.posix() + " || exit 2"
}

// systemLine is for an agent that uses the system's shell, which on Windows is cmd.
func (c HookCommand) systemLine(m *Machine) string {
	if m.OS == "windows" {
		return joinQuoted(c.slashedArgv(), func(word string) string { return `"` + word + `"` })
	}
	return c.posix()
}

// systemLineOrDeny is failingClosed for such an agent.
func (c HookCommand) systemLineOrDeny(m *Machine) string {
	if m.OS == "windows" {
		return c.systemLine(m) + " & if errorlevel 1 exit 2" // "||" could not be tested: Wine's cmd lacks it
	}
	return c.posix() + " || exit 2"
}

// failingOpen is for an agent that calls the hook for every tool, and denies when it fails.
func (c HookCommand) failingOpen() (posix, powershell string) {
	return c.posix() + " || true", "try { " + c.powershell() + " } catch {}; exit 0"
}

// powershellFailingFor is failingOpen's second line, except that it fails if mcptack cannot be started and the
// agent's input matches a .NET pattern.
func (c HookCommand) powershellFailingFor(pattern string) string {
	const fail = "{ Write-Error $_; exit 1 }"
	return "try { " + c.powershell() + " } catch { if ([Console]::In.ReadToEnd() -cmatch " +
		quotePowerShell(pattern) + ") " + fail + " }; exit 0"
}

func (c HookCommand) posix() string {
	if isWindowsPath := strings.Contains(c.Binary, `:\`); isWindowsPath {
		return joinQuoted(c.slashedArgv(), quotePosix)
	}
	return joinQuoted(c.argv(), quotePosix)
}

func (c HookCommand) powershell() string { return "& " + joinQuoted(c.slashedArgv(), quotePowerShell) }

// anyShell means the same to sh and to PowerShell.
func (c HookCommand) anyShell() string { return joinQuoted(c.slashedArgv(), quoteForAnyShell) }

// slashedArgv has forward slashes, which every shell on Windows takes, and none reads as an escape.
func (c HookCommand) slashedArgv() []string {
	words := c.argv()
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, `\`, "/")
	}
	return words
}

func joinQuoted(words []string, quote func(string) string) string {
	for i, word := range words {
		if strings.ContainsFunc(word, needsQuotes) {
			words[i] = quote(word)
		}
	}
	return strings.Join(words, " ")
}

func needsQuotes(r rune) bool { return replaceOutside(string(r), "_-./:+", 0) != string(r) }

func quotePosix(word string) string { return "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'" }

// powershellApostrophes all end a string in single quotes.
const powershellApostrophes = "'\u2018\u2019\u201a\u201b"

func quotePowerShell(word string) string {
	for _, mark := range strings.Split(powershellApostrophes, "") {
		word = strings.ReplaceAll(word, mark, mark+mark)
	}
	return "'" + word + "'"
}

// quoteForAnyShell opens its quote within the word, as in C:/Program' Files/mcptack.exe'. To PowerShell, a word that
// starts with a quote is no command, and ends where that quote does.
func quoteForAnyShell(word string) string {
	plain := strings.IndexFunc(word, needsQuotes)
	quoted := word[plain:]
	for _, mark := range strings.Split(powershellApostrophes, "") {
		quoted = strings.ReplaceAll(quoted, mark, `'"`+mark+`"'`)
	}
	return word[:plain] + strings.TrimPrefix("'"+quoted+"'", "''")
}

// splitHookLine undoes each kind of quoting above.
func splitHookLine(line string) []string {
	if strings.HasPrefix(line, "& ") {
		line = strings.ReplaceAll(line, "''", `'"'"'`)
	}
	return launch.SplitWords(line)
}
