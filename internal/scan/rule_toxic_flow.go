package scan

import (
	"fmt"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var toxicFlow = rule{
	Rule: inspect.Rule{
		ID: "toxic-flow", Severity: inspect.High, OWASP: inspect.IntentSubversion,
		Summary: "One agent can read untrusted input, read private data and send data out",
		Fix: "Take one of the three away, or narrow it. Ask: who can write the input? " +
			"Which private data can the token reach? Who can be sent to, and does a person approve each send?",
	},
	whole: func(r *inspect.Rule, sc *scanner) (found []report.Finding) {
		reported := map[string]int{}
		for _, client := range sc.clients {
			f, ok := flowOf(r, client)
			if !ok {
				continue
			}
			// Agents with the same tools share one finding.
			if i, seen := reported[f.Evidence]; seen {
				found[i].Message = client.title + " and " + found[i].Message
			} else {
				reported[f.Evidence] = len(found)
				found = append(found, f)
			}
		}
		return found
	},
}

func flowOf(r *inspect.Rule, c client) (report.Finding, bool) {
	legs := []struct {
		capability inspect.Capability
		label      string
	}{
		{inspect.ReadsUntrusted, "untrusted input: "},
		{inspect.ReadsPrivate, "private data:    "},
		{inspect.SendsOut, "a way out:       "},
	}
	var lines, examples []string
	var last *Server
	for _, leg := range legs {
		var tools []string
		for _, s := range c.servers {
			for i, tool := range s.Catalog[catalog.Tool] {
				if s.capabilities[i].Has(leg.capability) {
					tools = append(tools, s.Name+"/"+report.Name(tool.Name))
					last = s
				}
			}
		}
		if len(tools) == 0 {
			return report.Finding{}, false
		}
		lines = append(lines, leg.label+some(tools, 6))
		examples = append(examples, tools[0])
	}
	message := fmt.Sprintf("%s could be told by text from %s to take data from %s and send it with %s",
		c.title, examples[0], examples[1], examples[2])
	f := last.finding(r, message, strings.Join(lines, "\n"))
	f.Server = ""
	return guess(f), true
}
