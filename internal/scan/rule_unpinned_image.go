package scan

import (
	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var unpinnedImage = rule{
	Rule: inspect.Rule{
		ID: "unpinned-image", Severity: inspect.Medium, OWASP: inspect.SupplyChain,
		Summary: "A container image is named by a tag, which its owner can move",
		Fix:     "Freeze it with mcptack pin --freeze, or name the image by digest: image@sha256:...",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		found = e.unclearFindings(r, true)
		for _, c := range e.containers {
			switch image := c.image; {
			case e.isFrozen:
			case image.Spec == "" || image.Exact != "" || image.Origin == launch.FromVariable:
			case image.Spec == image.Name || image.Version == "latest":
				found = append(found, e.finding(r, inspect.Medium, "runs whichever build of "+image.Name+" is newest"))
			default:
				found = append(found, e.finding(r, inspect.Low, "names "+image.Name+" by a tag, with no digest"))
			}
		}
		return found
	},
}
