package scan

import (
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var unpinnedImage = rule{
	Rule: inspect.Rule{
		ID: "unpinned-image", Severity: inspect.Medium, OWASP: inspect.SupplyChain,
		Summary: "A container image is named by a tag, which its owner can move",
		Fix:     "Name the image by digest: image@sha256:...",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		for _, c := range e.images {
			switch {
			case c.image == "" || strings.Contains(c.image, "sha256:") || strings.HasPrefix(c.image, "$"):
			case c.image == c.repository() || strings.HasSuffix(c.image, ":latest"):
				found = append(found, e.finding(r, inspect.Medium, "runs whichever build of "+c.repository()+" is newest"))
			default:
				found = append(found, e.finding(r, inspect.Low, "names "+c.repository()+" by a tag, with no digest"))
			}
		}
		return found
	},
}
