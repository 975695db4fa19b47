package scan

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var remoteWithoutAuth = rule{
	Rule: inspect.Rule{
		ID: "remote-without-auth", Severity: inspect.Info, OWASP: inspect.WeakAuth,
		Summary: "The entry of a remote server shows no credentials",
		Fix: "Nothing, if the server signs you in with OAuth or serves only public data. " +
			"Otherwise require a login.",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		address := e.remote()
		hasCredentials := len(e.Headers) > 0 || e.HeadersHelper != "" || strings.ContainsAny(e.URL, "?@$") ||
			slices.ContainsFunc(e.Entry.Fields(), func(m *configtree.Member) bool {
				return strings.Contains(strings.ToLower(m.Key), "auth") || strings.Contains(m.Key, "token")
			})
		if e.URL != "" && address != nil && !isLoopback(address.Hostname()) && !hasCredentials {
			f := e.finding(r, r.Severity, "has no credentials in its entry")
			f.Confidence = inspect.Possible
			found = one(f)
		}
		return found
	},
}
