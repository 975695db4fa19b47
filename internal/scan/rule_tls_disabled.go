package scan

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var tlsDisabled = rule{
	Rule: inspect.Rule{
		ID: "tls-disabled", Severity: inspect.High, OWASP: inspect.WeakAuth,
		Summary: "Certificate checks are turned off",
		Fix: "Turn them on again. " +
			"For a private CA, name its certificate, as with NODE_EXTRA_CA_CERTS or SSL_CERT_FILE.",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		for _, name := range e.variables() {
			if disablesTLS(name, e.Env[name]) {
				evidence := name + "=" + e.Env[name]
				found = append(found, e.findingAt(r, r.Severity, "does not check certificates", name, evidence))
			}
		}
		if slices.ContainsFunc(e.words(), wordDisablesTLS) {
			found = append(found, e.finding(r, r.Severity, "does not check certificates"))
		}
		return found
	},
	setting: func(r *inspect.Rule, s setting) (found []report.Finding) {
		if s.under("env") && !s.under(serverTables) && disablesTLS(s.key(), s.value.Text) {
			found = one(s.finding(r, r.Severity, "turns off certificate checks for the agent"))
		}
		return found
	},
}

func wordDisablesTLS(word string) bool {
	if name, value, ok := strings.Cut(word, "="); ok {
		return disablesTLS(name, value)
	}
	return strings.HasPrefix(word, "--") && disablesTLS(word, "true")
}

// disablesTLS reads a switch by its name, since each program spells it in its own way.
func disablesTLS(name, value string) bool {
	name = strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
	has := func(parts string) bool { return containsAnyOf(name, parts) }
	on := hasWord("1 true yes", strings.ToLower(value))
	off := hasWord("0 false no", strings.ToLower(value))
	isAboutTLS := has("tls ssl cert https")
	switch {
	case has("insecure") && (isAboutTLS || has("skipverify") || strings.HasSuffix(name, "insecure")),
		isAboutTLS && has("noverify skip ignore nocheck disable nossl notls") && has("verif valid check error"):
		return on
	}
	return off && isAboutTLS && has("verify rejectunauthorized strict")
}
