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
				shared, others := map[*Server][]string{}, []*Server{}
				for _, tool := range s.Catalog[catalog.Tool] {
					if owner := owners[tool.Name]; owner == nil {
						owners[tool.Name] = s
					} else if shared[owner] = append(shared[owner], tool.Name); len(shared[owner]) == 1 {
						others = append(others, owner)
					}
				}
				for _, other := range others {
					if pair := [2]*Server{s, other}; !reported[pair] {
						reported[pair] = true
						f := s.finding(r, "shares "+report.Count(len(shared[other]), "tool name")+" with "+other.Name, some(shared[other], 8))
						f.Kind, f.Name = catalog.Tool, shared[other][0]
						found = append(found, f)
					}
				}
			}
		}
		return found
	},
}
