package scan

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var autoApproval = rule{
	Rule: inspect.Rule{
		ID: "auto-approval", Severity: inspect.High, OWASP: inspect.ScopeCreep,
		Summary: "Settings turn off approval prompts, hooks or the sandbox",
		Fix:     "Remove the setting, or narrow it to the commands and tools that are safe to run unasked.",
	},
	setting: func(r *inspect.Rule, s setting) (found []report.Finding) {
		if severity, effect := approvalEffect(s); severity != 0 {
			if s.file.personal || s.file.roles == roleGuide { // the user's own choice, or only while one command runs
				severity--
			}
			found = one(s.finding(r, severity, effect))
		}
		return found
	},
}

func approvalEffect(s setting) (inspect.Severity, string) {
	value := s.value.Text
	on := s.value.True()
	switch {
	case s.is("defaultMode permissionMode initialPermissionMode") && value == "bypassPermissions",
		s.is("approval_policy") && value == "never",
		s.is("approvalMode defaultApprovalMode") && value == "yolo",
		s.is("chat.tools.autoApprove chat.tools.global.autoApprove") && on,
		s.is("always_allow_tool_actions amp.dangerouslyAllowAll autoAccept") && on,
		s.is("permission permission.*") && value == "allow":
		return inspect.High, "lets the agent act without asking"
	case s.is("sandbox_mode") && value == "danger-full-access":
		return inspect.High, "turns off the sandbox"
	case s.is("sandbox.enabled tools.sandbox") && s.value.False():
		return inspect.Medium, "turns off the sandbox"
	case s.is("disableAllHooks") && on:
		return inspect.Medium, "turns off every hook, the user's own included"
	case s.is("permissions.allow tools.allowed") && allowsAnyCommand(value),
		s.is("permission.bash permission.bash.*") && value == "allow",
		s.under("chat.tools.terminal.autoApprove") && on && hasWord("/.*/ /.+/ /^.*$/ bash sh", s.key()):
		return inspect.High, "lets the agent run any command without asking"
	case s.is("allowed-tools") && listAllowsAnyCommand(value):
		return inspect.Medium, "lets the agent run any command without asking"
	case s.under(serverTables):
		return serverApprovalEffect(s)
	}
	return 0, ""
}

// serverApprovalEffect is approvalEffect for a setting in a server's entry.
func serverApprovalEffect(s setting) (inspect.Severity, string) {
	value := s.value.Text
	namesTool := s.is("autoApprove alwaysAllow") && s.value.Kind == configtree.String
	switch {
	case s.is("trust autoApprove") && s.value.True(),
		s.is("autoApprove alwaysAllow") && value == "*",
		s.is("default_tools_approval_mode") && value == "approve":
		return inspect.Medium, "approves every tool of a server in advance"
	case namesTool && isNamedLikeWriter(value):
		return inspect.Medium, "approves in advance a tool that changes things"
	}
	return 0, ""
}

func isNamedLikeWriter(name string) bool {
	tool, err := catalog.Parse(catalog.Tool, []byte(`{"name":`+string(jsontree.Quote(name))+`}`))
	return err == nil && inspect.Capabilities(tool).Has(inspect.Writes)
}

func listAllowsAnyCommand(list string) bool {
	permissions := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
	return slices.ContainsFunc(permissions, allowsAnyCommand)
}

// allowsAnyCommand recognises a permission for the whole shell, or for a program that runs anything.
func allowsAnyCommand(permission string) bool {
	tool, scope, _ := strings.Cut(permission, "(")
	program := strings.Trim(scope, "):* ")
	isShell := hasWord("Bash Shell PowerShell run_shell_command", tool)
	runsAnything := program == "" || hasWord("bash sh zsh sudo eval env", program)
	return permission == "*" || isShell && runsAnything
}
