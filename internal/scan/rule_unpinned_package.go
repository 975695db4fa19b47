package scan

import (
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var unpinnedPackage = rule{
	Rule: inspect.Rule{
		ID: "unpinned-package", Severity: inspect.Medium, OWASP: inspect.SupplyChain,
		Summary: "A package has no exact version, so each start can fetch new code",
		Fix: "Freeze it with mcptack pin --freeze, so that the guard starts only the release that you approved. " +
			"An exact version in the launch also works with no guard, but its dependencies still float.",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		if found = e.unclearFindings(r, false); len(found) > 0 {
			return found
		}
		for _, p := range e.registryPackages() {
			// These start the project's own code, and npx takes the project's copy of them.
			isScriptRunner := hasWord("tsx ts-node vite-node", p.Name) && p.Version == ""
			if p.Floats() && !isScriptRunner && !e.isFrozen {
				message := "fetches whichever release of " + p.CanonicalName() + " is newest when it starts"
				found = append(found, e.finding(r, r.Severity, message))
			}
		}
		return found
	},
}
