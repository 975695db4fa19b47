package scan

import (
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var duplicateTool = rule{
	Rule: inspect.Rule{
		ID: "duplicate-tool", Severity: inspect.Medium, OWASP: inspect.ToolPoisoning,
		Summary: "Two servers of one agent have a tool of the same name",
		Fix:     "Check that each is the server you expect. The model may send one the data meant for the other.",
	},
	whole: func(r *inspect.Rule, sc *scanner) (found []report.Finding) {
		reported := map[[2]*Server]bool{}
		for _, client := range sc.clients {
			owners := map[string]*Server{}
			for _, s := range client.servers {
				shared := map[*Server][]string{} // tool names, by the server that had them first
				var others []*Server             // the keys of shared, in order
				for _, tool := range s.Catalog[catalog.Tool] {
					owner := owners[tool.Name]
					if owner == nil {
						owners[tool.Name] = s
						continue
					}
					if shared[owner] == nil {
						others = append(others, owner)
					}
					shared[owner] = append(shared[owner], report.Name(tool.Name))
				}
				for _, other := range others {
					if pair := [2]*Server{s, other}; !reported[pair] {
						reported[pair] = true
						names := shared[other]
						message := "shares " + report.Count(len(names), "tool name") + " with " + other.Name
						f := s.finding(r, message, some(names, 8))
						f.Kind, f.Name = catalog.Tool, names[0]
						found = append(found, f)
					}
				}
			}
		}
		return found
	},
}
