package scan

import (
	"regexp"
	"strings"
	"sync"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var broadFilesystem = rule{
	Rule: inspect.Rule{
		ID: "broad-filesystem", Severity: inspect.High, OWASP: inspect.ScopeCreep,
		Summary: "A server is given the whole disk or a whole home folder",
		Fix: "Give it only the project folders that it needs. " +
			"The home folder holds SSH keys and cloud credentials.",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		if len(e.containers) > 0 { // paths in a container are its own, and mounts have their rule
			return nil
		}
		words := e.words()
		for _, name := range e.variables() {
			upper := strings.ToUpper(name)
			if strings.Contains(upper, "ALLOW") || strings.Contains(upper, "ROOT") {
				words = append(words, strings.Split(e.Env[name], ",")...)
			}
		}
		for i, word := range words {
			flag := words[max(0, i-1)]
			if name, value, ok := strings.Cut(word, "="); ok {
				flag, word = name, value
			}
			// "/" is also a URL path, and "cd ~" gives nothing away.
			if isBroadPath(word) && flag != "cd" && !takesURLPath(flag) {
				return one(e.finding(r, r.Severity, "is given all of "+word))
			}
		}
		return found
	},
}

func takesURLPath(flag string) bool {
	return strings.HasPrefix(flag, "-") && containsAnyOf(flag, "endpoint prefix base url")
}

var broadPath = sync.OnceValue(func() *regexp.Regexp {
	const home = `~|\$HOME|\$\{(env:)?(HOME|USERPROFILE|userHome)\}|\{env:HOME\}|%USERPROFILE%|` +
		`/root|([a-z]:)?[/\\](home|Users)([/\\][^/\\]+)?`
	return regexp.MustCompile(`(?i)^(/|[a-z]:|` + home + `)[/\\]*\.?$`)
})

func isBroadPath(path string) bool { return broadPath().MatchString(path) }
