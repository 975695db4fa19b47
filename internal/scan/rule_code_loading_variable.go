package scan

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var codeLoadingVariable = rule{
	Rule: inspect.Rule{
		ID: "code-loading-variable", Severity: inspect.High, OWASP: inspect.CommandExecution,
		Summary: "A variable makes a program load code that its command line does not show",
		Fix:     "Remove the variable, or review the code or registry that it names.",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		for _, name := range e.variables() {
			if severity := loadsCode(name, e.Env[name]); severity != 0 {
				evidence := inspect.Quote(name + "=" + e.Env[name])
				found = append(found, e.findingAt(r, severity, name+" changes which code it runs", name, evidence))
			}
		}
		return found
	},
	setting: func(r *inspect.Rule, s setting) (found []report.Finding) {
		if severity := loadsCode(s.key(), s.value.Text); severity != 0 && s.under("env") && !s.under(serverTables) {
			found = one(s.finding(r, severity, s.key()+" changes which code the agent's programs run"))
		}
		return found
	},
}

// loadsCode rates a variable. Search paths such as PATH and PYTHONPATH are too common to report.
func loadsCode(name, value string) inspect.Severity {
	name = strings.ToUpper(name)
	preloads := slices.ContainsFunc(strings.Fields(value), func(word string) bool {
		option, _, _ := strings.Cut(word, "=")
		isNodeLoader := hasWord("-r --require --import --loader --experimental-loader", option)
		return isNodeLoader || strings.HasPrefix(word, "-javaagent")
	})
	switch {
	case value == "" || !agent.LoadsCode(name):
		return 0
	case preloads,
		hasWord("LD_PRELOAD LD_AUDIT DYLD_INSERT_LIBRARIES BASH_ENV PYTHONSTARTUP DOTNET_STARTUP_HOOKS", name):
		return inspect.High
	case strings.Contains(name, "REGISTRY") || strings.Contains(name, "INDEX"):
		return inspect.Low
	}
	return 0
}
