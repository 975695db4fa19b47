package shell

import (
	"path"
	"strings"
)

// ScriptExtensions are those of the files that a shell or an interpreter runs.
const ScriptExtensions = ".sh .bash .zsh .ps1 .cmd .bat .py .js .mjs .cjs .ts .rb .pl"

// IsScript reports whether a file is a program in any language, by its name or its first line.
func IsScript(name, text string) bool {
	return among(strings.ToLower(path.Ext(name)), ScriptExtensions) || path.Ext(name) == "" && hasAnyPrefix(text, "#!")
}

// IsShellScript reports whether a file is a script that Script can read.
func IsShellScript(name, text string) bool { return IsScript(name, text) && isForShell(name, text) }

func isForShell(name, text string) bool {
	firstLine, _, _ := strings.Cut(text, "\n")
	namesOtherLanguage := strings.HasPrefix(firstLine, "#!") && !strings.Contains(firstLine, "sh")
	return among(path.Ext(name), ".sh .bash .zsh") || path.Ext(name) == "" && !namesOtherLanguage
}

// InFile returns the risky acts of a script in any language. Its name has slashes.
func InFile(name, text string) []Act {
	if isForShell(name, text) {
		return Script(text)
	}
	return Foreign(text)
}
