package scan

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var packageFromURL = rule{
	Rule: inspect.Rule{
		ID: "package-from-url", Severity: inspect.Medium, OWASP: inspect.SupplyChain,
		Summary: "Code comes from git, a URL or another registry, past the usual registry and its advisories",
		Fix:     "Use a published release, or pin a full commit hash and review that commit.",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		for _, p := range e.packages {
			switch {
			case p.Commit != "":
				found = append(found, e.finding(r, inspect.Low, "runs code from a repository, at a fixed commit"))
			case p.HasAddress():
				const message = "runs code from a repository or URL, which can change at any time"
				found = append(found, e.finding(r, inspect.Medium, message))
			}
		}
		// Any word counts, for a script may set the registry in one command and run the package in the next.
		if len(e.packages) > 0 && slices.ContainsFunc(e.words(), setsRegistry) {
			found = append(found, e.finding(r, inspect.Low, "fetches its package from a registry of its own choice"))
		}
		return found
	},
}

func setsRegistry(word string) bool {
	name, _, _ := strings.Cut(word, "=")
	return hasWord("--registry --index-url --extra-index-url --default-index", name)
}
