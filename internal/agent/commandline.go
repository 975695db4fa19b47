package agent

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
)

// splitCommand splits a "command" that holds a whole command line, and leaves
// alone a program whose path has spaces in it.
func splitCommand(command string, hasArgs bool) []string {
	words := launch.SplitWords(command)
	if len(words) <= 1 && !strings.ContainsAny(command[:min(1, len(command))], `"'`) {
		return []string{strings.TrimSpace(command)}
	}
	if len(words) == 0 {
		return nil
	}
	quoted := !strings.HasPrefix(strings.TrimSpace(command), words[0])
	if quoted || !strings.ContainsAny(words[0], `/\`) {
		return words
	}
	if exists(command) {
		return []string{command}
	}
	// The program ends at an extension or a known runner, or before the first flag.
	for i, word := range words {
		if i > 0 && strings.HasPrefix(word, "-") && word != "-" {
			return slices.Insert(words[i:], 0, strings.Join(words[:i], " "))
		}
		isRunnerPath := isRunner(launch.ProgramName(word)) && strings.ContainsAny(word, `/\`)
		if isRunnerPath || strings.HasSuffix(word, ".exe") || strings.HasSuffix(word, ".cmd") {
			return slices.Insert(words[i+1:], 0, strings.Join(words[:i+1], " "))
		}
	}
	if !hasArgs && (strings.HasPrefix(words[1], "/") || strings.HasPrefix(words[1], ".") || isFile(words[0])) {
		return words
	}
	return []string{command}
}

func isRunner(name string) bool {
	return slices.Contains([]string{
		"node", "npx", "npm", "pnpm", "bun", "bunx", "deno", "python", "python3", "uv", "uvx", "pipx",
		"docker", "podman", "java", "dotnet", "ruby", "php", "go", "sh", "bash", "zsh", "env", "mcptack",
	}, name)
}

// cutWindowsShell takes "cmd /c" off a command line. It keeps the shell where
// the line needs one, so that a second command cannot hide in an argument.
func cutWindowsShell(line []string) (shell, rest []string) {
	if launch.ProgramName(line[0]) != "cmd" || !isSystemShell(line[0]) {
		return nil, line
	}
	for i := 1; i < len(line)-1; i++ {
		switch strings.ToLower(line[i]) {
		case "/d", "/s", "/q":
			continue
		case "/c":
			rest = line[i+1:]
			if len(rest) == 1 {
				rest = splitCommand(rest[0], false)
			}
			if len(rest) > 0 && !slices.ContainsFunc(rest, isShellOperator) {
				return line[:i+1], rest
			}
		}
		break
	}
	return nil, line
}

func isSystemShell(command string) bool {
	folder := strings.ToLower(strings.ReplaceAll(command[:strings.LastIndexAny(command, `/\`)+1], `\`, "/"))
	return folder == "" || folder[1:] == ":/windows/system32/"
}

func isShellOperator(word string) bool {
	return strings.ContainsAny(word, "&|<>") && !strings.Contains(word, "://")
}
