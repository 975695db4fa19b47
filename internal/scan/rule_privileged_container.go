package scan

import (
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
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
		for _, c := range e.containers {
			for _, o := range c.options {
				if severity := severityOfOption(o); severity != 0 {
					message := "its container is not confined: " + inspect.Quote(o.String())
					found = append(found, e.finding(r, severity, message))
				}
			}
		}
		return found
	},
}

// escapeCapabilities each give a way out of a container.
const escapeCapabilities = "all sys_admin sys_ptrace sys_module dac_read_search"

func severityOfOption(o launch.Option) inspect.Severity {
	value := strings.ToLower(o.Value)
	switch {
	case o.Name == "--privileged" && value != "false", o.Name == "--use-api-socket",
		o.Name == "--cap-add" && hasWord(escapeCapabilities, strings.TrimPrefix(value, "cap_")),
		o.Name == "--security-opt" && strings.Contains(value, "unconfined"),
		hasWord("--pid --userns --ipc", o.Name) && value == "host",
		hasWord("-v --volume --mount", o.Name) && isSensitiveMount(mountSource(o)):
		return inspect.High
	case hasWord("--network --net", o.Name) && value == "host":
		return inspect.Low
	}
	return 0
}

func mountSource(o launch.Option) string {
	if o.Name != "--mount" {
		if end := strings.Index(o.Value, ":/"); end > 0 {
			return o.Value[:end]
		}
		return ""
	}
	for field := range strings.SplitSeq(o.Value, ",") {
		if key, value, _ := strings.Cut(field, "="); key == "source" || key == "src" {
			return value
		}
	}
	return ""
}

func isSensitiveMount(source string) bool {
	holdsSecrets := shell.IsSecretPath(source) && !strings.HasSuffix(source, ".env")
	isDaemonSocket := strings.HasSuffix(source, "docker.sock") || strings.HasSuffix(source, "podman.sock")
	isSystemFolder := hasWord("/etc /proc /sys /dev /run /var /var/run", strings.TrimSuffix(source, "/"))
	return isBroadPath(source) || holdsSecrets || isDaemonSocket || isSystemFolder
}
