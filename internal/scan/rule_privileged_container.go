package scan

import (
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var privilegedContainer = rule{
	Rule: inspect.Rule{
		ID: "privileged-container", Severity: inspect.High, OWASP: inspect.ScopeCreep,
		Summary: "A container is given the host's privileges, namespaces or sensitive folders",
		Fix:     "Drop the option, and mount only the folder that the server needs, read-only if it can be.",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		for _, c := range e.images {
			for _, o := range c.options {
				if severity := severityOfOption(o); severity != 0 {
					found = append(found, e.finding(r, severity, "its container is not confined: "+inspect.Quote(o.String())))
				}
			}
		}
		return found
	},
}

func severityOfOption(o option) inspect.Severity {
	value := strings.ToLower(o.value)
	switch {
	case o.name == "--privileged" && value != "false", o.name == "--use-api-socket",
		o.name == "--cap-add" && hasWord("all sys_admin sys_ptrace sys_module dac_read_search", strings.TrimPrefix(value, "cap_")),
		o.name == "--security-opt" && strings.Contains(value, "unconfined"),
		hasWord("--pid --userns --ipc", o.name) && value == "host",
		hasWord("-v --volume --mount", o.name) && isSensitiveMount(mountSource(o)):
		return inspect.High
	case hasWord("--network --net", o.name) && value == "host":
		return inspect.Low
	}
	return 0
}

func mountSource(o option) string {
	if o.name != "--mount" {
		if end := strings.Index(o.value, ":/"); end > 0 {
			return o.value[:end]
		}
		return ""
	}
	for field := range strings.SplitSeq(o.value, ",") {
		if key, value, _ := strings.Cut(field, "="); key == "source" || key == "src" {
			return value
		}
	}
	return ""
}

func isSensitiveMount(source string) bool {
	return isBroadPath(source) || shell.IsSecretPath(source) && !strings.HasSuffix(source, ".env") || strings.HasSuffix(source, "docker.sock") ||
		strings.HasSuffix(source, "podman.sock") || hasWord("/etc /proc /sys /dev /run /var /var/run", strings.TrimSuffix(source, "/"))
}
