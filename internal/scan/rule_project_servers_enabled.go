package scan

import (
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var projectServersEnabled = rule{
	Rule: inspect.Rule{
		ID: "project-servers-enabled", Severity: inspect.High, OWASP: inspect.ShadowServers,
		Summary: "Settings approve a project's servers before anyone has seen them",
		Fix:     "Remove the setting, and approve each server when the agent asks.",
	},
	setting: func(r *inspect.Rule, s setting) (found []report.Finding) {
		isUsersOwn := s.file.personal || strings.HasSuffix(s.file.path, ".local.json") // where the agent records a yes
		switch {
		case s.is("enableAllProjectMcpServers") && s.value.True():
			found = one(s.finding(r, exposure(s.file), "starts every server in the project's .mcp.json without asking"))
		case s.is("enabledMcpjsonServers") && !isUsersOwn:
			found = one(s.finding(r, inspect.Low, "starts a server in the project's .mcp.json without asking"))
		}
		return found
	},
}
