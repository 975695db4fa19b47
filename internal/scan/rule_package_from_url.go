package scan

import (
	"regexp"
	"slices"
	"strings"
	"sync"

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
			case p.fromURL && commitHash().MatchString(p.spec):
				found = append(found, e.finding(r, inspect.Low, "runs code from a repository, at a fixed commit"))
			case p.fromURL:
				found = append(found, e.finding(r, inspect.Medium, "runs code from a repository or URL, which can change at any time"))
			}
		}
		if len(e.packages) > 0 && slices.ContainsFunc(e.words(), func(word string) bool {
			name, _, _ := strings.Cut(word, "=")
			return hasWord("--registry --index-url --extra-index-url --default-index", name)
		}) {
			found = append(found, e.finding(r, inspect.Low, "fetches its package from a registry of its own choice"))
		}
		return found
	},
}

var commitHash = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[#@][0-9a-f]{40}\b`) })
