package scan

import (
	"fmt"
	"runtime"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var openPermissions = rule{
	Rule: inspect.Rule{
		ID: "open-permissions", Severity: inspect.Medium, OWASP: inspect.SecretExposure,
		Summary: "Other users of the machine can read a config that holds a secret, or change any config",
		Fix:     "Run chmod 600 on the file.",
	},
	whole: func(r *inspect.Rule, sc *scanner) (found []report.Finding) {
		if runtime.GOOS == "windows" { // which has no such bits
			return nil
		}
		holdsSecret := map[*file]bool{}
		for _, e := range sc.entries {
			holdsSecret[e.file] = holdsSecret[e.file] || len(secretsInEntry(r, e)) > 0
		}
		for _, f := range sc.Checkout.files {
			mode := fmt.Sprintf("mode %04o", f.mode.Perm())
			switch {
			case holdsSecret[f] && f.mode&0o004 != 0:
				const message = "holds a secret, and every user of this machine can read it"
				found = append(found, f.finding(r, 0, message, mode))
			case f.roles&(roleConfig|roleSettings) != 0 && f.mode&0o002 != 0:
				found = append(found, f.finding(r, 0, "every user of this machine can change it", mode))
			}
		}
		return found
	},
}
