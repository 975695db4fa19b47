package transport

import "strings"

// batchCommandLine builds the cmd.exe line that hands args to a Windows batch file unchanged.
func batchCommandLine(path string, args []string) string {
	line := `cmd.exe /d /e:on /v:off /s /c ""` + path + `"`
	for _, arg := range args {
		line += " " + quoteBatchArgument(arg)
	}
	return line + `"`
}

func quoteBatchArgument(arg string) string {
	if arg != "" && !strings.ContainsAny(arg, " \t\"%&|<>^(),;=!") {
		return arg
	}
	var quoted strings.Builder
	quoted.WriteByte('"')
	backslashes := 0
	for _, r := range arg {
		switch r {
		case '"':
			// Doubled, not escaped, so that cmd.exe still counts itself inside the quotes.
			quoted.WriteString(strings.Repeat(`\`, backslashes) + `"`)
		case '%':
			// An empty slice of a variable that always exists keeps %NAME% from being expanded.
			quoted.WriteString("%%cd:~,")
		}
		quoted.WriteRune(r)
		if r == '\\' {
			backslashes++
		} else {
			backslashes = 0
		}
	}
	return quoted.String() + strings.Repeat(`\`, backslashes) + `"`
}
